/* Gathers and scatters. */
#pragma once

#include "prim/arguments.h"
#include "prim/formula.h"
#include "prim/loop.h"

typedef enum wk_index_form {
  WK_GATHER,
  WK_SCATTER,
  WK_SCATTER_ADD,
  WK_SCATTER_MUL,
  WK_SCATTER_MAX,
  WK_SCATTER_MIN,
  WK_LOCATE, /* the dense operand, of int64, gets the table's offsets, and -1 for a bad index */
  WK_CHECK,  /* nothing moves */
} wk_index_form;

static inline bool wk_index_folds(wk_index_form form) {
  return form >= WK_SCATTER_ADD && form <= WK_SCATTER_MIN;
}

/* The formula of a form that folds. */
wk_formula wk_index_formula(wk_index_form form);

/* What the numbers are that a command checks, for its message. */
typedef enum wk_subject {
  WK_AN_INDEX,
  WK_A_COUNT,
  WK_A_TOTAL,
  WK_A_CLASS,
  WK_A_PROBABILITY,
  WK_A_RATE,
  WK_AN_OFFSET,
  WK_A_LENGTH,
  WK_A_ZERO_POINT,
} wk_subject;

typedef struct wk_axis {
  int64_t size, stride;
  int64_t least; /* the lowest valid index. A negative one counts from the end. */
} wk_axis;

/* Moves elements between a dense operand and a table. At each place of the loop, the table's
 * offset is further moved along each axis by that axis's index, which is operand 2 + axis.
 * An index out of range moves nothing and is reported as `fault`, now or at the next wait. */
enum { WK_MAX_INDICES = 4 };
enum { WK_INDEX_DENSE, WK_INDEX_TABLE, WK_INDEX_FIRST };
typedef struct wk_index_command {
  wk_loop loop;
  wk_index_form form;
  wk_axis axes[WK_MAX_INDICES];
  wk_status fault;
  wk_subject subject;
  const char *op; /* static text */
} wk_index_command;

void wk_fail_index(wk_scope *s, wk_status fault, const char *op, int64_t index, int64_t size);
void wk_fail_subject(wk_scope *s, wk_status fault, const char *op, wk_subject subject,
                     int64_t given, int64_t size);

/* What to index with. The tensors are int32 or int64, and broadcast to the dense operand. */
typedef struct wk_indexing {
  int count;
  wk_tensor *indices[WK_MAX_RANK];
  wk_axis axes[WK_MAX_RANK];
  bool wraps; /* on every axis, a negative index counts from the end */
  wk_status fault;
  wk_subject subject;
} wk_indexing;

/* `table` has the sizes of `dense`, and stride 0 wherever an index does the moving. Half types are
 * folded in float32. Under WK_DETERMINISTIC, what meets in one place does so in a fixed order. */
void wk_prim_index(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   wk_indexing *indexing);

/* Reports an element of `x` that is not from `least` to `most`, as a bad index would be. */
void wk_prim_check(wk_scope *s, wk_tensor *x, int64_t least, int64_t most, wk_subject subject);

/* Scatters row order[i] of the matrix `values` to row keys[i] of the matrix `table`, in a fixed
 * order. Equal keys are adjacent, and a negative one is passed over. */
void wk_prim_scatter_sorted(wk_scope *s, wk_index_form form, wk_tensor *table, wk_tensor *keys,
                            wk_tensor *order, wk_tensor *values);

/* How many elements to hold between a gather and a scatter: enough to hide a launch, and few enough
 * to stay in cache. */
int64_t wk_index_piece_elements(const wk_device *device);
