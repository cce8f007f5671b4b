/* The gradient of a softmax or a norm, a team to a row: one pass for the sums over the row, and one
 * for the result. P is the dtype of the weight. A team with no row of its own reads the last. */

enum { OF_SOFTMAX, OF_LOG_SOFTMAX, OF_NORM };
DEFINE_READER(read_parameters, P)

/* The gradient of what came before the weight. */
INLINE share read_gradients(GLOBAL const S *in, GLOBAL const P *weight, i64 offset, i64 start,
                            part mine) {
  share gradients = read_share(in + start, mine);
  if (FORM != OF_NORM || offset < 0) return gradients;
  share factors = read_parameters(weight + offset + start, mine);
  EACH_ELEMENT(k) gradients.at[k] *= factors.at[k];
  return gradients;
}

KERNEL void row_gradient_kernel(ARGS(wk_row_gradient_args), BUFFER(1, const S, in),
                                BUFFER(2, S, out), BUFFER(3, const S, values),
                                BUFFER(4, const P, weight), BUFFER(5, const T, means),
                                BUFFER(6, const T, scales)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const i64 length = args.rows.length;
  const i64 item = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  const i64 row = LESSER(item, args.rows.count - 1);
  in += args.rows.in + row * length;
  values += args.values + row * length;
  const T mean = FORM == OF_NORM && args.mean >= 0 ? means[args.mean + row] : 0;
  const T scale = FORM == OF_NORM ? scales[args.scale + row] : 1;

  share g;
  share y;
  T total = 0;
  T dot = 0;
  EACH_PART(start, length) {
    part mine = part_of(start, length, THREAD_ID);
    g = read_gradients(in, weight, args.weight, start, mine);
    if (FITS || FORM != OF_LOG_SOFTMAX) y = read_share(values + start, mine);
    total += sum_share(mine, g);
    if (FORM == OF_LOG_SOFTMAX) continue;
    share products;
    EACH_ELEMENT(k) products.at[k] = g.at[k] * (y.at[k] - mean);
    dot += sum_share(mine, products);
  }
  if (FORM != OF_SOFTMAX) total = F(team_sum)(total, TEAM, scratch, THREAD_ID);
  if (FORM != OF_LOG_SOFTMAX) dot = F(team_sum)(dot, TEAM, scratch, THREAD_ID);
  if (item >= args.rows.count) return;

  const T shift = args.mean < 0 ? 0 : total / (T)length;
  const T slope = dot * scale * scale / (T)length;
  /* Backwards, to meet what is still cached. */
  for (i64 start = FITS ? 0 : (length - 1) / PART * PART; start >= 0; start -= PART) {
    part mine = part_of(start, length, THREAD_ID);
    if (!FITS) g = read_gradients(in, weight, args.weight, start, mine);
    if (!FITS) y = read_share(values + start, mine);
    EACH_ELEMENT(k) {
      if (FORM == OF_SOFTMAX) g.at[k] = (g.at[k] - dot) * y.at[k];
      if (FORM == OF_LOG_SOFTMAX) g.at[k] -= exp(y.at[k]) * total;
      if (FORM == OF_NORM) g.at[k] = (g.at[k] - shift - (y.at[k] - mean) * slope) * scale;
    }
    write_share(out + args.rows.out + row * length + start, mine, g);
  }
}
