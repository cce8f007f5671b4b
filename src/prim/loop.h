/* An iteration over several strided operands at once. This is the one place where dimensions are
 * ordered and merged, so a kernel that sees rank 1 and stride 1 has contiguous data. */
#pragma once

#include "core/tensor.h"

enum { WK_MAX_OPERANDS = 8 };

typedef struct wk_operand {
  wk_buffer *buffer; /* NULL for a constant, a position, or an operand that is absent */
  wk_dtype dtype;
  int64_t offset;
} wk_operand;

/* Dimension 0 is the innermost. The rank is at least 1, and no size is 0. */
typedef struct wk_loop {
  int rank;
  int count;
  wk_operand operands[WK_MAX_OPERANDS];
  int64_t sizes[WK_MAX_RANK];
  int64_t strides[WK_MAX_OPERANDS][WK_MAX_RANK];
} wk_loop;

static inline wk_operand wk_operand_of(const wk_tensor *x) {
  return x ? (wk_operand){x->buffer, x->dtype, x->offset} : (wk_operand){0};
}

/* Whether it lies a whole number of packs of 16 bytes into its buffer. */
static inline bool wk_starts_pack(wk_operand operand) {
  return operand.offset * wk_width(operand.dtype) % 16 == 0;
}

static inline int64_t wk_loop_numel(const wk_loop *loop) {
  return wk_product((wk_dims){loop->sizes, loop->rank});
}

/* A loop over `sizes`, to which all operands broadcast, in the first operand's memory order. */
void wk_loop_init(wk_loop *loop, wk_dims sizes, wk_tensors operands);

/* Merges the neighbouring dimensions that every operand takes as one. */
void wk_loop_merge(wk_loop *loop);

/* The places of a loop, leaving out the dimensions along which an operand stands still. */
int64_t wk_loop_distinct(const wk_loop *loop, int operand);

/* Makes operand `index` a dense array in the loop's order, with `step` elements at each place. */
void wk_loop_set_dense(wk_loop *loop, int index, wk_operand operand, int64_t step);

/* The dimension along which an operand is contiguous, if the first operand is so along another, and
 * both are long enough to be moved in tiles. Else 0. */
int wk_loop_crossing(const wk_loop *loop, int operand);

/* Narrows dimension `dim` to `size` steps from `start`. */
void wk_loop_narrow(wk_loop *loop, int dim, int64_t start, int64_t size);

/* Makes each step along `dim` stand for `size`. The last may stand for fewer. */
void wk_loop_tile(wk_loop *loop, int dim, int64_t size);
