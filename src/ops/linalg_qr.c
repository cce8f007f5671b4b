/* QR factorization and least squares. These go through LAPACK on the host, and wait. */
#include "ops/lapack.h"

#include <string.h>

/* R, with Householder's reflectors below it, and their scales. */
WK_OP2(geqrf, "geqrf", "geqrf.a", (TENSOR, self)) {
  wk_lapack h = wk_lapack_begin(s, self);
  wk_pile a = wk_pile_of(&h, self);
  wk_pile tau = wk_pile_new(&h, h.dtype, wk_lesser(a.rows, a.columns), 1);
  for (int64_t i = 0; tau.rows > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "geqrf", &a.rows, &a.columns, wk_at(a, i), &a.lead, wk_at(tau, i), WK_WORK,
              &(int){0});
  wk_pair out = {wk_matrices_from(&h, a), wk_vectors_from(&h, tau)};
  wk_lapack_end(&h);
  return out;
}

static void check_reflectors(wk_scope *s, const wk_tensor *x, const wk_tensor *tau) {
  wk_check_dtype(s, tau, "tau", x->dtype);
  if (!wk_check_matrices(s, x, "input", false)) return;
  wk_shape shape = wk_shape_of(x);
  shape.sizes[--shape.rank - 1] =
      wk_lesser(wk_size(tau, -1), wk_lesser(wk_size(x, -2), wk_size(x, -1)));
  wk_check_has_sizes(s, tau, "tau", wk_shape_dims(&shape));
}

/* The first columns of the Q that such reflectors make. */
WK_OP(linalg_householder_product, "linalg_householder_product", "linalg_householder_product.out",
      (TENSOR, input), (TENSOR, tau)) {
  check_reflectors(s, input, tau);
  if (wk_size(input, -2) < wk_size(input, -1))
    wk_fail(s, WK_ERROR_VALUE, "expected no more columns than rows, got sizes %s",
            wk_show(wk_sizes(input)).text);
  wk_lapack h = wk_lapack_begin(s, input);
  wk_pile a = wk_pile_of(&h, input);
  wk_pile scales = wk_pile_of_vectors(&h, tau, h.dtype);
  for (int64_t i = 0; a.columns > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "orgqr ungqr", &a.rows, &a.columns, &scales.rows, wk_at(a, i), &a.lead,
              wk_at(scales, i), WK_WORK, &(int){0});
  wk_tensor *q = wk_matrices_from(&h, a);
  wk_lapack_end(&h);
  return q;
}

/* Multiplies `input3` by the Q of the reflectors `self` and `input2`, or by its adjoint. */
WK_OP(ormqr, "ormqr", "ormqr.out", (TENSOR, self), (TENSOR, input2), (TENSOR, input3),
      (BOOL, left, True), (BOOL, transpose, False)) {
  check_reflectors(s, self, input2);
  wk_check_dtype(s, input3, "other", self->dtype);
  if (!wk_check_matrices(s, input3, "other", false)) return wk_poison;
  wk_shape shape = wk_shape_of(self);
  shape.sizes[self->rank - 1 - left] = wk_size(self, -2);
  shape.sizes[self->rank - 2 + left] = wk_size(input3, left ? -1 : -2);
  wk_check_has_sizes(s, input3, "other", wk_shape_dims(&shape));
  wk_lapack h = wk_lapack_begin(s, self);
  wk_pile a = wk_pile_of(&h, self);
  wk_pile tau = wk_pile_of_vectors(&h, input2, h.dtype);
  wk_pile c = wk_pile_of(&h, input3);
  const char *form = !transpose ? "N" : wk_is_complex(h.dtype) ? "C" : "T";
  for (int64_t i = 0; wk_numel(input3) > 0 && tau.rows > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, "ormqr unmqr", left ? "L" : "R", form, &c.rows, &c.columns, &tau.rows,
              wk_at(a, i), &a.lead, wk_at(tau, i), wk_at(c, i), &c.lead, WK_WORK, &(int){0});
  wk_tensor *out = wk_matrices_from(&h, c);
  wk_lapack_end(&h);
  return out;
}

/* Q and R. `mode` is "reduced", "complete", or "r" for an empty Q. */
WK_OP2(linalg_qr, "linalg_qr", "linalg_qr.out", (TENSOR, A), (STRING, mode, reduced)) {
  bool is_complete = strcmp(mode, "complete") == 0;
  bool wants_q = is_complete || strcmp(mode, "reduced") == 0;
  if (!wants_q && strcmp(mode, "r") != 0)
    wk_fail(s, WK_ERROR_VALUE, "`mode` must be reduced, complete or r, got \"%s\"", mode);
  wk_pair packed = wk_geqrf(s, A);
  int64_t inner = is_complete ? wk_size(A, -2) : wk_size(packed.second, -1);
  wk_tensor *r = wk_triu(s, wk_narrow(s, packed.first, -2, 0, inner), 0);
  if (!wants_q) return (wk_pair){wk_new(s, A->device, A->dtype, WK_DIMS(0)), r};
  wk_tensor *reflectors =
      wk_constant_pad_nd(s, packed.first, WK_DIMS(0, inner - wk_size(A, -1)), wk_scalar_int(0));
  return (wk_pair){wk_linalg_householder_product(s, reflectors, packed.second), r};
}

typedef enum method { PLAIN, PIVOTING, DIVIDING, SINGULAR, METHOD_COUNT } method;
static const char *const routines[] = {"gels", "gelsy", "gelsd", "gelss"};

/* Each solution stands above its residuals. Then come the ranks and the singular values. */
static wk_triple least_squares(wk_scope *s, method how, wk_tensor *matrices, wk_tensor *sides,
                               double cutoff) {
  wk_lapack h = wk_lapack_begin(s, sides);
  wk_dtype real = wk_real_dtype(h.dtype);
  wk_pile a = wk_pile_of(&h, matrices);
  wk_pile b = wk_pile_of(&h, sides);
  int64_t least = wk_lesser(a.rows, a.columns);
  wk_pile values = wk_pile_new(&h, real, least, 1);
  wk_pile ranks = wk_pile_new(&h, WK_INT32, 1, 1);
  wk_pile infos = wk_pile_new(&h, WK_INT32, 1, 1);
  wk_pile order = wk_pile_new(&h, WK_INT32, a.columns, 1);
  void *reals =
      wk_lapack_scratch(&h, real, (least + 80) * (b.columns + 320) + 2 * (int64_t)a.columns);
  void *integers = wk_lapack_scratch(&h, WK_INT32, 110 * least);
  wk_bits rcond = wk_bits_of(wk_scalar_float(cutoff), real);
  for (int64_t i = 0; least > 0 && wk_lapack_has(&h, i); i++)
    WK_LAPACK(&h, routines[how], how == PLAIN ? "N" : NULL, &a.rows, &a.columns, &b.columns,
              wk_at(a, i), &a.lead, wk_at(b, i), &b.lead,
              how == PLAIN ? NULL : wk_at(how == PIVOTING ? order : values, i),
              how == PLAIN ? NULL : &rcond, how == PLAIN ? NULL : wk_at(ranks, i), WK_WORK,
              how == PLAIN ? NULL : WK_IF_COMPLEX(&h, reals), how == DIVIDING ? integers : NULL,
              wk_at(infos, i));
  wk_check_infos(&h, infos, how == PLAIN ? "does not have full rank" : "did not converge");
  wk_triple out = {wk_matrices_from(&h, b), wk_cast(s, wk_numbers_from(&h, ranks), WK_INT64),
                   wk_vectors_from(&h, values)};
  wk_lapack_end(&h);
  return out;
}

/* The X that makes self @ X nearest to `b`, the squares that are left, the ranks and the singular
 * values. `driver` names LAPACK's routine, by default gelsy, and what that does not give is empty.
 */
WK_OP4(linalg_lstsq, "linalg_lstsq", "linalg_lstsq.out", (TENSOR, self), (TENSOR, b),
       (SCALAR, rcond, None), (STRING, driver, None)) {
  method how = driver ? PLAIN : PIVOTING;
  while (driver && how < METHOD_COUNT && strcasecmp(driver, routines[how]) != 0)
    how++;
  if (how == METHOD_COUNT)
    wk_fail(s, WK_ERROR_VALUE, "`driver` must be gels, gelsy, gelsd or gelss, got \"%s\"", driver);
  wk_check_dtype(s, b, "b", self->dtype);
  if (!wk_check_matrices(s, self, "A", false)) return WK_FAILED_TUPLE;
  int64_t rows = wk_size(self, -2);
  int64_t columns = wk_size(self, -1);
  bool has_vectors = b->rank == self->rank - 1;
  if (has_vectors) b = wk_unsqueeze(s, b, -1);
  if (b->rank != self->rank || wk_size(b, -2) != rows)
    wk_fail(s, WK_ERROR_VALUE, "`A` of sizes %s and `b` of %s do not make an equation",
            wk_show(wk_sizes(self)).text, wk_show(wk_sizes(b)).text);
  wk_check_finite(s, self);
  wk_check_finite(s, b);

  /* LAPACK wants room for the solution, and at least one right side. */
  int64_t sides = wk_size(b, -1);
  b = wk_constant_pad_nd(s, b, WK_DIMS(0, sides == 0, 0, wk_greater(columns - rows, 0)),
                         wk_scalar_int(0));

  wk_triple found =
      least_squares(s, how, self, wk_with_batch_of(s, b, self),
                    rcond.dtype ? wk_scalar_to_double(rcond)
                                : wk_epsilon_of(self->dtype) * (double)wk_greater(rows, columns));
  wk_tensor *all = wk_narrow(s, found.first, -1, 0, sides);
  wk_tensor *x = wk_narrow(s, all, -2, 0, columns);
  wk_dtype real = wk_real_dtype(self->dtype);
  wk_tuple out = {has_vectors ? wk_select(s, x, -1, 0) : x,
                  wk_new(s, self->device, real, WK_DIMS(0)),
                  how == PLAIN ? wk_new(s, self->device, WK_INT64, WK_DIMS(0)) : found.second,
                  how < DIVIDING ? wk_new(s, self->device, real, WK_DIMS(0)) : found.third};
  if (rows <= columns || how == PIVOTING) return out;
  wk_tensor *is_full = wk_all(s, wk_eq(s, found.second, wk_int(s, columns)), WK_NO_DIMS, false);
  wk_tensor *left = wk_narrow(s, all, -2, columns, rows - columns);
  if (how == PLAIN || wk_tensor_item(s, is_full).integer)
    out.second =
        wk_sum(s, WK_MAP(s, real, "abs(left) * abs(left)", left), WK_DIMS(-2), false, real);
  return out;
}
