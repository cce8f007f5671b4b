/* Views. They compute nothing, and their results share the memory of `self`. */
#include "ops/ops.h"

wk_shape wk_infer_shape(wk_scope *s, wk_dims sizes, int64_t numel) {
  wk_shape shape = {0};
  int free_dim = -1;
  for (int d = 0; d < sizes.count && wk_ok(s); d++) {
    bool is_free = sizes.values[d] == -1 && free_dim < 0;
    if (is_free) free_dim = d;
    wk_shape_push(s, &shape, is_free ? 1 : sizes.values[d]);
  }
  if (!wk_check_sizes(s, wk_shape_dims(&shape))) return (wk_shape){0};
  int64_t known = wk_product(wk_shape_dims(&shape));
  if (free_dim >= 0 && known > 0) shape.sizes[free_dim] = numel / known;
  if ((free_dim >= 0 && known == 0) || wk_product(wk_shape_dims(&shape)) != numel)
    wk_fail(s, WK_ERROR_VALUE, "sizes %s are invalid for %" PRId64 " elements", wk_show(sizes).text,
            numel);
  return shape;
}

static wk_tensor *reshaped(wk_scope *s, wk_tensor *x, wk_dims sizes, bool may_copy) {
  wk_shape shape = wk_infer_shape(s, sizes, wk_numel(x));
  if (!wk_ok(s)) return wk_poison;
  int64_t strides[WK_MAX_RANK];
  if (!wk_view_strides(x, wk_shape_dims(&shape), strides)) {
    if (!may_copy)
      return wk_fail(s, WK_ERROR_VALUE,
                     "sizes %s with strides %s cannot be viewed as %s: use reshape",
                     wk_show(wk_sizes(x)).text, wk_show(wk_strides(x)).text, wk_show(sizes).text);
    x = wk_prim_clone(s, x, x->dtype);
    wk_contiguous_strides(wk_shape_dims(&shape), strides);
  }
  return wk_restride(s, x, x->offset, wk_shape_dims(&shape), strides);
}

/* The same elements in the same order, under other sizes. One size may be -1. */
WK_VIEW(view, "view", (TENSOR, self), (DIMS, size)) {
  return reshaped(s, self, size, false);
}

/* As wk_view(), but copies where the strides allow no view. */
WK_VIEW(reshape, "reshape", (TENSOR, self), (DIMS, shape)) {
  return reshaped(s, self, shape, true);
}

/* Repeats dimensions of size 1, and adds leading ones. A size of -1 keeps its dimension. */
WK_VIEW(expand, "expand", (TENSOR, self), (DIMS, size), (BOOL, implicit, False)) {
  wk_shape shape = {0};
  int added = size.count - self->rank;
  for (int d = 0; d < size.count; d++) {
    bool kept = size.values[d] == -1 && d >= added && added >= 0;
    wk_shape_push(s, &shape, kept ? self->sizes[d - added] : size.values[d]);
  }
  wk_dims sizes = wk_shape_dims(&shape);
  if (!wk_check_sizes(s, sizes) || !wk_check_expands(s, self, "self", sizes)) return wk_poison;
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < shape.rank; d++)
    strides[d] =
        d >= added && self->sizes[d - added] == shape.sizes[d] ? self->strides[d - added] : 0;
  return wk_restride(s, self, self->offset, sizes, strides);
}

/* Dimension i of the result is dimension dims[i] of `self`. */
WK_VIEW(permute, "permute", (TENSOR, self), (DIMS, dims)) {
  if (dims.count != self->rank)
    return wk_fail(s, WK_ERROR_VALUE, "expected an order of %d dimensions, got %s", self->rank,
                   wk_show(dims).text);
  wk_wrap_dims(s, dims, self->rank);
  wk_shape shape = {.rank = self->rank};
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < self->rank; d++) {
    int from = wk_wrap_dim(s, dims.values[d], self->rank);
    shape.sizes[d] = self->sizes[from];
    strides[d] = self->strides[from];
  }
  return wk_restride(s, self, self->offset, wk_shape_dims(&shape), strides);
}

static wk_tensor *swapped(wk_scope *s, wk_tensor *x, int64_t dim0, int64_t dim1) {
  int first = wk_wrap_dim(s, dim0, x->rank);
  int second = wk_wrap_dim(s, dim1, x->rank);
  int64_t order[WK_MAX_RANK];
  for (int d = 0; d < x->rank; d++)
    order[d] = d == first ? second : d == second ? first : d;
  return wk_permute(s, x, (wk_dims){order, x->rank});
}

WK_VIEW(transpose, "transpose.int", (TENSOR, self), (INT, dim0), (INT, dim1)) {
  return swapped(s, self, dim0, dim1);
}

/* As wk_permute() does, but the result is a copy. */
WK_SPARSE(transpose, (TENSOR, self), (INT, dim0), (INT, dim1)) {
  wk_tensor *view = swapped(s, self, dim0, dim1);
  if (!wk_ok(s)) return wk_poison;
  return wk_tensor_from_coo(s, view->indices, wk_prim_clone(s, view->values, view->dtype),
                            wk_sizes(view), view->is_coalesced);
}

static int wrap_real_dim(wk_scope *s, const wk_tensor *x, int64_t dim) {
  if (x->rank == 0) wk_fail(s, WK_ERROR_INDEX, "cannot be applied to a 0-dim tensor");
  return wk_wrap_dim(s, dim, x->rank);
}

static int64_t slice_bound(wk_scalar bound, int64_t fallback, int64_t lowest, int64_t size) {
  int64_t place = bound.dtype ? wk_scalar_to_int(bound) : fallback;
  return wk_lesser(wk_greater(place < 0 ? place + size : place, lowest), size);
}

/* Python's self[start:end:step] along `dim`, for a positive step. */
WK_VIEW(slice, "slice.Tensor", (TENSOR, self), (INT, dim, 0), (SCALAR, start, None),
        (SCALAR, end, None), (INT, step, 1)) {
  int d = wrap_real_dim(s, self, dim);
  if (step <= 0) return wk_fail(s, WK_ERROR_VALUE, "`step` must be positive, got %" PRId64, step);
  int64_t size = wk_size(self, d);
  int64_t first = slice_bound(start, 0, 0, size);
  int64_t count = wk_ceil_div(slice_bound(end, size, first, size) - first, step);
  wk_tensor *part = wk_narrowed(s, self, d, first, count);
  if (wk_ok(s) && count > 1) part->strides[d] *= step;
  return part;
}

/* Python's self[index] along `dim`. */
WK_VIEW(select, "select.int", (TENSOR, self), (INT, dim), (INT, index)) {
  int d = wrap_real_dim(s, self, dim);
  int64_t size = wk_size(self, d);
  if (index < -size || index >= size) wk_fail_index(s, WK_ERROR_INDEX, s->op, index, size);
  if (!wk_ok(s)) return wk_poison;
  return wk_only_dims(s, wk_narrowed(s, self, d, index < 0 ? index + size : index, 1), ~(1U << d));
}

/* Drops those of the dimensions `dim` that have size 1. None means all. */
WK_VIEW(squeeze, "squeeze squeeze.dim squeeze.dims", (TENSOR, self), (DIMS, dim, None)) {
  unsigned dims = wk_wrap_listed_dims(s, dim, self->rank);
  for (int d = 0; d < self->rank; d++)
    if (self->sizes[d] != 1) dims &= ~(1U << d);
  return wk_only_dims(s, self, ~dims);
}

/* Inserts a dimension of size 1. */
WK_VIEW(unsqueeze, "unsqueeze", (TENSOR, self), (INT, dim)) {
  int added = wk_wrap_dim(s, dim, self->rank + 1);
  int64_t sizes[WK_MAX_RANK + 1];
  int64_t strides[WK_MAX_RANK + 1];
  for (int d = 0; d < self->rank; d++) {
    sizes[d + (d >= added)] = self->sizes[d];
    strides[d + (d >= added)] = self->strides[d];
  }
  sizes[added] = 1;
  strides[added] = wk_size(self, added) * wk_stride(self, added);
  return wk_restride(s, self, self->offset, (wk_dims){sizes, self->rank + 1}, strides);
}

/* Any view that lies inside the buffer of `self`. */
WK_VIEW(as_strided, "as_strided", (TENSOR, self), (DIMS, size), (DIMS, stride),
        (SCALAR, storage_offset, None)) {
  int64_t offset = storage_offset.dtype ? wk_scalar_to_int(storage_offset) : self->offset;
  return wk_tensor_from_buffer(s, self->buffer, self->dtype, offset, size, stride);
}
