/* The formulas of formulas.def as data. */
#pragma once

#include "core/tensor.h"

typedef enum wk_formula {
#define WK_UNARY(name, ...) WK_F_##name,
#define WK_BINARY WK_UNARY
#define WK_FORMULA WK_UNARY
#include "prim/formulas.def"
#undef WK_UNARY
#undef WK_BINARY
#undef WK_FORMULA
  WK_FORMULA_COUNT,
  /* Not arithmetic: rounds or wraps a value as storing it in the node's dtype would. */
  WK_F_narrow = WK_FORMULA_COUNT,
} wk_formula;

/* How the dtypes of a formula's operands and result follow from the inputs' common dtype. */
typedef enum wk_rule {
  WK_RULE_SAME,
  WK_RULE_FLOATS,    /* integers become the default float */
  WK_RULE_MAGNITUDE, /* the result is real */
  WK_RULE_TEST,      /* the result is bool */
  WK_RULE_LOGIC,     /* the operands are bool too */
} wk_rule;

typedef struct wk_formula_facts {
  const char *name;
  int arity;
  wk_rule rule;
  const char *text[WK_CLASS_COUNT];
} wk_formula_facts;

extern const wk_formula_facts wk_formulas[WK_FORMULA_COUNT + 1];

/* The dtype of the result, for operands of `dtype`. */
wk_dtype wk_formula_result(wk_formula formula, wk_dtype dtype);

/* Fails if the formula is not defined for `dtype`. */
bool wk_formula_check(wk_scope *s, wk_formula formula, wk_dtype dtype);
wk_tensor *wk_fail_dtype(wk_scope *s, wk_dtype dtype);

/* The classes that a formula may name together. */
#define WK_EXACT(formula) BOOL(formula) INT(formula)
#define WK_NUMBER(formula) INT(formula) REAL(formula)
#define WK_ORDERED(formula) BOOL(formula) INT(formula) REAL(formula)
