/* Resizing images of [batch, channels, sizes...], one axis after another. */
#pragma once

#include "ops/ops.h"

typedef enum wk_filter {
  WK_NEAREST,       /* the pixel in which a result's starts */
  WK_NEAREST_EXACT, /* the one that holds its middle */
  WK_LINEAR,
  WK_CUBIC,
  WK_SMOOTH_LINEAR, /* these widen where the image shrinks, against aliasing */
  WK_SMOOTH_CUBIC,
  WK_SMOOTH_LANCZOS,
} wk_filter;

typedef struct wk_resizing {
  wk_filter filter;
  int count; /* of axes */
  bool aligns_corners;
  wk_scalar factors[WK_AXES]; /* absent, or what the sizes were multiplied by */
} wk_resizing;

wk_tensor *wk_resize(wk_scope *s, wk_tensor *x, wk_dims sizes, wk_resizing how);

/* The gradient of an input of `input_size`. */
wk_tensor *wk_resize_adjoint(wk_scope *s, wk_tensor *grad, wk_dims sizes, wk_dims input_size,
                             wk_resizing how);

/* The weights of Keys's cubic with the parameter `a`, at the distances `d`. */
wk_tensor *wk_keys_cubic(wk_scope *s, wk_tensor *d, double a);
