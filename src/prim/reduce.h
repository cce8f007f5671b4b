/* Folds and selections. */
#pragma once

#include "prim/arguments.h"
#include "prim/formula.h"
#include "prim/loop.h"

/* How elements are combined: by an associative formula, in the compute type `dtype`. */
typedef struct wk_fold {
  wk_formula formula;
  wk_dtype dtype;
  wk_bits identity;
} wk_fold;

/* At each place of the loop, combines `length` inputs that are `step` apart.
 *
 * A reduce folds them, and divides by `divisor` unless that is 0. A select finds the first that
 * is best by the fold's formula, which is gt or lt, and holds NaN to be best of all. */
enum { WK_REDUCE_IN, WK_REDUCE_OUT, WK_REDUCE_PLACES };
typedef struct wk_reduce_command {
  wk_loop loop;
  int64_t length, step;
  wk_fold fold;
  int64_t divisor;
} wk_reduce_command;

/* The fold by add, mul, maximum, minimum, logical_and or logical_or of values of `dtype`. */
wk_fold wk_fold_of(wk_formula formula, wk_dtype dtype);
wk_scalar wk_fold_identity(wk_formula formula, wk_dtype dtype);

/* Folds the dimensions of `x` whose bits are set in `dims`. `out` has size 1 in those. */
void wk_prim_reduce(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_fold fold,
                    bool mean);

/* The best values by gt or lt along `dim`, and their places. The results have size 1 there. */
void wk_prim_select(wk_scope *s, wk_pair out, wk_tensor *x, int dim, wk_formula better);
