/* The inside of a tensor, and the ways to make one. */
#pragma once

#include "core/dtype.h"
#include "core/scope.h"

#include <stdatomic.h>
#include <wick/tensor.h>

/* Where a tensor's elements come from. */
typedef enum wk_source {
  WK_SOURCE_MEMORY,
  WK_SOURCE_CONSTANT,
  WK_SOURCE_POSITION, /* each element is its own offset, as an int64; only a map can read it */
  WK_SOURCE_ENTRIES,  /* a sparse tensor, which no primitive can read */
} wk_source;

struct wk_tensor {
  atomic_int references;
  wk_source source;
  wk_dtype dtype;
  bool is_number;    /* a constant that promotes like a Python number */
  bool is_literal;   /* a number that is the same in every call of the op that made it */
  wk_scalar value;   /* of a constant */
  wk_device *device; /* NULL for constants and positions */
  wk_buffer *buffer; /* NULL unless the source is memory */
  int64_t offset;
  int rank;
  int64_t sizes[WK_MAX_RANK];
  int64_t strides[WK_MAX_RANK];

  /* Set only in a sparse tensor, which holds a reference to each of the two. */
  wk_tensor *indices; /* [sparse dimensions, entries] */
  wk_tensor *values;  /* [entries, the dense dimensions' sizes...] */
  bool is_coalesced;
};

/* What every call gives after a failure. It has no storage, and all its sizes read 1. */
extern wk_tensor *const wk_poison;

/* Sizes by value, for building the shape of a result. */
typedef struct wk_shape {
  int rank;
  int64_t sizes[WK_MAX_RANK];
} wk_shape;

static inline wk_dims wk_shape_dims(const wk_shape *shape) {
  return (wk_dims){shape->sizes, shape->rank};
}

static inline wk_dims wk_sizes(const wk_tensor *x) {
  return (wk_dims){x->sizes, x->rank};
}

static inline wk_dims wk_strides(const wk_tensor *x) {
  return (wk_dims){x->strides, x->rank};
}

static inline int64_t wk_product(wk_dims sizes) {
  int64_t product = 1;
  for (int d = 0; d < sizes.count; d++)
    product *= sizes.values[d];
  return product;
}

static inline int64_t wk_numel(const wk_tensor *x) {
  return wk_product(wk_sizes(x));
}

/* The size and the stride of a dimension, counted from the end if negative. A tensor behaves as
 * if it had any number of further dimensions of size 1. */
static inline int64_t wk_size(const wk_tensor *x, int dim) {
  dim += dim < 0 ? x->rank : 0;
  return dim >= 0 && dim < x->rank ? x->sizes[dim] : 1;
}

static inline int64_t wk_stride(const wk_tensor *x, int dim) {
  dim += dim < 0 ? x->rank : 0;
  return dim >= 0 && dim < x->rank ? x->strides[dim] : 1;
}

static inline bool wk_is_sparse(const wk_tensor *x) {
  return x->source == WK_SOURCE_ENTRIES;
}

/* Fails unless `x` is a tensor, and sparse or dense as asked. */
bool wk_check_layout(wk_scope *s, const wk_tensor *x, const char *name, bool is_sparse);

/* Gives one sparse tensor the entries of another of its dtype, sizes and device. */
void wk_share_entries(wk_tensor *to, const wk_tensor *from);

wk_shape wk_shape_of(const wk_tensor *x);

/* Appends a size, or fails if the shape is full. */
void wk_shape_push(wk_scope *s, wk_shape *shape, int64_t size);

/* Fails unless a tensor could have these sizes: few enough, none negative, no overflow. A
 * sparse tensor may have more elements, since they take no bytes. */
bool wk_check_sizes(wk_scope *s, wk_dims sizes);
bool wk_check_sparse_sizes(wk_scope *s, wk_dims sizes);

/* New tensors with unset elements: contiguous, or with the given strides. */
wk_tensor *wk_new(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes);
wk_tensor *wk_new_strided(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                          wk_dims strides);

/* Another view of the elements of `x`. The caller answers for staying inside the buffer. */
wk_tensor *wk_restride(wk_scope *s, const wk_tensor *x, int64_t offset, wk_dims sizes,
                       const int64_t *strides);

/* The view that has only the dimensions whose bits are set in `dims`, at index 0 of the others. */
wk_tensor *wk_only_dims(wk_scope *s, const wk_tensor *x, unsigned dims);

/* The int64 tensor whose element at an index is `offset` plus that index dotted with `strides`. */
wk_tensor *wk_positions(wk_scope *s, int64_t offset, wk_dims sizes, const int64_t *strides);

/* Sizes as text, for a message: wk_show(sizes).text lasts until the end of the statement. */
typedef struct wk_shown {
  char text[160];
} wk_shown;
wk_shown wk_show(wk_dims sizes);
