/* LU factorization, and what follows from it. These go through LAPACK on the host, and wait. */
#include "ops/lapack.h"

/* The packed factors, the rows that were swapped, counted from 1, and for each matrix 0 or the
 * place of a zero on the diagonal. */
WK_OP3(linalg_lu_factor_ex, "linalg_lu_factor_ex", "linalg_lu_factor_ex.out", (TENSOR, A),
       (BOOL, pivot, True), (BOOL, check_errors, False)) {
  if (!pivot) wk_fail(s, WK_ERROR_UNSUPPORTED, "LU without pivoting is not implemented");
  wk_lapack h = wk_lapack_begin(s, A);
  wk_pile a = wk_pile_of(&h, A);
  wk_pile pivots = wk_pile_new(&h, WK_INT32, wk_lesser(a.rows, a.columns), 1);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  for (int64_t i = 0; wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "getrf", &a.rows, &a.columns, wk_at(a, i), &a.lead, wk_at(pivots, i),
              wk_at(infos, i));
  if (check_errors) wk_check_infos(&h, infos, "is singular");
  wk_triple out = {wk_matrices_from(&h, a), wk_vectors_from(&h, pivots),
                   wk_numbers_from(&h, infos)};
  wk_lapack_end(&h);
  return out;
}

static wk_pile read_pivots(wk_lapack *h, wk_tensor *pivots, const wk_tensor *factors) {
  wk_shape shape = wk_shape_of(factors);
  int64_t rows = wk_size(factors, -2);
  shape.rank = (int)wk_greater(shape.rank - 2, 0);
  wk_shape_push(h->s, &shape, wk_lesser(rows, wk_size(factors, -1)));
  wk_check_dtype(h->s, pivots, "pivots", WK_INT32);
  wk_check_has_sizes(h->s, pivots, "pivots", wk_shape_dims(&shape));
  wk_pile all = wk_pile_of_vectors(h, pivots, WK_INT32);
  for (int64_t i = 0; wk_lapack_has(h, i); i++)
    for (const int *row = wk_at(all, i); row < (int *)wk_at(all, i + 1); row++)
      if (*row < 1 || *row > rows)
        wk_fail(h->s, WK_ERROR_VALUE, "pivots must be from 1 to %" PRId64 ", got %d", rows, *row);
  return all;
}

static wk_tensor *permutations(wk_scope *s, wk_tensor *factors, wk_tensor *pivots) {
  wk_lapack h = wk_lapack_begin(s, factors);
  wk_pile swaps = read_pivots(&h, pivots, factors);
  wk_pile orders = wk_pile_new(&h, WK_INT32, wk_size(factors, -2), 1);
  for (int64_t i = 0; wk_lapack_has(&h, i); i++) {
    int *order = wk_at(orders, i);
    for (int row = 0; row < orders.rows; row++)
      order[row] = row;
    for (int row = 0; row < swaps.rows; row++) {
      int other = ((int *)wk_at(swaps, i))[row] - 1;
      int kept = order[row];
      order[row] = order[other];
      order[other] = kept;
    }
  }
  wk_tensor *source = wk_unsqueeze(s, wk_vectors_from(&h, orders), -2);
  wk_lapack_end(&h);
  wk_tensor *row = wk_counting_along(s, orders.rows, 2);
  return WK_MAP(s, factors->dtype, "row == source", row, source);
}

/* The P, L and U of P @ L @ U. What is not asked for is empty. */
WK_OP3(lu_unpack, "lu_unpack", "lu_unpack.out", (TENSOR, LU_data), (TENSOR, LU_pivots),
       (BOOL, unpack_data, True), (BOOL, unpack_pivots, True)) {
  if (!wk_check_matrices(s, LU_data, "LU_data", false)) return WK_FAILED_TRIPLE;
  wk_triple out = {wk_new_empty(s, LU_data, WK_DIMS(0), WK_DTYPE_NONE, NULL),
                   wk_new_empty(s, LU_data, WK_DIMS(0), WK_DTYPE_NONE, NULL),
                   wk_new_empty(s, LU_data, WK_DIMS(0), WK_DTYPE_NONE, NULL)};
  if (unpack_pivots) out.first = permutations(s, LU_data, LU_pivots);
  if (!unpack_data) return out;
  int64_t rank = wk_lesser(wk_size(LU_data, -2), wk_size(LU_data, -1));
  out.second = wk_tril(s, wk_narrow(s, LU_data, -1, 0, rank), -1);
  wk_fill_(s, wk_diagonal(s, out.second, 0, -2, -1), wk_int(s, 1));
  out.third = wk_triu(s, wk_narrow(s, LU_data, -2, 0, rank), 0);
  return out;
}

WK_OP3(linalg_lu, "linalg_lu", "linalg_lu.out", (TENSOR, A), (BOOL, pivot, True)) {
  wk_triple factors = wk_linalg_lu_factor_ex(s, A, pivot, false);
  return wk_lu_unpack(s, factors.first, factors.second, true, true);
}

/* The X of A @ X = B, or from the right of X @ A = B, where A or its adjoint has these factors. */
WK_OP(linalg_lu_solve, "linalg_lu_solve", "linalg_lu_solve.out", (TENSOR, LU), (TENSOR, pivots),
      (TENSOR, B), (BOOL, left, True), (BOOL, adjoint, False)) {
  B = wk_right_sides(s, LU, B, left);
  wk_lapack h = wk_lapack_begin(s, B);
  wk_pile a = wk_pile_of(&h, LU);
  wk_pile swaps = read_pivots(&h, pivots, LU);
  wk_pile b = wk_pile_of(&h, left ? B : wk_adjoint_of(s, B));
  for (int64_t i = 0; wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "getrs", adjoint == left ? "C" : "N", &a.rows, &b.columns, wk_at(a, i), &a.lead,
              wk_at(swaps, i), wk_at(b, i), &b.lead, &(int){0});
  wk_tensor *x = wk_matrices_from(&h, b);
  wk_lapack_end(&h);
  return left ? x : wk_adjoint_of(s, x);
}

/* The same from A, and then the results of wk_linalg_lu_factor_ex(). `B` may be vectors. */
WK_OP4(linalg_solve_ex, "_linalg_solve_ex", "_linalg_solve_ex.result", (TENSOR, A), (TENSOR, B),
       (BOOL, left, True), (BOOL, check_errors, False)) {
  if (!wk_check_matrices(s, A, "A", true)) return WK_FAILED_TUPLE;
  bool has_vectors = B->rank == 1 || wk_same_dims(wk_sizes(B), (wk_dims){A->sizes, A->rank - 1});
  if (has_vectors && !left)
    wk_fail(s, WK_ERROR_VALUE, "from the right `B` must be matrices, got sizes %s",
            wk_show(wk_sizes(B)).text);
  B = wk_right_sides(s, A, has_vectors ? wk_unsqueeze(s, B, -1) : B, left);
  wk_triple factors = wk_linalg_lu_factor_ex(s, A, true, check_errors);
  wk_tensor *x = wk_linalg_lu_solve(s, factors.first, factors.second, B, left, false);
  return (wk_tuple){has_vectors ? wk_select(s, x, -1, 0) : x, factors.first, factors.second,
                    factors.third};
}

/* The inverse, and the last result of wk_linalg_lu_factor_ex(). */
WK_OP2(linalg_inv_ex, "linalg_inv_ex", "linalg_inv_ex.inverse", (TENSOR, A),
       (BOOL, check_errors, False)) {
  wk_check_matrices(s, A, "A", true);
  wk_triple factors = wk_linalg_lu_factor_ex(s, A, true, check_errors);
  wk_tensor *identity = wk_eye(s, wk_size(A, -1), WK_NO_SCALAR, A->dtype, A->device);
  return (wk_pair){wk_linalg_lu_solve(s, factors.first, factors.second, identity, true, false),
                   factors.third};
}

/* These two fail on a singular matrix. */
WK_OP(linalg_solve, "~linalg_solve", "", (TENSOR, A), (TENSOR, B), (BOOL, left, True)) {
  return wk_linalg_solve_ex(s, A, B, left, true).first;
}

WK_OP(linalg_inv, "~linalg_inv", "", (TENSOR, A)) {
  return wk_linalg_inv_ex(s, A, true).first;
}

/* Numbers whose product is the determinant, then the factors and the pivots. PyTorch's gradient
 * expects those of the transpose if `a` is real and contiguous. */
static wk_triple determinant_parts(wk_scope *s, wk_tensor *a) {
  wk_check_matrices(s, a, "A", true);
  bool turns = wk_is_contiguous(a) && !wk_is_complex(a->dtype);
  wk_triple factors = wk_linalg_lu_factor_ex(s, turns ? wk_mT(s, a) : a, true, false);
  wk_tensor *d = wk_diagonal(s, factors.first, 0, -2, -1);
  wk_tensor *pivot = factors.second;
  wk_tensor *row = wk_counting_along(s, wk_size(a, -1), 1);
  return (wk_triple){WK_MAP(s, a->dtype, "pivot == row + 1 ? d : -d", pivot, row, d), factors.first,
                     pivot};
}

/* The determinant, and the factors and pivots that its gradient needs. */
WK_OP3(linalg_det, "_linalg_det", "_linalg_det.result", (TENSOR, A)) {
  wk_triple parts = determinant_parts(s, A);
  parts.first = wk_prod(s, parts.first, WK_DIMS(-1), false, WK_DTYPE_NONE);
  return parts;
}

/* The same with the determinant as its sign and the logarithm of its size. */
WK_OP4(linalg_slogdet, "_linalg_slogdet", "_linalg_slogdet.sign", (TENSOR, A)) {
  wk_triple parts = determinant_parts(s, A);
  return (wk_tuple){wk_prod(s, wk_sgn(s, parts.first), WK_DIMS(-1), false, WK_DTYPE_NONE),
                    wk_sum(s, wk_log(s, wk_abs(s, parts.first)), WK_DIMS(-1), false, WK_DTYPE_NONE),
                    parts.second, parts.third};
}
