/* Folding by the formula COMBINE, in T, into OUT. The formula MEASURE is first applied to each
 * element, with the run's center as `b` if it is CENTERED. */

INLINE T combine(T a, T b) {
  return COMBINE;
}

INLINE T measure(T a, T center) {
  T b = CENTERED ? center : a;
  return MEASURE;
}

/* Joins the totals of a team's threads, and stores the chunk's. */
INLINE void finish_chunk(ARGUMENT const wk_reduce_args *args, chunk mine, T total, GLOBAL OUT *out,
                         GROUP T *scratch, u32 me) {
  UNROLL
  for (u32 mask = 1; mask < TEAM; mask *= 2)
    total = combine(total, F(exchange)(total, mask, scratch, me));
  if (me % TEAM != 0 || !mine.last) return;

#if T_CLASS >= FLOAT_CLASS
  if (args->divisor) total = F(div)(total, CONVERT(i64, T, args->divisor));
#endif
#if T_CLASS == FLOAT_CLASS
  if (args->takes_root) total = sqrt(total);
#endif
  out[mine.at[1] + mine.number] = WRITE(OUT, total);
}
