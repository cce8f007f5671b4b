/* A span of random elements. Operands: the result, and the state [seed, offset]. */

#if T_CLASS == FLOAT_CLASS
/* In [0, 1), from the leading bits that T can hold. */
INLINE T NAME(fraction)(u64 word) {
#if T_BYTES == 8
  return (T)(word >> 11) * K(1.1102230246251565e-16);
#else
  return (T)(i32)(word >> 40) * K(5.9604644775390625e-8);
#endif
}

/* In (0, 1), and as near to 0 as the bits allow, for the tails of a logarithm. */
INLINE T NAME(open_fraction)(u64 word) {
#if T_BYTES == 8
  return NAME(fraction)(word) + (word >> 63 ? 0 : K(5.551115123125783e-17));
#else
  T fine = ((T)(i32)(word >> 33) + 0.5f) * 4.656612873077393e-10f;
  return fine < 1 ? fine : 0.99999994f;
#endif
}

/* The length of a pair of standard normal numbers. The root magnifies a quick logarithm's error
 * near 1, which only a half type hides. */
INLINE T NAME(normal_length)(u64 word) {
  T chance = NAME(open_fraction)(word);
#if T_BYTES == 4 && defined(HAS_QUICK_MATH)
  return quick_sqrt(2 * fabs(sizeof(S) == 2 ? quick_log(chance) : log(chance)));
#else
  return sqrt(-2 * log(chance));
#endif
}

/* A point on the unit circle. The top bit picks the half, so the angle needs no reduction, and in
 * float32 a few terms of each series are exact. */
INLINE void NAME(direction)(u64 word, PRIVATE T *point) {
  T angle = K(3.141592653589793) * (NAME(fraction)(word << 1) - K(0.5));
#if T_BYTES == 8
  T cosine = cos(angle);
  T sine = sin(angle);
#elif defined(HAS_QUICK_MATH)
  T cosine = quick_cos(angle);
  T sine = quick_sin(angle);
#else
  T x = angle * angle;
  T cosine = 1.0f / 40320 + x * (-1.0f / 3628800 + x * (1.0f / 479001600.0f));
  cosine = 1 + x * (-1.0f / 2 + x * (1.0f / 24 + x * (-1.0f / 720 + x * cosine)));
  T sine = -1.0f / 5040 + x * (1.0f / 362880 + x * (-1.0f / 39916800.0f));
  sine = angle * (1 + x * (-1.0f / 6 + x * (1.0f / 120 + x * sine)));
#endif
  point[0] = word >> 63 ? -cosine : cosine;
  point[1] = sine;
}

INLINE void NAME(shape)(const wk_random_args args, int distribution, u64 a, u64 b,
                        PRIVATE T *pair) {
  T first = SCALAR(T, args.first);
  T second = SCALAR(T, args.second);
  if (distribution == WK_NORMAL) { /* Box and Muller */
    T radius = second * NAME(normal_length)(a);
    NAME(direction)(b, pair);
    pair[0] = first + radius * pair[0];
    pair[1] = first + radius * pair[1];
    return;
  }
  UNROLL
  for (int i = 0; i < 2; i++) {
    u64 word = i ? b : a;
    if (distribution == WK_EXPONENTIAL) {
      pair[i] = -log1p(-NAME(open_fraction)(word)) / first;
    } else {
      pair[i] = first + (second - first) * NAME(fraction)(word);
      if (LOAD(S, STORE(S, pair[i])) >= second) pair[i] = first; /* rounded up to the open end */
    }
  }
}
#define RANDOM_WORDS (T_BYTES / 4)
#else
INLINE void NAME(shape)(const wk_random_args args, int distribution, u64 a, u64 b,
                        PRIVATE T *pair) {
  (void)distribution;
  pair[0] = (T)(args.first.low + (args.range ? a % args.range : a));
  pair[1] = (T)(args.first.low + (args.range ? b % args.range : b));
}
#define RANDOM_WORDS 2
#endif

/* Each counter gives four elements. */
INLINE void NAME(draw)(const wk_random_args args, int distribution, GLOBAL const u64 *state,
                       u64 first_counter, PRIVATE S *results) {
  enum { SPAN = WK_RANDOM_SPAN(ON_HOST) };
  const u64 seed = state[0];
  const u64 offset = state[1];
  u32 high[SPAN];
  u32 low[SPAN];
  UNROLL
  for (i64 i = 0; i < SPAN / 4; i++) {
    philox(seed, 2 * (first_counter + i), offset, high + 4 * i);
    if (RANDOM_WORDS == 2) philox(seed, 2 * (first_counter + i) + 1, offset, low + 4 * i);
  }
  UNROLL
  for (int i = 0; i < SPAN; i += 2) {
    T pair[2];
    u64 a = (u64)high[i] << 32 | (RANDOM_WORDS == 2 ? low[i] : 0);
    u64 b = (u64)high[i + 1] << 32 | (RANDOM_WORDS == 2 ? low[i + 1] : 0);
    NAME(shape)(args, distribution, a, b, pair);
    results[i] = STORE(S, pair[0]);
    results[i + 1] = STORE(S, pair[1]);
  }
}

FLAT(random) {
  enum { SPAN = WK_RANDOM_SPAN(ON_HOST) };
  DEFINE_SPAN(results, SPAN);
  /* A constant distribution leaves a loop with no branch, which the host can vectorize. */
  if (T_CLASS == FLOAT_CLASS && args.random.distribution == WK_NORMAL)
    NAME(draw)(args.random, WK_NORMAL, OPERAND(1, u64), item * (SPAN / 4), results.at);
  else if (T_CLASS == FLOAT_CLASS && args.random.distribution == WK_EXPONENTIAL)
    NAME(draw)(args.random, WK_EXPONENTIAL, OPERAND(1, u64), item * (SPAN / 4), results.at);
  else
    NAME(draw)(args.random, WK_UNIFORM, OPERAND(1, u64), item * (SPAN / 4), results.at);
  i64 count = LESSER(args.random.count - item * SPAN, (i64)SPAN);
  STORE_SPAN(OPERAND(0, S) + item * SPAN, results, SPAN, count);
}
#undef RANDOM_WORDS
