/* The gradients of convolution and pooling, in terms of the ops themselves. */
#include "ops/format.h"

typedef struct sweep {
  int count;
  int64_t stride[WK_AXES], padding[WK_AXES], dilation[WK_AXES];
  int64_t groups;
} sweep;

static sweep sweep_of(wk_scope *s, int count, wk_dims stride, wk_dims padding, wk_dims dilation,
                      int64_t groups) {
  sweep w = {count, .groups = groups};
  for (int i = 0; i < count; i++) {
    w.stride[i] = wk_entry(s, stride, "stride", i, count, 1);
    w.padding[i] = wk_entry(s, padding, "padding", i, count, 0);
    w.dilation[i] = wk_entry(s, dilation, "dilation", i, count, 1);
  }
  return w;
}

static wk_tensor *convolve(wk_scope *s, const sweep *w, wk_tensor *x, wk_tensor *weight,
                           const int64_t *extra) {
  return wk_convolution(s, x, weight, NULL, (wk_dims){w->stride, w->count},
                        (wk_dims){w->padding, w->count}, (wk_dims){w->dilation, w->count},
                        extra != NULL, extra ? (wk_dims){extra, w->count} : WK_DIMS(0), w->groups);
}

/* `x` with the last `count` sizes of `like`, of which it has at least as much. */
static wk_tensor *cut_to(wk_scope *s, wk_tensor *x, const wk_tensor *like, int count) {
  for (int dim = -count; dim < 0; dim++)
    x = wk_narrow(s, x, dim, 0, wk_size(like, dim));
  return x;
}

/* The adjoint of a plain convolution of something like `fine`, which may have had places to spare.
 */
static wk_tensor *spread_back(wk_scope *s, const sweep *w, wk_tensor *coarse, wk_tensor *weight,
                              const wk_tensor *fine) {
  int64_t extra[WK_AXES];
  for (int i = 0; i < w->count; i++) {
    int dim = i - w->count;
    int64_t reach =
        (wk_size(coarse, dim) - 1) * w->stride[i] + (wk_size(weight, dim) - 1) * w->dilation[i];
    extra[i] = wk_greater(wk_size(fine, dim) + 2 * w->padding[i] - reach - 1, 0);
  }
  return cut_to(s, convolve(s, w, coarse, weight, extra), fine, w->count);
}

/* A convolution in which the batch and the channels change places, as do stride and dilation. */
static wk_tensor *correlate(wk_scope *s, const sweep *w, wk_tensor *fine, wk_tensor *coarse,
                            wk_tensor *weight) {
  if (wk_numel(fine) == 0 || wk_numel(coarse) == 0)
    return wk_zeros_like(s, weight, WK_DTYPE_NONE, NULL, WK_FORMAT_NONE);
  sweep turned =
      sweep_of(s, w->count, (wk_dims){w->dilation, w->count}, (wk_dims){w->padding, w->count},
               (wk_dims){w->stride, w->count}, w->groups);
  wk_tensor *x = wk_transpose(s, wk_unflatten(s, fine, 1, WK_DIMS(w->groups, -1)), 0, 2);
  wk_tensor *sums =
      convolve(s, &turned, wk_flatten(s, x, 1, 2), wk_transpose(s, coarse, 0, 1), NULL);
  return wk_copy(s, weight, wk_transpose(s, cut_to(s, sums, weight, w->count), 0, 1), false);
}

/* The gradients of input, weight and bias, each NULL unless `output_mask` asks for it. */
WK_OP3(convolution_backward, "convolution_backward", "", (TENSOR, grad_output), (TENSOR, input),
       (TENSOR, weight), (DIMS, bias_sizes, None), (DIMS, stride), (DIMS, padding),
       (DIMS, dilation), (BOOL, transposed), (DIMS, output_padding), (INT, groups),
       (DIMS, output_mask)) {
  int count = weight->rank - 2;
  if (count < 1 || count > WK_AXES || input->rank != weight->rank ||
      grad_output->rank != weight->rank || output_mask.count != 3)
    wk_fail(s, WK_ERROR_VALUE,
            "expected three flags, and sizes of one convolution, got %s, %s and %s",
            wk_show(wk_sizes(grad_output)).text, wk_show(wk_sizes(input)).text,
            wk_show(wk_sizes(weight)).text);
  if (!wk_ok(s)) return WK_FAILED3;
  sweep w = sweep_of(s, count, stride, padding, dilation, groups);
  wk_triple out = {NULL, NULL, NULL};
  if (output_mask.values[0] && transposed)
    out.first = cut_to(s, convolve(s, &w, grad_output, wk_conj(s, weight), NULL), input, count);
  else if (output_mask.values[0])
    out.first = spread_back(s, &w, grad_output, wk_conj(s, weight), input);
  if (output_mask.values[1])
    out.second = transposed ? correlate(s, &w, grad_output, wk_conj(s, input), weight)
                            : correlate(s, &w, wk_conj(s, input), grad_output, weight);
  if (output_mask.values[2])
    out.third = wk_sum(s, grad_output, (wk_dims){(int64_t[]){0, 2, 3, 4}, count + 1}, false,
                       grad_output->dtype);
  return out;
}

/* The gradient of `self`, from that of wk_max_pool2d_with_indices() and its indices. */
WK_OP(max_pool2d_with_indices_backward, "max_pool2d_with_indices_backward", "",
      (TENSOR, grad_output), (TENSOR, self), (DIMS, kernel_size), (DIMS, stride), (DIMS, padding),
      (DIMS, dilation), (BOOL, ceil_mode), (TENSOR, indices)) {
  wk_tensor *out =
      wk_new_in_format(s, self->device, self->dtype, wk_sizes(self), wk_suggested_format(self));
  wk_tensor *planes = wk_flatten(s, wk_zero_(s, out), -2, -1);
  wk_scatter_add_out(s, planes, planes, -1, wk_flatten(s, indices, -2, -1),
                     wk_flatten(s, grad_output, -2, -1));
  return out;
}

/* The same from that of wk_avg_pool2d(). */
WK_OP(avg_pool2d_backward, "avg_pool2d_backward", "", (TENSOR, grad_output), (TENSOR, self),
      (DIMS, kernel_size), (DIMS, stride), (DIMS, padding), (BOOL, ceil_mode),
      (BOOL, count_include_pad), (SCALAR, divisor_override, None)) {
  if (!wk_check_float(s, self)) return wk_poison;
  wk_dtype dtype = wk_compute_dtype(self->dtype);
  wk_tensor *plane =
      wk_ones(s, WK_DIMS(1, wk_size(self, -2), wk_size(self, -1)), dtype, self->device);
  wk_tensor *shares =
      wk_div(s,
             wk_avg_pool2d(s, plane, kernel_size, stride, padding, ceil_mode, count_include_pad,
                           divisor_override),
             wk_avg_pool2d(s, plane, kernel_size, stride, padding, ceil_mode, true, WK_ONE));
  int64_t count = wk_product((wk_dims){self->sizes, (int)wk_greater(self->rank - 2, 0)});
  wk_tensor *parts = wk_reshape(s, wk_mul(s, grad_output, shares),
                                WK_DIMS(count, 1, wk_size(shares, -2), wk_size(shares, -1)));
  int64_t rows = wk_entry(s, kernel_size, "kernel_size", 0, 2, 1);
  int64_t columns = wk_entry(s, kernel_size, "kernel_size", 1, 2, 1);
  sweep w = sweep_of(s, 2, stride.count ? stride : kernel_size, padding, WK_DIMS(1), 1);

  /* The last window may reach beyond the padding, so that is cut off afterwards. */
  sweep unpadded = w;
  unpadded.padding[0] = unpadded.padding[1] = 0;
  wk_tensor *sums =
      convolve(s, &unpadded, parts, wk_ones(s, WK_DIMS(1, 1, rows, columns), dtype, self->device),
               (int64_t[]){0, 0});
  sums = wk_constant_pad_nd(
      s, sums,
      WK_DIMS(-w.padding[1], wk_size(self, -1) + w.padding[1] - wk_size(sums, -1), -w.padding[0],
              wk_size(self, -2) + w.padding[0] - wk_size(sums, -2)),
      wk_scalar_int(0));
  wk_tensor *out =
      wk_new_in_format(s, self->device, self->dtype, wk_sizes(self), wk_suggested_format(self));
  return wk_copy_(s, out, wk_reshape(s, sums, wk_sizes(self)), false);
}
