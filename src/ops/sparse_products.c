/* Products of a sparse and a dense factor, in either order, which are dense. The sparse one has no
 * dense dimensions. Sums are scattered, so on a GPU only WK_DETERMINISTIC fixes their order. */
#include "ops/matmul.h"
#include "ops/sparse.h"

/* The indices of the batch, if there is one, and of the matrices' rows or columns. */
static wk_tensor *line_indices(wk_scope *s, wk_tensor *x, bool of_columns) {
  if (x->rank == 2) return wk_narrowed(s, x->indices, 0, of_columns, 1);
  return wk_slice(s, x->indices, 0, WK_NO_SCALAR, wk_scalar_int(2 + of_columns), 1 + of_columns);
}

/* total += alpha * x @ dense, or with the transpose of `x`. Each entry scales one row
 * of `dense`. */
static void accumulate(wk_scope *s, wk_tensor *total, wk_tensor *x, bool is_transposed,
                       wk_tensor *dense, wk_scalar alpha) {
  wk_tensor *read = line_indices(s, x, !is_transposed);
  wk_tensor *written = line_indices(s, x, is_transposed);
  wk_tensor *scales = wk_cast(s, x->values, total->dtype);
  if (!wk_scalar_equals(alpha, 1))
    scales = wk_mul(s, scales, wk_tensor_constant(s, alpha, total->dtype));
  scales = wk_unsqueeze(s, scales, 1);
  int64_t width = wk_size(dense, -1);
  int64_t most = wk_ceil_div(wk_index_piece_elements(x->device), wk_greater(width, 1));
  for (int64_t start = 0; start < wk_entry_count(x) && wk_ok(s); start += most) {
    wk_frame frame = wk_frame_open(s);
    int64_t count = wk_lesser(most, wk_entry_count(x) - start);
    wk_tensor *rows = wk_new(s, x->device, dense->dtype, WK_DIMS(count, width));
    wk_move_entries(s, WK_GATHER, rows, dense, wk_narrowed(s, read, 1, start, count));
    rows = wk_cast(s, rows, total->dtype);
    wk_mul_out(s, rows, rows, wk_narrowed(s, scales, 0, start, count));
    wk_move_entries(s, WK_SCATTER_ADD, rows, total, wk_narrowed(s, written, 1, start, count));
    wk_frame_close(s, frame, NULL);
  }
}

static void check_layouts(wk_scope *s, const wk_tensor *addend, const wk_tensor *a,
                          const wk_tensor *b) {
  const wk_tensor *sparse = wk_is_sparse(a) ? a : b;
  if (wk_is_sparse(a) == wk_is_sparse(b))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "expected one sparse factor and one dense");
  else if (wk_sparse_rank(sparse) != sparse->rank)
    wk_fail(s, WK_ERROR_VALUE, "a sparse factor must have no dense dimensions");
  if (addend) wk_check_layout(s, addend, "the addend", false);
}

/* beta * addend in `total`, or zeros. With beta = 0 the addend is not read. */
static void start_from(wk_scope *s, wk_tensor *total, wk_tensor *addend, wk_scalar beta) {
  if (!addend || wk_scalar_equals(beta, 0)) {
    wk_zero_(s, total);
    return;
  }
  wk_prim_copy(s, total, addend);
  if (!wk_scalar_equals(beta, 1))
    wk_mul_out(s, total, total, wk_tensor_constant(s, beta, total->dtype));
}

static wk_tensor *product(wk_scope *s, int rank, wk_tensor *addend, wk_tensor *a, wk_tensor *b,
                          wk_scalar beta, wk_scalar alpha) {
  check_layouts(s, addend, a, b);
  wk_shape shape = wk_product_shape(s, rank, addend, a, b, beta, alpha);
  if (!wk_ok(s)) return wk_poison;

  /* a @ b is the transpose of b^T @ a^T, and rows must lie together to be moved quickly. */
  bool is_transposed = wk_is_sparse(b);
  if (is_transposed) {
    shape.sizes[rank - 2] = wk_size(b, -1);
    shape.sizes[rank - 1] = wk_size(a, -2);
  }
  wk_tensor *total = wk_new(s, a->device, wk_compute_dtype(a->dtype), wk_shape_dims(&shape));
  wk_tensor *result = is_transposed ? wk_transpose(s, total, -2, -1) : total;
  start_from(s, result, addend, beta);
  if (is_transposed)
    accumulate(s, total, b, true, wk_prim_packed(s, wk_transpose(s, a, -2, -1), a->dtype), alpha);
  else
    accumulate(s, total, a, false, b, alpha);
  return wk_prim_packed(s, result, a->dtype);
}

WK_SPARSE(mm, (TENSOR, self), (TENSOR, mat2)) {
  return product(s, 2, NULL, self, mat2, WK_ONE, WK_ONE);
}

WK_SPARSE(addmm, (TENSOR, self), (TENSOR, mat1), (TENSOR, mat2), (SCALAR, beta), (SCALAR, alpha)) {
  return product(s, 2, self, mat1, mat2, beta, alpha);
}

WK_SPARSE(bmm, (TENSOR, self), (TENSOR, mat2)) {
  return product(s, 3, NULL, self, mat2, WK_ONE, WK_ONE);
}

WK_SPARSE(addmv, (TENSOR, self), (TENSOR, mat), (TENSOR, vec), (SCALAR, beta), (SCALAR, alpha)) {
  wk_check_rank(s, vec, "vec", 1);
  wk_tensor *addend = wk_unsqueeze(s, self, -1);
  return wk_select(s, product(s, 2, addend, mat, wk_unsqueeze(s, vec, 1), beta, alpha), 1, 0);
}
