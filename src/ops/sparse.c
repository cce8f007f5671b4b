/* Sparse COO tensors: copies, coalescing, and the ways to and from dense ones. An op that coalesces
 * waits. A GPU may report an index out of range only at the next wait. */
#include "ops/sparse.h"

#include "ops/groups.h"

/* A vector with one element for each slice of `like`, shaped to broadcast to it. */
static wk_tensor *for_each_slice(wk_scope *s, wk_tensor *vector, const wk_tensor *like) {
  wk_shape shape = {like->rank, {wk_numel(vector)}};
  for (int d = 1; d < like->rank; d++)
    shape.sizes[d] = 1;
  return wk_view(s, vector, wk_shape_dims(&shape));
}

void wk_move_entries(wk_scope *s, wk_index_form form, wk_tensor *values, wk_tensor *dense,
                     wk_tensor *indices) {
  if (!wk_ok(s)) return;
  wk_indexing indexing = {.count = (int)indices->sizes[0], .fault = WK_ERROR_VALUE};
  for (int d = 0; d < indexing.count; d++) {
    indexing.indices[d] = for_each_slice(s, wk_select(s, indices, 0, d), values);
    indexing.axes[d] = (wk_axis){.size = dense->sizes[d], .stride = dense->strides[d]};
  }
  int64_t strides[WK_MAX_RANK] = {0};
  for (int d = 1; d < values->rank; d++)
    strides[d] = dense->strides[indexing.count + d - 1];
  if (indexing.count == 0) { /* every entry lies at the only place */
    indexing.indices[0] = wk_zeros(s, WK_NO_DIMS, WK_INT64, values->device);
    indexing.axes[indexing.count++] = (wk_axis){.size = 1};
  }
  wk_prim_index(s, form, values, wk_restride(s, dense, dense->offset, wk_sizes(values), strides),
                &indexing);
}

static wk_tensor *new_values(wk_scope *s, const wk_tensor *like, int sparse_rank, int64_t count,
                             wk_dtype dtype) {
  wk_shape shape = {1, {count}};
  for (int d = sparse_rank; d < like->rank; d++)
    wk_shape_push(s, &shape, like->sizes[d]);
  return wk_new(s, like->device, dtype, wk_shape_dims(&shape));
}

wk_tensor *wk_with_values(wk_scope *s, wk_tensor *x, wk_tensor *values) {
  wk_tensor *indices = x == s->target ? x->indices : wk_prim_clone(s, x->indices, WK_INT64);
  return wk_tensor_from_coo(s, indices, values, wk_sizes(x), x->is_coalesced);
}

/* Each entry's place in row-major order, in 32 bits if that will do. The indices are checked, or
 * one out of range could pass for another. */
static wk_tensor *places_of(wk_scope *s, wk_tensor *x) {
  wk_dims sizes = {x->sizes, wk_sparse_rank(x)};
  int64_t strides[WK_MAX_RANK];
  wk_contiguous_strides(sizes, strides);
  wk_tensor *places = wk_new(s, x->device, WK_INT64, WK_DIMS(wk_entry_count(x)));
  wk_move_entries(s, WK_LOCATE, places, wk_positions(s, 0, sizes, strides), x->indices);
  return wk_place_count(x) > INT32_MAX ? places : wk_cast(s, places, WK_INT32);
}

static wk_tensor *copy_of(wk_scope *s, wk_tensor *x, wk_dtype dtype, wk_device *device,
                          bool is_coalesced) {
  wk_tensor *indices = wk_to_copy(s, x->indices, WK_INT64, device, false, WK_FORMAT_CONTIGUOUS);
  wk_tensor *values = wk_to_copy(s, x->values, dtype, device, false, WK_FORMAT_CONTIGUOUS);
  return wk_tensor_from_coo(s, indices, values, wk_sizes(x), is_coalesced);
}

/* A copy with its entries in row-major order, and those at one place summed in a fixed order. */
WK_OP(coalesce, "_coalesce", "", (SPARSE, self)) {
  if (self->is_coalesced || wk_entry_count(self) == 0)
    return copy_of(s, self, self->dtype, self->device, true);
  int bits = wk_bit_count((uint64_t)wk_place_count(self) - 1);
  wk_pair sorted = wk_prim_sort_bits(s, places_of(s, self), 0, bits);
  wk_groups runs = wk_group_rows(s, wk_unsqueeze(s, sorted.first, 1), false, false);
  wk_tensor *places = wk_index_select(s, sorted.first, 0, wk_group_firsts(s, &runs));

  runs.order = sorted.second;
  wk_shape shape = wk_shape_of(self->values);
  wk_tensor *rows = wk_reshape(s, self->values, WK_DIMS(shape.sizes[0], -1));
  shape.sizes[0] = runs.count;
  wk_tensor *sums = wk_view(s, wk_group_sums(s, &runs, rows), wk_shape_dims(&shape));
  wk_tensor *indices =
      wk_coordinates_of(s, places, (wk_dims){self->sizes, wk_sparse_rank(self)}, places->dtype);
  return wk_tensor_from_coo(s, indices, sums, wk_sizes(self), true);
}

wk_tensor *wk_coalesced(wk_scope *s, wk_tensor *x) {
  wk_tensor *coalesced = x->is_coalesced ? x : wk_coalesce(s, x);
  return wk_ok(s) ? coalesced : x;
}

WK_SPARSE(to_copy, (TENSOR, self), (DTYPE, dtype), (DEVICE, device), (BOOL, non_blocking),
          (FORMAT, memory_format)) {
  return copy_of(s, self, dtype, device, self->is_coalesced);
}

/* Both must be sparse, and have the same sizes. */
WK_SPARSE(copy_, (TENSOR, self), (SOURCE, src), (BOOL, non_blocking)) {
  if (!wk_check_layout(s, self, "self", true) || !wk_check_layout(s, src, "src", true) ||
      !wk_check_same_sizes(s, self, src))
    return wk_poison;
  wk_tensor *copy = copy_of(s, src, self->dtype, self->device, src->is_coalesced);
  if (wk_ok(s)) wk_share_entries(self, copy);
  return self;
}

/* It leaves no entries. */
WK_SPARSE(zero_, (TENSOR, self)) {
  int rank = wk_sparse_rank(self);
  wk_tensor *none =
      wk_tensor_from_coo(s, wk_new(s, self->device, WK_INT64, WK_DIMS(rank, 0)),
                         new_values(s, self, rank, 0, self->dtype), wk_sizes(self), true);
  if (wk_ok(s)) wk_share_entries(self, none);
  return self;
}

/* A dense tensor with the same elements. `masked_grad` only matters to gradients. */
WK_OP(to_dense, "_to_dense", "", (SPARSE, self), (DTYPE, dtype, None), (BOOL, masked_grad, None)) {
  wk_tensor *dense = wk_zeros(s, wk_sizes(self), self->dtype, self->device);
  wk_index_form form = self->is_coalesced ? WK_SCATTER : WK_SCATTER_ADD;
  wk_move_entries(s, form, self->values, dense, self->indices);
  return dtype ? wk_cast(s, dense, dtype) : dense;
}

/* A coalesced tensor with an entry at each place of the first `sparse_dim` dimensions where not
 * all is zero. This waits. */
WK_OP(to_sparse, "_to_sparse.sparse_dim", "", (TENSOR, self), (INT, sparse_dim)) {
  if (sparse_dim < (self->rank > 0) || sparse_dim > self->rank)
    return wk_fail(s, WK_ERROR_VALUE, "`sparse_dim` must be from %d to %d, got %" PRId64,
                   self->rank > 0, self->rank, sparse_dim);
  wk_shape dense_dims = {0};
  for (int64_t d = sparse_dim; d < self->rank; d++)
    wk_shape_push(s, &dense_dims, d);
  wk_tensor *kept = dense_dims.rank ? wk_any(s, self, wk_shape_dims(&dense_dims), false) : self;
  wk_tensor *indices = wk_prim_packed(s, wk_transpose(s, wk_nonzero(s, kept), 0, 1), WK_INT64);
  wk_tensor *values = new_values(s, self, (int)sparse_dim, wk_size(indices, 1), self->dtype);
  wk_move_entries(s, WK_GATHER, values, self, indices);
  return wk_tensor_from_coo(s, indices, values, wk_sizes(self), true);
}

wk_tensor *wk_values_at(wk_scope *s, wk_tensor *from, wk_tensor *at) {
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < at->rank; d++)
    strides[d] = wk_broadcast_stride(from, at->rank, d);
  wk_tensor *values = wk_new(s, at->device, from->dtype, wk_sizes(at->values));
  wk_move_entries(s, WK_GATHER, values, wk_restride(s, from, from->offset, wk_sizes(at), strides),
                  at->indices);
  return values;
}

wk_tensor *wk_zero_unless(wk_scope *s, wk_tensor *kept, wk_tensor *values) {
  wk_tensor *zero = wk_tensor_constant(s, wk_scalar_int(0), values->dtype);
  return wk_where(s, for_each_slice(s, kept, values), values, zero);
}

wk_pair wk_search_entries(wk_scope *s, wk_tensor *from, wk_tensor *at) {
  if (!wk_check_same_places(s, from, at)) return WK_FAILED_PAIR;
  from = wk_coalesced(s, from);
  int64_t count = wk_entry_count(at);
  if (wk_entry_count(from) == 0)
    return (wk_pair){wk_zero_(s, new_values(s, from, wk_sparse_rank(at), count, from->dtype)),
                     wk_zeros(s, WK_DIMS(count), WK_BOOL, at->device)};

  wk_tensor *held = places_of(s, from);
  wk_tensor *wanted = places_of(s, at);
  wk_tensor *nearest = wk_search_rows(s, held, wanted);
  wk_tensor *found = wk_eq(s, wk_index_select(s, held, 0, nearest), wanted);
  return (wk_pair){wk_index_select(s, from->values, 0, nearest), found};
}

/* The entries of `mask`, with the values that `self` has there. */
WK_OP(sparse_mask, "sparse_mask", "", (TENSOR, self), (SPARSE, mask)) {
  if (!wk_check_same_sizes(s, self, mask)) return wk_poison;
  return wk_with_values(s, mask, wk_values_at(s, self, mask));
}

/* `self` may be sparse too. As its own mask it stays as it is, even if it is not coalesced. */
WK_SPARSE(sparse_mask, (TENSOR, self), (SPARSE, mask)) {
  if (!wk_check_same_sizes(s, self, mask)) return wk_poison;
  if (wk_overlap_of(self->indices, mask->indices) == WK_OVERLAP_SAME &&
      wk_overlap_of(self->values, mask->values) == WK_OVERLAP_SAME)
    return copy_of(s, self, self->dtype, self->device, self->is_coalesced);
  wk_pair found = wk_search_entries(s, self, mask);
  return wk_with_values(s, mask, wk_zero_unless(s, found.second, found.first));
}

bool wk_check_same_sizes(wk_scope *s, const wk_tensor *a, const wk_tensor *b) {
  if (!wk_same_dims(wk_sizes(a), wk_sizes(b)))
    wk_fail(s, WK_ERROR_VALUE, "with a sparse tensor the sizes must be the same, got %s and %s",
            wk_show(wk_sizes(a)).text, wk_show(wk_sizes(b)).text);
  return wk_ok(s);
}

bool wk_check_same_places(wk_scope *s, const wk_tensor *a, const wk_tensor *b) {
  wk_dims first = {a->sizes, wk_sparse_rank(a)};
  wk_dims second = {b->sizes, wk_sparse_rank(b)};
  if (a->rank != b->rank || !wk_same_dims(first, second))
    wk_fail(s, WK_ERROR_VALUE, "expected the same sparse dimensions, got %s of %s and %s of %s",
            wk_show(first).text, wk_show(wk_sizes(a)).text, wk_show(second).text,
            wk_show(wk_sizes(b)).text);
  return wk_ok(s);
}
