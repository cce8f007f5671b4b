/* Reading and writing along one dimension, by one tensor of indices. Indices must lie from 0 to
 * the size less 1. A GPU reports one that does not at the next wait. */
#include "ops/ops.h"

static bool check_indices(wk_scope *s, const wk_tensor *index) {
  if (index->dtype != WK_INT32 && index->dtype != WK_INT64 && wk_numel(index) > 0)
    wk_fail(s, WK_ERROR_TYPE, "indices must be int32 or int64, got %s",
            wk_dtype_name(index->dtype));
  return wk_ok(s);
}

/* Moves between `dense` and `table`, where `index` broadcasts to `dense` and stands for `dim`. */
static void move_along(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table, int dim,
                       wk_tensor *index, wk_status fault) {
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < dense->rank; d++)
    strides[d] = d == dim ? 0 : wk_stride(table, d);
  wk_indexing indexing = {1, {index}, {{wk_size(table, dim), wk_stride(table, dim)}}, false, fault};
  wk_prim_index(s, form, dense, wk_restride(s, table, table->offset, wk_sizes(dense), strides),
                &indexing);
}

/* `index` has as many dimensions as `x`, and is no larger in any but `dim`. */
static bool check_covers(wk_scope *s, const wk_tensor *x, const char *name, const wk_tensor *index,
                         int dim) {
  bool covers = wk_greater(x->rank, 1) == wk_greater(index->rank, 1);
  for (int d = 0; covers && d < wk_greater(index->rank, 1); d++)
    covers = d == dim || wk_size(index, d) <= wk_size(x, d);
  if (!covers && wk_numel(index) > 0)
    wk_fail(s, WK_ERROR_VALUE, "an index of sizes %s does not fit inside `%s`, of sizes %s",
            wk_show(wk_sizes(index)).text, name, wk_show(wk_sizes(x)).text);
  return wk_ok(s);
}

/* out[i][j] = self[index[i][j]][j], for dim 0. */
WK_OP(gather, "gather", "gather.out", (TENSOR, self), (INT, dim), (TENSOR, index),
      (BOOL, sparse_grad, False)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  check_indices(s, index);
  check_covers(s, self, "self", index, d);
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_sizes(index));
  move_along(s, WK_GATHER, out, self, d, index, WK_ERROR_VALUE);
  return out;
}

static wk_tensor *scatter_into(wk_scope *s, wk_index_form form, wk_tensor *self, int64_t dim,
                               wk_tensor *index, wk_tensor *src) {
  int d = wk_wrap_dim(s, dim, self->rank);
  check_indices(s, index);
  wk_check_dtype(s, src, "src", self->dtype);
  check_covers(s, self, "self", index, d);
  check_covers(s, src, "src", index, -1);
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_CONTIGUOUS);
  if (!wk_check_distinct(s, out) || wk_numel(index) == 0) return out;
  int64_t strides[WK_MAX_RANK];
  for (int i = 0; i < index->rank; i++)
    strides[i] = wk_stride(src, i);
  src = wk_restride(s, src, src->offset, wk_sizes(index), strides);
  move_along(s, form, wk_apart_from(s, src, out), out, d, wk_apart_from(s, index, out),
             WK_ERROR_VALUE);
  return out;
}

/* out[index[i][j]][j] = src[i][j], for dim 0. Which of several writes to one place wins is open. */
WK_OP(scatter, "scatter.src scatter_.src", "scatter.src_out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, src)) {
  return scatter_into(s, WK_SCATTER, self, dim, index, src);
}

/* out[index[i][j]][j] = value, for dim 0. */
WK_OP(scatter_value, "scatter.value scatter_.value", "scatter.value_out", (TENSOR, self),
      (INT, dim), (TENSOR, index), (SCALAR, value)) {
  wk_tensor *src = wk_full(s, WK_NO_DIMS, value, self->dtype, self->device);
  return scatter_into(s, WK_SCATTER, self, dim, index, wk_expand(s, src, wk_sizes(index), false));
}

/* out[index[i][j]][j] += src[i][j], for dim 0. A GPU adds in no fixed order. */
WK_OP(scatter_add, "scatter_add scatter_add_", "scatter_add.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, src)) {
  return scatter_into(s, WK_SCATTER_ADD, self, dim, index, src);
}

/* The sizes of the slices of `x` that a vector of indices picks along `dim`. */
static wk_shape picked_shape(wk_scope *s, const wk_tensor *x, int dim, const wk_tensor *index) {
  check_indices(s, index);
  if (index->rank > 1)
    wk_fail(s, WK_ERROR_INDEX, "`index` must be a vector, got sizes %s",
            wk_show(wk_sizes(index)).text);
  if (x->rank == 0 && wk_numel(index) != 1)
    wk_fail(s, WK_ERROR_VALUE, "a 0-dim tensor takes one index, got %" PRId64, wk_numel(index));
  wk_shape shape = wk_shape_of(x);
  shape.sizes[dim] = wk_numel(index);
  return shape;
}

/* A vector of indices, spread over the other dimensions of `sizes`. */
static wk_tensor *spread(wk_scope *s, wk_tensor *index, int dim, wk_dims sizes) {
  int64_t strides[WK_MAX_RANK] = {0};
  strides[dim] = wk_stride(index, 0);
  return wk_restride(s, index, index->offset, sizes, strides);
}

/* The slices along `dim` that a vector of indices names. */
WK_OP(index_select, "index_select", "index_select.out", (TENSOR, self), (INT, dim),
      (TENSOR, index)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_shape shape = picked_shape(s, self, d, index);
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  move_along(s, WK_GATHER, out, self, d, spread(s, index, d, wk_sizes(out)), WK_ERROR_INDEX);
  return out;
}

/* The rows of `weight` that the indices name. The other arguments only matter to gradients. */
WK_OP(embedding, "embedding", "", (TENSOR, weight), (TENSOR, indices), (INT, padding_idx, -1),
      (BOOL, scale_grad_by_freq, False), (BOOL, sparse, False)) {
  wk_check_rank(s, weight, "weight", 2);
  wk_shape shape = wk_shape_of(indices);
  wk_shape_push(s, &shape, wk_size(weight, 1));
  wk_tensor *rows =
      wk_index_select(s, weight, 0, wk_reshape(s, indices, WK_DIMS(wk_numel(indices))));
  return wk_view(s, rows, wk_shape_dims(&shape));
}

static wk_tensor *write_slices(wk_scope *s, wk_index_form form, wk_tensor *self, int64_t dim,
                               wk_tensor *index, wk_tensor *source) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_shape shape = picked_shape(s, self, d, index);
  wk_dims sizes = wk_shape_dims(&shape);
  wk_check_dtype(s, source, "source", self->dtype);
  if (source->rank <= 1 && self->rank <= 1 && wk_numel(source) == 1)
    source = wk_view(s, source, wk_unit_sizes(self->rank));
  if (!wk_same_dims(wk_sizes(source), sizes)) {
    bool miscounted = form == WK_SCATTER && wk_size(source, d) != wk_numel(index);
    return wk_fail(s, miscounted ? WK_ERROR_INDEX : WK_ERROR_VALUE,
                   "expected `source` to have sizes %s, got %s", wk_show(sizes).text,
                   wk_show(wk_sizes(source)).text);
  }
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_CONTIGUOUS);
  wk_check_distinct(s, out);
  index = spread(s, wk_apart_from(s, index, out), d, sizes);
  move_along(s, form, wk_apart_from(s, source, out), out, d, index, WK_ERROR_INDEX);
  return out;
}

/* Writes slice i of `source` to slice index[i] along `dim`. */
WK_OP(index_copy, "index_copy index_copy_", "index_copy.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, source)) {
  return write_slices(s, WK_SCATTER, self, dim, index, source);
}

/* Adds alpha times slice i of `source` to slice index[i] along `dim`. */
WK_OP(index_add, "index_add index_add_", "index_add.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, source), (SCALAR, alpha, 1)) {
  if (!wk_scalar_equals(alpha, 1) && wk_check_fits(s, alpha, source->dtype))
    source = wk_mul(s, source, wk_tensor_constant(s, alpha, source->dtype));
  return write_slices(s, WK_SCATTER_ADD, self, dim, index, source);
}
