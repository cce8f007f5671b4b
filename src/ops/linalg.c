/* Linear algebra that needs no factorization, and so stays on the device. */
#include "ops/notation.h"

#include <math.h>

WK_OP(trace, "trace", "", (TENSOR, self)) {
  wk_check_rank(s, self, "self", 2);
  return wk_sum(s, wk_diagonal(s, self, 0, 0, 1), WK_NO_DIMS, false, WK_DTYPE_NONE);
}

/* wk_dot() with the first vector conjugated. */
WK_OP(vdot, "vdot", "", (TENSOR, self), (TENSOR, other)) {
  return wk_dot(s, wk_conj(s, self), other);
}

/* beta * self + alpha * the sum of batch1 @ batch2 over the batch */
WK_OP(addbmm, "addbmm addbmm_", "addbmm.out", (TENSOR, self), (TENSOR, batch1), (TENSOR, batch2),
      (SCALAR, beta, 1), (SCALAR, alpha, 1)) {
  wk_check_rank(s, batch1, "batch1", 3);
  wk_check_has_sizes(s, batch2, "batch2",
                     WK_DIMS(wk_size(batch1, 0), wk_size(batch1, 2), wk_size(batch2, 2)));
  return wk_addmm(s, self, wk_flatten(s, wk_transpose(s, batch1, 0, 1), 1, 2),
                  wk_flatten(s, batch2, 0, 1), beta, alpha);
}

/* Of int8 matrices, in int32. */
WK_OP(int_mm, "_int_mm", "_int_mm.out", (TENSOR, self), (TENSOR, mat2)) {
  if (self->dtype != WK_UINT8) wk_check_dtype(s, self, "self", WK_INT8);
  wk_check_dtype(s, mat2, "mat2", WK_INT8);
  return wk_mm(s, wk_cast(s, self, WK_INT32), wk_cast(s, mat2, WK_INT32));
}

/* Of vectors of three elements along `dim`. */
WK_OP(linalg_cross, "linalg_cross", "linalg_cross.out", (TENSOR, self), (TENSOR, other),
      (INT, dim, -1)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_check_rank(s, other, "other", self->rank);
  wk_check_dtype(s, other, "other", self->dtype);
  wk_check_out(s, self->dtype, 0, WK_TENSORS(self, other));
  if (self->dtype == WK_BOOL) wk_fail_dtype(s, self->dtype);
  if (wk_size(self, d) != 3 || wk_size(other, d) != 3)
    wk_fail(s, WK_ERROR_VALUE, "dimension %d must have length 3, got sizes %s and %s", d,
            wk_show(wk_sizes(self)).text, wk_show(wk_sizes(other)).text);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(self, other));
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  for (int i = 0; i < 3; i++) {
    wk_tensor *a = wk_select(s, self, d, (i + 1) % 3);
    wk_tensor *b = wk_select(s, other, d, (i + 2) % 3);
    wk_tensor *c = wk_select(s, self, d, (i + 2) % 3);
    wk_tensor *e = wk_select(s, other, d, (i + 1) % 3);
    WK_MAP_INTO(s, wk_select(s, out, d, i), "a * b - c * e", a, b, c, e);
  }
  return out;
}

/* Scales down each slice along `dim` whose norm of order `p` is above `maxnorm`. */
WK_OP(renorm, "renorm renorm_", "renorm.out", (TENSOR, self), (SCALAR, p), (INT, dim),
      (SCALAR, maxnorm)) {
  if (self->rank < 2 || !(wk_scalar_to_double(p) > 0) || !(wk_scalar_to_double(maxnorm) >= 0) ||
      wk_is_complex(maxnorm.dtype))
    return wk_fail(
        s, WK_ERROR_VALUE,
        "expected two dimensions or more, p > 0 and maxnorm >= 0, got sizes %s, %g and %g",
        wk_show(wk_sizes(self)).text, wk_scalar_to_double(p), wk_scalar_to_double(maxnorm));
  int kept = wk_wrap_dim(s, dim, self->rank);
  wk_shape others = {0};
  for (int d = 0; d < self->rank; d++)
    if (d != kept) wk_shape_push(s, &others, d);
  wk_tensor *norm = wk_linalg_vector_norm(s, self, p, wk_shape_dims(&others), true,
                                          wk_compute_dtype(self->dtype));
  return WK_MAP_RESULT(s, self->dtype, "self * (norm > maxnorm ? maxnorm / (norm + 0.0000001) : 1)",
                       self, norm, maxnorm);
}

/* By Taylor's series of each matrix over a power of two, and as many squarings. Finding how many
 * the largest needs waits. */
WK_OP(linalg_matrix_exp, "linalg_matrix_exp", "", (TENSOR, self)) {
  if (self->rank < 2 || wk_size(self, -1) != wk_size(self, -2))
    wk_fail(s, WK_ERROR_VALUE, "expected a square matrix or a batch of them, got sizes %s",
            wk_show(wk_sizes(self)).text);
  if (!wk_check_inexact(s, self)) return wk_poison;
  if (wk_numel(self) == 0 || wk_size(self, -1) == 1) return wk_exp(s, self);
  wk_dtype dtype = wk_compute_dtype(self->dtype);
  wk_tensor *norm = wk_amax(s, wk_linalg_vector_norm(s, self, WK_ONE, WK_DIMS(-2), true, dtype),
                            WK_DIMS(-1), true);
  wk_tensor *halvings = WK_MAP(s, norm->dtype, "maximum(exponent(norm), 0)", norm);
  wk_tensor *x = WK_MAP(s, dtype, "self * exp2(-halvings)", self, halvings);
  int most = (int)wk_tensor_item(s, wk_amax(s, halvings, WK_NO_DIMS, false)).real;
  wk_tensor *identity = wk_eye(s, wk_size(self, -1), WK_NO_SCALAR, dtype, self->device);

  unsigned options = s->options;
  s->options &= ~(unsigned)WK_TF32_MATMUL;
  wk_frame frame = wk_frame_open(s);
  wk_tensor *y = identity;
  for (int k = norm->dtype == WK_FLOAT64 ? 18 : 11; k > 0; k--) {
    y = wk_matmul(s, x, y);
    y = wk_frame_close(s, frame, WK_MAP(s, dtype, "identity + y / k", identity, y, k));
  }
  for (int k = 0; k < most && wk_ok(s); k++) {
    wk_tensor *square = wk_matmul(s, y, y);
    y = wk_frame_close(s, frame,
                       WK_MAP(s, dtype, "k < halvings ? square : y", k, halvings, square, y));
  }
  s->options = options;
  return wk_cast(s, y, self->dtype);
}
