/* Folds and selections. */
#pragma once

#include "prim/map.h"

/* How elements are combined: by an associative formula, in the compute type `dtype`. */
typedef struct wk_fold {
  wk_formula formula;
  wk_dtype dtype;
  wk_bits identity;
} wk_fold;

/* What is folded in the place of each element x, which must then be a float. */
typedef enum wk_measure {
  WK_MEASURE_VALUE,
  WK_MEASURE_SIZE,      /* |x| */
  WK_MEASURE_SQUARE,    /* x * x */
  WK_MEASURE_DEVIATION, /* d + d * d * i, where d = x - center: two sums in one complex fold */
} wk_measure;

/* The same as a formula of a = x, and of b = the center or else x again. Not for the value. */
static inline wk_formula wk_measure_formula(wk_measure measure) {
  if (measure == WK_MEASURE_SIZE) return WK_F_abs;
  return measure == WK_MEASURE_SQUARE ? WK_F_mul : WK_F_deviation;
}

/* An expression in the place of a reduce's input, which then has a dtype and strides but no buffer.
 * Input i is the loop's operand WK_REDUCE_TERMS + i, and moves by steps[i] along a run. */
enum { WK_REDUCE_TERMS = 3, WK_MAX_TERMS = WK_MAX_OPERANDS - WK_REDUCE_TERMS };
typedef struct wk_run_terms {
  wk_expression expression;
  wk_bits constants[WK_MAX_TERMS];
  int64_t steps[WK_MAX_TERMS];
} wk_run_terms;

/* At each place of the loop, combines `length` inputs that are `step` apart.
 *
 * A reduce folds their measures, divides by `divisor` unless that is 0, and may take the square
 * root. A select finds the first that is best by the fold's formula, which is gt or lt, and holds
 * NaN to be best of all. */
enum { WK_REDUCE_IN, WK_REDUCE_OUT, WK_REDUCE_PLACES, WK_REDUCE_CENTERS = WK_REDUCE_PLACES };
typedef struct wk_reduce_command {
  wk_loop loop;
  int64_t length, step;
  wk_fold fold;
  wk_measure measure;
  int64_t divisor;
  bool takes_root;
  wk_run_terms terms;
} wk_reduce_command;

static inline bool wk_reduces_terms(const wk_reduce_command *reduce) {
  return !reduce->loop.operands[WK_REDUCE_IN].buffer;
}

/* What finishes a reduce or select whose runs have been taken in `count` chunks each. */
wk_reduce_command wk_reduce_of_partials(const wk_reduce_command *reduce, wk_operand partials,
                                        int64_t count);

/* A reduce over dimensions. The centers have the result's sizes, and the input's compute type. */
typedef struct wk_reduction {
  wk_fold fold;
  wk_measure measure;
  wk_tensor *centers;
  bool takes_mean, takes_root;
} wk_reduction;

/* The fold by add, mul, maximum, minimum, logaddexp, logical_and or logical_or, in `dtype`. */
wk_fold wk_fold_of(wk_formula formula, wk_dtype dtype);
wk_scalar wk_fold_identity(wk_formula formula, wk_dtype dtype);

/* Folds the dimensions of `x` whose bits are set in `dims`. `out` has size 1 in those. */
void wk_prim_reduce(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_fold fold,
                    bool mean);
void wk_prim_measure(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_reduction how);

/* Folds a term's values, without storing them. `guide` has all the sizes and is read along its
 * grain. The inputs, of which there are at most WK_MAX_TERMS, broadcast to it. */
void wk_prim_reduce_terms(wk_scope *s, wk_tensor *out, const wk_terms *terms, int result,
                          wk_tensor *guide, unsigned dims, wk_fold fold);

/* The best values by gt or lt along `dim`, and their places. The results have size 1 there. */
void wk_prim_select(wk_scope *s, wk_pair out, wk_tensor *x, int dim, wk_formula better);
