/* The primitives on tensors. Each function turns any strides into a command that meets the terms
 * of command.h, and ends empty cases. The caller has checked shapes, dtypes and devices. */
#pragma once

#include "core/layout.h"
#include "prim/command.h"

/* An expression under construction. A term is the number of one of its values. */
typedef struct wk_terms {
  wk_expression expression;
  wk_tensor *inputs[WK_MAX_INPUTS];
  wk_bits constants[WK_MAX_INPUTS];
} wk_terms;

/* `x` converted to `dtype`. Half values stay in float32 between formulas, and a constant or 0-dim
 * float is not rounded to a half dtype at all, unless it is asked for `exactly`. */
int wk_term(wk_terms *terms, wk_tensor *x, wk_dtype dtype);
int wk_term_exactly(wk_terms *terms, wk_tensor *x, wk_dtype dtype);

/* A formula of earlier terms, computed in `dtype`. Terms past its arity are ignored. */
int wk_apply(wk_scope *s, wk_terms *terms, wk_formula formula, wk_dtype dtype, int a, int b, int c);

/* Stores a term, to whose inputs `out` broadcasts, at every place of `out`. */
void wk_prim_map(wk_scope *s, wk_tensor *out, wk_terms *terms, int result);

/* Converts and broadcasts `from` into `to`. The second also crosses devices. */
void wk_prim_copy(wk_scope *s, wk_tensor *to, wk_tensor *from);
void wk_prim_transfer(wk_scope *s, wk_tensor *to, wk_tensor *from);

/* A contiguous copy in `dtype`; and the same unless `x` is already that. */
wk_tensor *wk_prim_clone(wk_scope *s, wk_tensor *x, wk_dtype dtype);
wk_tensor *wk_prim_packed(wk_scope *s, wk_tensor *x, wk_dtype dtype);

/* The fold by add, mul, maximum, minimum, logical_and or logical_or of values of `dtype`. */
wk_fold wk_fold_of(wk_formula formula, wk_dtype dtype);

/* Folds the dimensions of `x` whose bits are set in `dims`. `out` has size 1 in those. */
void wk_prim_reduce(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, wk_fold fold,
                    bool mean);

/* The best values by gt or lt along `dim`, and their places. The results have size 1 there. */
void wk_prim_select(wk_scope *s, wk_pair out, wk_tensor *x, int dim, wk_formula better);

/* These work along `dim`, and give a tensor of the shape of `x`. */
wk_tensor *wk_prim_scan(wk_scope *s, wk_tensor *x, int dim, wk_formula formula, wk_dtype dtype);
wk_tensor *wk_prim_sort(wk_scope *s, wk_tensor *x, int dim, bool descending);
wk_tensor *wk_prim_softmax(wk_scope *s, wk_tensor *x, int dim, wk_softmax_form form);

/* Normalizes each run of `length` elements into contiguous results: values, mean and scale. */
void wk_prim_norm(wk_scope *s, wk_triple out, wk_tensor *x, int64_t length, wk_tensor *weight,
                  wk_tensor *bias, double epsilon);

/* What to index with. The tensors are int32 or int64, and broadcast to the dense operand. */
typedef struct wk_indexing {
  int count;
  wk_tensor *indices[WK_MAX_RANK];
  wk_axis axes[WK_MAX_RANK];
  bool wraps;
  wk_status fault;
} wk_indexing;

/* `table` has the sizes of `dense`, and stride 0 wherever an index does the moving. */
void wk_prim_index(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   wk_indexing *indexing);

/* out = alpha * a @ b + beta * addend, on matrices or stacks of them, into a contiguous `out`.
 * The addend may be NULL, and is not read if beta is 0. */
void wk_prim_matmul(wk_scope *s, wk_tensor *out, wk_tensor *a, wk_tensor *b, wk_tensor *addend,
                    wk_scalar alpha, wk_scalar beta);

/* All are [batch, heads, length, depth]. The mask is NULL or broadcasts to the scores. */
void wk_prim_attention(wk_scope *s, wk_tensor *out, wk_triple qkv, wk_tensor *mask, double scale,
                       bool causal);

/* The operands must be contiguous. */
void wk_prim_flat(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count,
                  wk_tensors operands, const wk_flat_args *args);
