/* The arguments of the convolutions. */

typedef struct {
  i64 inputs, taps, dilation;
  i64 in, weight; /* strides */
} wk_sweep_args;

typedef struct {
  wk_loop_args loop;
  wk_sweep_args axes[WK_AXES];
  i64 in_channels, out_channels;                                    /* of one group */
  i64 k;                                                            /* the products in one output */
  i64 in_channel, out_channel, weight_group, weight_out, weight_in; /* strides */

  i64 corner_step, out_step; /* direct: between the columns of one thread */
  i64 last_corner;           /* direct: of the last column */
  u32 across, groups;        /* tiled: the tiles of one group's channels, and the groups */
  i32 channels_last, adds;
} wk_convolution_args;

#define CONVOLUTION_PARAMETERS                                                                     \
  ARGS(wk_convolution_args), BUFFER(1, S, out), BUFFER(2, const S, a), BUFFER(3, const S, b),      \
      BUFFER(4, const S, addend)
#define IS_WITHIN(x, size) ((x) >= 0 && (x) < (INDEX)(size))
