/* Running reductions along one dimension. */
#include "ops/notation.h"
#include "ops/statistics.h"

static wk_tensor *running(wk_scope *s, wk_tensor *x, int64_t dim, wk_formula formula,
                          wk_dtype dtype) {
  dtype = wk_total_dtype(x, dtype);
  wk_tensor *y =
      wk_prim_scan(s, wk_fold_input(s, x, dtype), wk_wrap_dim(s, dim, x->rank), formula, dtype);
  return wk_prim_packed(s, y, dtype);
}

/* The running sum along `dim`. Integers give int64 unless a dtype is asked for. */
WK_OP(cumsum, "cumsum cumsum_", "cumsum.out", (TENSOR, self), (INT, dim), (DTYPE, dtype, None)) {
  return running(s, self, dim, WK_F_add, dtype);
}

/* The running product along `dim`. */
WK_OP(cumprod, "cumprod cumprod_", "cumprod.out", (TENSOR, self), (INT, dim),
      (DTYPE, dtype, None)) {
  return running(s, self, dim, WK_F_mul, dtype);
}

/* The running wk_logsumexp(). */
WK_OP(logcumsumexp, "logcumsumexp _logcumsumexp", "logcumsumexp.out _logcumsumexp.out",
      (TENSOR, self), (INT, dim)) {
  wk_check_inexact(s, self);
  return running(s, self, dim, WK_F_logaddexp, self->dtype);
}

static wk_pair running_best(wk_scope *s, wk_tensor *x, int64_t dim, wk_formula formula) {
  int d = wk_wrap_dim(s, dim, x->rank);
  if (!wk_formula_check(s, formula, x->dtype)) return WK_FAILED_PAIR;
  wk_tensor *best = running(s, x, d, formula, x->dtype);
  wk_tensor *place = wk_counting_along(s, wk_size(x, d), x->rank - d);
  wk_tensor *leads = WK_MAP(s, WK_INT64, "x == best || x != x ? place : 0", x, best, place);
  return (wk_pair){best, running(s, leads, d, WK_F_maximum, WK_INT64)};
}

/* The greatest value so far, and where it last occurred. NaN is greatest. */
WK_OP2(cummax, "cummax", "cummax.out", (TENSOR, self), (INT, dim)) {
  return running_best(s, self, dim, WK_F_maximum);
}

/* The same for the least. NaN is least. */
WK_OP2(cummin, "cummin", "cummin.out", (TENSOR, self), (INT, dim)) {
  return running_best(s, self, dim, WK_F_minimum);
}
