/* Keep <math.h> out of this file: its macros would be expanded into the formulas' text. */
#include "prim/formula.h"

#define BOOL(formula) [WK_CLASS_BOOL] = #formula,
#define INT(formula) [WK_CLASS_INTEGER] = #formula,
#define REAL(formula) [WK_CLASS_FLOAT] = #formula,
#define COMPLEX(formula) [WK_CLASS_COMPLEX] = #formula,
#define EXACT WK_EXACT
#define NUMBER WK_NUMBER
#define ORDERED WK_ORDERED

#define WK_FORMULA(name, arity, rule, ...) {#name, arity, WK_RULE_##rule, {__VA_ARGS__}},
#define WK_UNARY(name, rule, overloads, ...) WK_FORMULA(name, 1, rule, __VA_ARGS__)
#define WK_BINARY(name, rule, overloads, ...) WK_FORMULA(name, 2, rule, __VA_ARGS__)

const wk_formula_facts wk_formulas[WK_FORMULA_COUNT + 1] = {
#include "prim/formulas.def"
    WK_FORMULA(narrow, 1, SAME, ORDERED(LOAD(S, STORE(S, a))) COMPLEX(a))};

wk_dtype wk_formula_result(wk_formula formula, wk_dtype dtype) {
  switch (wk_formulas[formula].rule) {
  case WK_RULE_TEST:
    return WK_BOOL;
  case WK_RULE_MAGNITUDE:
    return wk_real_dtype(dtype);
  default:
    return dtype;
  }
}

wk_tensor *wk_fail_dtype(wk_scope *s, wk_dtype dtype) {
  return wk_fail(s, WK_ERROR_UNSUPPORTED, "not implemented for %s", wk_dtype_name(dtype));
}

bool wk_formula_check(wk_scope *s, wk_formula formula, wk_dtype dtype) {
  if (!wk_formulas[formula].text[wk_class_of(dtype)]) wk_fail_dtype(s, dtype);
  return wk_ok(s);
}
