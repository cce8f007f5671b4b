/* Folds runs of IN by the formula COMBINE, in T, into OUT. With WIDTH above 1 the step is 1. */

DEFINE_PACK(pack, IN);

INLINE T combine(T a, T b) {
  return COMBINE;
}

KERNEL void reduce_kernel(ARGS(wk_reduce_args), BUFFER(1, const IN, in), BUFFER(2, OUT, out)) {
  GROUP_MEMORY T scratch[THREADS];
  chunk mine = find_chunk(&args, GROUP_ID, THREAD_ID);
  u32 lane = THREAD_ID % TEAM;

  T total = SCALAR(T, args.identity);
  UNROLL_SOME
  for (i64 i = mine.first + lane * WIDTH; i < mine.last; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, in + mine.at[0] + i * args.step);
    T part = READ(IN, values.at[0]);
    UNROLL
    for (int w = 1; w < WIDTH; w++)
      part = combine(part, READ(IN, values.at[w]));
    total = combine(total, part);
  }
  UNROLL
  for (u32 mask = 1; mask < TEAM; mask *= 2)
    total = combine(total, F(exchange)(total, mask, scratch, THREAD_ID));

#if T_CLASS >= FLOAT_CLASS
  if (args.divisor) total = F(div)(total, CONVERT(i64, T, args.divisor));
#endif
  if (lane == 0 && mine.last) out[mine.at[1] + mine.number] = WRITE(OUT, total);
}
