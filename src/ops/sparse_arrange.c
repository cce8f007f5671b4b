/* Ops that move the entries of a sparse tensor to other places. */
#include "ops/sparse.h"

wk_tensor *wk_pick_dims(wk_scope *s, wk_tensor *x, wk_dims dims) {
  wk_tensor *indices = wk_new(s, x->device, WK_INT64, WK_DIMS(dims.count, wk_entry_count(x)));
  for (int d = 0; d < dims.count; d++)
    wk_prim_copy(s, wk_select(s, indices, 0, d),
                 dims.values[d] < 0 ? wk_int(s, 0) : wk_select(s, x->indices, 0, dims.values[d]));
  return indices;
}

/* Sparse and dense dimensions cannot change places. The result shares the values. */
WK_SPARSE(permute, (TENSOR, self), (DIMS, dims)) {
  /* The dense op checks the order and finds the sizes, on a view that is never read. */
  wk_tensor *outline = wk_restride(s, self->values, 0, wk_sizes(self), self->strides);
  outline = wk_permute(s, outline, dims);
  int sparse_rank = wk_sparse_rank(self);
  wk_shape sparse_order = {0};
  wk_shape value_order = {.rank = 1};
  bool keeps_order = true;
  for (int d = 0; d < self->rank && wk_ok(s); d++) {
    int from = wk_wrap_dim(s, dims.values[d], self->rank);
    if ((from < sparse_rank) != (d < sparse_rank))
      return wk_fail(s, WK_ERROR_VALUE,
                     "the first %d dimensions are sparse, and cannot change places with the others",
                     sparse_rank);
    if (d < sparse_rank)
      wk_shape_push(s, &sparse_order, from);
    else
      wk_shape_push(s, &value_order, from - sparse_rank + 1);
    keeps_order = keeps_order && (d >= sparse_rank || from == d);
  }
  return wk_tensor_from_coo(s, wk_pick_dims(s, self, wk_shape_dims(&sparse_order)),
                            wk_permute(s, self->values, wk_shape_dims(&value_order)),
                            wk_sizes(outline), self->is_coalesced && keeps_order);
}

/* The new dimension is sparse unless it follows a dense one. The result shares the values. */
WK_SPARSE(unsqueeze, (TENSOR, self), (INT, dim)) {
  int added = wk_wrap_dim(s, dim, self->rank + 1);
  int sparse_rank = wk_sparse_rank(self);
  wk_shape shape = {0};
  wk_shape sparse_order = {0};
  for (int d = 0; d <= self->rank; d++) {
    int from = d == added ? -1 : d - (d > added);
    wk_shape_push(s, &shape, d == added ? 1 : self->sizes[from]);
    if (d < sparse_rank + (added <= sparse_rank)) wk_shape_push(s, &sparse_order, from);
  }
  wk_tensor *values =
      added <= sparse_rank ? self->values : wk_unsqueeze(s, self->values, added - sparse_rank + 1);
  return wk_tensor_from_coo(s, wk_pick_dims(s, self, wk_shape_dims(&sparse_order)), values,
                            wk_shape_dims(&shape), false);
}

/* Whether broadcasting `x` to `sizes` makes dimension `dim` of those grow. */
static bool grows(const wk_tensor *x, wk_dims sizes, int dim) {
  int own = dim - (sizes.count - x->rank);
  return own < 0 || x->sizes[own] != sizes.values[dim];
}

/* The indices of `copies` copies of each entry, which count through the dimensions that grow. */
static wk_tensor *broadcast_indices(wk_scope *s, wk_tensor *x, wk_dims sizes, int64_t copies) {
  int added = sizes.count - x->rank;
  int rank = added + wk_sparse_rank(x);
  int64_t count = wk_entry_count(x);
  wk_tensor *indices = wk_new(s, x->device, WK_INT64, WK_DIMS(rank, count, copies));
  if (!wk_ok(s)) return wk_poison;
  int64_t outer = 1;
  for (int d = 0; d < rank && wk_numel(indices) > 0; d++) {
    wk_tensor *row = wk_select(s, indices, 0, d);
    if (!grows(x, sizes, d)) {
      wk_prim_copy(s, row, wk_unsqueeze(s, wk_select(s, x->indices, 0, d - added), 1));
      continue;
    }
    wk_dims around = WK_DIMS(outer, sizes.values[d], copies / outer / sizes.values[d]);
    wk_tensor *pattern = wk_new(s, x->device, WK_INT64, around);
    wk_prim_copy(s, pattern, wk_positions(s, 0, around, (int64_t[]){0, 1, 0}));
    wk_prim_copy(s, row, wk_view(s, pattern, WK_DIMS(copies)));
    outer *= sizes.values[d];
  }
  return wk_view(s, indices, WK_DIMS(rank, count * copies));
}

/* A copy with the sizes `size`. New dimensions are sparse, and each entry is repeated in turn. */
WK_OP(sparse_broadcast_to, "_sparse_broadcast_to", "", (SPARSE, self), (DIMS, size)) {
  if (!wk_check_sparse_sizes(s, size) || !wk_check_expands(s, self, "self", size)) return wk_poison;
  int sparse_rank = size.count - self->rank + wk_sparse_rank(self);
  int64_t copies = 1;
  bool has_grown = false;
  bool keeps_order = true;
  for (int d = 0; d < sparse_rank; d++) {
    keeps_order = keeps_order && (grows(self, size, d) || !has_grown);
    has_grown = has_grown || grows(self, size, d);
    if (grows(self, size, d)) copies *= size.values[d];
  }
  wk_tensor *indices = broadcast_indices(s, self, size, copies);

  wk_shape shape = {2, {wk_entry_count(self), copies}};
  for (int d = sparse_rank; d < size.count; d++)
    wk_shape_push(s, &shape, size.values[d]);
  wk_tensor *values = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  wk_prim_copy(s, values, wk_unsqueeze(s, self->values, 1));
  shape.sizes[1] = wk_size(indices, 1);
  values = wk_view(s, values, (wk_dims){shape.sizes + 1, shape.rank - 1});
  return wk_tensor_from_coo(s, indices, values, size, self->is_coalesced && keeps_order);
}

/* Sorted by their index along `dim`, the entries that one of `wanted` picks are a range. */
static wk_tensor *select_entries(wk_scope *s, wk_tensor *x, int dim, wk_tensor *wanted,
                                 wk_dims sizes) {
  wk_pair sorted = wk_sort(s, wk_select(s, x->indices, 0, dim), true, 0, false);
  wk_tensor *starts = wk_searchsorted(s, sorted.first, wanted, false, false, NULL, NULL);
  wk_tensor *ends = wk_searchsorted(s, sorted.first, wanted, false, true, NULL, NULL);
  wk_tensor *counts = wk_sub(s, ends, starts, WK_ONE);
  wk_tensor *pickers = wk_repeat_interleave_indices(s, counts, WK_NO_SCALAR);

  /* The ranges lie end to end in the result, so each has moved by a distance of its own. */
  wk_tensor *distances = wk_sub(s, ends, wk_cumsum(s, counts, 0, WK_INT64), WK_ONE);
  wk_tensor *ranks = wk_counted(s, wk_numel(pickers), WK_INT64, x->device);
  ranks = wk_add(s, ranks, wk_index_select(s, distances, 0, pickers), WK_ONE);
  wk_tensor *entries = wk_index_select(s, sorted.second, 0, ranks);

  wk_tensor *indices = wk_index_select(s, x->indices, 1, entries);
  wk_copy_(s, wk_select(s, indices, 0, dim), pickers, false);
  return wk_tensor_from_coo(s, indices, wk_index_select(s, x->values, 0, entries), sizes, false);
}

/* Indices from -size on, counted from the front. */
static wk_tensor *wrapped(wk_scope *s, wk_tensor *index, int64_t size) {
  wk_tensor *places = wk_new(s, index->device, WK_INT64, wk_sizes(index));
  wk_indexing indexing = {
      1, {index}, {{.size = size, .stride = 1}}, .wraps = true, .fault = WK_ERROR_INDEX};
  wk_prim_index(s, WK_LOCATE, places, wk_positions(s, 0, wk_sizes(index), (int64_t[]){0}),
                &indexing);
  return places;
}

/* `index` is a dense vector of int64. Along a sparse dimension this waits, and a negative index
 * counts from the end. */
WK_SPARSE(index_select, (TENSOR, self), (INT, dim), (TENSOR, index)) {
  if (!wk_check_layout(s, index, "index", false)) return wk_poison;
  if (self->rank == 0) return wk_fail(s, WK_ERROR_INDEX, "cannot be applied to a 0-dim tensor");
  if (index->rank != 1 || index->dtype != WK_INT64)
    return wk_fail(s, WK_ERROR_INDEX, "`index` must be a vector of int64, got sizes %s of %s",
                   wk_show(wk_sizes(index)).text, wk_dtype_name(index->dtype));
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_shape shape = wk_shape_of(self);
  shape.sizes[d] = wk_numel(index);
  if (d < wk_sparse_rank(self))
    return select_entries(s, self, d, wrapped(s, index, self->sizes[d]), wk_shape_dims(&shape));
  wk_tensor *values = wk_index_select(s, self->values, d - wk_sparse_rank(self) + 1, index);
  return wk_tensor_from_coo(s, wk_prim_clone(s, self->indices, WK_INT64), values,
                            wk_shape_dims(&shape), self->is_coalesced);
}
