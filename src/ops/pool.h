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

/* The windows along pooled dimension `i`, which has `size` places. */
wk_pool_axis wk_sliding_axis(wk_scope *s, int64_t size, wk_windows w, int i);
