/* Distances between the rows of matrices, by the norm of order `p`. */
#include "ops/notation.h"

#include <math.h>

/* So many rows at a time that their differences take about the room of the distances. */
static int64_t block_of(const wk_tensor *distances, int64_t depth) {
  enum { FEW_DIFFERENCES = 1 << 22 };
  int64_t each = wk_numel(distances) / wk_size(distances, -2) * depth;
  return wk_ceil_div(wk_greater(wk_numel(distances), FEW_DIFFERENCES), each);
}

/* Of [..., P, M] and [..., R, M], as [..., P, R]. `compute_mode` is ignored: each distance is
 * worked out from the differences, which loses no digits. */
WK_OP(cdist, "~cdist _cdist_forward", "", (TENSOR, x1), (TENSOR, x2), (FLOAT, p, 2),
      (SCALAR, compute_mode, None)) {
  if (x1->rank < 2 || x2->rank < 2 || wk_size(x1, -1) != wk_size(x2, -1) || !(p >= 0))
    wk_fail(s, WK_ERROR_VALUE,
            "expected sizes [..., P, M] and [..., R, M] and p >= 0, got %s, %s and %g",
            wk_show(wk_sizes(x1)).text, wk_show(wk_sizes(x2)).text, p);
  wk_check_float(s, x1);
  wk_check_dtype(s, x2, "x2", x1->dtype);
  wk_tensor *rows = wk_unsqueeze(s, wk_cast(s, x1, wk_compute_dtype(x1->dtype)), -2);
  wk_tensor *others = wk_unsqueeze(s, x2, -3);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(rows, others));
  if (!wk_ok(s)) return wk_poison;
  shape.rank--;
  wk_tensor *out = wk_new(s, x1->device, x1->dtype, wk_shape_dims(&shape));
  if (wk_numel(out) == 0 || wk_size(x1, -1) == 0) return wk_zero_(s, out);

  int64_t count = wk_size(out, -2);
  int64_t block = block_of(out, wk_size(x1, -1));
  for (int64_t first = 0; first < count && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    int64_t length = wk_lesser(block, count - first);
    wk_tensor *differences = wk_sub(s, wk_narrow(s, rows, -3, first, length), others, WK_ONE);
    wk_prim_copy(s, wk_narrow(s, out, -2, first, length),
                 wk_linalg_vector_norm(s, differences, wk_scalar_float(p), WK_DIMS(-1), false,
                                       WK_DTYPE_NONE));
    wk_frame_close(s, frame, NULL);
  }
  return out;
}

/* The gradient of `x1`, with the batch of the distances. */
WK_OP(cdist_backward, "_cdist_backward", "", (TENSOR, grad_output), (TENSOR, x1), (TENSOR, x2),
      (FLOAT, p), (TENSOR, cdist)) {
  wk_tensor *rows = wk_unsqueeze(s, x1, -2);
  wk_tensor *y = wk_unsqueeze(s, x2, -3);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(rows, y));
  if (!wk_check_float(s, x1)) return wk_poison;
  wk_dims pairs = {shape.sizes, shape.rank - 1};
  wk_tensor *grad = wk_unsqueeze(s, wk_reshape(s, grad_output, pairs), -1);
  cdist = wk_reshape(s, cdist, pairs);
  shape.sizes[--shape.rank - 1] = wk_size(x1, -1);
  wk_tensor *out = wk_zeros(s, wk_shape_dims(&shape), x1->dtype, x1->device);
  if (!wk_ok(s) || wk_numel(out) == 0 || wk_numel(cdist) == 0 || p == 0) return out;

  const char *pull = isinf(p) ? "g * sign(x - y) * (abs(x - y) == d)"
                     : p == 2
                         ? "d == 0 ? 0 : g * (x - y) / d"
                         : "d == 0 || x == y ? 0 : g * sign(x - y) * pow(abs(x - y) / d, p - 1)";
  int64_t count = wk_size(out, -2);
  int64_t block = block_of(cdist, wk_size(x1, -1));
  for (int64_t first = 0; first < count && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    int64_t length = wk_lesser(block, count - first);
    wk_tensor *x = wk_narrow(s, rows, -3, first, length);
    wk_tensor *g = wk_narrow(s, grad, -3, first, length);
    wk_tensor *d = wk_unsqueeze(s, wk_narrow(s, cdist, -2, first, length), -1);
    wk_tensor *pulls = WK_MAP(s, wk_compute_dtype(x1->dtype), pull, g, x, y, d, p);
    wk_prim_copy(s, wk_narrow(s, out, -2, first, length),
                 wk_sum(s, pulls, WK_DIMS(-2), false, WK_DTYPE_NONE));
    wk_frame_close(s, frame, NULL);
  }
  return out;
}

/* Each row of a matrix with each later one, as two vectors. */
static wk_pair pairs_of(wk_scope *s, const wk_tensor *x) {
  wk_check_rank(s, x, "self", 2);
  wk_tensor *both = wk_triu_indices(s, wk_size(x, 0), wk_size(x, 0), 1, WK_INT64, x->device);
  return (wk_pair){wk_select(s, both, 0, 0), wk_select(s, both, 0, 1)};
}

/* From each row of a matrix to each later one. */
WK_OP(pdist, "~pdist _pdist_forward", "", (TENSOR, self), (FLOAT, p, 2)) {
  wk_pair pairs = pairs_of(s, self);
  return wk_index(s, wk_cdist(s, self, self, p, WK_NO_SCALAR),
                  WK_TENSORS(pairs.first, pairs.second));
}

WK_OP(pdist_backward, "_pdist_backward", "", (TENSOR, grad_output), (TENSOR, self), (FLOAT, p),
      (TENSOR, pdist)) {
  wk_pair pairs = pairs_of(s, self);
  wk_tensor *squares[] = {grad_output, pdist};
  for (int i = 0; i < WK_COUNT(squares); i++) {
    wk_tensor *half =
        wk_zeros(s, WK_DIMS(wk_size(self, 0), wk_size(self, 0)), self->dtype, self->device);
    wk_index_put_out(s, half, half, WK_TENSORS(pairs.first, pairs.second), squares[i], false,
                     false);
    squares[i] = wk_add(s, half, wk_t(s, half), WK_ONE);
  }
  return wk_cdist_backward(s, squares[0], self, self, p, squares[1]);
}
