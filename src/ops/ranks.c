/* The values that stand at some rank in the order along a dimension, and where each was. */
#include "ops/notation.h"
#include "ops/statistics.h"

#include <math.h>
#include <string.h>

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
  return wk_ok(s) ? pick(s, &r, wk_int(s, k - 1), keepdim) : WK_FAILED_PAIR;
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

static const char *rounding_of(wk_scope *s, const char *interpolation) {
  static const char *const ways[][2] = {{"linear", "at"},
                                        {"lower", "floor(at)"},
                                        {"higher", "ceil(at)"},
                                        {"nearest", "round(at)"},
                                        {"midpoint", "(floor(at) + ceil(at)) / 2"}};
  for (int i = 0; i < WK_COUNT(ways); i++)
    if (strcmp(interpolation, ways[i][0]) == 0) return ways[i][1];
  wk_fail(s, WK_ERROR_VALUE,
          "`interpolation` must be linear, lower, higher, nearest or midpoint, got \"%s\"",
          interpolation);
  return ways[0][1];
}

static wk_tensor *quantiles(wk_scope *s, wk_tensor *x, wk_tensor *q, wk_scalar dim, bool keepdim,
                            const char *interpolation, bool skips_nan) {
  if (x->dtype != WK_FLOAT32 && x->dtype != WK_FLOAT64) wk_fail_dtype(s, x->dtype);
  if (!q->is_number) wk_check_dtype(s, q, "q", x->dtype);
  if (wk_numel(x) == 0 || q->rank > 1)
    wk_fail(s, WK_ERROR_VALUE,
            "expected some elements, and at most a vector `q`, got sizes %s and %s",
            wk_show(wk_sizes(x)).text, wk_show(wk_sizes(q)).text);
  q = wk_cast(s, wk_place(s, q->device ? q : wk_tensor_constant(s, q->value, x->dtype), x->device),
              x->dtype);
  WK_REQUIRE(s, WK_A_PROBABILITY, "q >= 0 && q <= 1", q);
  int d = dim.dtype ? wk_wrap_dim(s, wk_scalar_to_int(dim), x->rank) : 0;
  wk_tensor *rows =
      dim.dtype && x->rank ? wk_movedim(s, x, WK_DIMS(d), WK_DIMS(-1)) : wk_flatten(s, x, 0, -1);
  wk_tensor *sorted = wk_sort(s, rows, true, -1, false).first;
  wk_tensor *count = wk_sum(s, wk_eq(s, sorted, sorted), WK_DIMS(-1), true, WK_INT64);
  int64_t last = wk_size(rows, -1) - 1;
  wk_dtype wide = wk_device_has_dtype(x->device, WK_FLOAT64) ? WK_FLOAT64 : WK_FLOAT32;
  if (wide == WK_FLOAT32 && last > 1 << 24)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "more than 2^24 elements need float64");
  wk_tensor *at = WK_MAP(s, last > 1 << 24 ? wide : x->dtype,
                         "count <= last && !skips_nan ? last : q * maximum(count - 1, 0)", count,
                         last, skips_nan, q);
  at = WK_MAP(s, at->dtype, rounding_of(s, interpolation), at);
  wk_tensor *below = wk_gather(s, sorted, -1, WK_MAP(s, WK_INT64, "floor(at)", at), false);
  wk_tensor *above = wk_gather(s, sorted, -1, WK_MAP(s, WK_INT64, "ceil(at)", at), false);
  wk_tensor *found = WK_MAP(s, x->dtype, "frac(at) == 0 ? below : between(below, above, frac(at))",
                            below, above, at);

  wk_shape shape = wk_shape_of(q);
  for (int i = 0; i < x->rank; i++)
    if (keepdim || (dim.dtype && i != d))
      wk_shape_push(s, &shape, dim.dtype && i != d ? x->sizes[i] : 1);
  return wk_reshape(s, wk_prim_packed(s, wk_movedim(s, found, WK_DIMS(-1), WK_DIMS(0)), x->dtype),
                    wk_shape_dims(&shape));
}

/* The values below which the shares `q` lie, along `dim` or of all. A vector of shares adds a first
 * dimension. */
WK_OP(quantile, "quantile quantile.scalar", "quantile.out quantile.scalar_out", (TENSOR, self),
      (OPERAND, q), (SCALAR, dim, None), (BOOL, keepdim, False), (STRING, interpolation, linear)) {
  return quantiles(s, self, q, dim, keepdim, interpolation, false);
}

/* The same of what is not NaN. */
WK_OP(nanquantile, "nanquantile nanquantile.scalar", "nanquantile.out nanquantile.scalar_out",
      (TENSOR, self), (OPERAND, q), (SCALAR, dim, None), (BOOL, keepdim, False),
      (STRING, interpolation, linear)) {
  return quantiles(s, self, q, dim, keepdim, interpolation, true);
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
