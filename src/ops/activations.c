/* Activations and other elementwise ops that are a few formulas, each as one map. */
#include "ops/expression.h"

static wk_writer over_floats(wk_scope *s, const wk_tensor *x) {
  wk_check_float(s, x);
  return (wk_writer){s, x->dtype};
}

static int times(wk_writer *e, int x, wk_scalar factor) {
  return wk_scalar_equals(factor, 1) ? x : wk_join(e, x, WK_F_mul, wk_number(e, factor));
}

/* Limits to the range from `min_val` to `max_val`, which are taken as values of the dtype. */
WK_OP(hardtanh, "hardtanh hardtanh_", "hardtanh.out", (OPERAND, self), (SCALAR, min_val, -1),
      (SCALAR, max_val, 1)) {
  if (self->dtype == WK_BOOL || wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  if (wk_is_integral(self->dtype)) {
    min_val = wk_scalar_int(wk_scalar_to_int(min_val));
    max_val = wk_scalar_int(wk_scalar_to_int(max_val));
  }
  return wk_clamp_between(s, self, wk_tensor_number(s, min_val), wk_tensor_number(s, max_val));
}

WK_OP(relu6, "~relu6 ~relu6_", "", (OPERAND, self)) {
  return wk_hardtanh(s, self, wk_scalar_int(0), wk_scalar_int(6));
}

/* self > 0 ? self : self * negative_slope */
WK_OP(leaky_relu, "leaky_relu leaky_relu_", "leaky_relu.out", (OPERAND, self),
      (SCALAR, negative_slope, 0.01)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  int is_positive = wk_with(&e, x, WK_F_gt, 0);
  return wk_result(&e, wk_either(&e, is_positive, x, times(&e, x, negative_slope)));
}

/* The same, with one slope, or one for each channel. */
WK_OP(prelu, "~prelu", "", (TENSOR, self), (TENSOR, weight)) {
  wk_check_dtype(s, weight, "weight", self->dtype);
  if (weight->rank > 1 ||
      (wk_numel(weight) != 1 && (self->rank == 0 || wk_numel(weight) != wk_size(self, 1))))
    return wk_fail(s, WK_ERROR_VALUE, "expected one slope, or one for each channel of %s, got %s",
                   wk_show(wk_sizes(self)).text, wk_show(wk_sizes(weight)).text);
  wk_shape shape = {0};
  for (int d = 1; d < self->rank; d++)
    wk_shape_push(s, &shape, d == 1 ? wk_numel(weight) : 1);
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  int is_positive = wk_with(&e, x, WK_F_gt, 0);
  int slope = wk_input(&e, wk_reshape(s, weight, wk_shape_dims(&shape)));
  return wk_result(&e, wk_either(&e, is_positive, x, wk_join(&e, x, WK_F_mul, slope)));
}

/* scale * (self > 0 ? self : alpha * expm1(input_scale * self)) */
WK_OP(elu, "elu elu_", "elu.out", (OPERAND, self), (SCALAR, alpha, 1), (SCALAR, scale, 1),
      (SCALAR, input_scale, 1)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  int is_positive = wk_with(&e, x, WK_F_gt, 0);
  int below = times(&e, wk_of(&e, WK_F_expm1, times(&e, x, input_scale)), alpha);
  return wk_result(&e, times(&e, wk_either(&e, is_positive, x, below), scale));
}

WK_OP(selu, "~selu ~selu_", "", (OPERAND, self)) {
  return wk_elu(s, self, wk_scalar_float(1.6732632423543772), wk_scalar_float(1.0507009873554805),
                WK_ONE);
}

/* clamp(x + 3, 0, 6) / 6 */
static int hard_step(wk_writer *e, int x) {
  int raised = wk_with(e, wk_with(e, x, WK_F_add, 3), WK_F_maximum, 0);
  int six = wk_number(e, wk_scalar_float(6));
  return wk_join(e, wk_join(e, raised, WK_F_minimum, six), WK_F_div, six);
}

WK_OP(hardsigmoid, "hardsigmoid hardsigmoid_", "hardsigmoid.out", (OPERAND, self)) {
  wk_writer e = over_floats(s, self);
  return wk_result(&e, hard_step(&e, wk_input(&e, self)));
}

/* self * hardsigmoid(self) */
WK_OP(hardswish, "hardswish hardswish_", "hardswish.out", (OPERAND, self)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  return wk_result(&e, wk_join(&e, x, WK_F_mul, hard_step(&e, x)));
}

static int soft_ramp(wk_writer *e, int x) {
  return wk_of(e, WK_F_log1p, wk_of(e, WK_F_exp, x));
}

/* log1p(exp(beta * self)) / beta, or `self` where beta * self is above `threshold`. */
WK_OP(softplus, "softplus", "softplus.out", (OPERAND, self), (SCALAR, beta, 1),
      (SCALAR, threshold, 20)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  int factor = wk_number(&e, beta);
  int scaled = wk_join(&e, x, WK_F_mul, factor);
  int is_linear = wk_join(&e, scaled, WK_F_gt, wk_number(&e, threshold));
  return wk_result(
      &e, wk_either(&e, is_linear, x, wk_join(&e, soft_ramp(&e, scaled), WK_F_div, factor)));
}

/* self * tanh(softplus(self)) */
WK_OP(mish, "mish mish_", "mish.out", (OPERAND, self)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  return wk_result(&e, wk_join(&e, x, WK_F_mul, wk_of(&e, WK_F_tanh, soft_ramp(&e, x))));
}

/* log(sigmoid(self)), without overflow. */
WK_OP(log_sigmoid, "~log_sigmoid", "", (OPERAND, self)) {
  wk_writer e = over_floats(s, self);
  int x = wk_input(&e, self);
  int lower = wk_with(&e, x, WK_F_minimum, 0);
  int rest = soft_ramp(&e, wk_of(&e, WK_F_neg, wk_of(&e, WK_F_abs, x)));
  return wk_result(&e, wk_join(&e, lower, WK_F_sub, rest));
}

/* The first half along `dim` times the sigmoid of the second. */
WK_OP(glu, "glu", "", (TENSOR, self), (INT, dim, -1)) {
  if (self->rank == 0) return wk_fail(s, WK_ERROR_VALUE, "cannot be applied to a 0-dim tensor");
  int d = wk_wrap_dim(s, dim, self->rank);
  int64_t half = wk_size(self, d) / 2;
  if (2 * half != wk_size(self, d))
    return wk_fail(s, WK_ERROR_VALUE, "expected an even size in dimension %d, got sizes %s", d,
                   wk_show(wk_sizes(self)).text);
  wk_writer e = over_floats(s, self);
  int value = wk_input(&e, wk_narrowed(s, self, d, 0, half));
  int gate = wk_of(&e, WK_F_sigmoid, wk_input(&e, wk_narrowed(s, self, d, half, half)));
  return wk_result(&e, wk_join(&e, value, WK_F_mul, gate));
}

WK_OP(square, "~square ~square_", "", (OPERAND, self)) {
  return wk_pow(s, self, wk_int(s, 2));
}

WK_OP(isfinite, "~isfinite", "", (OPERAND, self)) {
  return wk_logical_not(s, wk_logical_or(s, wk_isnan(s, self), wk_isinf(s, self)));
}
