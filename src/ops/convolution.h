/* What a convolution and its gradients share. */
#pragma once

#include "ops/format.h"

/* The arguments of wk_convolution(), as the caller gave them. */
typedef struct wk_convolution_call {
  wk_tensor *input, *weight, *bias;
  wk_dims stride, padding, dilation, output_padding;
  int64_t groups;
  bool transposed;
} wk_convolution_call;

/* A call that has been checked. As in ATen a line is an image of one row, so its tensors, its
 * sliding and its result's sizes have a dimension more. */
typedef struct wk_convolution_plan {
  wk_tensor *input, *weight;
  wk_sliding sliding;
  wk_shape result;
  wk_format format; /* of all that the primitives read and write */
  bool is_line;
} wk_convolution_plan;

wk_convolution_plan wk_plan_convolution(wk_scope *s, const wk_convolution_call *call);

/* A new tensor in the plan's format, for a primitive to write. */
static inline wk_tensor *wk_new_planned(wk_scope *s, const wk_convolution_plan *plan,
                                        wk_dims sizes) {
  return wk_new_in_format(s, plan->input->device, plan->input->dtype, sizes, plan->format);
}

/* Such a tensor with the caller's dimensions. */
static inline wk_tensor *wk_unplanned(wk_scope *s, const wk_convolution_plan *plan, wk_tensor *x) {
  return plan->is_line ? wk_select(s, x, 2, 0) : x;
}
