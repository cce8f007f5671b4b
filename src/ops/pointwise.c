/* Elementwise ops: the rows of formulas.def, and those with more to decide than one formula. */
#include "ops/ops.h"

#include <math.h>
#include <string.h>

/* The naming schemes of formulas.def: each gives a row's overloads and its out= forms. */
#define PLAIN(n) n " " n "_", n ".out"
#define NOT_IN_PLACE(n) n, n ".out"
#define WITH_SCALARS(n) n ".Tensor " n ".Scalar " n "_.Tensor " n "_.Scalar"
#define ARITHMETIC(n) WITH_SCALARS(n), n ".out"
#define OVERLOADED(n) WITH_SCALARS(n), n ".Tensor_out " n ".Scalar_out"
#define SHIFTING(n) n ".Tensor " n "_.Tensor", n ".Tensor_out"
#define SPECIAL_NAME(n) NOT_IN_PLACE("special_" n)
#define NAMED_OP(...) WK_OP(__VA_ARGS__)

#define WK_FORMULA(...)
#define WK_UNARY(name, rule, scheme, ...)                                                          \
  NAMED_OP(name, scheme(#name), (OPERAND, self)) {                                                 \
    return wk_pointwise(s, WK_F_##name, WK_TENSORS(self));                                         \
  }
#define WK_BINARY(name, rule, scheme, ...)                                                         \
  NAMED_OP(name, scheme(#name), (OPERAND, self), (OPERAND, other)) {                               \
    return wk_pointwise(s, WK_F_##name, WK_TENSORS(self, other));                                  \
  }
#include "prim/formulas.def"

static wk_tensor *add_scaled(wk_scope *s, wk_formula formula, wk_tensor *a, wk_tensor *b,
                             wk_scalar alpha) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(a, b));
  if (formula == WK_F_sub && (a->dtype == WK_BOOL || b->dtype == WK_BOOL))
    return wk_fail(s, WK_ERROR_TYPE,
                   "subtraction is not defined for bool: use logical_xor or logical_not");
  if (wk_class_of(alpha.dtype) > wk_class_of(dtype == WK_BOOL ? WK_INT64 : dtype) ||
      (alpha.dtype == WK_BOOL && dtype != WK_BOOL))
    return wk_fail(s, WK_ERROR_TYPE, "`alpha` must not be a %s when the result is %s",
                   wk_dtype_name(alpha.dtype), wk_dtype_name(dtype));
  wk_terms terms = {0};
  int left = wk_term(&terms, a, dtype);
  int right = wk_term(&terms, b, dtype);
  if (!wk_scalar_equals(alpha, 1))
    right = wk_apply(s, &terms, WK_F_mul, dtype, right,
                     wk_term(&terms, wk_tensor_number(s, alpha), dtype), 0);
  return wk_map_result(s, &terms, wk_apply(s, &terms, formula, dtype, left, right, 0));
}

/* self + alpha * other */
WK_OP(add, "add.Tensor add.Scalar add_.Tensor add_.Scalar", "add.out", (OPERAND, self),
      (OPERAND, other), (SCALAR, alpha, 1)) {
  return add_scaled(s, WK_F_add, self, other, alpha);
}

/* self - alpha * other */
WK_OP(sub, "sub.Tensor sub.Scalar sub_.Tensor sub_.Scalar", "sub.out", (OPERAND, self),
      (OPERAND, other), (SCALAR, alpha, 1)) {
  return add_scaled(s, WK_F_sub, self, other, alpha);
}

/* other - alpha * self */
WK_OP(rsub, "rsub.Tensor rsub.Scalar", "", (OPERAND, self), (OPERAND, other), (SCALAR, alpha, 1)) {
  return add_scaled(s, WK_F_sub, other, self, alpha);
}

/* No integer stands for a division by zero, so the divisor is read first, even at a wait's cost. */
static wk_tensor *divide(wk_scope *s, wk_formula formula, wk_tensor *self, wk_tensor *other) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, other));
  if (wk_class_of(dtype) == WK_CLASS_INTEGER && wk_numel(self) > 0) {
    wk_scalar safe = other->device
                         ? wk_tensor_item(s, wk_all(s, wk_cast(s, other, dtype), WK_NO_DIMS, false))
                         : wk_scalar_round(other->value, dtype);
    if (wk_scalar_equals(safe, 0))
      return wk_fail(s, WK_ERROR_VALUE, "ZeroDivisionError: an integer divisor is 0");
  }
  return wk_pointwise(s, formula, WK_TENSORS(self, other));
}

/* The quotient, rounded by "floor" or "trunc", or not at all. An integer divisor of 0 is
 * an error. */
WK_OP(div_mode, "div.Tensor_mode div.Scalar_mode div_.Tensor_mode div_.Scalar_mode", "div.out_mode",
      (OPERAND, self), (OPERAND, other), (STRING, rounding_mode, None)) {
  if (!rounding_mode) return wk_pointwise(s, WK_F_div, WK_TENSORS(self, other));
  if (strcmp(rounding_mode, "floor") == 0) return divide(s, WK_F_floor_divide, self, other);
  if (strcmp(rounding_mode, "trunc") == 0) return divide(s, WK_F_trunc_divide, self, other);
  return wk_fail(s, WK_ERROR_VALUE,
                 "`rounding_mode` must be None, \"trunc\" or \"floor\", got \"%s\"", rounding_mode);
}

/* The quotient, rounded down. */
WK_OP(floor_divide, "floor_divide floor_divide.Scalar floor_divide_.Tensor floor_divide_.Scalar",
      "floor_divide.out", (OPERAND, self), (OPERAND, other)) {
  return divide(s, WK_F_floor_divide, self, other);
}

/* The rest of a division, with the sign of `other`. */
WK_OP(
    remainder,
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor remainder_.Tensor remainder_.Scalar",
    "remainder.Tensor_out", (OPERAND, self), (OPERAND, other)) {
  return divide(s, WK_F_remainder, self, other);
}

/* The rest of a division, with the sign of `self`. */
WK_OP(fmod, "fmod.Tensor fmod.Scalar fmod_.Tensor fmod_.Scalar", "fmod.Tensor_out", (OPERAND, self),
      (OPERAND, other)) {
  return divide(s, WK_F_fmod, self, other);
}

/* Small powers are products and roots, which are quicker and more exact than the general one. */
static int small_power(wk_scope *s, wk_terms *terms, wk_dtype dtype, int base, wk_scalar exponent) {
  double size = exponent.imag == 0 ? fabs(wk_scalar_to_double(exponent)) : NAN;
  if (size != 0.5 && size != 1 && size != 2 && size != 3) return -1;
  int power = size == 0.5 ? wk_apply(s, terms, WK_F_sqrt, dtype, base, 0, 0) : base;
  for (int i = 1; i < (int)size; i++)
    power = wk_apply(s, terms, WK_F_mul, dtype, power, base, 0);
  if (wk_scalar_to_double(exponent) < 0)
    return wk_apply(s, terms, WK_F_reciprocal, dtype, power, 0, 0);
  return size == 1 ? -1 : power;
}

/* self ** exponent. A negative integer number as the exponent of integers is an error. */
WK_OP(pow, "pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar pow_.Tensor pow_.Scalar",
      "pow.Tensor_Tensor_out pow.Tensor_Scalar_out pow.Scalar_out", (OPERAND, self),
      (OPERAND, exponent)) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, exponent));
  if (exponent->is_number) {
    if (wk_is_integral(dtype) && exponent->value.integer < 0)
      return wk_fail(s, WK_ERROR_VALUE, "integers to negative integer powers are not allowed");
    wk_terms terms = {0};
    int power = small_power(s, &terms, dtype, wk_term(&terms, self, dtype), exponent->value);
    if (power >= 0) return wk_map_result(s, &terms, power);
  }
  if (self->is_number && exponent->device) exponent = wk_prim_packed(s, exponent, exponent->dtype);
  return wk_pointwise(s, WK_F_pow, WK_TENSORS(self, exponent));
}

/* An integer bound beyond the dtype's range must not wrap. It binds nothing, or leaves no value. */
static int apply_bound(wk_scope *s, wk_terms *terms, wk_formula formula, wk_dtype dtype, int value,
                       wk_tensor *bound) {
  if (!bound) return value;
  if (bound->is_number && wk_class_of(dtype) == WK_CLASS_INTEGER) {
    bool is_below = wk_scalar_to_double(bound->value) < wk_dtypes[dtype].lowest;
    bool is_above = wk_scalar_to_double(bound->value) > wk_dtypes[dtype].highest;
    if (formula == WK_F_maximum ? is_below : is_above) return value;
    if (is_below || is_above)
      wk_fail(s, WK_ERROR_VALUE, "no %s is %s %" PRId64, wk_dtype_name(dtype),
              is_below ? "at most" : "at least", bound->value.integer);
  }
  if (bound->is_number) wk_check_fits(s, bound->value, dtype);
  return wk_apply(s, terms, formula, dtype, value, wk_term(terms, bound, dtype), 0);
}

wk_tensor *wk_clamp_between(wk_scope *s, wk_tensor *self, wk_tensor *min, wk_tensor *max) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, min, max));
  wk_terms terms = {0};
  int raised = apply_bound(s, &terms, WK_F_maximum, dtype, wk_term(&terms, self, dtype), min);
  return wk_map_result(s, &terms, apply_bound(s, &terms, WK_F_minimum, dtype, raised, max));
}

/* minimum(maximum(self, min), max). One bound may be NULL. */
WK_OP(clamp, "clamp clamp.Tensor clamp_ clamp_.Tensor", "clamp.out clamp.Tensor_out",
      (OPERAND, self), (OPERAND, min, None), (OPERAND, max, None)) {
  if (!min && !max)
    return wk_fail(s, WK_ERROR_VALUE, "at least one of `min` and `max` must be given");
  return wk_clamp_between(s, self, min, max);
}

WK_OP(clamp_min, "clamp_min clamp_min.Tensor clamp_min_ clamp_min_.Tensor",
      "clamp_min.out clamp_min.Tensor_out", (OPERAND, self), (OPERAND, min)) {
  return wk_clamp_between(s, self, min, NULL);
}

WK_OP(clamp_max, "clamp_max clamp_max.Tensor clamp_max_ clamp_max_.Tensor",
      "clamp_max.out clamp_max.Tensor_out", (OPERAND, self), (OPERAND, max)) {
  return wk_clamp_between(s, self, NULL, max);
}

/* condition ? self : other */
WK_OP(where, "where.self", "where.self_out", (OPERAND, condition), (OPERAND, self),
      (OPERAND, other)) {
  if (condition->dtype != WK_UINT8) wk_check_dtype(s, condition, "condition", WK_BOOL);
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(self, other));
  wk_terms terms = {0};
  int test = wk_term(&terms, condition, WK_BOOL);
  int yes = wk_term(&terms, self, dtype);
  int no = wk_term(&terms, other, dtype);
  return wk_map_result(s, &terms, wk_apply(s, &terms, WK_F_where, dtype, test, yes, no));
}

/* mask ? value : self, in the dtype of `self`. The value has no dimensions. */
WK_OP(masked_fill, "masked_fill.Scalar masked_fill.Tensor masked_fill_.Scalar masked_fill_.Tensor",
      "", (TENSOR, self), (OPERAND, mask), (OPERAND, value)) {
  wk_check_dtype(s, mask, "mask", WK_BOOL);
  wk_check_rank(s, value, "value", 0);
  if (!value->device)
    wk_check_fits(s, value->value, self->dtype);
  else if (wk_is_complex(value->dtype) && !wk_is_complex(self->dtype))
    return wk_fail(s, WK_ERROR_TYPE, "`value` is %s, which %s cannot hold",
                   wk_dtype_name(value->dtype), wk_dtype_name(self->dtype));
  wk_terms terms = {0};
  int no = wk_term(&terms, self, self->dtype);
  int test = wk_term(&terms, mask, WK_BOOL);
  int yes = wk_term(&terms, value, self->dtype);
  int filled = wk_apply(s, &terms, WK_F_where, self->dtype, test, yes, no);
  if (s->target) return wk_map_result(s, &terms, filled);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(self, mask));
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  wk_prim_map(s, out, &terms, filled);
  return out;
}

/* The argument of a complex number, in radians. Of a real number it is 0 or pi. */
WK_OP(angle, "angle", "angle.out", (OPERAND, self)) {
  wk_dtype dtype = wk_float_dtype(s, self->dtype);
  wk_terms terms = {0};
  int number = wk_term(&terms, self, dtype);
  return wk_map_result(s, &terms, wk_apply(s, &terms, WK_F_angle, dtype, number, 0, 0));
}

static int term_or(wk_scope *s, wk_terms *terms, wk_dtype dtype, wk_scalar given, double fallback) {
  return wk_term(terms, given.dtype ? wk_tensor_number(s, given) : wk_float(s, fallback), dtype);
}

/* Replaces NaN and the infinities, by default with 0 and the extremes of the dtype. */
WK_OP(nan_to_num, "nan_to_num nan_to_num_", "nan_to_num.out", (OPERAND, self), (SCALAR, nan, None),
      (SCALAR, posinf, None), (SCALAR, neginf, None)) {
  wk_dtype dtype = self->dtype;
  wk_terms terms = {0};
  int value = wk_term(&terms, self, dtype);
  if (wk_is_integral(dtype)) return wk_map_result(s, &terms, value);
  double highest = wk_dtypes[wk_real_dtype(dtype)].highest;
  int above = term_or(s, &terms, dtype, posinf, highest);
  int below = term_or(s, &terms, dtype, neginf, -highest);
  int number = term_or(s, &terms, dtype, nan, 0);
  value = wk_apply(s, &terms, WK_F_replace_inf, dtype, value, above, below);
  return wk_map_result(s, &terms, wk_apply(s, &terms, WK_F_replace_nan, dtype, value, number, 0));
}

static wk_tensor *from_parts(wk_scope *s, wk_formula formula, wk_tensor *a, wk_tensor *b) {
  if (!wk_check_float(s, a) || !wk_check_float(s, b)) return wk_poison;
  if (a->dtype != b->dtype)
    return wk_fail(s, WK_ERROR_TYPE, "expected two inputs of one dtype, got %s and %s",
                   wk_dtype_name(a->dtype), wk_dtype_name(b->dtype));
  if (wk_width(a->dtype) == 2)
    return wk_fail(s, WK_ERROR_UNSUPPORTED,
                   "no complex dtype has %s parts: convert them to float32",
                   wk_dtype_name(a->dtype));
  wk_dtype dtype = wk_complex_dtype(a->dtype);
  if (s->target) wk_check_dtype(s, s->target, "out", dtype);
  wk_terms terms = {0};
  int first = wk_term(&terms, a, dtype);
  int second = wk_term(&terms, b, dtype);
  return wk_map_result(s, &terms, wk_apply(s, &terms, formula, dtype, first, second, 0));
}

/* real + imag * i */
WK_OP(complex, "complex", "complex.out", (OPERAND, real), (OPERAND, imag)) {
  return from_parts(s, WK_F_cartesian, real, imag);
}

/* abs * exp(angle * i) */
WK_OP(polar, "polar", "polar.out", (OPERAND, abs), (OPERAND, angle)) {
  return from_parts(s, WK_F_polar, abs, angle);
}
