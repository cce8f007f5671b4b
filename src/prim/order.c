/* Scans and sorts. */
#include "prim/prim.h"

wk_tensor *wk_prim_scan(wk_scope *s, wk_tensor *x, int dim, wk_formula formula, wk_dtype dtype) {
  wk_command command = {WK_PRIM_scan, .scan = {.fold = wk_fold_of(formula, dtype)}};
  return wk_submit_rows(s, &command, &command.scan.rows, x, dim, dtype);
}

wk_tensor *wk_prim_sort(wk_scope *s, wk_tensor *x, int dim, bool descending) {
  wk_command command = {WK_PRIM_sort, .sort = {.descending = descending}};
  return wk_submit_rows(s, &command, &command.sort.rows, x, dim, WK_INT64);
}
