/* One map written as nested calls, all in one dtype, for a program's builtins. Ops write theirs in
 * the notation. It holds WK_MAX_INPUTS tensors and numbers and WK_MAX_NODES formulas, of which
 * every conversion to a half or a narrow integer takes one.
 *
 *   wk_writer e = {s, dtype};
 *   int x = wk_input(&e, self);
 *   return wk_stored(&e, wk_with(&e, wk_of(&e, WK_F_exp, x), WK_F_mul, 0.5), device, dtype); */
#pragma once

#include "ops/ops.h"

typedef struct wk_writer {
  wk_scope *s;
  wk_dtype dtype;
  wk_terms terms;
} wk_writer;

static inline int wk_input(wk_writer *e, wk_tensor *x) {
  return wk_term(&e->terms, x, e->dtype);
}

/* formula(a) */
static inline int wk_of(wk_writer *e, wk_formula formula, int a) {
  return wk_apply(e->s, &e->terms, formula, e->dtype, a, 0, 0);
}

/* formula(a, b) */
static inline int wk_join(wk_writer *e, int a, wk_formula formula, int b) {
  return wk_apply(e->s, &e->terms, formula, e->dtype, a, b, 0);
}

/* formula(a, a number) */
static inline int wk_with(wk_writer *e, int a, wk_formula formula, double b) {
  return wk_join(e, a, formula, wk_input(e, wk_float(e->s, b)));
}

/* test ? yes : no */
static inline int wk_either(wk_writer *e, int test, int yes, int no) {
  return wk_apply(e->s, &e->terms, WK_F_where, e->dtype, test, yes, no);
}

/* A term's values as a new contiguous tensor. */

static inline wk_tensor *wk_stored(wk_writer *e, int term, wk_device *device, wk_dtype dtype) {
  wk_shape shape =
      wk_broadcast(e->s, (wk_tensors){e->terms.inputs, e->terms.expression.input_count});
  wk_tensor *out = wk_new(e->s, device, dtype, wk_shape_dims(&shape));
  wk_prim_map(e->s, out, &e->terms, term);
  return out;
}
