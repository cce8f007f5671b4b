/* The gradient of a weight with few channels in a group, a team to an element and a chunk of rows.
 * With channels last the teams are single threads, and neighbours have neighbouring channels. */

KERNEL void filter_direct_kernel(MATMUL_PARAMETERS) {
  GROUP_MEMORY T scratch[THREADS];
  const i64 item = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  const i64 first = item / args.weights * args.k;
  const i64 channels = args.groups * args.out_channels;
  const i64 number = item % args.weights;
  const i64 channel = TEAM == 1 ? number % channels : number / args.window;
  const term element = term_at(&args, (INDEX)(channel / args.out_channels),
                               (INDEX)(TEAM == 1 ? number / channels : number % args.window));
  ARGUMENT const wk_filter_axis *width = &args.axes[WK_LAST_AXIS];
  b += args.out + channel * args.out_channel;

  T total = ZERO;
  for (i64 row = first; row < LESSER(first + args.k, args.places); row += width->outputs) {
    const window place = window_at(&args, (INDEX)row);
    if (!is_inside(&args, place, element, 0) || !is_inside(&args, place, element, 1)) continue;
    T sum = ZERO;
    for (INDEX i = THREAD_ID % TEAM; i < (INDEX)width->outputs; i += TEAM) {
      INDEX move = i * (INDEX)width->stride;
      INDEX x = place.corner[WK_LAST_AXIS] + element.moves[WK_LAST_AXIS] + move;
      if (x < 0 || x >= (INDEX)width->inputs) continue;
      T value = LOAD(S, a[args.in + (place.input + element.input + move * (INDEX)width->in)]);
      sum = F(add)(sum, F(mul)(value, LOAD(S, b[place.output + i * (INDEX)width->out])));
    }
    total = F(add)(total, sum);
  }
  total = F(team_sum)(total, TEAM, scratch, THREAD_ID);
  if (THREAD_ID % TEAM == 0 && first < args.places)
    out[item / args.weights * args.weights + element.weight +
        channel % args.out_channels * args.weight_out] = total;
}
