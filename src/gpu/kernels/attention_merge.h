/* Joins the splits of attention, a team to a result. */

KERNEL void attention_merge_kernel(ARGS(wk_attention_args), BUFFER(1, S, out),
                                   BUFFER(2, const T, partials), BUFFER(3, T, statistics)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  u32 depth = args.value_depth;
  u32 count = args.pairs * args.rows * depth;
  u32 item = GROUP_ID * (THREADS / args.team) + THREAD_ID / args.team;
  u32 member = THREAD_ID % args.team;
  u32 column = item % depth;
  u32 row = item / depth % args.rows;
  u32 pair = LESSER(item, count - 1) / depth / args.rows;
  partials += partial_place(&args, pair, row, 0);

  T peak = -INFINITY;
  T sum = 0;
  T total = 0;
  UNROLL_SOME
  for (u32 split = member; split < args.splits; split += args.team) {
    GLOBAL const T *partial = partials + split * (depth + 2);
    T higher = fmax(peak, partial[depth]);
    T fade = exp(peak - shift_for(higher));
    T share = exp(partial[depth] - shift_for(higher));
    sum = fade * sum + share * partial[column];
    total = fade * total + share * partial[depth + 1];
    peak = higher;
  }
  T highest = F(team_max)(peak, args.team, scratch, THREAD_ID);
  T share = exp(peak - shift_for(highest));
  sum = F(team_sum)(share * sum, args.team, scratch, THREAD_ID);
  total = F(team_sum)(share * total, args.team, scratch, THREAD_ID);
  if (member != 0 || item >= count) return;
  out[row_place(&args, &args.out, pair, row) + column] = STORE(S, total == 0 ? 0 : sum / total);
  if (column == 0 && args.statistics >= 0) report(&args, statistics, pair, row, highest, total);
}
