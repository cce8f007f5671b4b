/* Weighted sums of neighbours along one dimension: resizing, and the gradients of averages. */
#pragma once

#include "ops/notation.h"

/* Result i is the sum over t of weights[i][t] * x[firsts[i] + t], where a place beyond an edge is
 * the edge. `firsts` is [results, 1] and never falls. */
typedef struct wk_band {
  wk_tensor *firsts, *weights;
  int64_t inputs;
} wk_band;

/* Both give the dtype of the weights, which is a compute type, and keep the order of `x`. */
wk_tensor *wk_apply_band(wk_scope *s, wk_tensor *x, int dim, wk_band band);
wk_tensor *wk_apply_band_adjoint(wk_scope *s, wk_tensor *x, int dim, wk_band band);
