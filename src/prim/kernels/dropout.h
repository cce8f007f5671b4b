/* A span of dropout. Operands: the result, the state [seed, offset], the input, and the flags of
 * what stays. It draws as the random kernel does for a uniform float32. */

FLAT(dropout) {
#if T_CLASS == FLOAT_CLASS
  enum { SPAN = WK_RANDOM_SPAN(ON_HOST) };
  typedef struct ALIGNED(LESSER(SPAN, 16)) {
    b8 at[SPAN];
  } flags_span;
  const i64 count = LESSER(args.dropout.count - item * SPAN, (i64)SPAN);
  GLOBAL const S *in = OPERAND(2, S) + item * SPAN;
  DEFINE_SPAN(values, SPAN);
  if (count == SPAN) {
    values = *(GLOBAL const values_span *)in;
  } else {
    UNROLL
    for (int i = 0; i < SPAN; i++)
      values.at[i] = in[i < count ? i : 0];
  }

  const u64 seed = OPERAND(1, u64)[0];
  const u64 offset = OPERAND(1, u64)[1];
  u32 words[SPAN];
  UNROLL
  for (i64 i = 0; i < SPAN / 4; i++)
    philox(seed, (u64)(2 * (item * (SPAN / 4) + i)), offset, words + 4 * i);
  const T gain = SCALAR(T, args.dropout.gain);
  flags_span flags;
  UNROLL
  for (int i = 0; i < SPAN; i++) {
    flags.at[i] = words[i] >> 8 < (u32)args.dropout.threshold;
    values.at[i] = STORE(S, LOAD(S, values.at[i]) * (flags.at[i] ? gain : 0));
  }
  STORE_SPAN(OPERAND(0, S) + item * SPAN, values, SPAN, count);
  STORE_SPAN(OPERAND(3, b8) + item * SPAN, flags, SPAN, count);
#else
  (void)item, (void)args, (void)OPERAND(0, S);
#endif
}
