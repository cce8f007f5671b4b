/* NumPy's advanced indexing. */
#include "ops/ops.h"

/* Which elements of a tensor a list of indices names. */
typedef struct selection {
  wk_shape shape;               /* of the selected elements */
  int64_t strides[WK_MAX_RANK]; /* through the tensor, and 0 where indices do the moving */
  wk_indexing indexing;
} selection;

static void expand_mask(wk_scope *s, const wk_tensor *x, wk_tensor *mask, int dim,
                        wk_tensor **by_dim) {
  wk_dims covered = {x->sizes + dim, mask->rank};
  if (mask->rank == 0 || !wk_same_dims(wk_sizes(mask), covered))
    wk_fail(s, WK_ERROR_INDEX,
            "a mask of sizes %s does not match the sizes %s from dimension %d on",
            wk_show(wk_sizes(mask)).text, wk_show(wk_sizes(x)).text, dim);
  wk_tensor *coordinates = wk_nonzero(s, mask);
  for (int d = 0; d < mask->rank; d++)
    by_dim[dim + d] = wk_place(s, wk_select(s, coordinates, 1, d), x->device);
}

/* One integer tensor on the device, or NULL, for each dimension of `x`. */
static void indices_by_dim(wk_scope *s, const wk_tensor *x, wk_tensors indices,
                           wk_tensor **by_dim) {
  int dim = 0;
  for (int i = 0; i < indices.count && wk_ok(s); i++) {
    wk_tensor *index = indices.values[i];
    bool is_mask = index && (index->dtype == WK_BOOL || index->dtype == WK_UINT8);
    int covered = is_mask ? index->rank : 1;
    if (dim + covered > x->rank)
      wk_fail(s, WK_ERROR_INDEX, "too many indices for a tensor of %d dimensions", x->rank);
    else if (is_mask)
      expand_mask(s, x, index, dim, by_dim);
    else if (index && index->dtype != WK_INT32 && index->dtype != WK_INT64)
      wk_fail(s, WK_ERROR_INDEX, "indices must be int64, int32, uint8 or bool, got %s",
              wk_dtype_name(index->dtype));
    else if (index)
      by_dim[dim] = wk_place(s, index, x->device);
    dim += covered;
  }
}

static void keep_dim(wk_scope *s, selection *picked, int64_t size, int64_t stride) {
  wk_shape_push(s, &picked->shape, size);
  picked->strides[picked->shape.rank - 1] = stride;
}

/* The indices' common sizes take the place of the indexed dimensions if those are adjacent, and
 * otherwise come first. */
static bool select_by(wk_scope *s, const wk_tensor *x, wk_tensors indices, selection *picked) {
  wk_tensor *by_dim[WK_MAX_RANK] = {0};
  indices_by_dim(s, x, indices, by_dim);
  if (!wk_ok(s)) return false;
  *picked = (selection){.indexing = {.wraps = true, .fault = WK_ERROR_INDEX}};
  wk_indexing *indexing = &picked->indexing;
  int first = -1;
  int last = -1;
  for (int d = 0; d < x->rank; d++) {
    if (!by_dim[d]) continue;
    if (first < 0) first = d;
    last = d;
    indexing->axes[indexing->count] = (wk_axis){x->sizes[d], x->strides[d]};
    indexing->indices[indexing->count++] = by_dim[d];
  }
  if (first < 0) wk_fail(s, WK_ERROR_INDEX, "at least one index must be given");
  wk_shape common = wk_broadcast(s, (wk_tensors){indexing->indices, indexing->count});
  if (!wk_ok(s)) {
    s->status = WK_ERROR_INDEX; /* as ATen has it, for indices that do not broadcast */
    return false;
  }

  int before = last - first + 1 == indexing->count ? first : 0;
  for (int d = 0; d < before; d++)
    keep_dim(s, picked, x->sizes[d], x->strides[d]);
  for (int d = 0; d < common.rank; d++)
    keep_dim(s, picked, common.sizes[d], 0);
  for (int d = before; d < x->rank; d++) {
    if (by_dim[d]) continue;
    keep_dim(s, picked, x->sizes[d], x->strides[d]);
    for (int i = 0; i < indexing->count; i++)
      indexing->indices[i] = wk_unsqueeze(s, indexing->indices[i], -1);
  }
  return wk_ok(s);
}

static wk_tensor *table_of(wk_scope *s, wk_tensor *x, const selection *picked) {
  return wk_restride(s, x, x->offset, wk_shape_dims(&picked->shape), picked->strides);
}

/* The one index, if it is a mask of all of `x` on its device. Such a mask needs no coordinates. */
static wk_tensor *whole_mask(const wk_tensor *x, wk_tensors indices) {
  wk_tensor *mask = indices.count == 1 ? indices.values[0] : NULL;
  bool covers = mask && mask->dtype == WK_BOOL && mask->device == x->device && x->rank > 0;
  return covers && wk_same_dims(wk_sizes(mask), wk_sizes(x)) ? mask : NULL;
}

/* self[indices]. An index is an integer tensor, negative from the end, or a mask, which waits, or
 * NULL for a whole dimension. A GPU reports an index out of range at the next wait. */
WK_OP(index, "index.Tensor", "index.Tensor_out", (TENSOR, self), (INDICES, indices)) {
  wk_check_out(s, self->dtype, 0, WK_TENSORS(self));
  wk_tensor *mask = whole_mask(self, indices);
  if (mask) return wk_masked_select(s, self, mask);
  selection picked;
  if (!select_by(s, self, indices, &picked)) return wk_poison;
  wk_tensor *table = table_of(s, self, &picked);
  wk_tensor *operands[WK_MAX_RANK + 1] = {table};
  for (int i = 0; i < picked.indexing.count; i++)
    operands[i + 1] = picked.indexing.indices[i];
  wk_tensor *out = wk_new_ordered_by(s, (wk_tensors){operands, picked.indexing.count + 1},
                                     self->device, self->dtype, wk_shape_dims(&picked.shape));
  wk_prim_index(s, WK_GATHER, out, table, &picked.indexing);
  return out;
}

/* self[indices] = values, or += with `accumulate`. After an index out of range, the other writes
 * may have happened. */
WK_OP(index_put, "index_put index_put_ _index_put_impl_", "", (TENSOR, self), (INDICES, indices),
      (SOURCE, values), (BOOL, accumulate, False), (BOOL, unsafe, False)) {
  if (values->device != self->device && values->rank > 0)
    return wk_fail(s, WK_ERROR_VALUE, "expected `values` to be on the same device as `self`");
  if (values->is_number) values = wk_tensor_constant(s, values->value, self->dtype);
  wk_check_dtype(s, values, "values", self->dtype);
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_PRESERVE);
  wk_tensor *mask = whole_mask(self, indices);
  if (mask && values->rank == 0 && !accumulate && !wk_repeats_elements(out)) {
    values = wk_apart_from(s, wk_place(s, values, self->device), out);
    return wk_where_out(s, out, wk_apart_from(s, mask, out), values, out);
  }
  selection picked;
  if (!select_by(s, out, indices, &picked)) return wk_poison;
  wk_dims sizes = wk_shape_dims(&picked.shape);
  wk_check_expands(s, values, "values", sizes);
  values = wk_expand(s, wk_apart_from(s, wk_place(s, values, self->device), out), sizes, false);
  for (int i = 0; i < picked.indexing.count; i++)
    picked.indexing.indices[i] = wk_apart_from(s, picked.indexing.indices[i], out);
  wk_prim_index(s, accumulate ? WK_SCATTER_ADD : WK_SCATTER, values, table_of(s, out, &picked),
                &picked.indexing);
  return out;
}
