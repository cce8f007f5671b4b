/* Scans and sorts. */
#pragma once

#include "prim/reduce.h"
#include "prim/rows.h"

typedef struct wk_scan_command {
  wk_rows rows;
  wk_fold fold;
} wk_scan_command;

/* A stable sort, with NaN greatest. The result is int64: the place that each element came from. */
typedef struct wk_sort_command {
  wk_rows rows;
  bool descending;
} wk_sort_command;

/* These work along `dim`, and give a tensor of the shape of `x`. */
wk_tensor *wk_prim_scan(wk_scope *s, wk_tensor *x, int dim, wk_formula formula, wk_dtype dtype);
wk_tensor *wk_prim_sort(wk_scope *s, wk_tensor *x, int dim, bool descending);
