/* Looking values up: in sorted rows and in sets. */
#include "ops/ops.h"

#include <string.h>

static wk_tensor *search(wk_scope *s, wk_tensor *sorted, wk_tensor *values, int side) {
  sorted = wk_prim_packed(s, sorted, sorted->dtype);
  values = wk_prim_packed(s, values, sorted->dtype);
  wk_tensor *places = wk_new(s, values->device, WK_INT64, wk_sizes(values));
  if (wk_numel(values) == 0 || wk_numel(sorted) == 0) return wk_zero_(s, places);
  int64_t length = wk_size(sorted, -1);
  wk_flat_args args = {.search = {length, wk_numel(values) / (wk_numel(sorted) / length), side}};
  wk_prim_flat(s, WK_FLAT_search, sorted->dtype, wk_numel(values),
               WK_TENSORS(places, sorted, values), &args);
  return places;
}

wk_tensor *wk_search_rows(wk_scope *s, wk_tensor *sorted, wk_tensor *values) {
  return search(s, sorted, values, WK_SEARCH_NEAREST);
}

static wk_tensor *insertion_places(wk_scope *s, wk_tensor *sorted, wk_tensor *values,
                                   bool out_int32, bool right) {
  wk_dims leading = {sorted->sizes, sorted->rank - 1};
  if (sorted->rank == 0 ||
      (sorted->rank > 1 && !wk_same_dims(leading, (wk_dims){values->sizes, values->rank - 1})))
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected one sorted row, or one for each row of values, got sizes %s and %s",
                   wk_show(wk_sizes(sorted)).text, wk_show(wk_sizes(values)).text);
  if (out_int32 && wk_size(sorted, -1) >= INT32_MAX)
    return wk_fail(s, WK_ERROR_VALUE, "int32 cannot count %" PRId64 " places", wk_size(sorted, -1));
  wk_dtype result = out_int32 ? WK_INT32 : WK_INT64;
  if (s->target) wk_check_dtype(s, s->target, "out", result);
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(sorted, values));
  if (dtype == WK_BOOL || wk_is_complex(dtype)) return wk_fail_dtype(s, dtype);
  if (!values->device)
    values = wk_place(s, wk_tensor_constant(s, values->value, dtype), sorted->device);
  return wk_cast(
      s, search(s, wk_cast(s, sorted, dtype), values, right ? WK_SEARCH_RIGHT : WK_SEARCH_LEFT),
      result);
}

/* Where each value would go in its row of `sorted_sequence`: before its equals, or on the `right`,
 * after them. `side` says the same as "left" or "right". `sorter` is the order that sorts
 * the rows. */
WK_OP(searchsorted, "searchsorted.Tensor searchsorted.Scalar",
      "searchsorted.Tensor_out searchsorted.Scalar_out", (TENSOR, sorted_sequence), (OPERAND, self),
      (BOOL, out_int32, False), (BOOL, right, False), (STRING, side, None),
      (TENSOR, sorter, None)) {
  if (side && strcmp(side, "right") == 0)
    right = true;
  else if (side && (right || strcmp(side, "left") != 0))
    return wk_fail(s, WK_ERROR_VALUE, "`side` must be %s\"right\", got \"%s\"",
                   right ? "" : "\"left\" or ", side);
  if (sorter) {
    wk_check_dtype(s, sorter, "sorter", WK_INT64);
    wk_check_has_sizes(s, sorter, "sorter", wk_sizes(sorted_sequence));
    sorted_sequence = wk_gather(s, sorted_sequence, -1, sorter, false);
  }
  return insertion_places(s, sorted_sequence, self, out_int32, right);
}

/* wk_searchsorted() in one vector of boundaries. */
WK_OP(bucketize, "bucketize.Tensor bucketize.Scalar", "bucketize.Tensor_out", (OPERAND, self),
      (TENSOR, boundaries), (BOOL, out_int32, False), (BOOL, right, False)) {
  wk_check_rank(s, boundaries, "boundaries", 1);
  return insertion_places(s, boundaries, self, out_int32, right);
}

static wk_tensor *membership(wk_scope *s, wk_tensor *elements, wk_tensor *set, bool invert) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(elements, set));
  if (elements->dtype == WK_BOOL || set->dtype == WK_BOOL) return wk_fail_dtype(s, WK_BOOL);
  if (wk_is_complex(dtype)) return wk_fail_dtype(s, dtype);
  if (s->target) wk_check_dtype(s, s->target, "out", WK_BOOL);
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
