/* Convolutions. */
#pragma once

#include "prim/matmul.h"

#include "prim/kernels/convolution_places.h"

/* Tap t of output o reads input o * stride - padding + t * dilation, or zero beyond the edges. */
typedef struct wk_sweep {
  int64_t inputs, outputs, taps;
  int64_t stride, padding, dilation;
} wk_sweep;

/* The fields of these two are strides. */
typedef struct wk_images {
  wk_operand at;
  int64_t batch, channel, axes[WK_AXES];
} wk_images;

typedef struct wk_filters {
  wk_operand at;
  int64_t group, out, in, axes[WK_AXES];
} wk_filters;

/* out = the correlation of `in` with `weight`, plus a contiguous bias that may be absent. All have
 * one dtype, and the three are dense, with channels either outside the axes or inside them.
 * If it is `transposed`, inputs and outputs change places in the formula of an axis. */
typedef struct wk_convolution_command {
  int64_t batch, groups;
  int64_t in_channels, out_channels; /* of one group */
  wk_sweep axes[WK_AXES];
  wk_images out, in;
  wk_filters weight;
  wk_operand bias;
  bool transposed, channels_last, allows_tf32, deterministic;
} wk_convolution_command;

/* How the filter moves. Each list has an entry for each spatial dimension of the tensors. */
typedef struct wk_sliding {
  int64_t stride[WK_AXES], padding[WK_AXES], dilation[WK_AXES];
  int64_t groups;
  bool transposed, channels_last;
} wk_sliding;

/* The tensors have ATen's dimensions, and the first three lie as the command needs them. The bias
 * may be NULL. */
void wk_prim_convolution(wk_scope *s, wk_tensor *out, wk_tensor *input, wk_tensor *weight,
                         wk_tensor *bias, const wk_sliding *sliding);

/* The gradient of a weight, from that of the result and from the input. The sliding is not
 * transposed. Its command is that of the convolution, but writes `weight` and reads `out`. */
void wk_prim_filter_gradient(wk_scope *s, wk_tensor *of_weight, wk_tensor *of_out, wk_tensor *input,
                             const wk_sliding *sliding);

/* What follows is for backends. */

static inline int64_t wk_convolution_taps(const wk_convolution_command *command) {
  return command->axes[0].taps * command->axes[1].taps * command->axes[2].taps;
}

/* The products in one output. */
static inline int64_t wk_convolution_window(const wk_convolution_command *command) {
  return command->in_channels * wk_convolution_taps(command);
}

/* The outputs of one channel of one image. */
static inline int64_t wk_convolution_area(const wk_convolution_command *command) {
  return command->axes[0].outputs * command->axes[1].outputs * command->axes[2].outputs;
}

/* A convolution as phases, none of which is transposed. The outputs of a transposed one that lie a
 * stride apart meet the same taps, so they are a plain convolution with those, which wastes no
 * product. A phase's `out` and `weight` need not be dense, its padding and dilation may be
 * negative, and it may have no taps. Any other convolution is its own only phase. */
int64_t wk_convolution_phase_count(const wk_convolution_command *command);
wk_convolution_command wk_convolution_phase(const wk_convolution_command *command, int64_t index);

/* A loop over the width, height, depth and batch of a phase's outputs, with the operands that
 * kernels/convolution_places.h names. */
void wk_convolution_places(const wk_convolution_command *phase, wk_loop *loop);

/* Whether each output reads only the input at its own place, and so it is a matrix product. */
bool wk_convolution_as_matmul(const wk_convolution_command *command, wk_matmul_command *matmul);
