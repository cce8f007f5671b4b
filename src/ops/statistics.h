/* What the reductions and the normalizations share. */
#pragma once

#include "ops/ops.h"

/* A new result with size 1 in `dims`; and such a result without those, unless `keepdim`. */
wk_tensor *wk_new_reduced(wk_scope *s, const wk_tensor *x, unsigned dims, wk_dtype dtype);
wk_tensor *wk_as_asked(wk_scope *s, wk_tensor *reduced, unsigned dims, bool keepdim);

/* The dtype of a sum or a product; and its input, which is converted first where that shows. */
wk_dtype wk_total_dtype(const wk_tensor *x, wk_dtype asked);
wk_tensor *wk_fold_input(wk_scope *s, wk_tensor *x, wk_dtype dtype);

/* Of real floats over `dims`, where they have size 1. They are contiguous, in the compute type,
 * and accurate however large the mean is. The variance is the population's. */
typedef struct wk_moments {
  wk_tensor *mean, *variance;
} wk_moments;

wk_moments wk_moments_of(wk_scope *s, wk_tensor *x, unsigned dims);
