/* A dense tensor is an unchanging view of a buffer: a dtype, an offset, sizes and strides. Offsets
 * and strides count elements. A new tensor belongs to the scope that it was made in. */
#ifndef WICK_TENSOR_H
#define WICK_TENSOR_H

#include <wick/types.h>

enum { WK_MAX_RANK = 16 };

/* A contiguous tensor that holds a copy of `data`, which is in row-major order. */
WK_API wk_tensor *wk_tensor_from_host(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                                      const void *data);

/* Copies the elements out in row-major order. `size_bytes` must be their size. This waits. */
WK_API void wk_tensor_to_host(wk_scope *s, wk_tensor *x, void *data, size_t size_bytes);

/* The only element. This waits. */
WK_API wk_scalar wk_tensor_item(wk_scope *s, wk_tensor *x);

/* A view that must lie inside `buffer`, and keeps it alive. */
WK_API wk_tensor *wk_tensor_from_buffer(wk_scope *s, wk_buffer *buffer, wk_dtype dtype,
                                        int64_t offset, wk_dims sizes, wk_dims strides);

/* Constants have no dimensions, no buffer and no device, and join tensors of any device. One with
 * a dtype promotes like a 0-dim tensor, and a number like a Python number. */
WK_API wk_tensor *wk_tensor_constant(wk_scope *s, wk_scalar value, wk_dtype dtype);
WK_API wk_tensor *wk_tensor_number(wk_scope *s, wk_scalar value);

/* A sparse COO tensor, which shares the memory of two dense ones on one device. Entry i lies at
 * indices[:, i] in the leading, sparse, dimensions of `sizes`, and holds values[i], which fills the
 * other, dense, dimensions. `indices` is int64. Entries at one place add up, and all else is zero.
 * `is_coalesced` promises that they are in row-major order and that no place has two. An index out
 * of range is an error of the op that follows it.
 *
 * Only the ops that <wick/ops.h> names take sparse tensors. One that writes a sparse tensor keeps
 * its dtype and sizes, but may give it other indices and values. It has no buffer, and strides of
 * 0. */
WK_API wk_tensor *wk_tensor_from_coo(wk_scope *s, wk_tensor *indices, wk_tensor *values,
                                     wk_dims sizes, bool is_coalesced);

/* The two tensors that a sparse one has now. */
WK_API wk_tensor *wk_tensor_indices(wk_scope *s, wk_tensor *x);
WK_API wk_tensor *wk_tensor_values(wk_scope *s, wk_tensor *x);

/* A retained tensor outlives its scope, until it is released. */
WK_API wk_tensor *wk_tensor_retain(wk_tensor *x);
WK_API void wk_tensor_release(wk_tensor *x);

/* What these return is borrowed from the tensor. For NULL, which is None, they give zeros. */
WK_API wk_dtype wk_tensor_dtype(const wk_tensor *x);
WK_API wk_device *wk_tensor_device(const wk_tensor *x);
WK_API wk_buffer *wk_tensor_buffer(const wk_tensor *x);
WK_API int64_t wk_tensor_offset(const wk_tensor *x);
WK_API wk_dims wk_tensor_sizes(const wk_tensor *x);
WK_API wk_dims wk_tensor_strides(const wk_tensor *x);
WK_API int64_t wk_tensor_numel(const wk_tensor *x);
WK_API bool wk_tensor_is_sparse(const wk_tensor *x);
WK_API bool wk_tensor_is_coalesced(const wk_tensor *x);

#endif
