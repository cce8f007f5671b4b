/* Ordering and searching. */
#include "ops/ops.h"

#include <math.h>

wk_tensor *wk_search_rows(wk_scope *s, wk_tensor *sorted, wk_tensor *values) {
  sorted = wk_prim_packed(s, sorted, sorted->dtype);
  values = wk_prim_packed(s, values, sorted->dtype);
  wk_tensor *places = wk_new(s, values->device, WK_INT64, wk_sizes(values));
  int64_t length = wk_size(sorted, -1);
  if (wk_numel(values) == 0) return places;
  wk_flat_args args = {.search = {length, wk_numel(values) / (wk_numel(sorted) / length)}};
  wk_prim_flat(s, WK_FLAT_search, sorted->dtype, wk_numel(values),
               WK_TENSORS(places, sorted, values), &args);
  return places;
}

static wk_tensor *order_of(wk_scope *s, wk_tensor *x, int dim, bool descending) {
  return wk_is_complex(x->dtype) ? wk_fail_dtype(s, x->dtype) : wk_prim_sort(s, x, dim, descending);
}

/* The values in order along `dim`, and where each was. Always stable; NaN is greatest. */
WK_OP2(sort, "sort sort.stable", "sort.values sort.values_stable", (TENSOR, self),
       (BOOL, stable, None), (INT, dim, -1), (BOOL, descending, False)) {
  wk_tensor *order = order_of(s, self, wk_wrap_dim(s, dim, self->rank), descending);
  wk_pair out = {wk_new_like(s, self, self->device, self->dtype), order};
  wk_gather_out(s, out.first, self, dim, order, false);
  if (wk_same_dims(wk_strides(order), wk_strides(out.first))) return out;
  out.second = wk_new_like(s, self, self->device, WK_INT64);
  wk_prim_copy(s, out.second, order);
  return out;
}

/* The `k` greatest or least values along `dim`, in order, and where each was. */
WK_OP2(topk, "topk", "topk.values", (TENSOR, self), (INT, k), (INT, dim, -1), (BOOL, largest, True),
       (BOOL, sorted, True)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  if (k < 0 || k > wk_size(self, d))
    wk_fail(s, WK_ERROR_VALUE, "`k` must be from 0 to %" PRId64 ", got %" PRId64, wk_size(self, d),
            k);
  if (self->dtype == WK_BOOL) wk_fail_dtype(s, self->dtype);
  wk_tensor *order =
      wk_prim_clone(s, wk_narrowed(s, order_of(s, self, d, largest), d, 0, k), WK_INT64);
  return (wk_pair){wk_gather(s, self, d, order, false), order};
}

static wk_tensor *membership(wk_scope *s, wk_tensor *elements, wk_tensor *set, bool invert) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(elements, set));
  if (elements->dtype == WK_BOOL || set->dtype == WK_BOOL) return wk_fail_dtype(s, WK_BOOL);
  if (wk_is_complex(dtype)) return wk_fail_dtype(s, dtype);
  wk_device *device = elements->device ? elements->device : set->device;
  if (wk_numel(set) == 0)
    return wk_full(s, wk_sizes(elements), wk_scalar_bool(invert), WK_BOOL, device);

  wk_tensor *values = wk_new(s, device, dtype, wk_sizes(elements));
  wk_prim_copy(s, values, elements);
  wk_tensor *nearest = set;
  if (set->rank > 0) {
    set = wk_reshape(s, wk_cast(s, set, dtype), WK_DIMS(-1));
    set = wk_sort(s, set, true, 0, false).first;
    nearest = wk_index(s, set, WK_TENSORS(wk_search_rows(s, set, values)));
  }
  return invert ? wk_ne(s, values, nearest) : wk_eq(s, values, nearest);
}

/* Whether each element occurs among the test elements. */
WK_OP(isin, "isin.Tensor_Tensor", "isin.Tensor_Tensor_out", (TENSOR, elements),
      (TENSOR, test_elements), (BOOL, assume_unique, False), (BOOL, invert, False)) {
  return membership(s, elements, test_elements, invert);
}

WK_OP(isin_tensor_scalar, "isin.Tensor_Scalar", "isin.Tensor_Scalar_out", (TENSOR, elements),
      (SCALAR, test_element), (BOOL, assume_unique, False), (BOOL, invert, False)) {
  return membership(s, elements, wk_tensor_number(s, test_element), invert);
}

WK_OP(isin_scalar_tensor, "isin.Scalar_Tensor", "isin.Scalar_Tensor_out", (SCALAR, element),
      (TENSOR, test_elements), (BOOL, assume_unique, False), (BOOL, invert, False)) {
  return membership(s, wk_tensor_number(s, element), test_elements, invert);
}

/* Counts into `bins` equal bins from `min` to `max`, or over the data's range if those are equal,
 * which waits. Elements outside the range are passed over. */
WK_OP(histc, "histc", "histc.out", (TENSOR, self), (INT, bins, 100), (SCALAR, min, 0),
      (SCALAR, max, 0)) {
  if (self->dtype == WK_BOOL || wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  if (bins <= 0) return wk_fail(s, WK_ERROR_VALUE, "`bins` must be positive, got %" PRId64, bins);
  wk_tensor *x = wk_cast(s, self, wk_promote(self->dtype, WK_FLOAT32));
  x = wk_reshape(s, x, WK_DIMS(wk_numel(x)));
  double low = wk_scalar_to_double(min);
  double high = wk_scalar_to_double(max);
  if (low == high && wk_numel(x) > 0) {
    low = wk_tensor_item(s, wk_amin(s, x, WK_NO_DIMS, false)).real;
    high = wk_tensor_item(s, wk_amax(s, x, WK_NO_DIMS, false)).real;
  }
  double margin = low == high;
  if (!(low <= high && isfinite(high - low)))
    return wk_fail(s, WK_ERROR_VALUE, "the range from %g to %g is not finite and rising", low,
                   high);
  wk_tensor *start = wk_float(s, low - margin);

  wk_tensor *inside =
      wk_logical_and(s, wk_ge(s, x, start), wk_le(s, x, wk_float(s, high + margin)));
  wk_tensor *scaled = wk_mul(s, wk_sub(s, x, start, WK_ONE), wk_int(s, bins));
  scaled =
      wk_where(s, inside, wk_div(s, scaled, wk_float(s, high - low + 2 * margin)), wk_int(s, 0));
  wk_tensor *bin = wk_clamp_max(s, wk_cast(s, scaled, WK_INT64), wk_int(s, bins - 1));
  wk_tensor *counts = wk_zeros(s, WK_DIMS(bins), WK_INT64, x->device);
  return wk_cast(s, wk_scatter_add(s, counts, 0, bin, wk_cast(s, inside, WK_INT64)), self->dtype);
}
