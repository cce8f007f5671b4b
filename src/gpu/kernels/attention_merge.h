/* Joins the splits of attention, a thread to a result. */

KERNEL void attention_merge_kernel(ARGS(wk_attention_args), BUFFER(1, S, out),
                                   BUFFER(2, const T, partials)) {
  u32 item = GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.count) return;
  u32 depth = args.value_depth;
  u32 column = item % depth;
  u32 row = item / depth % args.rows;
  u32 pair = item / depth / args.rows;
  partials += partial_place(&args, pair, row, 0);

  T peak = -INFINITY;
  UNROLL_SOME
  for (u32 split = 0; split < args.splits; split++)
    peak = fmax(peak, partials[split * (depth + 2) + depth]);
  T sum = 0;
  T total = 0;
  UNROLL_SOME
  for (u32 split = 0; split < args.splits; split++) {
    GLOBAL const T *partial = partials + split * (depth + 2);
    T fade = exp(partial[depth] - shift_for(peak));
    sum += fade * partial[column];
    total += fade * partial[depth + 1];
  }
  out[row_place(&args, &args.out, pair, row) + column] = STORE(S, total == 0 ? 0 : sum / total);
}
