/* What pooling shares with its gradients. */
#pragma once

#include "ops/format.h"

/* What a caller asks for. `count` dimensions are pooled. */
typedef struct wk_windows {
  int count;
  wk_dims kernel_size, stride, padding, dilation;
  bool ceil_mode;
} wk_windows;

/* No dimension from `first_filled` on may be empty. */
bool wk_check_pooled(wk_scope *s, const wk_tensor *x, int count, int first_filled);

/* The format of a result, or a gradient, that follows `x`. Only a batch can have its channels last.
 */
static inline wk_format wk_pooled_format(const wk_tensor *x, int count) {
  return x->rank == count + 2 ? wk_suggested_format(x) : WK_FORMAT_CONTIGUOUS;
}

/* The windows along pooled dimension `i`, which has `size` places. */
wk_pool_axis wk_sliding_axis(wk_scope *s, int64_t size, wk_windows w, int i);
