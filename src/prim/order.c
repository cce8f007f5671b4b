/* Scans and sorts. */
#include "prim/prim.h"

wk_tensor *wk_prim_scan(wk_scope *s, wk_tensor *x, int dim, wk_formula formula, wk_dtype dtype) {
  wk_command command = {WK_PRIM_scan, .scan = {.fold = wk_fold_of(formula, dtype)}};
  return wk_submit_rows(s, &command, &command.scan.rows, x, dim, dtype);
}

static wk_pair sort_rows(wk_scope *s, wk_tensor *x, wk_sort_command sort) {
  wk_tensor *places = wk_new(s, x->device, WK_INT64, wk_sizes(x));
  wk_command command = {WK_PRIM_sort, .sort = sort};
  command.sort.places = wk_operand_of(places);
  return (wk_pair){wk_submit_rows(s, &command, &command.sort.rows, x, x->rank - 1, x->dtype),
                   places};
}

wk_pair wk_prim_sort(wk_scope *s, wk_tensor *x, int dim, bool descending) {
  wk_sort_command sort = {.descending = descending, .high_bit = 8 * (int)wk_width(x->dtype)};
  wk_pair sorted = sort_rows(s, wk_swap_with_last(s, x, dim), sort);
  return (wk_pair){wk_swap_with_last(s, sorted.first, dim),
                   wk_swap_with_last(s, sorted.second, dim)};
}

wk_pair wk_prim_sort_bits(wk_scope *s, wk_tensor *keys, int low_bit, int high_bit) {
  high_bit = (int)wk_greater(high_bit, low_bit + 1);
  return sort_rows(s, keys, (wk_sort_command){.low_bit = low_bit, .high_bit = high_bit});
}
