/* Grouping the equal rows of a matrix, for unique and for coalescing sparse tensors. */
#pragma once

#include "ops/ops.h"

/* All but the last are vectors of int64. */
typedef struct wk_groups {
  int64_t count;
  wk_tensor *order;   /* the rows, group after group; NULL if that is how they lie */
  wk_tensor *numbers; /* the group of each place in that order */
  wk_tensor *bounds;  /* the place where each group begins, and last the number of rows */
  wk_tensor *inverse; /* the group of each row, if asked for */
  wk_tensor *sorted;  /* the matrix in that order, where that came for nothing, or NULL */
} wk_groups;

/* Groups the rows of a matrix that has some: all equal ones, rising from the first column on, or
 * without `sorts` only neighbours. A row with NaN equals no other. This waits. */
wk_groups wk_group_rows(wk_scope *s, wk_tensor *matrix, bool sorts, bool wants_inverse);

/* The number of each group's first row, and how many it has. */
wk_tensor *wk_group_firsts(wk_scope *s, const wk_groups *groups);
wk_tensor *wk_group_sizes(wk_scope *s, const wk_groups *groups);

/* Each group's sum of the rows of the matrix `values`, in a fixed order. The groups were sorted. */
wk_tensor *wk_group_sums(wk_scope *s, const wk_groups *groups, wk_tensor *values);
