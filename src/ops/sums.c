#include "ops/sums.h"
#include "ops/statistics.h"

wk_tensor *wk_sum_notation(wk_scope *s, wk_dtype dtype, unsigned dims, wk_notation notation) {
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *guide = notation.values[0];
  wk_terms terms = {0};
  int result = wk_read_notation(s, &terms, dtype, notation);
  for (int i = 0; i < terms.expression.input_count; i++)
    wk_check_expands(s, terms.inputs[i], "an operand", wk_sizes(guide));
  wk_tensor *out = wk_new_reduced(s, guide, dims, dtype);
  wk_prim_reduce_terms(s, out, &terms, result, guide, dims, wk_fold_of(WK_F_add, dtype));
  return out;
}

/* They travel as one complex number. */
wk_pair wk_sum_notations(wk_scope *s, wk_dtype dtype, unsigned dims, wk_notation pair) {
  wk_tensor *both = wk_sum_notation(s, wk_complex_dtype(dtype), dims, pair);
  return (wk_pair){wk_real(s, both), wk_imag(s, both)};
}
