/* Four random elements an item. Operands: the result, and the state [seed, offset].
 *
 * The bits are Philox4x32-10's, keyed by the seed. The counter holds the element's place and the
 * offset, so a stream depends on neither the device nor the launch. */

#ifndef HAS_PHILOX
#define HAS_PHILOX
INLINE void philox(u64 seed, u64 place, u64 offset, PRIVATE u32 *words) {
  u32 key[2] = {(u32)seed, (u32)(seed >> 32)};
  words[0] = (u32)place;
  words[1] = (u32)(place >> 32);
  words[2] = (u32)offset;
  words[3] = (u32)(offset >> 32);
  UNROLL
  for (int pass = 0; pass < 10; pass++) {
    u64 first = (u64)0xD2511F53u * words[0];
    u64 second = (u64)0xCD9E8D57u * words[2];
    words[0] = (u32)(second >> 32) ^ words[1] ^ key[0];
    words[1] = (u32)second;
    words[2] = (u32)(first >> 32) ^ words[3] ^ key[1];
    words[3] = (u32)first;
    key[0] += 0x9E3779B9u;
    key[1] += 0xBB67AE85u;
  }
}
#endif

#if T_CLASS == FLOAT_CLASS
/* In [0, 1), from the leading bits that T can hold. */
INLINE T NAME(fraction)(u64 word) {
#if T_BYTES == 8
  return (T)(word >> 11) * K(1.1102230246251565e-16);
#else
  return (T)(u32)(word >> 40) * K(5.9604644775390625e-8);
#endif
}

/* In (0, 1), and as near to 0 as the bits allow, for the tails of a logarithm. */
INLINE T NAME(open_fraction)(u64 word) {
  T coarse = NAME(fraction)(word);
  if (coarse >= K(0.5)) return coarse;
  return ((T)(u32)(word >> 32) + (T)(u32)word * K(2.3283064365386963e-10) + K(1e-10)) *
         K(2.3283064365386963e-10);
}

INLINE void NAME(shape)(const wk_random_args args, u64 a, u64 b, PRIVATE T *pair) {
  T first = SCALAR(T, args.first);
  T second = SCALAR(T, args.second);
  if (args.distribution == WK_NORMAL) { /* Box and Muller */
    T radius = second * sqrt(-2 * log(NAME(open_fraction)(a)));
    T angle = K(6.283185307179586) * (NAME(fraction)(b) - K(0.5));
    pair[0] = first + radius * cos(angle);
    pair[1] = first + radius * sin(angle);
    return;
  }
  UNROLL
  for (int i = 0; i < 2; i++) {
    u64 word = i ? b : a;
    if (args.distribution == WK_EXPONENTIAL) {
      pair[i] = -log1p(-NAME(open_fraction)(word)) / first;
    } else {
      pair[i] = first + (second - first) * NAME(fraction)(word);
      if (LOAD(S, STORE(S, pair[i])) >= second) pair[i] = first; /* rounded up to the open end */
    }
  }
}
#define RANDOM_WORDS (T_BYTES / 4)
#else
INLINE void NAME(shape)(const wk_random_args args, u64 a, u64 b, PRIVATE T *pair) {
  pair[0] = (T)(args.first.low + (args.range ? a % args.range : a));
  pair[1] = (T)(args.first.low + (args.range ? b % args.range : b));
}
#define RANDOM_WORDS 2
#endif

FLAT(random) {
  GLOBAL S *out = OPERAND(0, S);
  GLOBAL const u64 *state = OPERAND(1, u64);
  u32 high[4];
  u32 low[4] = {0x80000000u, 0x80000000u, 0x80000000u, 0x80000000u};
  philox(state[0], 2 * (u64)item, state[1], high);
  if (RANDOM_WORDS == 2) philox(state[0], 2 * (u64)item + 1, state[1], low);

  T values[WK_RANDOM_PER_ITEM];
  UNROLL
  for (int i = 0; i < WK_RANDOM_PER_ITEM; i += 2) {
    u64 a = (u64)high[i] << 32 | low[i];
    u64 b = (u64)high[i + 1] << 32 | low[i + 1];
    NAME(shape)(args.random, a, b, values + i);
  }
  UNROLL
  for (int i = 0; i < WK_RANDOM_PER_ITEM; i++) {
    i64 place = item * WK_RANDOM_PER_ITEM + i;
    if (place < args.random.count) out[place] = STORE(S, values[i]);
  }
}
#undef RANDOM_WORDS
