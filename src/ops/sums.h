/* Sums of an expression in the notation of maps, whose values are never stored:
 *
 *   wk_tensor *dots = WK_SUM(s, WK_FLOAT32, dims, "a * b", a, b);
 *
 * The first variable is a float tensor, to which the others broadcast. There are at most
 * WK_MAX_TERMS. The result is contiguous, and has size 1 in `dims`. */
#pragma once

#include "ops/notation.h"

wk_tensor *wk_sum_notation(wk_scope *s, wk_dtype dtype, unsigned dims, wk_notation notation);

/* Two sums in one pass, in the compute type `dtype`. They are strided views. */
wk_pair wk_sum_notations(wk_scope *s, wk_dtype dtype, unsigned dims, wk_notation pair);

#define WK_SUM(s, dtype, dims, ...) wk_sum_notation(s, dtype, dims, WK_NOTATION(s, __VA_ARGS__))
#define WK_SUMS(s, dtype, dims, first, second, ...)                                                \
  wk_sum_notations(s, dtype, dims, WK_NOTATION(s, "cartesian(" first "," second ")", __VA_ARGS__))
