#include "program/model/numbers.h"

#include "core/scalar.h"

#include <math.h>

static wk_scalar unless(bool fails, const int64_t *result) {
  return fails ? WK_NO_SCALAR : wk_scalar_int(*result);
}

static wk_scalar whole(double x) {
  return fabs(x) < 0x1p63 ? wk_scalar_int((int64_t)x) : WK_NO_SCALAR;
}

/* `order` is negative, zero or positive, or NaN if there is none. */
static wk_scalar compare(wk_operator op, double order) {
  const bool answers[] = {order == 0, order != 0, (order < 0), order <= 0, (order > 0), order >= 0};
  return wk_scalar_bool(answers[op - WK_PY_EQ]);
}

static wk_scalar of_floats(wk_operator op, double a, double b) {
  double rest = fmod(a, b);
  bool wraps = rest != 0 && (rest < 0) != (b < 0);
  if (b == 0 && op >= WK_PY_TRUEDIV && op <= WK_PY_MOD) return WK_NO_SCALAR;
  switch (op) {
  case WK_PY_ADD:
    return wk_scalar_float(a + b);
  case WK_PY_SUB:
    return wk_scalar_float(a - b);
  case WK_PY_MUL:
    return wk_scalar_float(a * b);
  case WK_PY_TRUEDIV:
    return wk_scalar_float(a / b);
  case WK_PY_FLOORDIV:
    return wk_scalar_float(round((a - rest) / b) - wraps);
  case WK_PY_MOD:
    return wk_scalar_float(wraps ? rest + b : rest);
  case WK_PY_POW:
    return (a == 0 && b < 0) || (a < 0 && b != floor(b)) ? WK_NO_SCALAR
                                                         : wk_scalar_float(pow(a, b));
  case WK_PY_MAX:
    return wk_scalar_float(b > a ? b : a);
  case WK_PY_MIN:
    return wk_scalar_float(b < a ? b : a);
  default:
    return op >= WK_PY_EQ ? compare(op, a == b ? 0 : a - b) : WK_NO_SCALAR;
  }
}

static wk_scalar integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent; exponent >>= 1)
    if ((exponent & 1 && __builtin_mul_overflow(result, base, &result)) ||
        (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
      return WK_NO_SCALAR;
  return wk_scalar_int(result);
}

static wk_scalar divide_integers(wk_operator op, int64_t a, int64_t b) {
  if (b == 0 || (a == INT64_MIN && b == -1)) return WK_NO_SCALAR;
  bool wraps = a % b != 0 && (a % b < 0) != (b < 0);
  return wk_scalar_int(op == WK_PY_MOD ? a % b + wraps * b : a / b - wraps);
}

static wk_scalar of_integers(wk_operator op, int64_t a, int64_t b) {
  int64_t result = 0;
  switch (op) {
  case WK_PY_ADD:
    return unless(__builtin_add_overflow(a, b, &result), &result);
  case WK_PY_SUB:
    return unless(__builtin_sub_overflow(a, b, &result), &result);
  case WK_PY_MUL:
    return unless(__builtin_mul_overflow(a, b, &result), &result);
  case WK_PY_TRUEDIV:
    return of_floats(op, (double)a, (double)b);
  case WK_PY_FLOORDIV:
  case WK_PY_MOD:
    return divide_integers(op, a, b);
  case WK_PY_POW:
    return b < 0 ? of_floats(op, (double)a, (double)b) : integer_power(a, b);
  case WK_PY_LSHIFT:
    return unless(b < 0 || b > 62 || __builtin_mul_overflow(a, (int64_t)1 << b, &result), &result);
  case WK_PY_RSHIFT:
    return b < 0 ? WK_NO_SCALAR : wk_scalar_int(a >> wk_lesser(b, 63));
  case WK_PY_AND:
    return wk_scalar_int(a & b);
  case WK_PY_OR:
    return wk_scalar_int(a | b);
  case WK_PY_MAX:
    return wk_scalar_int(wk_greater(a, b));
  case WK_PY_MIN:
    return wk_scalar_int(wk_lesser(a, b));
  default:
    return compare(op, (a > b) - (a < b));
  }
}

static wk_scalar of_one(wk_operator op, wk_scalar a) {
  double x = wk_scalar_to_double(a);
  if (op == WK_PY_NOT) return wk_scalar_bool(x == 0);
  if (op == WK_PY_FLOAT) return wk_scalar_float(x);
  if (op == WK_PY_SQRT) return x < 0 ? WK_NO_SCALAR : wk_scalar_float(sqrt(x));
  if (op <= WK_PY_ABS) {
    bool negates = op == WK_PY_NEG || (op == WK_PY_ABS && signbit(x));
    return wk_compute(WK_PY_MUL, a, wk_scalar_int(negates ? -1 : 1));
  }
  if (a.dtype != WK_FLOAT64) return wk_scalar_int(a.integer);
  if (op == WK_PY_FLOOR) return whole(floor(x));
  if (op == WK_PY_CEIL) return whole(ceil(x));
  return whole(op == WK_PY_ROUND ? rint(x) : x);
}

wk_scalar wk_compute(wk_operator op, wk_scalar a, wk_scalar b) {
  if (wk_operator_arity(op) == 1) b = a;
  if (!a.dtype || !b.dtype || wk_is_complex(a.dtype) || wk_is_complex(b.dtype)) return WK_NO_SCALAR;
  if (wk_operator_arity(op) == 1) return of_one(op, a);
  if (a.dtype == WK_FLOAT64 || b.dtype == WK_FLOAT64)
    return of_floats(op, wk_scalar_to_double(a), wk_scalar_to_double(b));
  wk_scalar result = of_integers(op, a.integer, b.integer);
  bool is_logic = a.dtype == WK_BOOL && b.dtype == WK_BOOL && (op == WK_PY_AND || op == WK_PY_OR);
  return is_logic ? wk_scalar_bool(result.integer) : result;
}
