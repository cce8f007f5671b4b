/* Distances between the rows of matrices, by the norm of order `p`. */
#include "ops/ops.h"

/* Of [..., P, M] and [..., R, M], as [..., P, R]. `compute_mode` is ignored: each distance is
 * worked out from the differences, which loses no digits. */
WK_OP(cdist, "~cdist _cdist_forward", "", (TENSOR, x1), (TENSOR, x2), (FLOAT, p, 2),
      (SCALAR, compute_mode, None)) {
  enum { FEW_DIFFERENCES = 1 << 22 };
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

  /* So many rows at a time that their differences take about the room of the result. */
  int64_t count = wk_size(out, -2);
  int64_t each = wk_numel(out) / count * wk_size(x1, -1);
  int64_t block = wk_ceil_div(wk_greater(wk_numel(out), FEW_DIFFERENCES), each);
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

/* From each row of a matrix to each later one. */
WK_OP(pdist, "~pdist _pdist_forward", "", (TENSOR, self), (FLOAT, p, 2)) {
  if (!wk_check_rank(s, self, "self", 2)) return wk_poison;
  wk_tensor *all = wk_cdist(s, self, self, p, WK_NO_SCALAR);
  if (!wk_ok(s)) return wk_poison;
  int64_t rows = self->sizes[0];
  int64_t count = rows * (rows - 1) / 2;

  /* Rows 0 to i leave out 1 + 2 + ... + (i + 1) places of the square. */
  wk_tensor *counting =
      wk_arange(s, WK_ONE, wk_scalar_int(rows + 1), WK_ONE, WK_INT64, self->device);
  wk_tensor *skipped = wk_repeat_interleave(s, wk_cumsum(s, counting, 0, WK_DTYPE_NONE),
                                            wk_rsub(s, counting, wk_int(s, rows), WK_ONE),
                                            WK_NO_SCALAR, wk_scalar_int(count));
  wk_tensor *places =
      wk_arange(s, wk_scalar_int(0), wk_scalar_int(count), WK_ONE, WK_INT64, self->device);
  return wk_index_select(s, wk_view(s, all, WK_DIMS(rows * rows)), 0,
                         wk_add(s, places, skipped, WK_ONE));
}
