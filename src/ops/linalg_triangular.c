/* Triangular systems, and the factorizations of symmetric matrices. These go through LAPACK on the
 * host, and wait. */
#include "ops/lapack.h"

#include <stdlib.h>

/* The X of self @ X = B, or from the right of X @ self = B. Only one triangle is read. */
WK_OP(linalg_solve_triangular, "linalg_solve_triangular", "linalg_solve_triangular.out",
      (TENSOR, self), (TENSOR, B), (BOOL, upper), (BOOL, left, True),
      (BOOL, unitriangular, False)) {
  B = wk_right_sides(s, self, B, left);
  wk_lapack h = wk_lapack_begin(s, B);
  wk_pile a = wk_pile_of(&h, self);
  wk_pile b = wk_pile_of(&h, B);
  wk_bits one = wk_bits_of(WK_ONE, self->dtype);
  for (int64_t i = 0; wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "trsm", left ? "L" : "R", upper ? "U" : "L", "N", unitriangular ? "U" : "N",
              &b.rows, &b.columns, &one, wk_at(a, i), &a.lead, wk_at(b, i), &b.lead);
  wk_tensor *x = wk_matrices_from(&h, b);
  wk_lapack_end(&h);
  return x;
}

/* Its older form, which also gives a copy of A. */
WK_OP2(triangular_solve, "triangular_solve", "triangular_solve.X", (TENSOR, self), (TENSOR, A),
       (BOOL, upper, True), (BOOL, transpose, False), (BOOL, unitriangular, False)) {
  wk_tensor *x = wk_linalg_solve_triangular(s, transpose ? wk_mT(s, A) : A, self,
                                            upper != transpose, true, unitriangular);
  if (!wk_ok(s)) return WK_FAILED_PAIR;
  wk_shape shape = wk_shape_of(x);
  shape.sizes[x->rank - 1] = wk_size(A, -1);
  return (wk_pair){x, wk_prim_clone(s, wk_expand(s, A, wk_shape_dims(&shape), false), A->dtype)};
}

/* The L of self = L @ L^H, or its adjoint; and for each matrix 0 or the order of a leading minor
 * that is not positive. */
WK_OP2(linalg_cholesky_ex, "linalg_cholesky_ex", "linalg_cholesky_ex.L", (TENSOR, self),
       (BOOL, upper, False), (BOOL, check_errors, False)) {
  wk_check_matrices(s, self, "A", true);
  wk_lapack h = wk_lapack_begin(s, self);
  wk_pile a = wk_pile_of(&h, (upper ? wk_triu : wk_tril)(s, self, 0));
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  for (int64_t i = 0; wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "potrf", upper ? "U" : "L", &a.rows, wk_at(a, i), &a.lead, wk_at(infos, i));
  if (check_errors) wk_check_infos(&h, infos, "is not positive-definite");
  wk_pair out = {wk_matrices_from(&h, a), wk_numbers_from(&h, infos)};
  wk_lapack_end(&h);
  return out;
}

WK_OP(cholesky, "cholesky ~linalg_cholesky", "cholesky.out", (TENSOR, self), (BOOL, upper, False)) {
  return wk_linalg_cholesky_ex(s, self, upper, true).first;
}

/* The X of A @ X = self, where `input2` is the Cholesky factor of A. */
WK_OP(cholesky_solve, "cholesky_solve", "cholesky_solve.out", (TENSOR, self), (TENSOR, input2),
      (BOOL, upper, False)) {
  wk_check_matrices(s, input2, "A", true);
  wk_tensor *lower = upper ? wk_adjoint_of(s, input2) : input2;
  wk_tensor *half = wk_linalg_solve_triangular(s, lower, self, false, true, false);
  return wk_linalg_solve_triangular(s, wk_adjoint_of(s, lower), half, true, true, false);
}

/* The inverse of a matrix from its Cholesky factor. */
WK_OP(cholesky_inverse, "cholesky_inverse", "cholesky_inverse.out", (TENSOR, self),
      (BOOL, upper, False)) {
  wk_check_matrices(s, self, "A", true);
  if (!wk_tensor_item(s, wk_all(s, wk_diagonal(s, self, 0, -2, -1), WK_NO_DIMS, false)).integer)
    return wk_fail(s, WK_ERROR_NUMERIC, "the factor is singular: a diagonal element is zero");
  return wk_cholesky_solve(s, wk_eye(s, wk_size(self, -1), WK_NO_SCALAR, self->dtype, self->device),
                           self, upper);
}

/* Bunch and Kaufman's L @ D @ L^T, or with L^H, packed as LAPACK does; its pivots; and for each
 * matrix 0 or the place of a zero in D. */
WK_OP3(linalg_ldl_factor_ex, "linalg_ldl_factor_ex", "linalg_ldl_factor_ex.out", (TENSOR, self),
       (BOOL, hermitian, False), (BOOL, check_errors, False)) {
  wk_check_matrices(s, self, "A", true);
  wk_lapack h = wk_lapack_begin(s, self);
  wk_pile a = wk_pile_of(&h, wk_tril(s, self, 0));
  wk_pile pivots = wk_pile_new(&h, WK_INT32, a.rows, 1);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  for (int64_t i = 0; a.rows > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, hermitian ? "sytrf hetrf" : "sytrf", "L", &a.rows, wk_at(a, i), &a.lead,
              wk_at(pivots, i), WK_WORK, wk_at(infos, i));
  if (check_errors) wk_check_infos(&h, infos, "is singular");
  wk_triple out = {wk_matrices_from(&h, a), wk_vectors_from(&h, pivots),
                   wk_numbers_from(&h, infos)};
  wk_lapack_end(&h);
  return out;
}

/* A negative pivot stands twice, for a block of two rows. */
static void check_blocks(wk_scope *s, const int *pivots, int count) {
  for (int row = 0; row < count; row++) {
    int pivot = pivots[row];
    if (pivot == 0 || llabs(pivot) > count ||
        (pivot < 0 && (++row == count || pivots[row] != pivot)))
      wk_fail(s, WK_ERROR_VALUE, "%d is no pivot of a factorization of %d rows", pivot, count);
  }
}

/* The X of A @ X = B, from those factors of A. */
WK_OP(linalg_ldl_solve, "linalg_ldl_solve", "linalg_ldl_solve.out", (TENSOR, LD), (TENSOR, pivots),
      (TENSOR, B), (BOOL, hermitian, False)) {
  B = wk_right_sides(s, LD, B, true);
  if (!wk_ok(s) || !wk_check_has_sizes(s, pivots, "pivots", (wk_dims){LD->sizes, LD->rank - 1}))
    return wk_poison;
  if (!wk_is_integral(pivots->dtype)) return wk_fail_dtype(s, pivots->dtype);
  wk_lapack h = wk_lapack_begin(s, B);
  wk_pile a = wk_pile_of(&h, LD);
  wk_pile swaps = wk_pile_of_vectors(&h, pivots, WK_INT32);
  wk_pile b = wk_pile_of(&h, B);
  for (int64_t i = 0; wk_lapack_has(&h, i); i++) {
    check_blocks(s, wk_at(swaps, i), a.rows);
    WK_LAPACK(&h, hermitian ? "sytrs hetrs" : "sytrs", "L", &a.rows, &b.columns, wk_at(a, i),
              &a.lead, wk_at(swaps, i), wk_at(b, i), &b.lead, &(int){0});
  }
  wk_tensor *x = wk_matrices_from(&h, b);
  wk_lapack_end(&h);
  return x;
}
