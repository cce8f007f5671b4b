/* Python's arithmetic, on bools, integers that fit an int64, and floats. */
#pragma once

#include "core/scope.h"

typedef enum wk_operator {
  WK_PY_ADD,
  WK_PY_SUB,
  WK_PY_MUL,
  WK_PY_TRUEDIV,
  WK_PY_FLOORDIV,
  WK_PY_MOD,
  WK_PY_POW,
  WK_PY_LSHIFT,
  WK_PY_RSHIFT,
  WK_PY_AND,
  WK_PY_OR,
  WK_PY_MAX,
  WK_PY_MIN,
  WK_PY_EQ,
  WK_PY_NE,
  WK_PY_LT,
  WK_PY_LE,
  WK_PY_GT,
  WK_PY_GE,

  /* These take one number. */
  WK_PY_NEG,
  WK_PY_POS,
  WK_PY_ABS,
  WK_PY_NOT,
  WK_PY_TRUNC,
  WK_PY_FLOOR,
  WK_PY_CEIL,
  WK_PY_ROUND,
  WK_PY_FLOAT,
  WK_PY_SQRT,
} wk_operator;

static inline int wk_operator_arity(wk_operator op) {
  return op < WK_PY_NEG ? 2 : 1;
}

/* None where Python raises, where the result does not fit, and if an operand is None. */
wk_scalar wk_compute(wk_operator op, wk_scalar a, wk_scalar b);
