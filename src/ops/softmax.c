/* Softmax. Half types are computed in float32. */
#include "ops/ops.h"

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
