/* A team to a row. NaN is passed over by the peak, and spreads through the sum instead. */

DEFINE_PACK(pack, S);

KERNEL void softmax_kernel(ARGS(wk_softmax_args), BUFFER(1, const S, in), BUFFER(2, S, out)) {
  GROUP_MEMORY T scratch[THREADS];
  i64 row = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  i64 length = row < args.rows.count ? args.rows.length : 0;
  i64 first = THREAD_ID % TEAM * WIDTH;
  in += args.rows.in + row * length;
  out += args.rows.out + row * length;

  T peak = -INFINITY;
  UNROLL_SOME
  for (i64 i = first; i < length; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, in + i);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      peak = fmax(peak, LOAD(S, values.at[w]));
  }
  peak = F(team_max)(peak, TEAM, scratch, THREAD_ID);
  if (args.safe && peak == -INFINITY) peak = 0;

  T total = 0;
  for (i64 i = first; i < length; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, in + i);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      total += exp(LOAD(S, values.at[w]) - peak);
  }
  total = F(team_sum)(total, TEAM, scratch, THREAD_ID);

  T shift = log(total);
  T scale = total == 0 ? 0 : 1 / total;
  for (i64 i = first; i < length; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, in + i);
    UNROLL
    for (int w = 0; w < WIDTH; w++) {
      T x = LOAD(S, values.at[w]) - peak;
      values.at[w] = STORE(S, args.logarithm ? x - shift : exp(x) * scale);
    }
    STORE_PACK(pack, out + i, values);
  }
}
