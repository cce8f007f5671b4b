/* The values that stand at some rank in the order along a dimension, and where each was. */
#include "ops/notation.h"
#include "ops/statistics.h"

#include <math.h>

typedef struct ranking {
  wk_pair sorted; /* along the last dimension */
  int dim, rank;
  int64_t length;
} ranking;

static ranking rank_along(wk_scope *s, wk_tensor *x, int64_t dim) {
  int d = wk_wrap_dim(s, dim, x->rank);
  if (wk_size(x, d) == 0)
    wk_fail(s, WK_ERROR_INDEX, "cannot reduce dimension %d, which has size 0", d);
  if (wk_is_complex(x->dtype)) wk_fail_dtype(s, x->dtype);
  wk_tensor *rows = x->rank ? wk_swap_with_last(s, x, d) : wk_unsqueeze(s, x, 0);
  return (ranking){wk_sort(s, rows, true, -1, false), d, x->rank, wk_size(x, d)};
}

/* `at` has a place for each row, or is a number. */
static wk_pair pick(wk_scope *s, const ranking *r, wk_tensor *at, bool keepdim) {
  wk_tensor *found[] = {r->sorted.first, r->sorted.second};
  for (int i = 0; i < WK_COUNT(found); i++) {
    wk_tensor *x = at->device ? wk_gather(s, found[i], -1, at, false)
                              : wk_narrow(s, found[i], -1, at->value.integer, 1);
    x = wk_prim_clone(s, wk_swap_with_last(s, x, r->dim), x->dtype);
    found[i] = wk_as_asked(s, x, 1U << r->dim, keepdim && r->rank > 0);
  }
  return (wk_pair){found[0], found[1]};
}

/* The kth least, counted from 1. NaN is greatest. */
WK_OP2(kthvalue, "kthvalue", "kthvalue.values", (TENSOR, self), (INT, k), (INT, dim, -1),
       (BOOL, keepdim, False)) {
  ranking r = rank_along(s, self, dim);
  wk_check_out(s, self->dtype, 0, WK_TENSORS(self));
  if (k < 1 || k > r.length)
    wk_fail(s, WK_ERROR_VALUE, "`k` must be from 1 to %" PRId64 ", got %" PRId64, r.length, k);
  return wk_ok(s) ? pick(s, &r, wk_int(s, k - 1), keepdim) : WK_FAILED2;
}

static wk_pair middle(wk_scope *s, wk_tensor *x, int64_t dim, bool keepdim, bool skips_nan) {
  ranking r = rank_along(s, x, dim);
  wk_tensor *sorted = r.sorted.first;
  wk_tensor *count = wk_sum(s, wk_eq(s, sorted, sorted), WK_DIMS(-1), true, WK_INT64);
  int64_t length = r.length;
  wk_tensor *at =
      WK_MAP(s, WK_INT64, "count < length && !skips_nan ? count : trunc_divide(count - 1, 2)",
             count, length, skips_nan);
  return pick(s, &r, at, keepdim);
}

static wk_tensor *middle_of_all(wk_scope *s, wk_tensor *x, bool skips_nan) {
  if (wk_numel(x) > 0) return middle(s, wk_flatten(s, x, 0, -1), 0, false, skips_nan).first;
  if (wk_is_integral(x->dtype))
    return wk_fail(s, WK_ERROR_VALUE, "no integer is the median of nothing");
  return wk_full(s, WK_NO_DIMS, wk_scalar_float(NAN), x->dtype, x->device);
}

/* The lower of the two middle values, or NaN if there is one. */
WK_OP(median, "median", "", (TENSOR, self)) {
  return middle_of_all(s, self, false);
}

WK_OP2(median_dim, "median.dim", "median.dim_values", (TENSOR, self), (INT, dim),
       (BOOL, keepdim, False)) {
  return middle(s, self, dim, keepdim, false);
}

/* The same of what is not NaN. */
WK_OP(nanmedian, "nanmedian", "", (TENSOR, self)) {
  return middle_of_all(s, self, true);
}

WK_OP2(nanmedian_dim, "nanmedian.dim", "nanmedian.dim_values", (TENSOR, self), (INT, dim),
       (BOOL, keepdim, False)) {
  return middle(s, self, dim, keepdim, true);
}

/* The least of the most frequent values, and where it last occurs. */
WK_OP2(mode, "mode", "mode.values", (TENSOR, self), (INT, dim, -1), (BOOL, keepdim, False)) {
  ranking r = rank_along(s, self, dim);
  wk_tensor *x = r.sorted.first;
  wk_tensor *before = wk_roll(s, x, WK_DIMS(1), WK_DIMS(-1));
  wk_tensor *place = wk_counting_along(s, r.length, 1);
  wk_tensor *start = WK_MAP(s, WK_INT64, "x != before ? place : 0", x, before, place);
  start = wk_prim_scan(s, start, (int)wk_greater(start->rank - 1, 0), WK_F_maximum, WK_INT64);
  wk_tensor *run = WK_MAP(s, WK_INT64, "place - start", place, start);
  return pick(s, &r, wk_argmax(s, run, wk_scalar_int(-1), true), keepdim);
}
