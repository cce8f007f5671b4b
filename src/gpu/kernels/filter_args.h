/* The arguments of the kernels for the gradient of a convolution's weight. Its sums over all places
 * are long and few, so each chunk of the places leaves partial sums, which lie as the weight does.
 */

typedef struct {
  i64 inputs, outputs, taps, stride, padding, dilation;
  i64 in, out, weight; /* strides */
} wk_filter_axis;

typedef struct {
  wk_filter_axis axes[WK_AXES];
  i64 in, out; /* offsets */
  i64 in_batch, in_channel, out_batch, out_channel, weight_group, weight_out,
      weight_in; /* strides */
  i64 groups, in_channels, out_channels, window, weights;
  i64 places, k;    /* in all, and in a chunk; for the direct kernel, whole rows of them */
  u32 down, across; /* tiled: the tiles of one group */
} wk_filter_args;
