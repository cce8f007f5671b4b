/* The gradients of a convolution. That of the input is the adjoint convolution. */
#include "ops/convolution.h"

static wk_tensor *of_input(wk_scope *s, const wk_convolution_plan *plan, wk_tensor *grad) {
  wk_tensor *out = wk_new_planned(s, plan, wk_sizes(plan->input));
  if (wk_numel(grad) == 0) return wk_zero_(s, out);
  wk_sliding adjoint = plan->sliding;
  adjoint.transposed = !adjoint.transposed;
  wk_prim_convolution(s, out, grad, wk_in_format(s, wk_conj(s, plan->weight), plan->format), NULL,
                      &adjoint);
  return out;
}

static wk_tensor *of_weight(wk_scope *s, const wk_convolution_plan *plan, wk_tensor *grad) {
  wk_tensor *out = wk_new_planned(s, plan, wk_sizes(plan->weight));
  if (wk_numel(grad) == 0 || wk_numel(plan->input) == 0) return wk_zero_(s, out);
  wk_tensor *input = wk_in_format(s, wk_conj(s, plan->input), plan->format);
  wk_sliding plain = plan->sliding;
  plain.transposed = false;
  if (plan->sliding.transposed)
    wk_prim_filter_gradient(s, out, input, grad, &plain);
  else
    wk_prim_filter_gradient(s, out, grad, input, &plain);
  return out;
}

/* The gradients of input, weight and bias, each NULL unless `output_mask` asks for it. */
WK_OP3(convolution_backward, "convolution_backward", "", (TENSOR, grad_output), (TENSOR, input),
       (TENSOR, weight), (DIMS, bias_sizes, None), (DIMS, stride), (DIMS, padding),
       (DIMS, dilation), (BOOL, transposed), (DIMS, output_padding), (INT, groups),
       (DIMS, output_mask)) {
  wk_convolution_call call = {input,    weight,         NULL,   stride,    padding,
                              dilation, output_padding, groups, transposed};
  wk_convolution_plan plan = wk_plan_convolution(s, &call);
  wk_check_flags(s, output_mask, 3);
  wk_check_dtype(s, grad_output, "grad_output", input->dtype);
  wk_tensor *grad = plan.is_line ? wk_unsqueeze(s, grad_output, 2) : grad_output;
  if (!wk_check_has_sizes(s, grad, "grad_output", wk_shape_dims(&plan.result)))
    return WK_FAILED_TRIPLE;

  const int64_t *wanted = output_mask.values;
  if (wanted[0] || wanted[1]) grad = wk_in_format(s, grad, plan.format);
  wk_triple out = {NULL, NULL, NULL};
  if (wanted[0]) out.first = wk_unplanned(s, &plan, of_input(s, &plan, grad));
  if (wanted[1]) out.second = wk_unplanned(s, &plan, of_weight(s, &plan, grad));
  wk_dims others = {(int64_t[]){0, 2, 3, 4}, plan.result.rank - 1};
  if (wanted[2]) out.third = wk_sum(s, grad, others, false, grad->dtype);
  return out;
}
