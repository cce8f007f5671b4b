/* Scans and sorts. */
#pragma once

#include "prim/reduce.h"
#include "prim/rows.h"

typedef struct wk_scan_command {
  wk_rows rows;
  wk_fold fold;
} wk_scan_command;

/* A stable sort, with NaN greatest. `rows.out` gets the values, and `places` where each came from,
 * as int64. A backend may pass over all but the bits of a key from `low_bit` up to `high_bit`. */
typedef struct wk_sort_command {
  wk_rows rows;
  wk_operand places;
  bool descending;
  int low_bit, high_bit;
} wk_sort_command;

/* These work along `dim`, and give tensors of the shape of `x`: a sort its values and places. */
wk_tensor *wk_prim_scan(wk_scope *s, wk_tensor *x, int dim, wk_formula formula, wk_dtype dtype);
wk_pair wk_prim_sort(wk_scope *s, wk_tensor *x, int dim, bool descending);

/* Sorts a vector of integers that differ only in the bits from `low_bit` up to `high_bit`. */
wk_pair wk_prim_sort_bits(wk_scope *s, wk_tensor *keys, int low_bit, int high_bit);
