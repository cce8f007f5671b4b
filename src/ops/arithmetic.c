/* Elementwise arithmetic of several steps. */
#include "ops/notation.h"

#include <math.h>

WK_OP(square, "~square ~square_", "", (OPERAND, self)) {
  return wk_pow(s, self, wk_int(s, 2));
}

WK_OP(isfinite, "~isfinite", "", (OPERAND, self)) {
  return WK_MAP_RESULT(s, WK_BOOL, "!isnan(self) && !isinf(self)", self);
}

/* A factor as the op's arithmetic holds it. */
static wk_scalar factor_for(wk_scope *s, wk_scalar value, wk_dtype dtype) {
  if (dtype == WK_BOOL) wk_fail_dtype(s, dtype);
  wk_check_fits(s, value, wk_compute_dtype(dtype));
  return wk_scalar_round(value, wk_compute_dtype(dtype));
}

/* self + value * tensor1 * tensor2 */
WK_OP(addcmul, "addcmul addcmul_", "addcmul.out", (OPERAND, self), (OPERAND, tensor1),
      (OPERAND, tensor2), (SCALAR, value, 1)) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, tensor1, tensor2));
  value = factor_for(s, value, dtype);
  return WK_MAP_RESULT(s, dtype, "self + value * tensor1 * tensor2", self, tensor1, tensor2, value);
}

/* self + value * tensor1 / tensor2, where those two are not both integers. */
WK_OP(addcdiv, "addcdiv addcdiv_", "addcdiv.out", (OPERAND, self), (OPERAND, tensor1),
      (OPERAND, tensor2), (SCALAR, value, 1)) {
  if (wk_is_integral(tensor1->dtype) && wk_is_integral(tensor2->dtype))
    return wk_fail(s, WK_ERROR_TYPE, "does not divide integers: convert one to a float dtype");
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, tensor1, tensor2));
  value = factor_for(s, value, dtype);
  return WK_MAP_RESULT(s, dtype, "self + value * tensor1 / tensor2", self, tensor1, tensor2, value);
}

/* self + weight * (end - self), which is exact at both ends. */
WK_OP(lerp, "lerp.Tensor lerp.Scalar lerp_.Tensor lerp_.Scalar", "lerp.Tensor_out lerp.Scalar_out",
      (OPERAND, self), (OPERAND, end), (OPERAND, weight)) {
  wk_check_dtype(s, end, "end", self->dtype);
  if (weight->rank > 0) wk_check_dtype(s, weight, "weight", self->dtype);
  if (weight->is_number) wk_check_fits(s, weight->value, wk_compute_dtype(self->dtype));
  wk_check_inexact(s, self);
  return WK_MAP_RESULT(s, wk_result_type(s, WK_TENSORS(self, weight)), "between(self, end, weight)",
                       self, end, weight);
}

/* 0 below zero, 1 above, and `values` at zero. */
WK_OP(heaviside, "heaviside heaviside_", "heaviside.out", (OPERAND, self), (OPERAND, values)) {
  wk_check_dtype(s, values, "values", self->dtype);
  if (s->target) wk_check_dtype(s, s->target, "out", self->dtype);
  return WK_MAP_RESULT(s, self->dtype, "self == 0 ? values : self > 0", self, values);
}

/* To a number of decimal places, which may be negative. Halves go to the even neighbour. */
WK_OP(round_decimals, "round.decimals round_.decimals", "round.decimals_out", (OPERAND, self),
      (INT, decimals)) {
  if (decimals == 0) return wk_pointwise(s, WK_F_round, WK_TENSORS(self));
  double unit = pow(10, fabs((double)decimals));
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL),
                       decimals > 0 ? "round(self * unit) / unit" : "round(self / unit) * unit",
                       self, unit);
}

/* The m and the e of self = m * 2^e, where 1/2 <= |m| < 1. */
WK_OP2(frexp, "frexp.Tensor", "frexp.Tensor_out", (TENSOR, self)) {
  wk_dtype dtype = wk_real_type(s, self, NULL);
  return (wk_pair){WK_MAP(s, dtype, "mantissa(self)", self),
                   WK_MAP(s, WK_INT32, "exponent(self)", self)};
}

/* The neighbour of `self` toward `other`. Neighbouring floats are neighbouring integers. */
WK_OP(nextafter, "nextafter nextafter_", "nextafter.out", (TENSOR, self), (TENSOR, other)) {
  wk_dtype dtype = wk_real_type(s, self, other);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *x = wk_cast(s, self, dtype);
  wk_tensor *y = wk_cast(s, other, dtype);
  wk_dtype words = wk_bits_dtype(dtype);
  wk_tensor *from = WK_MAP(s, dtype, "x == y || y != y ? y : x == 0 ? copysign(x, y) : x", x, y);
  wk_tensor *step =
      WK_MAP(s, words, "(x < y || x > y) * (x == 0 || (x < y) == (x > 0) ? 1 : -1)", x, y);
  return wk_view_dtype(s, wk_add(s, wk_view_dtype(s, from, words), step, WK_ONE), dtype);
}

/* wk_bitwise_left_shift() and its twin, as Python's operators call them. */
WK_OP(lshift, "__lshift__.Tensor __lshift__.Scalar __ilshift__.Tensor __ilshift__.Scalar", "",
      (OPERAND, self), (OPERAND, other)) {
  return wk_pointwise(s, WK_F_bitwise_left_shift, WK_TENSORS(self, other));
}

WK_OP(rshift, "__rshift__.Tensor __rshift__.Scalar __irshift__.Tensor __irshift__.Scalar", "",
      (OPERAND, self), (OPERAND, other)) {
  return wk_pointwise(s, WK_F_bitwise_right_shift, WK_TENSORS(self, other));
}
