/* Normalization by given statistics. The rows are cut into SLABS slabs, and a thread takes the same
 * pack in each, so its roots and parameters serve several loads. The pack's elements belong to
 * CHANNELS channels: one, or one each. The loop's operands are an element, its channel and
 * its row. */

DEFINE_PACK(pack, S);
typedef struct ALIGNED(sizeof(P) * CHANNELS) {
  P at[CHANNELS];
} parameter_pack;

typedef struct {
  T at[CHANNELS];
} parameters;

INLINE parameters read_parameters(GLOBAL const P *from, i64 offset, i64 channel, T absent) {
  parameters values;
  parameter_pack stored = {{0}};
  if (offset >= 0) stored = LOAD_PACK(parameter_pack, from + offset + channel);
  UNROLL
  for (int c = 0; c < CHANNELS; c++)
    values.at[c] = offset >= 0 ? LOAD(P, stored.at[c]) : absent;
  return values;
}

KERNEL void norm_channels_kernel(ARGS(wk_norm_channels_args), BUFFER(1, const S, in),
                                 BUFFER(2, S, out), BUFFER(3, const P, weights),
                                 BUFFER(4, const P, biases), BUFFER(5, const P, means),
                                 BUFFER(6, const P, variances)) {
  AWAIT_EARLIER();
  u32 item = GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.loop.count) return;
  i64 at[3];
  locate(&args.loop, item, 3, at);
  const wk_rows_args rows = args.norm.rows;
  const i64 slab = args.slab_rows * rows.length;

  pack values[SLABS];
  UNROLL
  for (int i = 0; i < SLABS; i++) {
    bool exists = at[2] + i * args.slab_rows < rows.count;
    values[i] = LOAD_PACK(pack, in + rows.in + at[0] + (exists ? i * slab : 0));
  }

  const wk_norm_offsets offsets = args.norm.parameters;
  const parameters mean = read_parameters(means, offsets.mean, at[1], 0);
  const parameters variance = read_parameters(variances, offsets.spread, at[1], 1);
  const parameters bias = read_parameters(biases, offsets.bias, at[1], 0);
  parameters scale = read_parameters(weights, offsets.weight, at[1], 1);
  UNROLL
  for (int c = 0; c < CHANNELS; c++)
    scale.at[c] *= rsqrt(variance.at[c] + SCALAR(T, args.norm.epsilon));

  UNROLL
  for (int i = 0; i < SLABS; i++) {
    UNROLL
    for (int w = 0; w < WIDTH; w++) {
      const int c = w % CHANNELS;
      T x = LOAD(S, values[i].at[w]);
      values[i].at[w] = STORE(S, (x - mean.at[c]) * scale.at[c] + bias.at[c]);
    }
    if (at[2] + i * args.slab_rows < rows.count)
      STORE_PACK(pack, out + rows.out + at[0] + i * slab, values[i]);
  }
}
