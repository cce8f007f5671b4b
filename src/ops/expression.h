/* One map written as nested calls, all in one dtype. It holds WK_MAX_INPUTS tensors and numbers and
 * WK_MAX_NODES formulas, of which every conversion to a half or a narrow integer takes one.
 *
 *   wk_writer e = {s, dtype};
 *   int x = wk_input(&e, self);
 *   return wk_result(&e, wk_with(&e, wk_of(&e, WK_F_exp, x), WK_F_mul, 0.5)); */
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

static inline int wk_number(wk_writer *e, wk_scalar value) {
  return wk_input(e, wk_tensor_number(e->s, value));
}

/* formula(a) */
static inline int wk_of(wk_writer *e, wk_formula formula, int a) {
  return wk_apply(e->s, &e->terms, formula, e->dtype, a, 0, 0);
}

/* formula(a, b) */
static inline int wk_join(wk_writer *e, int a, wk_formula formula, int b) {
  return wk_apply(e->s, &e->terms, formula, e->dtype, a, b, 0);
}

/* formula(a, a number), for a real number or an integer. */
static inline int wk_with(wk_writer *e, int a, wk_formula formula, double b) {
  return wk_join(e, a, formula, wk_number(e, wk_scalar_float(b)));
}

static inline int wk_with_int(wk_writer *e, int a, wk_formula formula, int64_t b) {
  return wk_join(e, a, formula, wk_number(e, wk_scalar_int(b)));
}

/* test ? yes : no */
static inline int wk_either(wk_writer *e, int test, int yes, int no) {
  return wk_apply(e->s, &e->terms, WK_F_where, e->dtype, test, yes, no);
}

/* `first`, `first` + 1, and so on along a vector. */
static inline int wk_counting(wk_writer *e, int64_t first, int64_t count) {
  return wk_input(e, wk_positions(e->s, first, WK_DIMS(count), (int64_t[]){1}));
}

/* A term's values as the running op's result, and as a new contiguous tensor. */
static inline wk_tensor *wk_result(wk_writer *e, int term) {
  return wk_map_result(e->s, &e->terms, term);
}

static inline wk_tensor *wk_stored(wk_writer *e, int term, wk_device *device, wk_dtype dtype) {
  wk_shape shape =
      wk_broadcast(e->s, (wk_tensors){e->terms.inputs, e->terms.expression.input_count});
  wk_tensor *out = wk_new(e->s, device, dtype, wk_shape_dims(&shape));
  wk_prim_map(e->s, out, &e->terms, term);
  return out;
}
