/* What the losses share. A `reduction` is 0 for none, 1 for the mean and 2 for the sum. */
#pragma once

#include "ops/notation.h"

enum { WK_EACH_LOSS, WK_MEAN_LOSS, WK_TOTAL_LOSS };

/* Losses in the compute type, reduced and rounded to `dtype`. */
wk_tensor *wk_reduce_losses(wk_scope *s, wk_tensor *losses, int64_t reduction, wk_dtype dtype);

/* What each of `count` losses weighs in the result. */
double wk_loss_share(wk_scope *s, int64_t reduction, int64_t count);
