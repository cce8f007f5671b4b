/* Convolutions. */
#include "prim/prim.h"

/* Vendors read the format from the strides, so those of a size of 1 must show it too. */
static wk_tensor *with_dense_strides(wk_scope *s, wk_tensor *x, bool channels_last) {
  int order[WK_MAX_RANK];
  int count = 0;
  if (channels_last) order[count++] = 1;
  for (int d = x->rank - 1; d >= 0; d--)
    if (d != 1 || !channels_last) order[count++] = d;
  int64_t strides[WK_MAX_RANK];
  wk_ordered_strides(wk_sizes(x), order, strides);
  return wk_restride(s, x, x->offset, wk_sizes(x), strides);
}

static int64_t span_of(const wk_tensor *x, int dim) {
  return x->sizes[dim] * x->strides[dim];
}

/* Dimensions along which nothing happens are left out, so that the last axis is a real one. */
static void describe_axes(wk_convolution_command *command, const wk_tensor *out,
                          const wk_tensor *in, const wk_tensor *weight, const wk_sliding *sliding) {
  int slot = WK_LAST_AXIS;
  for (int d = in->rank - 1; d >= 2; d--) {
    wk_sweep axis = {in->sizes[d],           out->sizes[d],           weight->sizes[d],
                     sliding->stride[d - 2], sliding->padding[d - 2], sliding->dilation[d - 2]};
    if (axis.inputs == 1 && axis.outputs == 1 && axis.taps == 1 && axis.padding == 0) continue;
    command->out.axes[slot] = out->strides[d];
    command->in.axes[slot] = in->strides[d];
    command->weight.axes[slot] = weight->strides[d];
    command->axes[slot--] = axis;
  }
  for (; slot >= 0; slot--) {
    command->out.axes[slot] = span_of(out, 2);
    command->in.axes[slot] = span_of(in, 2);
    command->weight.axes[slot] = span_of(weight, 2);
    command->axes[slot] = (wk_sweep){1, 1, 1, 1, 0, 1};
  }
}

static void submit(wk_scope *s, wk_primitive primitive, wk_tensor *out, wk_tensor *input,
                   wk_tensor *weight, wk_tensor *bias, const wk_sliding *sliding) {
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  out = with_dense_strides(s, out, sliding->channels_last);
  input = with_dense_strides(s, input, sliding->channels_last);
  weight = with_dense_strides(s, weight, sliding->channels_last);
  if (bias) bias = wk_prim_packed(s, bias, bias->dtype);
  if (!wk_ok(s)) return;

  bool transposed = sliding->transposed;
  wk_command command;
  command.primitive = primitive;
  command.convolution = (wk_convolution_command){
      .batch = out->sizes[0],
      .groups = sliding->groups,
      .in_channels = input->sizes[1] / sliding->groups,
      .out_channels = out->sizes[1] / sliding->groups,
      .out = {wk_operand_of(out), out->strides[0], out->strides[1]},
      .in = {wk_operand_of(input), input->strides[0], input->strides[1]},
      .weight = {wk_operand_of(weight), span_of(weight, 0) / sliding->groups,
                 weight->strides[transposed], weight->strides[!transposed]},
      .bias = wk_operand_of(bias),
      .transposed = transposed,
      .channels_last = sliding->channels_last,
      .allows_tf32 = out->dtype == WK_FLOAT32 && s->options & WK_TF32_CONVOLUTION,
      .deterministic = s->options & (WK_DETERMINISTIC | WK_DETERMINISTIC_CONVOLUTION),
  };
  describe_axes(&command.convolution, out, input, weight, sliding);
  wk_submit(s, out->device, &command);
}

void wk_prim_convolution(wk_scope *s, wk_tensor *out, wk_tensor *input, wk_tensor *weight,
                         wk_tensor *bias, const wk_sliding *sliding) {
  submit(s, WK_PRIM_convolution, out, input, weight, bias, sliding);
}

void wk_prim_filter_gradient(wk_scope *s, wk_tensor *of_weight, wk_tensor *of_out, wk_tensor *input,
                             const wk_sliding *sliding) {
  submit(s, WK_PRIM_filter_gradient, of_out, input, of_weight, NULL, sliding);
}
