/* Layer normalization, or without CENTERS the RMS kind, a team to a row. P is the dtype of the
 * parameters. The variance takes a pass of its own, because the sum of squares
 * cancels when the mean is large. A team with no row of its own reads the last. */

DEFINE_READER(read_parameters, P)

KERNEL void norm_kernel(ARGS(wk_norm_args), BUFFER(1, const S, in), BUFFER(2, S, out),
                        BUFFER(3, const P, weight), BUFFER(4, const P, bias), BUFFER(5, T, means),
                        BUFFER(6, T, scales)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const wk_norm_offsets at = args.parameters;
  const i64 length = args.rows.length;
  const i64 row = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  in += args.rows.in + LESSER(row, args.rows.count - 1) * length;
  share values = read_share(in, part_of(0, length, THREAD_ID));

  T mean = 0;
#if CENTERS
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) values = read_share(in + start, mine);
    mean += sum_share(mine, values);
  }
  mean = F(team_sum)(mean, TEAM, scratch, THREAD_ID) / (T)length;
#endif

  T total = 0;
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) values = read_share(in + start, mine);
    share squares;
    EACH_ELEMENT(k) squares.at[k] = (values.at[k] - mean) * (values.at[k] - mean);
    total += sum_share(mine, squares);
  }
  total = F(team_sum)(total, TEAM, scratch, THREAD_ID);
  if (row >= args.rows.count) return;

  const T scale = 1 / sqrt(total / (T)length + SCALAR(T, args.epsilon));
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) values = read_share(in + start, mine);
    EACH_ELEMENT(k) values.at[k] = (values.at[k] - mean) * scale;
    if (at.weight >= 0) {
      share factors = read_parameters(weight + at.weight + start, mine);
      EACH_ELEMENT(k) values.at[k] *= factors.at[k];
    }
    if (at.bias >= 0) {
      share terms = read_parameters(bias + at.bias + start, mine);
      EACH_ELEMENT(k) values.at[k] += terms.at[k];
    }
    write_share(out + args.rows.out + row * length + start, mine, values);
  }
  if (THREAD_ID % TEAM != 0) return;
  if (at.mean >= 0) means[at.mean + row] = mean;
  if (at.spread >= 0) scales[at.spread + row] = scale;
}
