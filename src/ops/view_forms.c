/* The views that PyTorch spells in terms of the basic ones. */
#include "ops/ops.h"

/* `self`, as it is. */
WK_VIEW(alias,
        "~alias ~detach ~detach_ ~lift_fresh ~resolve_conj ~resolve_neg ~alias_copy ~detach_copy "
        "~lift_fresh_copy",
        (TENSOR, self)) {
  return self;
}

/* Reverses the order of the dimensions. */
WK_VIEW(numpy_T, "~numpy_T", (TENSOR, self)) {
  int64_t order[WK_MAX_RANK];
  for (int d = 0; d < self->rank; d++)
    order[d] = self->rank - 1 - d;
  return wk_permute(s, self, (wk_dims){order, self->rank});
}

/* The same, for at most two dimensions. */
WK_VIEW(t, "~t ~t_ ~t_copy", (TENSOR, self)) {
  if (self->rank > 2)
    return wk_fail(s, WK_ERROR_VALUE, "expected at most 2 dimensions, got sizes %s",
                   wk_show(wk_sizes(self)).text);
  return wk_numpy_T(s, self);
}

/* Transposes each matrix. */
WK_VIEW(mT, "~mT", (TENSOR, self)) {
  if (self->rank == 1)
    return wk_fail(s, WK_ERROR_VALUE, "expected a matrix or a batch of them, got a vector");
  return self->rank ? wk_transpose(s, self, -2, -1) : self;
}

WK_VIEW(swapaxes, "~swapaxes", (TENSOR, self), (INT, axis0), (INT, axis1)) {
  return wk_transpose(s, self, axis0, axis1);
}

/* Moves dimension source[i] to destination[i]. The others keep their order. */
WK_VIEW(movedim, "~movedim.int ~movedim.intlist ~moveaxis.int ~moveaxis.intlist", (TENSOR, self),
        (DIMS, source), (DIMS, destination)) {
  if (source.count != destination.count)
    return wk_fail(s, WK_ERROR_VALUE, "cannot move dimensions %s to %s", wk_show(source).text,
                   wk_show(destination).text);
  if (source.count == 0) return self;
  unsigned moved = wk_wrap_dims(s, source, self->rank);
  unsigned taken = wk_wrap_dims(s, destination, self->rank);
  if (!wk_ok(s)) return wk_poison;
  int64_t order[WK_MAX_RANK];
  for (int i = 0; i < source.count; i++)
    order[wk_wrap_dim(s, destination.values[i], self->rank)] = source.values[i];
  for (int d = 0, next = 0; d < self->rank; d++) {
    if (taken >> d & 1) continue;
    while (moved >> next & 1)
      next++;
    order[d] = next++;
  }
  return wk_permute(s, self, (wk_dims){order, self->rank});
}

/* The sizes of `x`, with `middle` in place of those from `first` to `last`. */
static wk_shape spliced(wk_scope *s, const wk_tensor *x, int first, int last, wk_dims middle) {
  wk_shape shape = wk_shape_of(x);
  shape.rank = first;
  for (int i = 0; i < middle.count; i++)
    wk_shape_push(s, &shape, middle.values[i]);
  for (int d = last + 1; d < x->rank; d++)
    wk_shape_push(s, &shape, x->sizes[d]);
  return shape;
}

/* Joins the dimensions from `start_dim` to `end_dim`, as wk_reshape() would. */
WK_VIEW(flatten, "~flatten.using_ints", (TENSOR, self), (INT, start_dim, 0), (INT, end_dim, -1)) {
  int first = wk_wrap_dim(s, start_dim, self->rank);
  int last = wk_wrap_dim(s, end_dim, self->rank);
  if (first > last)
    return wk_fail(s, WK_ERROR_VALUE, "`start_dim` %d comes after `end_dim` %d", first, last);
  int64_t joined = self->rank ? wk_product((wk_dims){self->sizes + first, last - first + 1}) : 1;
  wk_shape shape = spliced(s, self, first, last, WK_DIMS(joined));
  return wk_reshape(s, self, wk_shape_dims(&shape));
}

/* Splits a dimension into several. One of `sizes` may be -1. */
WK_VIEW(unflatten, "~unflatten.int", (TENSOR, self), (INT, dim), (DIMS, sizes)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  if (self->rank == 0) wk_fail(s, WK_ERROR_INDEX, "cannot be applied to a 0-dim tensor");
  if (sizes.count == 0) wk_fail(s, WK_ERROR_VALUE, "`sizes` must not be empty");
  wk_shape parts = wk_infer_shape(s, sizes, wk_size(self, d));
  wk_shape shape = spliced(s, self, d, d, wk_shape_dims(&parts));
  return wk_view(s, self, wk_shape_dims(&shape));
}

WK_VIEW(view_as, "~view_as", (TENSOR, self), (SOURCE, other)) {
  return wk_view(s, self, wk_sizes(other));
}

WK_VIEW(reshape_as, "~reshape_as", (TENSOR, self), (SOURCE, other)) {
  return wk_reshape(s, self, wk_sizes(other));
}

WK_VIEW(expand_as, "~expand_as", (TENSOR, self), (SOURCE, other)) {
  return wk_expand(s, self, wk_sizes(other), false);
}

/* A contiguous copy under other sizes. */
WK_OP(view_copy, "~view_copy ~_reshape_copy", "", (TENSOR, self), (DIMS, size)) {
  return wk_view(s, wk_prim_clone(s, self, self->dtype), size);
}

/* `length` places from `start`, which counts from the end if negative. */
WK_VIEW(narrow, "~narrow", (TENSOR, self), (INT, dim), (INT, start), (INT, length)) {
  if (self->rank == 0) return wk_fail(s, WK_ERROR_VALUE, "cannot be applied to a 0-dim tensor");
  int d = wk_wrap_dim(s, dim, self->rank);
  int64_t size = self->sizes[d];
  if (start < -size || start > size) wk_fail_index(s, WK_ERROR_INDEX, s->op, start, size);
  if (!wk_ok(s)) return wk_poison;
  if (start < 0) start += size;
  if (length < 0 || length > size - start)
    return wk_fail(s, WK_ERROR_VALUE,
                   "a length of %" PRId64 " from %" PRId64 " does not fit in a size of %" PRId64,
                   length, start, size);
  return wk_narrowed(s, self, d, start, length);
}

/* Drops two dimensions, and appends one that runs along their diagonal, `offset` above the main. */
WK_VIEW(diagonal, "~diagonal ~diagonal_copy", (TENSOR, self), (INT, offset, 0), (INT, dim1, 0),
        (INT, dim2, 1)) {
  int down = wk_wrap_dim(s, dim1, self->rank);
  int across = wk_wrap_dim(s, dim2, self->rank);
  if (down == across) wk_fail(s, WK_ERROR_VALUE, "`dim1` and `dim2` are both %d", down);
  if (!wk_ok(s)) return wk_poison;
  int64_t row = -wk_greater(wk_lesser(offset, 0), -self->sizes[down]);
  int64_t column = wk_lesser(wk_greater(offset, 0), self->sizes[across]);
  int64_t length = wk_lesser(self->sizes[down] - row, self->sizes[across] - column);
  wk_tensor *line = wk_narrowed(s, self, down, length ? row : 0, length);
  line = wk_narrowed(s, line, across, length ? column : 0, 1);
  if (wk_ok(s)) line->strides[down] += self->strides[across];
  line = wk_only_dims(s, line, ~(1U << across));
  return wk_movedim(s, line, WK_DIMS(down - (across < down)), WK_DIMS(-1));
}

/* Every `step`th window of `size` places along a dimension. A new last one runs through each. */
WK_VIEW(unfold, "~unfold ~unfold_copy", (TENSOR, self), (INT, dimension), (INT, size),
        (INT, step)) {
  int d = wk_wrap_dim(s, dimension, self->rank);
  if (size < 0 || size > wk_size(self, d) || step <= 0)
    wk_fail(s, WK_ERROR_VALUE,
            "cannot take windows of %" PRId64 " in steps of %" PRId64 " from a size of %" PRId64,
            size, step, wk_size(self, d));
  wk_tensor *windows = wk_unsqueeze(s, self, -1);
  if (!wk_ok(s)) return wk_poison;
  windows->sizes[d] = (wk_size(self, d) - size) / step + 1;
  if (windows->sizes[d] > 1) windows->strides[d] *= step;
  windows->sizes[self->rank] = size;
  windows->strides[self->rank] = wk_stride(self, d);
  return wk_check_sizes(s, wk_sizes(windows)) ? windows : wk_poison;
}

/* The same bytes as another dtype. Where the widths differ, the last size makes up for it. */
WK_VIEW(view_dtype, "~view.dtype ~view_copy.dtype", (TENSOR, self), (DTYPE, dtype)) {
  int64_t from = wk_width(self->dtype);
  int64_t to = wk_width(dtype);
  wk_shape shape = wk_shape_of(self);
  int64_t strides[WK_MAX_RANK];
  bool fits = self->offset * from % to == 0;
  if (from != to) fits = fits && self->rank > 0 && wk_stride(self, -1) == 1;
  for (int d = 0; d < self->rank; d++) {
    strides[d] = self->strides[d];
    int64_t *scaled = d == self->rank - 1 ? &shape.sizes[d] : &strides[d];
    fits = fits && !__builtin_mul_overflow(*scaled, from, scaled) && *scaled % to == 0;
    *scaled /= to;
  }
  if (!fits)
    return wk_fail(s, WK_ERROR_VALUE,
                   "sizes %s with strides %s of %s cannot be viewed as %s: make it contiguous",
                   wk_show(wk_sizes(self)).text, wk_show(wk_strides(self)).text,
                   wk_dtype_name(self->dtype), wk_dtype_name(dtype));
  return wk_tensor_from_buffer(s, self->buffer, dtype, self->offset * from / to,
                               wk_shape_dims(&shape), (wk_dims){strides, shape.rank});
}

/* Complex numbers as pairs of their parts, in a new last dimension. */
WK_VIEW(view_as_real, "~view_as_real ~view_as_real_copy", (TENSOR, self)) {
  if (!wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  return wk_view_dtype(s, wk_unsqueeze(s, self, -1), wk_real_dtype(self->dtype));
}

/* The inverse of that. */
WK_VIEW(view_as_complex, "~view_as_complex ~view_as_complex_copy", (TENSOR, self)) {
  if (self->dtype != WK_FLOAT32 && self->dtype != WK_FLOAT64) return wk_fail_dtype(s, self->dtype);
  if (wk_size(self, -1) != 2)
    return wk_fail(s, WK_ERROR_VALUE, "expected a last size of 2, got sizes %s",
                   wk_show(wk_sizes(self)).text);
  return wk_select(s, wk_view_dtype(s, self, wk_complex_dtype(self->dtype)), -1, 0);
}

/* The real parts. A real tensor is its own. */
WK_VIEW(real, "~real", (TENSOR, self)) {
  return wk_is_complex(self->dtype) ? wk_select(s, wk_view_as_real(s, self), -1, 0) : self;
}

WK_VIEW(imag, "~imag", (TENSOR, self)) {
  return wk_select(s, wk_view_as_real(s, self), -1, 1);
}

/* The conjugates, which are a copy unless `self` is real. */
WK_VIEW(conj, "~conj ~_conj", (TENSOR, self)) {
  return wk_is_complex(self->dtype) ? wk_conj_physical(s, self) : self;
}
