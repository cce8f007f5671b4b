/* A team to a row. NaN is passed over by the peak, and spreads through the sum instead. A team
 * with no row of its own reads the last, and writes nothing. */

INLINE share shifted(share values, T peak) {
  EACH_ELEMENT(k) values.at[k] -= peak;
  return values;
}

INLINE share powers_of(share values) {
  EACH_ELEMENT(k) values.at[k] = exp(values.at[k]);
  return values;
}

KERNEL void softmax_kernel(ARGS(wk_rows_args), BUFFER(1, const S, in), BUFFER(2, S, out)) {
  GROUP_MEMORY T scratch[THREADS];
  const i64 length = args.length;
  const i64 row = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  in += args.in + LESSER(row, args.count - 1) * length;
  share values;

  T peak = -INFINITY;
  EACH_PART(start, length) {
    values = read_share(in + start, part_of(start, length, THREAD_ID));
    EACH_ELEMENT(k) peak = fmax(peak, values.at[k]);
  }
  peak = F(team_max)(peak, TEAM, scratch, THREAD_ID);
  if (SAFE && peak == -INFINITY) peak = 0;

  T total = 0;
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) values = read_share(in + start, mine);
    values = shifted(values, peak);
    share powers = powers_of(values);
    total += sum_share(mine, powers);
    if (!LOGARITHM) values = powers;
  }
  total = F(team_sum)(total, TEAM, scratch, THREAD_ID);
  if (row >= args.count) return;

  const T scale = total == 0 ? 0 : 1 / total;
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) values = shifted(read_share(in + start, mine), peak);
    if (!FITS && !LOGARITHM) values = powers_of(values);
    if (LOGARITHM)
      values = shifted(values, log(total));
    else
      EACH_ELEMENT(k) values.at[k] *= scale;
    write_share(out + args.out + row * length + start, mine, values);
  }
}
