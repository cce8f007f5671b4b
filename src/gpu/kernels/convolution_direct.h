/* A convolution with few channels in a group, of the input `a` with the weight `b`. A thread makes
 * EACH columns of one row and channel, which share their weights. They lie far apart, so that
 * neighbouring threads read neighbouring elements. */

/* One row of taps. The first falls on column `x`, at the offset `input`. */
INLINE void add_row(ARGUMENT const wk_convolution_args *args, GLOBAL const S *a, GLOBAL const S *b,
                    INDEX input, INDEX weight, INDEX x, PRIVATE T *sums) {
  ARGUMENT const wk_sweep_args *width = &args->axes[WK_LAST_AXIS];
  for (INDEX tap = 0; tap < (INDEX)width->taps; tap++) {
    T factor = LOAD(S, b[weight + tap * (INDEX)width->weight]);
    UNROLL
    for (int i = 0; i < EACH; i++) {
      INDEX move = tap * (INDEX)width->dilation + i * (INDEX)args->corner_step;
      bool inside = IS_WITHIN(x + move, width->inputs);
      T value = inside ? LOAD(S, a[input + move * (INDEX)width->in]) : ZERO;
      sums[i] = F(add)(sums[i], F(mul)(value, factor));
    }
  }
}

KERNEL void convolution_direct_kernel(CONVOLUTION_PARAMETERS) {
  u32 item = GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.loop.count) return;
  i64 at[WK_PLACE_OPERANDS];
  locate(&args.loop, item, WK_PLACE_OPERANDS, at);
  INDEX x = (INDEX)at[WK_PLACE_CORNER + 2];

  T sums[EACH];
  UNROLL
  for (int i = 0; i < EACH; i++)
    sums[i] = args.adds ? LOAD(S, addend[at[WK_PLACE_BIAS]]) : ZERO;
  for (INDEX plane = 0; plane < (INDEX)args.axes[0].taps; plane++) {
    INDEX z = plane * (INDEX)args.axes[0].dilation;
    if (!IS_WITHIN((INDEX)at[WK_PLACE_CORNER] + z, args.axes[0].inputs)) continue;
    for (INDEX row = 0; row < (INDEX)args.axes[1].taps; row++) {
      INDEX y = row * (INDEX)args.axes[1].dilation;
      if (!IS_WITHIN((INDEX)at[WK_PLACE_CORNER + 1] + y, args.axes[1].inputs)) continue;
      INDEX input = (INDEX)(at[WK_PLACE_IN] + z * args.axes[0].in + y * args.axes[1].in);
      INDEX weight =
          (INDEX)(at[WK_PLACE_WEIGHT] + plane * args.axes[0].weight + row * args.axes[1].weight);
      for (INDEX channel = 0; channel < (INDEX)args.in_channels; channel++)
        add_row(&args, a, b, input + channel * (INDEX)args.in_channel,
                weight + channel * (INDEX)args.weight_in, x, sums);
    }
  }

  UNROLL
  for (int i = 0; i < EACH; i++)
    if (x + i * (INDEX)args.corner_step <= (INDEX)args.last_corner)
      out[at[WK_PLACE_OUT] + i * args.out_step] = STORE(S, sums[i]);
}
