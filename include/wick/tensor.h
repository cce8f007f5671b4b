/* A tensor is an unchanging view of a buffer: a dtype, an offset, sizes and strides. Offsets and
 * strides count elements. A new tensor belongs to the scope that it was made in. */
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

/* A retained tensor outlives its scope, until it is released. */
WK_API wk_tensor *wk_tensor_retain(wk_tensor *x);
WK_API void wk_tensor_release(wk_tensor *x);

/* What these return is borrowed from the tensor. */
WK_API wk_dtype wk_tensor_dtype(const wk_tensor *x);
WK_API wk_device *wk_tensor_device(const wk_tensor *x);
WK_API wk_buffer *wk_tensor_buffer(const wk_tensor *x);
WK_API int64_t wk_tensor_offset(const wk_tensor *x);
WK_API wk_dims wk_tensor_sizes(const wk_tensor *x);
WK_API wk_dims wk_tensor_strides(const wk_tensor *x);
WK_API int64_t wk_tensor_numel(const wk_tensor *x);

#endif
