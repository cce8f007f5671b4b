/* One map, written as an expression of the variables that follow it:
 *
 *   return WK_MAP_RESULT(s, dtype, "x > 0 ? grad : grad * slope", x, grad, slope);
 *
 * A variable is a tensor, a wk_scalar or a C number. The operators are C's, but / never rounds and
 * % has the divisor's sign. A function is a formula of formulas.def, `conj` or `real`. Each step is
 * computed in the wider of its operands' compute types, and only the result is rounded to `dtype`.
 * What is written twice is computed once. Variables and literals together may be WK_MAX_INPUTS. */
#pragma once

#include "ops/ops.h"

typedef struct wk_notation {
  const char *text, *names;
  wk_tensor *const *values;
} wk_notation;

/* Adds the expression to `terms`, for a result of `dtype`, and gives its term. */
int wk_read_notation(wk_scope *s, wk_terms *terms, wk_dtype dtype, wk_notation notation);

wk_tensor *wk_map_notation(wk_scope *s, wk_dtype dtype, wk_tensor *target, wk_notation notation);
wk_tensor *wk_map_notation_into(wk_scope *s, wk_tensor *out, wk_notation notation);

/* A new tensor; the running op's result; and `out`, to which the variables broadcast. */
#define WK_MAP(s, dtype, ...) wk_map_notation(s, dtype, NULL, WK_NOTATION(s, __VA_ARGS__))
#define WK_MAP_RESULT(s, dtype, ...)                                                               \
  wk_map_notation(s, dtype, (s)->target, WK_NOTATION(s, __VA_ARGS__))
#define WK_MAP_INTO(s, out, ...) wk_map_notation_into(s, out, WK_NOTATION(s, __VA_ARGS__))

/* Reports a place where the expression is false, as a bad index is, so without waiting. */
#define WK_REQUIRE(s, subject, text, ...)                                                          \
  wk_prim_check(s, WK_MAP(s, WK_INT32, "!(" text ")", __VA_ARGS__), 0, 0, subject)

static inline wk_tensor *wk_itself(__attribute__((unused)) wk_scope *s, wk_tensor *x) {
  return x;
}

/* clang-format off */
#define WK_NOTATION(s, text, ...)                                                                  \
  ((wk_notation){text, #__VA_ARGS__, (wk_tensor *[]){WK_VARIABLES(s, __VA_ARGS__)}})
#define WK_VARIABLE(s, x)                                                                          \
  _Generic((x), wk_tensor *: wk_itself, wk_scalar: wk_tensor_number, double: wk_float,             \
           default: wk_int)(s, x)
#define WK_VARIABLES(s, ...)                                                                       \
  WK_PICK_8TH(__VA_ARGS__, WK_V7, WK_V6, WK_V5, WK_V4, WK_V3, WK_V2, WK_VARIABLE, )(s, __VA_ARGS__)
#define WK_PICK_8TH(a, b, c, d, e, f, g, picked, ...) picked
#define WK_V2(s, x, ...) WK_VARIABLE(s, x), WK_VARIABLE(s, __VA_ARGS__)
#define WK_V3(s, x, ...) WK_VARIABLE(s, x), WK_V2(s, __VA_ARGS__)
#define WK_V4(s, x, ...) WK_VARIABLE(s, x), WK_V3(s, __VA_ARGS__)
#define WK_V5(s, x, ...) WK_VARIABLE(s, x), WK_V4(s, __VA_ARGS__)
#define WK_V6(s, x, ...) WK_VARIABLE(s, x), WK_V5(s, __VA_ARGS__)
#define WK_V7(s, x, ...) WK_VARIABLE(s, x), WK_V6(s, __VA_ARGS__)
/* clang-format on */
