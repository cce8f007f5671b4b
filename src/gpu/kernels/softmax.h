/* A team to a row that FITS. NaN is passed over by the peak, and spreads through the sum instead. A
 * team with no row of its own reads the last, and writes nothing. */

KERNEL void softmax_kernel(ARGS(wk_rows_args), BUFFER(1, const S, in), BUFFER(2, S, out)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const i64 row = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  const part mine = part_of(0, args.length, THREAD_ID);
  share values = read_share(in + args.in + LESSER(row, args.count - 1) * args.length, mine);

  T peak = -INFINITY;
  EACH_ELEMENT(k) peak = fmax(peak, values.at[k]);
  peak = F(team_max)(peak, TEAM, scratch, THREAD_ID);
  if (SAFE && peak == -INFINITY) peak = 0;

  share powers;
  EACH_ELEMENT(k) powers.at[k] = exp(values.at[k] -= peak);
  const T total = F(team_sum)(sum_share(mine, powers), TEAM, scratch, THREAD_ID);
  if (row >= args.count) return;

  const T scale = total == 0 ? 0 : 1 / total;
  const T shift = LOGARITHM ? log(total) : 0;
  EACH_ELEMENT(k) values.at[k] = LOGARITHM ? values.at[k] - shift : powers.at[k] * scale;
  write_share(out + args.out + row * args.length, mine, values);
}
