/* Eigenvalues and singular values. These go through LAPACK on the host, and wait. */
#include "ops/lapack.h"

#include <strings.h>

static wk_tensor *nothing_like(wk_scope *s, const wk_tensor *x) {
  return wk_new(s, x->device, x->dtype, WK_DIMS(0));
}

/* The rising eigenvalues of a Hermitian matrix, of which the triangle "L" or "U" is read, and its
 * eigenvectors as columns, which are empty unless asked for. */
WK_OP2(linalg_eigh, "_linalg_eigh", "_linalg_eigh.eigenvalues", (TENSOR, A), (STRING, UPLO, L),
       (BOOL, compute_v, True)) {
  bool upper = strcasecmp(UPLO, "U") == 0;
  if (!upper && strcasecmp(UPLO, "L") != 0)
    wk_fail(s, WK_ERROR_VALUE, "`UPLO` must be L or U, got \"%s\"", UPLO);
  wk_check_matrices(s, A, "A", true);
  wk_tensor *triangle = (upper ? wk_triu : wk_tril)(s, A, 0);
  wk_check_finite(s, triangle);
  wk_lapack h = wk_lapack_begin(s, A);
  wk_pile a = wk_pile_of(&h, triangle);
  wk_pile values = wk_pile_new(&h, wk_real_dtype(h.dtype), a.rows, 1);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  int64_t n = a.rows;
  int real_count =
      (int)wk_lesser(compute_v && wk_is_complex(h.dtype) ? 1 + 5 * n + 2 * n * n : n, INT32_MAX);
  int integer_count = 3 + 5 * a.rows;
  void *reals = wk_lapack_scratch(&h, values.dtype, real_count);
  void *integers = wk_lapack_scratch(&h, WK_INT32, integer_count);
  for (int64_t i = 0; n > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "syevd heevd", compute_v ? "V" : "N", upper ? "U" : "L", &a.rows, wk_at(a, i),
              &a.lead, wk_at(values, i), WK_WORK, WK_IF_COMPLEX(&h, reals),
              WK_IF_COMPLEX(&h, &real_count), integers, &integer_count, wk_at(infos, i));
  wk_check_infos(&h, infos, "did not converge");
  wk_pair out = {wk_vectors_from(&h, values),
                 compute_v ? wk_matrices_from(&h, a) : nothing_like(s, A)};
  wk_lapack_end(&h);
  return out;
}

/* For a real matrix, two neighbouring columns hold the parts of a conjugate pair of vectors. */
static wk_tensor *paired_vectors(wk_scope *s, wk_tensor *own, wk_tensor *imaginary_parts) {
  wk_tensor *side = wk_unsqueeze(s, imaginary_parts, -2);
  wk_tensor *before = wk_roll(s, own, WK_DIMS(1), WK_DIMS(-1));
  wk_tensor *after = wk_roll(s, own, WK_DIMS(-1), WK_DIMS(-1));
  return wk_complex(
      s, WK_MAP(s, own->dtype, "side < 0 ? before : own", side, before, own),
      WK_MAP(s, own->dtype, "side > 0 ? after : side < 0 ? -own : 0", side, after, own));
}

static wk_pair eigen(wk_scope *s, wk_tensor *x, bool wants_vectors) {
  wk_check_matrices(s, x, "A", true);
  wk_check_finite(s, x);
  wk_lapack h = wk_lapack_begin(s, x);
  wk_pile a = wk_pile_of(&h, x);
  wk_pile values = wk_pile_new(&h, h.dtype, a.rows, 1);
  wk_pile parts = wk_pile_new(&h, h.dtype, a.rows, 1);
  wk_pile vectors = wk_pile_new(&h, h.dtype, a.rows, wants_vectors ? a.rows : 0);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  for (int64_t i = 0; a.rows > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "geev", "N", wants_vectors ? "V" : "N", &a.rows, wk_at(a, i), &a.lead,
              wk_at(values, i), WK_IF_REAL(&h, wk_at(parts, i)), vectors.data, &a.lead,
              wk_at(vectors, i), &a.lead, WK_WORK, WK_IF_COMPLEX(&h, parts.data), wk_at(infos, i));
  wk_check_infos(&h, infos, "did not converge");
  wk_pair out = {wk_vectors_from(&h, values), wk_matrices_from(&h, vectors)};
  if (!wk_is_complex(h.dtype)) {
    wk_tensor *imaginary_parts = wk_vectors_from(&h, parts);
    out.first = wk_complex(s, out.first, imaginary_parts);
    if (wants_vectors) out.second = paired_vectors(s, out.second, imaginary_parts);
  }
  wk_lapack_end(&h);
  return out;
}

/* The complex eigenvalues, and the eigenvectors as columns. */
WK_OP2(linalg_eig, "linalg_eig", "linalg_eig.out", (TENSOR, self)) {
  return eigen(s, self, true);
}

WK_OP(linalg_eigvals, "_linalg_eigvals", "linalg_eigvals.out", (TENSOR, self)) {
  return eigen(s, self, false).first;
}

/* The U, S and V^H of U @ diag(S) @ V^H. The first and the last are empty unless asked for. */
WK_OP3(linalg_svd, "_linalg_svd", "_linalg_svd.U", (TENSOR, A), (BOOL, full_matrices, False),
       (BOOL, compute_uv, True), (STRING, driver, None)) {
  if (driver) wk_fail(s, WK_ERROR_VALUE, "there is no choice of `driver`, got \"%s\"", driver);
  wk_lapack h = wk_lapack_begin(s, A);
  wk_check_finite(s, A);
  wk_pile a = wk_pile_of(&h, A);
  int64_t least = wk_lesser(a.rows, a.columns);
  wk_pile values = wk_pile_new(&h, wk_real_dtype(h.dtype), least, 1);
  wk_pile u = wk_pile_new(&h, h.dtype, a.rows, !compute_uv ? 0 : full_matrices ? a.rows : least);
  wk_pile v = wk_pile_new(&h, h.dtype,
                          !compute_uv     ? 0
                          : full_matrices ? a.columns
                                          : least,
                          a.columns);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  int64_t reach = compute_uv && wk_is_complex(h.dtype) ? 3 * ((int64_t)a.rows + a.columns) : 0;
  void *reals = wk_lapack_scratch(&h, values.dtype, least * (reach + 7));
  void *integers = wk_lapack_scratch(&h, WK_INT32, 8 * least);
  for (int64_t i = 0; least > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "gesdd",
              !compute_uv     ? "N"
              : full_matrices ? "A"
                              : "S",
              &a.rows, &a.columns, wk_at(a, i), &a.lead, wk_at(values, i), wk_at(u, i), &u.lead,
              wk_at(v, i), &v.lead, WK_WORK, WK_IF_COMPLEX(&h, reals), integers, wk_at(infos, i));
  wk_check_infos(&h, infos, "did not converge");
  wk_triple out = {compute_uv ? wk_matrices_from(&h, u) : nothing_like(s, A),
                   wk_vectors_from(&h, values),
                   compute_uv ? wk_matrices_from(&h, v) : nothing_like(s, A)};
  wk_lapack_end(&h);
  if (compute_uv && least == 0) {
    wk_fill_(s, wk_diagonal(s, out.first, 0, -2, -1), wk_int(s, 1));
    wk_fill_(s, wk_diagonal(s, out.third, 0, -2, -1), wk_int(s, 1));
  }
  return out;
}

/* vectors @ diag(values) @ vectors^H, made exactly Hermitian. */
static wk_tensor *with_spectrum(wk_scope *s, wk_tensor *vectors, wk_tensor *values) {
  wk_tensor *x =
      wk_matmul(s, wk_mul(s, vectors, wk_unsqueeze(s, values, -2)), wk_adjoint_of(s, vectors));
  wk_tensor *turned = wk_mT(s, x);
  return WK_MAP(s, x->dtype, "(x + conj(turned)) * 0.5", x, turned);
}

/* The U with orthonormal columns and the Hermitian H of U @ H. */
WK_OP2(linalg_polar, "linalg_polar", "linalg_polar.out", (TENSOR, A)) {
  if (wk_size(A, -2) < wk_size(A, -1))
    wk_fail(s, WK_ERROR_VALUE, "expected no more columns than rows, got sizes %s",
            wk_show(wk_sizes(A)).text);
  wk_triple parts = wk_linalg_svd(s, A, false, true, NULL);
  return (wk_pair){wk_matmul(s, parts.first, parts.third),
                   with_spectrum(s, wk_adjoint_of(s, parts.third), parts.second)};
}

/* The square root of a positive-definite matrix, of which the lower triangle is read. */
WK_OP(linalg_matrix_sqrth, "linalg_matrix_sqrth", "", (TENSOR, self)) {
  wk_pair parts = wk_linalg_eigh(s, self, "L", true);
  return with_spectrum(s, parts.second, wk_sqrt(s, wk_clamp_min(s, parts.first, wk_int(s, 0))));
}

/* Which singular values count: those above `atol`, and above `rtol` times the greatest. With no
 * `rtol` that is the dtype's precision times the longer side, unless `atol` is positive. */
static wk_tensor *significant(wk_scope *s, wk_tensor *sizes, const wk_tensor *matrices,
                              wk_tensor *atol, wk_tensor *rtol) {
  double usual = wk_epsilon_of(sizes->dtype) *
                 (double)wk_greater(wk_size(matrices, -2), wk_size(matrices, -1));
  atol = wk_given_or(s, atol, 0);
  if (atol->rank > 0) atol = wk_unsqueeze(s, atol, -1);
  if (rtol && rtol->rank > 0) rtol = wk_unsqueeze(s, rtol, -1);
  const char *test =
      rtol ? "sizes > maximum(atol, rtol * top)" : "sizes > (atol > 0 ? atol : usual * top)";
  rtol = wk_given_or(s, rtol, 0);
  wk_tensor *top = wk_size(sizes, -1) ? wk_amax(s, sizes, WK_DIMS(-1), true) : sizes;
  return WK_MAP(s, WK_BOOL, test, sizes, atol, rtol, top, usual);
}

/* How many singular values count. A `hermitian` matrix is read from its lower triangle. */
WK_OP(linalg_matrix_rank, "linalg_matrix_rank.atol_rtol_float",
      "linalg_matrix_rank.atol_rtol_float_out", (TENSOR, self), (OPERAND, atol, None),
      (OPERAND, rtol, None), (BOOL, hermitian, False)) {
  wk_tensor *sizes = hermitian ? wk_abs(s, wk_linalg_eigh(s, self, "L", false).first)
                               : wk_linalg_svd(s, self, false, false, NULL).second;
  return wk_sum(s, significant(s, sizes, self, atol, rtol), WK_DIMS(-1), false, WK_INT64);
}

WK_OP(linalg_matrix_rank_tensor, "linalg_matrix_rank.atol_rtol_tensor",
      "linalg_matrix_rank.atol_rtol_tensor_out", (TENSOR, input), (OPERAND, atol, None),
      (OPERAND, rtol, None), (BOOL, hermitian, False)) {
  return wk_linalg_matrix_rank(s, input, atol, rtol, hermitian);
}

/* Moore and Penrose's inverse, from those. */
WK_OP(linalg_pinv, "linalg_pinv.atol_rtol_float linalg_pinv.atol_rtol_tensor", "", (TENSOR, self),
      (OPERAND, atol, None), (OPERAND, rtol, None), (BOOL, hermitian, False)) {
  wk_pair own = hermitian ? wk_linalg_eigh(s, self, "L", true) : (wk_pair){NULL};
  wk_triple parts = hermitian ? (wk_triple){own.second, own.first, wk_adjoint_of(s, own.second)}
                              : wk_linalg_svd(s, self, false, true, NULL);
  wk_tensor *value = parts.second;
  wk_tensor *counts = significant(s, wk_abs(s, value), self, atol, rtol);
  wk_tensor *inverse =
      wk_unsqueeze(s, WK_MAP(s, value->dtype, "counts ? 1 / value : 0", counts, value), -2);
  return wk_matmul(s, wk_mul(s, wk_adjoint_of(s, parts.third), inverse),
                   wk_adjoint_of(s, parts.first));
}
