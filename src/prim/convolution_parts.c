/* A convolution in the simpler terms that backends run. */
#include "prim/convolution.h"

static int64_t phases_along(wk_sweep axis) {
  return wk_lesser(axis.stride, axis.outputs);
}

int64_t wk_convolution_phase_count(const wk_convolution_command *command) {
  int64_t count = 1;
  for (int i = 0; command->transposed && i < WK_AXES; i++)
    count *= phases_along(command->axes[i]);
  return count;
}

static int64_t common_divisor(int64_t a, int64_t b) {
  return b == 0 ? a : common_divisor(b, a % b);
}

/* Keeps the outputs `first` + j * stride. Tap t reaches them from the input
 * j + (first + padding - t * dilation) / stride, if that is a whole number. */
static void narrow_to_phase(wk_convolution_command *phase, int i, int64_t first) {
  wk_sweep whole = phase->axes[i];
  int64_t divisor = common_divisor(whole.stride, whole.dilation);
  int64_t tap_step = whole.stride / divisor;
  int64_t tap = 0;
  while (tap < whole.taps && (first + whole.padding - tap * whole.dilation) % whole.stride != 0)
    tap++;
  phase->axes[i] = (wk_sweep){
      .inputs = whole.inputs,
      .outputs = wk_ceil_div(whole.outputs - first, whole.stride),
      .taps = wk_ceil_div(whole.taps - tap, tap_step),
      .stride = 1,
      .padding = (tap * whole.dilation - first - whole.padding) / whole.stride,
      .dilation = -whole.dilation / divisor,
  };
  phase->out.at.offset += first * phase->out.axes[i];
  phase->out.axes[i] *= whole.stride;
  phase->weight.at.offset += tap < whole.taps ? tap * phase->weight.axes[i] : 0;
  phase->weight.axes[i] *= tap_step;
}

wk_convolution_command wk_convolution_phase(const wk_convolution_command *command, int64_t index) {
  wk_convolution_command phase = *command;
  phase.transposed = false;
  for (int i = WK_LAST_AXIS; command->transposed && i >= 0; i--) {
    narrow_to_phase(&phase, i, index % phases_along(command->axes[i]));
    index /= phases_along(command->axes[i]);
  }
  return phase;
}

void wk_convolution_places(const wk_convolution_command *phase, wk_loop *loop) {
  *loop = (wk_loop){.rank = WK_AXES + 1, .count = WK_PLACE_OPERANDS};
  loop->operands[WK_PLACE_OUT] = phase->out.at;
  loop->operands[WK_PLACE_IN] = phase->in.at;
  loop->operands[WK_PLACE_WEIGHT] = phase->weight.at;
  loop->operands[WK_PLACE_BIAS] = phase->bias;
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = phase->axes[i];
    int d = WK_LAST_AXIS - i;
    loop->sizes[d] = axis.outputs;
    loop->strides[WK_PLACE_OUT][d] = phase->out.axes[i];
    loop->strides[WK_PLACE_IN][d] = axis.stride * phase->in.axes[i];
    loop->operands[WK_PLACE_IN].offset -= axis.padding * phase->in.axes[i];
    loop->strides[WK_PLACE_CORNER + i][d] = axis.stride;
    loop->operands[WK_PLACE_CORNER + i].offset = -axis.padding;
  }
  loop->sizes[WK_AXES] = phase->batch;
  loop->strides[WK_PLACE_OUT][WK_AXES] = phase->out.batch;
  loop->strides[WK_PLACE_IN][WK_AXES] = phase->in.batch;
}

bool wk_convolution_as_matmul(const wk_convolution_command *command, wk_matmul_command *matmul) {
  for (int i = 0; i < WK_AXES; i++) {
    wk_sweep axis = command->axes[i];
    if (axis.taps != 1 || axis.stride != 1 || axis.padding != 0 || axis.outputs != axis.inputs)
      return false;
  }
  if (command->groups > 1) return false;

  int64_t area = wk_convolution_area(command);
  wk_filters weight = command->weight;
  wk_bits one = wk_bits_of(wk_scalar_int(1), weight.at.dtype);
  *matmul = (wk_matmul_command){
      .k = command->in_channels, .alpha = one, .beta = one, .allows_tf32 = command->allows_tf32};
  if (command->channels_last || area == 1) {
    matmul->batch = 1;
    matmul->m = command->batch * area;
    matmul->n = command->out_channels;
    matmul->a = (wk_matrix){command->in.at, 0, matmul->k, 1};
    matmul->b = (wk_matrix){weight.at, 0, weight.in, weight.out};
    matmul->addend = (wk_matrix){command->bias, 0, 0, 1};
  } else {
    matmul->batch = command->batch;
    matmul->m = command->out_channels;
    matmul->n = area;
    matmul->a = (wk_matrix){weight.at, 0, weight.out, weight.in};
    matmul->b = (wk_matrix){command->in.at, command->in.batch, area, 1};
    matmul->addend = (wk_matrix){command->bias, 0, 1, 0};
  }
  matmul->out = (wk_matrix){command->out.at, matmul->m * matmul->n, matmul->n, 1};
  return true;
}
