/* One number of a distribution that takes an open count of draws. Operands: the result, the state
 * [seed, offset], and the one or two parameters. Large counts are split by gamma variables, as in
 * Knuth's second volume, so no step loses digits. */

#ifndef HAS_STREAM
#define HAS_STREAM
typedef struct {
  u64 seed, place, offset;
} stream;
#endif

/* In (0, 1). */
INLINE T NAME(next_chance)(PRIVATE stream *from) {
  u32 words[4];
  philox(from->seed, from->place, from->offset, words);
  from->place += (u64)1 << 44;
  const u64 word = (u64)words[0] << 32 | words[1];
  return ((T)(word >> (T_BYTES == 8 ? 12 : 41)) + K(0.5)) *
         (T_BYTES == 8 ? K(2.220446049250313e-16) : K(1.1920928955078125e-7));
}

/* Marsaglia and Tsang's method. */
INLINE T NAME(gamma)(PRIVATE stream *from, T shape) {
  if (!(shape > 0 && shape < INFINITY)) return shape < 0 ? NAN : shape;
  const T scale = shape < 1 ? pow(NAME(next_chance)(from), 1 / shape) : 1;
  const T d = (shape < 1 ? shape + 1 : shape) - K(1.0) / 3;
  for (;;) {
    const T radius = sqrt(-2 * log(NAME(next_chance)(from)));
    const T x = radius * cos(K(6.283185307179586) * NAME(next_chance)(from));
    const T y = x / sqrt(9 * d);
    if (y <= -1) continue;
    const T growth = y * (3 + y * (3 + y));
    const T odds = d > 1000 ? d * y * y * y * y * (K(0.6) * y - K(0.75))
                            : x * x / 2 + d * (3 * log1p(y) - growth);
    if (log(NAME(next_chance)(from)) < odds) return scale * (d + d * growth);
  }
}

INLINE T NAME(binomial)(PRIVATE stream *from, T count, T p) {
  if (!(count < INFINITY) || p != p) return NAN;
  if (p <= 0 || p >= 1) return p > 0 ? fmax(count, K(0.0)) : 0;
  T hits = 0;
  while (count > 16) { /* the middle one of so many uniform numbers is a beta variable */
    const T rank = 1 + floor(count / 2);
    const T below = NAME(gamma)(from, rank);
    const T middle = below / (below + NAME(gamma)(from, count + 1 - rank));
    hits += middle < p ? rank : 0;
    count = middle < p ? count - rank : rank - 1;
    p = middle < p ? (p - middle) / (1 - middle) : p / middle;
  }
  for (int i = 1; (T)i <= count; i++)
    hits += NAME(next_chance)(from) < p ? 1 : 0;
  return hits;
}

INLINE T NAME(poisson)(PRIVATE stream *from, T rate) {
  if (!(rate >= 0 && rate < INFINITY)) return NAN;
  T events = 0;
  for (;;) {
    const T more = rate > 16 ? floor(rate * K(0.875)) : 1;
    const T time = rate > 16 ? NAME(gamma)(from, more) : -log(NAME(next_chance)(from));
    if (time >= rate) return events + NAME(binomial)(from, more - 1, rate / time);
    events += more;
    rate -= time;
  }
}

FLAT(sample) {
  stream from = {OPERAND(1, u64)[0], (u64)item, OPERAND(1, u64)[1]};
  T value = LOAD(S, OPERAND(2, S)[item]);
  if (args.sample.distribution == WK_GAMMA)
    value = NAME(gamma)(&from, value);
  else if (args.sample.distribution == WK_POISSON)
    value = NAME(poisson)(&from, value);
  else
    value = NAME(binomial)(&from, value, LOAD(S, OPERAND(3, S)[item]));
  OPERAND(0, S)[item] = STORE(S, value);
}
