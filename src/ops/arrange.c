/* Ops that copy elements into another arrangement. */
#include "ops/format.h"
#include "prim/convoy.h"

#include <stdlib.h>

/* For old programs' sake, cat passes over an empty vector whatever the other shapes are. */
static bool is_skipped(const wk_tensor *x) {
  return x->rank == 1 && x->sizes[0] == 0;
}

static wk_shape joined_shape(wk_scope *s, wk_tensors tensors, const wk_tensor *first, int dim) {
  wk_shape shape = wk_shape_of(first);
  int64_t total = 0;
  for (int i = 0; i < tensors.count && wk_ok(s); i++) {
    const wk_tensor *x = tensors.values[i];
    if (is_skipped(x)) continue;
    shape.sizes[dim] = wk_size(x, dim);
    if (x->rank == 0)
      wk_fail(s, WK_ERROR_VALUE, "tensor %d has no dimensions to be joined along", i);
    if (!wk_same_dims(wk_sizes(x), wk_shape_dims(&shape)) ||
        __builtin_add_overflow(total, shape.sizes[dim], &total))
      wk_fail(s, WK_ERROR_VALUE,
              "sizes must match except in dimension %d: expected %s, but tensor %d has %s", dim,
              wk_show(wk_sizes(first)).text, i, wk_show(wk_sizes(x)).text);
  }
  shape.sizes[dim] = total;
  return shape;
}

/* Joins tensors along an existing dimension, in their common dtype. */
WK_OP(cat, "cat", "cat.out", (TENSORS, tensors), (INT, dim, 0)) {
  if (tensors.count == 0) return wk_fail(s, WK_ERROR_VALUE, "expected at least one tensor");
  const wk_tensor *first = tensors.values[0];
  wk_format format = wk_suggested_format(first);
  for (int i = 0; i < tensors.count; i++) {
    if (is_skipped(first)) first = tensors.values[i];
    if (wk_suggested_format(tensors.values[i]) != format) format = WK_FORMAT_CONTIGUOUS;
  }
  if (s->target) wk_check_out(s, s->target->dtype, 0, tensors);
  int d = is_skipped(first) ? 0 : wk_wrap_dim(s, dim, first->rank);
  wk_shape shape = joined_shape(s, tensors, first, d);

  wk_tensor *out =
      wk_new_in_format(s, first->device, wk_result_type(s, tensors), wk_shape_dims(&shape), format);
  int64_t start = 0;
  wk_convoy convoy;
  wk_convoy_open(s, &convoy);
  for (int i = 0; i < tensors.count && wk_ok(s); i++) {
    wk_tensor *x = tensors.values[i];
    if (is_skipped(x)) continue;
    wk_prim_copy(s, wk_narrowed(s, out, d, start, x->sizes[d]), x);
    start += x->sizes[d];
  }
  wk_convoy_close(s, &convoy);
  return out;
}

/* Joins tensors of the same sizes along a new dimension. */
WK_OP(stack, "~stack", "", (TENSORS, tensors), (INT, dim, 0)) {
  if (tensors.count == 0) return wk_fail(s, WK_ERROR_VALUE, "expected at least one tensor");
  wk_tensor **slices = (wk_tensor **)wk_host_alloc(s, (size_t)tensors.count * sizeof(wk_tensor *));
  for (int i = 0; i < tensors.count && wk_ok(s); i++) {
    wk_tensor *x = tensors.values[i];
    slices[i] = wk_unsqueeze(s, x, dim);
    if (!wk_same_dims(wk_sizes(x), wk_sizes(tensors.values[0])))
      wk_fail(s, WK_ERROR_VALUE, "expected equal sizes, but tensor 0 has %s and tensor %d has %s",
              wk_show(wk_sizes(tensors.values[0])).text, i, wk_show(wk_sizes(x)).text);
  }
  wk_tensor *out = wk_cat(s, (wk_tensors){slices, tensors.count}, dim);
  free((void *)slices);
  return out;
}

/* The whole tensor repeats[d] times along each dimension. Further counts add leading ones. */
WK_OP(repeat, "~repeat", "", (TENSOR, self), (DIMS, repeats)) {
  if (repeats.count < self->rank)
    return wk_fail(s, WK_ERROR_VALUE, "expected a count for each of %d dimensions, got %s",
                   self->rank, wk_show(repeats).text);
  if (!wk_check_sizes(s, repeats)) return wk_poison;
  wk_shape shape = {.rank = repeats.count};
  wk_shape spread = {0};
  wk_shape strides = {0};
  for (int d = 0; d < repeats.count; d++) {
    const int64_t sizes[] = {repeats.values[d], wk_size(self, d - repeats.count)};
    if (__builtin_mul_overflow(sizes[0], sizes[1], &shape.sizes[d])) shape.sizes[d] = INT64_MAX;
    for (int i = 0; i < WK_COUNT(sizes); i++) {
      if (sizes[i] == 1) continue;
      wk_shape_push(s, &spread, sizes[i]);
      wk_shape_push(s, &strides, i * wk_stride(self, d - repeats.count));
    }
  }
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  wk_prim_copy(s, wk_view(s, out, wk_shape_dims(&spread)),
               wk_restride(s, self, self->offset, wk_shape_dims(&spread), strides.sizes));
  return out;
}

/* wk_repeat(), where missing leading counts are 1. */
WK_OP(repeat_tile, "~tile", "", (TENSOR, self), (DIMS, dims)) {
  wk_shape counts = {0};
  for (int i = (int)wk_lesser(dims.count - self->rank, 0); i < dims.count; i++)
    wk_shape_push(s, &counts, i < 0 ? 1 : dims.values[i]);
  return wk_repeat(s, self, wk_shape_dims(&counts));
}

/* Each slice along `dim` less the one before, `n` times over. The other two are joined on first. */
WK_OP(diff, "~diff", "", (TENSOR, self), (INT, n, 1), (INT, dim, -1), (TENSOR, prepend, None),
      (TENSOR, append, None)) {
  if (self->rank == 0) return wk_fail(s, WK_ERROR_VALUE, "cannot be applied to a 0-dim tensor");
  if (n < 0) return wk_fail(s, WK_ERROR_VALUE, "`n` must not be negative, got %" PRId64, n);
  int d = wk_wrap_dim(s, dim, self->rank);
  if (n == 0) return wk_result_from(s, self, WK_FORMAT_PRESERVE);
  if (prepend) self = wk_cat(s, WK_TENSORS(prepend, self), d);
  if (append) self = wk_cat(s, WK_TENSORS(self, append), d);
  do {
    wk_frame frame = wk_frame_open(s);
    int64_t length = wk_greater(wk_size(self, d) - 1, 0);
    wk_tensor *later = wk_narrowed(s, self, d, length > 0, length);
    wk_tensor *earlier = wk_narrowed(s, self, d, 0, length);
    self = wk_frame_close(s, frame,
                          self->dtype == WK_BOOL ? wk_logical_xor(s, later, earlier)
                                                 : wk_sub(s, later, earlier, WK_ONE));
  } while (--n > 0 && wk_ok(s) && wk_size(self, d) > 0);
  return self;
}

/* Keeps the elements for which `keeps`(column - row, diagonal) holds. */
static wk_tensor *triangle(wk_scope *s, wk_tensor *x, int64_t diagonal, wk_formula keeps) {
  if (x->rank < 2)
    return wk_fail(s, WK_ERROR_VALUE, "expected at least 2 dimensions, got sizes %s",
                   wk_show(wk_sizes(x)).text);
  wk_tensor *distances =
      wk_positions(s, 0, WK_DIMS(wk_size(x, -2), wk_size(x, -1)), (int64_t[]){-1, 1});
  wk_terms terms = {0};
  int value = wk_term(&terms, x, x->dtype);
  int zero = wk_term(&terms, wk_int(s, 0), x->dtype);
  int distance = wk_term(&terms, distances, WK_INT64);
  int kept = wk_apply(s, &terms, keeps, WK_INT64, distance,
                      wk_term(&terms, wk_int(s, diagonal), WK_INT64), 0);
  wk_tensor *out = wk_new(s, x->device, x->dtype, wk_sizes(x));
  wk_prim_map(s, out, &terms, wk_apply(s, &terms, WK_F_where, x->dtype, kept, value, zero));
  return out;
}

/* Zeros above a diagonal of each matrix. */
WK_OP(tril, "tril tril_", "tril.out", (TENSOR, self), (INT, diagonal, 0)) {
  return triangle(s, self, diagonal, WK_F_le);
}

/* Zeros below a diagonal of each matrix. */
WK_OP(triu, "triu triu_", "triu.out", (TENSOR, self), (INT, diagonal, 0)) {
  return triangle(s, self, diagonal, WK_F_ge);
}

/* Reverses the order along `dims`. */
WK_OP(flip, "flip", "", (TENSOR, self), (DIMS, dims)) {
  unsigned flipped = dims.count ? wk_wrap_dims(s, dims, self->rank) : 0;
  int64_t offset = self->offset;
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < self->rank; d++) {
    strides[d] = flipped >> d & 1 ? -self->strides[d] : self->strides[d];
    if (flipped >> d & 1) offset += (self->sizes[d] - 1) * self->strides[d];
  }
  wk_tensor *out = wk_new_like(s, self, self->device, self->dtype);
  wk_prim_copy(s, out, wk_restride(s, self, offset, wk_sizes(self), strides));
  return out;
}

static wk_tensor *roll_along(wk_scope *s, wk_tensor *x, int64_t shift, int dim) {
  int64_t size = wk_size(x, dim);
  int64_t wrapped = size ? (shift % size + size) % size : 0;
  wk_tensor *tail = wk_narrowed(s, x, dim, size - wrapped, wrapped);
  return wk_cat(s, WK_TENSORS(tail, wk_narrowed(s, x, dim, 0, size - wrapped)), dim);
}

/* Rotates by shifts[i] along dims[i], or with no dims by one shift through all the elements. */
WK_OP(roll, "roll", "", (TENSOR, self), (DIMS, shifts), (DIMS, dims, [])) {
  if (shifts.count != wk_greater(dims.count, 1))
    return wk_fail(s, WK_ERROR_VALUE, "got %d shifts for %d dimensions", shifts.count, dims.count);
  if (dims.count == 0) {
    wk_tensor *flat = wk_reshape(s, self, WK_DIMS(wk_numel(self)));
    return wk_view(s, roll_along(s, flat, shifts.values[0], 0), wk_sizes(self));
  }
  if (self->rank == 0)
    return wk_fail(s, WK_ERROR_INDEX, "a 0-dim tensor has no dimension to roll along");
  for (int i = 0; i < dims.count; i++)
    self = roll_along(s, self, shifts.values[i], wk_wrap_dim(s, dims.values[i], self->rank));
  return self;
}

/* A contiguous copy of wk_narrow(). */
WK_OP(narrow_copy, "narrow_copy", "narrow_copy.out", (TENSOR, self), (INT, dim), (INT, start),
      (INT, length)) {
  if (s->target) wk_check_dtype(s, s->target, "out", self->dtype);
  if (dim >= self->rank) /* ATen has no IndexError here */
    wk_fail(s, WK_ERROR_VALUE, "sizes %s have no dimension %" PRId64, wk_show(wk_sizes(self)).text,
            dim);
  return wk_prim_clone(s, wk_narrow(s, self, dim, start, length), self->dtype);
}
