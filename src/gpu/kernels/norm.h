/* Layer normalization, a team to a row. P is the dtype of the parameters and the statistics.
 * The variance takes a pass of its own, because the sum of squares cancels when the mean is large.
 */

DEFINE_PACK(pack, S);

INLINE T moment(GLOBAL const S *row, i64 first, i64 length, T center, bool squared) {
  T total = 0;
  for (i64 i = first; i < length; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, row + i);
    UNROLL
    for (int w = 0; w < WIDTH; w++) {
      T x = LOAD(S, values.at[w]) - center;
      total += squared ? x * x : x;
    }
  }
  return total;
}

KERNEL void norm_kernel(ARGS(wk_norm_args), BUFFER(1, const S, in), BUFFER(2, S, out),
                        BUFFER(3, const P, weight), BUFFER(4, const P, bias), BUFFER(5, P, means),
                        BUFFER(6, P, scales)) {
  GROUP_MEMORY T scratch[THREADS];
  i64 row = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  i64 length = row < args.rows.count ? args.rows.length : 0;
  i64 first = THREAD_ID % TEAM * WIDTH;
  in += args.rows.in + row * length;
  out += args.rows.out + row * length;

  T mean = F(team_sum)(moment(in, first, length, 0, false), TEAM, scratch, THREAD_ID) / (T)length;
  T squares = F(team_sum)(moment(in, first, length, mean, true), TEAM, scratch, THREAD_ID);
  T scale = 1 / sqrt(squares / (T)length + SCALAR(T, args.epsilon));

  for (i64 i = first; i < length; i += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, in + i);
    UNROLL
    for (int w = 0; w < WIDTH; w++) {
      T y = (LOAD(S, values.at[w]) - mean) * scale;
      if (args.weight >= 0) y *= LOAD(P, weight[args.weight + i + w]);
      if (args.bias >= 0) y += LOAD(P, bias[args.bias + i + w]);
      values.at[w] = STORE(S, y);
    }
    STORE_PACK(pack, out + i, values);
  }
  if (first != 0 || !length) return;
  means[args.mean + row] = STORE(P, mean);
  scales[args.scale + row] = STORE(P, scale);
}
