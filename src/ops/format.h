/* PyTorch's memory formats, for the ops whose results follow their input's. */
#pragma once

#include "ops/ops.h"

/* ATen's suggest_memory_format: a channels-last format if the strides rise in its order, with or
 * without gaps, and else the contiguous one. */
wk_format wk_suggested_format(const wk_tensor *x);

static inline bool wk_preserves(wk_format format) {
  return format == WK_FORMAT_NONE || format == WK_FORMAT_PRESERVE;
}

/* `x` if it is dense in `format`, else a copy that is. */
wk_tensor *wk_in_format(wk_scope *s, wk_tensor *x, wk_format format);

/* A new tensor with the sizes of `x`. A dtype that is None is that of `x`, and so is the order. */
wk_tensor *wk_new_after(wk_scope *s, wk_tensor *x, wk_dtype dtype, wk_device *device,
                        wk_format format);
