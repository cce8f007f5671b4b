/* The gradients of the activations' inputs, from those of their results. */
#include "ops/activations.h"

WK_OP(threshold_backward, "threshold_backward", "threshold_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (SCALAR, threshold)) {
  return WK_MAP_RESULT(s, wk_result_type(s, WK_TENSORS(grad_output, self)),
                       "self <= threshold ? 0 : grad_output", grad_output, self, threshold);
}

WK_OP(hardtanh_backward, "hardtanh_backward", "hardtanh_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (SCALAR, min_val), (SCALAR, max_val)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       "self <= min_val || self >= max_val ? 0 : grad_output", grad_output, self,
                       min_val, max_val);
}

WK_OP(leaky_relu_backward, "leaky_relu_backward", "leaky_relu_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (SCALAR, negative_slope), (BOOL, self_is_result)) {
  if (self_is_result && wk_scalar_to_double(negative_slope) < 0)
    return wk_fail(s, WK_ERROR_VALUE, "a negative slope has no gradient in place");
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       "self > 0 ? grad_output : grad_output * negative_slope", grad_output, self,
                       negative_slope);
}

/* That of the slopes has the sizes of `self`. */
WK_OP2(prelu_kernel_backward, "_prelu_kernel_backward", "", (OPERAND, grad_output), (OPERAND, self),
       (OPERAND, weight)) {
  wk_dtype dtype = wk_real_type(s, grad_output, self);
  return (wk_pair){
      WK_MAP(s, dtype, "self > 0 ? grad_output : grad_output * weight", grad_output, self, weight),
      WK_MAP(s, dtype, "self > 0 ? 0 : grad_output * self", grad_output, self)};
}

WK_OP(elu_backward, "elu_backward", "elu_backward.grad_input", (OPERAND, grad_output),
      (SCALAR, alpha), (SCALAR, scale), (SCALAR, input_scale), (BOOL, is_result),
      (OPERAND, self_or_result)) {
  if (is_result && wk_scalar_to_double(alpha) < 0)
    return wk_fail(s, WK_ERROR_VALUE, "a negative `alpha` has no gradient in place");
  wk_tensor *x = self_or_result;
  double depth = wk_scalar_to_double(alpha) * wk_scalar_to_double(scale);
  return WK_MAP_RESULT(
      s, wk_real_type(s, grad_output, x),
      is_result ? "grad_output * (x <= 0 ? input_scale * (x + depth) : scale)"
                : "grad_output * (x <= 0 ? input_scale * depth * exp(x * input_scale) : scale)",
      grad_output, x, depth, scale, input_scale);
}

WK_OP(hardsigmoid_backward, "hardsigmoid_backward", "hardsigmoid_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self), "abs(self) < 3 ? grad_output / 6 : 0",
                       grad_output, self);
}

WK_OP(hardswish_backward, "hardswish_backward", "", (OPERAND, grad_output), (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       "self <= -3 ? 0 : self < 3 ? grad_output * (self / 3 + 0.5) : grad_output",
                       grad_output, self);
}

WK_OP(hardshrink_backward, "hardshrink_backward", "hardshrink_backward.grad_input",
      (OPERAND, grad_out), (OPERAND, self), (SCALAR, lambd)) {
  lambd = wk_scalar_round(lambd, self->dtype);
  return WK_MAP_RESULT(s, wk_real_type(s, grad_out, self), "abs(self) <= lambd ? 0 : grad_out",
                       grad_out, self, lambd);
}

WK_OP(softshrink_backward, "softshrink_backward", "softshrink_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (SCALAR, lambd)) {
  return wk_hardshrink_backward(s, grad_output, self, lambd);
}

WK_OP(softplus_backward, "softplus_backward", "softplus_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (SCALAR, beta), (SCALAR, threshold)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       "self * beta > threshold ? grad_output : grad_output * sigmoid(self * beta)",
                       grad_output, self, beta, threshold);
}

WK_OP(mish_backward, "mish_backward", "", (OPERAND, grad_output), (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       "grad_output * (tanh(log1p(exp(self))) + self * sigmoid(self) * "
                       "(1 - tanh(log1p(exp(self))) * tanh(log1p(exp(self)))))",
                       grad_output, self);
}

/* `buffer` is not read. */
WK_OP(log_sigmoid_backward, "log_sigmoid_backward", "log_sigmoid_backward.grad_input",
      (OPERAND, grad_output), (OPERAND, self), (TENSOR, buffer)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self), "grad_output * sigmoid(-self)",
                       grad_output, self);
}

WK_OP(glu_backward, "glu_backward", "glu_backward.grad_input", (TENSOR, grad_output),
      (TENSOR, self), (INT, dim)) {
  wk_tensor *out = wk_new(s, self->device, wk_real_type(s, grad_output, self), wk_sizes(self));
  wk_pair halves = wk_halves_of(s, self, dim);
  wk_pair parts = wk_halves_of(s, out, dim);
  wk_tensor *value = halves.first;
  wk_tensor *gate = halves.second;
  WK_MAP_INTO(s, parts.first, "grad_output * sigmoid(gate)", grad_output, gate);
  WK_MAP_INTO(s, parts.second, "grad_output * value * sigmoid(gate) * (1 - sigmoid(gate))",
              grad_output, value, gate);
  return out;
}

/* The tangent of the result `glu`, from that of `x`. */
WK_OP(glu_jvp, "glu_jvp", "", (TENSOR, glu), (TENSOR, x), (TENSOR, dx), (INT, dim)) {
  wk_tensor *gate = wk_halves_of(s, x, dim).second;
  wk_pair tangents = wk_halves_of(s, dx, dim);
  wk_tensor *of_value = tangents.first;
  wk_tensor *of_gate = tangents.second;
  return WK_MAP_RESULT(s, wk_real_type(s, x, dx),
                       "of_value * sigmoid(gate) + glu * of_gate * sigmoid(-gate)", of_value, gate,
                       glu, of_gate);
}

/* The tangent of wk_glu_backward(), whose result `grad_x` is not read. */
WK_OP(glu_backward_jvp, "glu_backward_jvp", "", (TENSOR, grad_x), (TENSOR, grad_glu), (TENSOR, x),
      (TENSOR, dgrad_glu), (TENSOR, dx), (INT, dim)) {
  wk_pair halves = wk_halves_of(s, x, dim);
  wk_pair tangents = wk_halves_of(s, dx, dim);
  wk_tensor *a = halves.first;
  wk_tensor *b = halves.second;
  wk_tensor *da = tangents.first;
  wk_tensor *db = tangents.second;
  wk_tensor *g = grad_glu;
  wk_tensor *dg = dgrad_glu;
  wk_tensor *out = wk_new(s, x->device, wk_real_type(s, x, dx), wk_sizes(x));
  wk_pair parts = wk_halves_of(s, out, dim);
  WK_MAP_INTO(s, parts.first, "sigmoid(b) * (dg + g * db * sigmoid(-b))", b, db, g, dg);
  WK_MAP_INTO(s, parts.second,
              "sigmoid(b) * sigmoid(-b) * (dg * a + g * (da - a * db * tanh(b / 2)))", a, b, da, db,
              g, dg);
  return out;
}

WK_OP(gelu_backward, "gelu_backward", "gelu_backward.grad_input", (OPERAND, grad_output),
      (OPERAND, self), (STRING, approximate, none)) {
  return WK_MAP_RESULT(s, wk_real_type(s, grad_output, self),
                       wk_gelu_uses_tanh(s, approximate) ? "grad_output * gelu_tanh_slope(self)"
                                                         : "grad_output * gelu_slope(self)",
                       grad_output, self);
}

static wk_dtype inexact_type(wk_scope *s, wk_tensor *a, wk_tensor *b) {
  wk_check_inexact(s, b);
  return wk_result_type(s, WK_TENSORS(a, b));
}

WK_OP(silu_backward, "silu_backward", "silu_backward.grad_input", (OPERAND, grad_output),
      (OPERAND, self)) {
  return WK_MAP_RESULT(s, inexact_type(s, grad_output, self),
                       "grad_output * sigmoid(self) * (1 + self * (1 - sigmoid(self)))",
                       grad_output, self);
}

WK_OP(sigmoid_backward, "sigmoid_backward", "sigmoid_backward.grad_input", (OPERAND, grad_output),
      (OPERAND, output)) {
  return WK_MAP_RESULT(s, inexact_type(s, grad_output, output),
                       "grad_output * conj((1 - output) * output)", grad_output, output);
}

WK_OP(tanh_backward, "tanh_backward", "tanh_backward.grad_input", (OPERAND, grad_output),
      (OPERAND, output)) {
  return WK_MAP_RESULT(s, inexact_type(s, grad_output, output),
                       "grad_output * conj(1 - output * output)", grad_output, output);
}
