/* The ways back from pooling: its gradients, and unpooling. */
#include "ops/along.h"
#include "ops/band.h"
#include "ops/pool.h"

/* Puts each value where its index says among the last `count` dimensions of `out`, which is zeroed.
 */
static wk_tensor *put_back(wk_scope *s, wk_index_form form, wk_tensor *out, wk_tensor *values,
                           wk_tensor *indices, int count) {
  wk_check_pooled(s, out, count, out->rank - count);
  wk_check_dtype(s, indices, "indices", WK_INT64);
  wk_check_has_sizes(s, indices, "indices", wk_sizes(values));
  wk_check_rank(s, values, "the pooled tensor", out->rank);
  if (wk_ok(s) && !wk_same_dims((wk_dims){values->sizes, out->rank - count},
                                (wk_dims){out->sizes, out->rank - count}))
    wk_fail(s, WK_ERROR_VALUE, "sizes %s were not pooled from %s", wk_show(wk_sizes(values)).text,
            wk_show(wk_sizes(out)).text);
  wk_move_along(s, form, wk_flatten(s, wk_cast(s, values, out->dtype), -count, -1),
                wk_flatten(s, wk_zero_(s, out), -count, -1), out->rank - count,
                wk_flatten(s, indices, -count, -1), WK_ERROR_VALUE);
  return out;
}

static wk_tensor *to_maxima(wk_scope *s, wk_tensor *grad, wk_tensor *x, wk_tensor *indices,
                            int count) {
  wk_format format = wk_pooled_format(x, count);
  wk_tensor *sums = wk_new_in_format(s, x->device, wk_compute_dtype(x->dtype), wk_sizes(x), format);
  return wk_cast(s, put_back(s, WK_SCATTER_ADD, sums, grad, indices, count), x->dtype);
}

static wk_tensor *unpool(wk_scope *s, wk_tensor *x, wk_tensor *indices, wk_dims sizes, int count) {
  if (!wk_check_pooled(s, x, count, 1)) return wk_poison;
  if (sizes.count != count)
    return wk_fail(s, WK_ERROR_VALUE, "`output_size` must have %d entries, got %s", count,
                   wk_show(sizes).text);
  wk_shape shape = wk_shape_of(x);
  for (int i = 0; i < count; i++)
    shape.sizes[x->rank - count + i] = sizes.values[i];
  wk_format format = wk_pooled_format(x, count);
  wk_tensor *out = wk_new_in_format(s, x->device, x->dtype, wk_shape_dims(&shape), format);
  return put_back(s, WK_SCATTER, out, x, indices, count);
}

/* Zeros of `output_size`, with each element at the place in its channel that its index names. */
WK_OP(max_unpool2d, "max_unpool2d", "max_unpool2d.out", (TENSOR, self), (TENSOR, indices),
      (DIMS, output_size)) {
  return unpool(s, self, indices, output_size, 2);
}

WK_OP(max_unpool3d, "max_unpool3d", "max_unpool3d.out", (TENSOR, self), (TENSOR, indices),
      (DIMS, output_size), (DIMS, stride), (DIMS, padding)) {
  for (int i = 0; i < 3; i++)
    wk_entry(s, stride, "stride", i, 3, 1);
  return unpool(s, self, indices, output_size, 3);
}

/* The gradient of `self`, from that of its maxima and their indices, however the windows lay. */
WK_OP(
    max_pool2d_backward,
    "max_pool2d_with_indices_backward adaptive_max_pool2d_backward fractional_max_pool2d_backward",
    "max_pool2d_with_indices_backward.grad_input adaptive_max_pool2d_backward.grad_input "
    "fractional_max_pool2d_backward.grad_input",
    (TENSOR, grad_output), (TENSOR, self), (DIMS, kernel_size, []), (DIMS, stride, []),
    (DIMS, padding, []), (DIMS, dilation, []), (BOOL, ceil_mode, False), (DIMS, output_size, []),
    (TENSOR, indices)) {
  return to_maxima(s, grad_output, self, indices, 2);
}

WK_OP(
    max_pool3d_backward,
    "max_pool3d_with_indices_backward adaptive_max_pool3d_backward fractional_max_pool3d_backward",
    "max_pool3d_with_indices_backward.grad_input adaptive_max_pool3d_backward.grad_input "
    "fractional_max_pool3d_backward.grad_input",
    (TENSOR, grad_output), (TENSOR, self), (DIMS, kernel_size, []), (DIMS, stride, []),
    (DIMS, padding, []), (DIMS, dilation, []), (BOOL, ceil_mode, False), (DIMS, output_size, []),
    (TENSOR, indices)) {
  return to_maxima(s, grad_output, self, indices, 3);
}

/* An average is one along each axis in turn. With `sums` it divides by nothing. */
static wk_band averaging_band(wk_scope *s, const wk_tensor *x, wk_pool_axis axis,
                              bool counts_padding, bool sums) {
  int64_t in = axis.in;
  int64_t out = axis.out;
  int64_t stride = axis.stride;
  int64_t padding = axis.padding;
  int64_t taps = axis.taps ? axis.taps : wk_ceil_div(in, wk_greater(out, 1)) + 1;
  wk_tensor *i = wk_new(s, x->device, WK_INT64, WK_DIMS(out, 1));
  wk_prim_copy(s, i, wk_counting_along(s, out, 2));
  wk_tensor *first = axis.taps ? WK_MAP(s, WK_INT64, "i * stride - padding", i, stride, padding)
                               : WK_MAP(s, WK_INT64, "floor_divide(i * in, out)", i, in, out);
  wk_tensor *end =
      axis.taps
          ? WK_MAP(s, WK_INT64, "minimum(first + taps, in + padding)", first, taps, in, padding)
          : WK_MAP(s, WK_INT64, "floor_divide(i * in + in - 1, out) + 1", i, in, out);
  wk_tensor *size =
      sums ? wk_int(s, 1)
           : WK_MAP(s, WK_INT64,
                    counts_padding ? "end - first" : "minimum(end, in) - maximum(first, 0)", first,
                    end, in);
  wk_tensor *tap = wk_counting_along(s, taps, 1);
  return (wk_band){first,
                   WK_MAP(s, wk_compute_dtype(x->dtype),
                          "(first + tap >= 0 && first + tap < minimum(end, in)) / size", first, tap,
                          end, in, size),
                   in};
}

/* With no `kernel_size` the windows are adaptive. */
static wk_tensor *share_out(wk_scope *s, wk_tensor *grad, wk_tensor *x, wk_windows w,
                            bool counts_padding, wk_scalar divisor) {
  wk_check_pooled(s, x, w.count, x->rank - w.count);
  wk_check_rank(s, grad, "grad_output", x->rank);
  wk_check_float(s, x);
  wk_check_dtype(s, grad, "grad_output", x->dtype);
  for (int i = 0; i < w.count && wk_ok(s); i++) {
    int d = x->rank - w.count + i;
    wk_pool_axis axis = {x->sizes[d], grad->sizes[d]};
    if (w.kernel_size.count) axis = wk_sliding_axis(s, x->sizes[d], w, i);
    grad = wk_apply_band_adjoint(s, grad, d,
                                 averaging_band(s, x, axis, counts_padding, divisor.dtype));
  }
  wk_check_has_sizes(s, grad, "the gradient", wk_sizes(x));
  if (divisor.dtype) grad = wk_div(s, grad, wk_tensor_number(s, divisor));
  return wk_in_format(s, wk_cast(s, grad, x->dtype), wk_pooled_format(x, w.count));
}

/* The gradient of `self`, from that of its averages. */
WK_OP(avg_pool2d_backward, "avg_pool2d_backward", "avg_pool2d_backward.grad_input",
      (TENSOR, grad_output), (TENSOR, self), (DIMS, kernel_size), (DIMS, stride), (DIMS, padding),
      (BOOL, ceil_mode), (BOOL, count_include_pad), (SCALAR, divisor_override, None)) {
  wk_windows w = {2, kernel_size, stride, padding, WK_DIMS(1), ceil_mode};
  return share_out(s, grad_output, self, w, count_include_pad, divisor_override);
}

WK_OP(avg_pool3d_backward, "avg_pool3d_backward", "avg_pool3d_backward.grad_input",
      (TENSOR, grad_output), (TENSOR, self), (DIMS, kernel_size), (DIMS, stride), (DIMS, padding),
      (BOOL, ceil_mode), (BOOL, count_include_pad), (SCALAR, divisor_override, None)) {
  wk_windows w = {3, kernel_size, stride, padding, WK_DIMS(1), ceil_mode};
  return share_out(s, grad_output, self, w, count_include_pad, divisor_override);
}

WK_OP(adaptive_avg_pool2d_backward, "_adaptive_avg_pool2d_backward", "", (TENSOR, grad_output),
      (TENSOR, self)) {
  return share_out(s, grad_output, self, (wk_windows){2}, false, WK_NO_SCALAR);
}

WK_OP(adaptive_avg_pool3d_backward, "_adaptive_avg_pool3d_backward",
      "adaptive_avg_pool3d_backward.grad_input", (TENSOR, grad_output), (TENSOR, self)) {
  return share_out(s, grad_output, self, (wk_windows){3}, false, WK_NO_SCALAR);
}
