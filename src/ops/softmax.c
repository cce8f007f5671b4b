/* Softmax. Half types are computed in float32. */
#include "ops/sums.h"

static wk_tensor *softmax_as(wk_scope *s, wk_tensor *x, int64_t dim, wk_dtype dtype,
                             wk_softmax_form form) {
  int d = wk_wrap_dim(s, dim, x->rank);
  x = wk_cast(s, x, dtype);
  if (wk_numel(x) > 0) wk_check_float(s, x);
  return wk_prim_packed(s, wk_prim_softmax(s, x, d, form), dtype);
}

/* exp(self) / sum(exp(self)) along `dim`. With `half_to_float` a half type gives float32. */
WK_OP(softmax, "_softmax", "_softmax.out", (TENSOR, self), (INT, dim), (BOOL, half_to_float)) {
  return softmax_as(s, self, dim, half_to_float ? wk_compute_dtype(self->dtype) : self->dtype,
                    WK_SOFTMAX_PLAIN);
}

/* The logarithm of the softmax. */
WK_OP(log_softmax, "_log_softmax", "_log_softmax.out", (TENSOR, self), (INT, dim),
      (BOOL, half_to_float)) {
  return softmax_as(s, self, dim, half_to_float ? wk_compute_dtype(self->dtype) : self->dtype,
                    WK_SOFTMAX_LOG);
}

/* The softmax, but zeros where all the inputs are -inf. */
WK_OP(safe_softmax, "_safe_softmax", "", (TENSOR, self), (INT, dim), (DTYPE, dtype, None)) {
  return softmax_as(s, self, dim, dtype ? dtype : self->dtype, WK_SOFTMAX_SAFE);
}

/* wk_softmax() of `self` converted to `dtype`. */
WK_OP(softmax_int, "~softmax.int ~special_softmax", "", (TENSOR, self), (INT, dim),
      (DTYPE, dtype, None)) {
  return softmax_as(s, self, dim, dtype ? dtype : self->dtype, WK_SOFTMAX_PLAIN);
}

WK_OP(log_softmax_int, "~log_softmax.int ~special_log_softmax", "", (TENSOR, self), (INT, dim),
      (DTYPE, dtype, None)) {
  return softmax_as(s, self, dim, dtype ? dtype : self->dtype, WK_SOFTMAX_LOG);
}

/* A half input's gradient may come from a float32 result. */
static wk_tensor *softmax_gradient(wk_scope *s, wk_tensor *grad, wk_tensor *y, int64_t dim,
                                   wk_dtype input_dtype, bool is_logarithm) {
  unsigned dims = 1U << wk_wrap_dim(s, dim, grad->rank);
  wk_check_has_sizes(s, y, "output", wk_sizes(grad));
  wk_check_dtype(s, y, "output", grad->dtype);
  if (wk_numel(grad) > 0) wk_check_float(s, grad);
  wk_dtype compute = wk_compute_dtype(grad->dtype);
  wk_dtype dtype = wk_compute_dtype(input_dtype) == grad->dtype ? input_dtype : grad->dtype;
  if (wk_is_contiguous(y) && wk_stride(y, (int)dim) == 1 && wk_ok(s)) {
    wk_normalization how = {.length = wk_size(y, (int)dim)};
    wk_gradient_form form = is_logarithm ? WK_OF_LOG_SOFTMAX : WK_OF_SOFTMAX;
    return wk_cast(s, wk_prim_row_gradient(s, grad, y, form, how), dtype);
  }
  wk_tensor *out = wk_new(s, grad->device, dtype, wk_sizes(grad));
  if (!wk_ok(s) || wk_numel(out) == 0) return out;
  if (is_logarithm) {
    wk_tensor *total = WK_SUM(s, compute, dims, "grad", grad);
    return WK_MAP_INTO(s, out, "grad - exp(y) * total", grad, y, total);
  }
  wk_tensor *total = WK_SUM(s, compute, dims, "grad * y", grad, y);
  return WK_MAP_INTO(s, out, "(grad - total) * y", grad, y, total);
}

/* The gradient of the input of wk_softmax(), from its output and the gradient of that. */
WK_OP(softmax_backward_data, "_softmax_backward_data", "_softmax_backward_data.out",
      (TENSOR, grad_output), (TENSOR, output), (INT, dim), (DTYPE, input_dtype)) {
  return softmax_gradient(s, grad_output, output, dim, input_dtype, false);
}

WK_OP(log_softmax_backward_data, "_log_softmax_backward_data", "_log_softmax_backward_data.out",
      (TENSOR, grad_output), (TENSOR, output), (INT, dim), (DTYPE, input_dtype)) {
  return softmax_gradient(s, grad_output, output, dim, input_dtype, true);
}
