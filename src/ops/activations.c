/* Activations, each as one map. */
#include "ops/activations.h"

#include <string.h>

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

/* self <= threshold ? value : self */
WK_OP(threshold, "threshold threshold_", "threshold.out", (OPERAND, self), (SCALAR, threshold),
      (SCALAR, value)) {
  if (self->dtype == WK_BOOL) return wk_fail_dtype(s, self->dtype);
  threshold = wk_scalar_round(threshold, wk_compute_dtype(self->dtype));
  value = wk_scalar_round(value, self->dtype);
  return WK_MAP_RESULT(s, self->dtype, "self <= threshold ? value : self", self, threshold, value);
}

/* self > 0 ? self : self * negative_slope */
WK_OP(leaky_relu, "leaky_relu leaky_relu_", "leaky_relu.out", (OPERAND, self),
      (SCALAR, negative_slope, 0.01)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "self > 0 ? self : self * negative_slope",
                       self, negative_slope);
}

/* The same with slopes that broadcast. */
WK_OP(prelu_kernel, "_prelu_kernel", "", (OPERAND, self), (OPERAND, weight)) {
  wk_check_dtype(s, weight, "weight", self->dtype);
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "self > 0 ? self : self * weight", self,
                       weight);
}

/* The same with one slope, or one for each channel. */
WK_OP(prelu, "~prelu", "", (TENSOR, self), (TENSOR, weight)) {
  if (weight->rank > 1 ||
      (wk_numel(weight) != 1 && (self->rank == 0 || wk_numel(weight) != wk_size(self, 1))))
    return wk_fail(s, WK_ERROR_VALUE, "expected one slope, or one for each channel of %s, got %s",
                   wk_show(wk_sizes(self)).text, wk_show(wk_sizes(weight)).text);
  wk_shape shape = {0};
  for (int d = 1; d < self->rank; d++)
    wk_shape_push(s, &shape, d == 1 ? wk_numel(weight) : 1);
  return wk_prelu_kernel(s, self, wk_reshape(s, weight, wk_shape_dims(&shape)));
}

/* In training the slopes are drawn from `lower` to `upper`, and written to `noise`, which is 1
 * where `self` is positive. Otherwise the slope is their mean. */
WK_OP(rrelu_with_noise, "rrelu_with_noise rrelu_with_noise_", "rrelu_with_noise.out",
      (TENSOR, self), (TENSOR, noise), (SCALAR, lower, 0.125),
      (SCALAR, upper, 0.333333333333333315), (BOOL, training, False),
      (GENERATOR, generator, None)) {
  double low = wk_scalar_to_double(lower);
  double high = wk_scalar_to_double(upper);
  wk_check_has_sizes(s, noise, "noise", wk_sizes(self));
  if (!training) return wk_leaky_relu(s, self, wk_scalar_float((low + high) / 2));
  wk_dtype dtype = wk_real_type(s, self, NULL);
  wk_uniform_(s, noise, low, high, generator);
  WK_MAP_INTO(s, noise, "self <= 0 ? noise : 1", self, noise);
  return WK_MAP_RESULT(s, dtype, "self * noise", self, noise);
}

WK_OP(rrelu, "~rrelu ~rrelu_", "", (TENSOR, self), (SCALAR, lower, 0.125),
      (SCALAR, upper, 0.333333333333333315), (BOOL, training, False),
      (GENERATOR, generator, None)) {
  wk_tensor *noise = wk_new(s, self->device, self->dtype, wk_sizes(self));
  return wk_rrelu_with_noise(s, self, noise, lower, upper, training, generator);
}

/* scale * (self > 0 ? self : alpha * expm1(input_scale * self)) */
WK_OP(elu, "elu elu_", "elu.out", (OPERAND, self), (SCALAR, alpha, 1), (SCALAR, scale, 1),
      (SCALAR, input_scale, 1)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL),
                       "scale * (self > 0 ? self : alpha * expm1(input_scale * self))", self, alpha,
                       scale, input_scale);
}

WK_OP(selu, "~selu ~selu_", "", (OPERAND, self)) {
  return wk_elu(s, self, wk_scalar_float(1.6732632423543772), wk_scalar_float(1.0507009873554805),
                WK_ONE);
}

bool wk_gelu_uses_tanh(wk_scope *s, const char *approximate) {
  if (strcmp(approximate, "none") != 0 && strcmp(approximate, "tanh") != 0)
    wk_fail(s, WK_ERROR_VALUE, "`approximate` must be \"none\" or \"tanh\", got \"%s\"",
            approximate);
  return *approximate == 't';
}

/* `approximate` is "none" or "tanh". */
WK_OP(gelu, "gelu gelu_", "gelu.out", (OPERAND, self), (STRING, approximate, none)) {
  return wk_pointwise(s, wk_gelu_uses_tanh(s, approximate) ? WK_F_gelu_tanh : WK_F_gelu,
                      WK_TENSORS(self));
}

/* clamp(self + 3, 0, 6) / 6 */
WK_OP(hardsigmoid, "hardsigmoid hardsigmoid_", "hardsigmoid.out", (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "minimum(maximum(self + 3, 0), 6) / 6",
                       self);
}

/* self * hardsigmoid(self) */
WK_OP(hardswish, "hardswish hardswish_", "hardswish.out", (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL),
                       "self * (minimum(maximum(self + 3, 0), 6) / 6)", self);
}

/* 0 within `lambd` of 0, and else `self`. */
WK_OP(hardshrink, "hardshrink", "hardshrink.out", (OPERAND, self), (SCALAR, lambd, 0.5)) {
  lambd = wk_scalar_round(lambd, self->dtype);
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "abs(self) <= lambd ? 0 : self", self,
                       lambd);
}

/* `self`, moved toward 0 by `lambd`, and no further. */
WK_OP(softshrink, "softshrink", "softshrink.out", (OPERAND, self), (SCALAR, lambd, 0.5)) {
  wk_dtype dtype = wk_real_type(s, self, NULL);
  double distance = wk_scalar_to_double(lambd);
  if (!(distance >= 0 && distance <= wk_dtypes[dtype].highest))
    wk_fail(s, WK_ERROR_VALUE, "`lambd` must be from 0 to %g, got %g", wk_dtypes[dtype].highest,
            distance);
  return WK_MAP_RESULT(s, dtype, "abs(self) <= distance ? 0 : self - copysign(distance, self)",
                       self, distance);
}

/* log1p(exp(beta * self)) / beta, or `self` where beta * self is above `threshold`. */
WK_OP(softplus, "softplus", "softplus.out", (OPERAND, self), (SCALAR, beta, 1),
      (SCALAR, threshold, 20)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL),
                       "self * beta > threshold ? self : log1p(exp(self * beta)) / beta", self,
                       beta, threshold);
}

/* self * tanh(softplus(self)) */
WK_OP(mish, "mish mish_", "mish.out", (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "self * tanh(log1p(exp(self)))", self);
}

/* log(sigmoid(self)), without overflow. */
WK_OP(log_sigmoid, "~log_sigmoid", "", (OPERAND, self)) {
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "minimum(self, 0) - log1p(exp(-abs(self)))",
                       self);
}

/* The same, and exp(-abs(self)), which a traced graph expects of this device as of the CPU. */
WK_OP2(log_sigmoid_forward, "log_sigmoid_forward", "log_sigmoid_forward.output", (TENSOR, self)) {
  return (wk_pair){wk_log_sigmoid(s, self), WK_MAP(s, self->dtype, "exp(-abs(self))", self)};
}

wk_pair wk_halves_of(wk_scope *s, wk_tensor *x, int64_t dim) {
  if (x->rank == 0) wk_fail(s, WK_ERROR_VALUE, "cannot be applied to a 0-dim tensor");
  int d = wk_wrap_dim(s, dim, x->rank);
  int64_t half = wk_size(x, d) / 2;
  if (2 * half != wk_size(x, d))
    wk_fail(s, WK_ERROR_VALUE, "expected an even size in dimension %d, got sizes %s", d,
            wk_show(wk_sizes(x)).text);
  return (wk_pair){wk_narrowed(s, x, d, 0, half), wk_narrowed(s, x, d, half, half)};
}

/* The first half along `dim` times the sigmoid of the second. */
WK_OP(glu, "glu", "glu.out", (TENSOR, self), (INT, dim, -1)) {
  wk_pair halves = wk_halves_of(s, self, dim);
  wk_tensor *value = halves.first;
  wk_tensor *gate = halves.second;
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL), "value * sigmoid(gate)", value, gate);
}
