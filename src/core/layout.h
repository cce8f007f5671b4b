/* Questions about sizes and strides. */
#pragma once

#include "core/tensor.h"

bool wk_same_dims(wk_dims a, wk_dims b);

/* Dense strides, row-major or with the dimensions in `order`, innermost first. */
void wk_contiguous_strides(wk_dims sizes, int64_t *strides);
void wk_ordered_strides(wk_dims sizes, const int *order, int64_t *strides);

WK_SHARED bool wk_is_contiguous(const wk_tensor *x);

/* Whether the elements fill a range of memory, each once, in some order of the dimensions. */
bool wk_is_dense(const wk_tensor *x);

/* Whether several elements surely share one place, as after an expand. */
bool wk_repeats_elements(const wk_tensor *x);

/* The stride of `x` along dimension `dim` of a shape of `rank` that it broadcasts to. */
static inline int64_t wk_broadcast_stride(const wk_tensor *x, int rank, int dim) {
  int own = dim - (rank - x->rank);
  return own < 0 || (x->sizes[own] == 1) ? 0 : x->strides[own];
}

/* The order, innermost first, in which ATen lays out the result of an elementwise op. */
void wk_memory_order(wk_dims sizes, wk_tensors inputs, int *order);

/* Finds strides that show the elements of `x` in the same order under other sizes, if any do. */
bool wk_view_strides(const wk_tensor *x, wk_dims sizes, int64_t *strides);

/* The bytes of its buffer up to the end of its last element. */
int64_t wk_reach_bytes(const wk_tensor *x);

typedef enum wk_overlap {
  WK_OVERLAP_NONE,
  WK_OVERLAP_SAME,    /* the same elements at the same indices */
  WK_OVERLAP_PARTIAL, /* surely some of the same elements, otherwise arranged */
  WK_OVERLAP_MAYBE,   /* interleaved in one range of memory */
} wk_overlap;

wk_overlap wk_overlap_of(const wk_tensor *a, const wk_tensor *b);
