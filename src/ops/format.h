/* PyTorch's memory formats, for the ops whose results follow their input's. */
#pragma once

#include "ops/ops.h"

/* ATen's suggest_memory_format: a channels-last format if the strides rise in its order, with or
 * without gaps, and else the contiguous one. */
wk_format wk_suggested_format(const wk_tensor *x);

/* `x` if it is dense in `format`, else a copy that is. */
wk_tensor *wk_in_format(wk_scope *s, wk_tensor *x, wk_format format);
