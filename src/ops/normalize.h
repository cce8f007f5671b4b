/* What the normalizations share. */
#pragma once

#include "ops/statistics.h"

/* The one dtype of the parameters that are not NULL: the input's, or float32 for a half input.
 * Fails if they have another, or if the input is not a float. */
wk_dtype wk_parameter_dtype(wk_scope *s, const wk_tensor *input, wk_tensors parameters);
