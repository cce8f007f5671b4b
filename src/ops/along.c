#include "ops/along.h"

bool wk_check_indices(wk_scope *s, const wk_tensor *index) {
  if (index->dtype != WK_INT32 && index->dtype != WK_INT64 && wk_numel(index) > 0)
    wk_fail(s, WK_ERROR_TYPE, "indices must be int32 or int64, got %s",
            wk_dtype_name(index->dtype));
  return wk_ok(s);
}

void wk_move_along(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table, int dim,
                   wk_tensor *index, wk_status fault) {
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < dense->rank; d++)
    strides[d] = d == dim ? 0 : wk_stride(table, d);
  wk_indexing indexing = {1, {index}, {{wk_size(table, dim), wk_stride(table, dim)}}, false, fault};
  wk_prim_index(s, form, dense, wk_restride(s, table, table->offset, wk_sizes(dense), strides),
                &indexing);
}

bool wk_check_covers(wk_scope *s, const wk_tensor *x, const char *name, const wk_tensor *index,
                     int dim) {
  bool covers = wk_greater(x->rank, 1) == wk_greater(index->rank, 1);
  for (int d = 0; covers && d < wk_greater(index->rank, 1); d++)
    covers = d == dim || wk_size(index, d) <= wk_size(x, d);
  if (!covers && wk_numel(index) > 0)
    wk_fail(s, WK_ERROR_VALUE, "an index of sizes %s does not fit inside `%s`, of sizes %s",
            wk_show(wk_sizes(index)).text, name, wk_show(wk_sizes(x)).text);
  return wk_ok(s);
}

wk_shape wk_picked_shape(wk_scope *s, const wk_tensor *x, int dim, const wk_tensor *index) {
  wk_check_indices(s, index);
  if (index->rank > 1)
    wk_fail(s, WK_ERROR_INDEX, "`index` must be a vector, got sizes %s",
            wk_show(wk_sizes(index)).text);
  if (x->rank == 0 && wk_numel(index) != 1)
    wk_fail(s, WK_ERROR_VALUE, "a 0-dim tensor takes one index, got %" PRId64, wk_numel(index));
  wk_shape shape = wk_shape_of(x);
  shape.sizes[dim] = wk_numel(index);
  return shape;
}

wk_tensor *wk_spread_indices(wk_scope *s, wk_tensor *index, int dim, wk_dims sizes) {
  int64_t strides[WK_MAX_RANK] = {0};
  strides[dim] = wk_stride(index, 0);
  return wk_restride(s, index, index->offset, sizes, strides);
}

void wk_take_places(wk_scope *s, wk_tensor *out, wk_tensor *x, wk_tensors places) {
  wk_tensor *table = wk_restride(s, x, x->offset, wk_sizes(out), x->strides);
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  wk_indexing indexing = {places.count, .fault = WK_ERROR_INDEX};
  for (int i = 0; i < places.count; i++) {
    int d = x->rank - places.count + i;
    indexing.indices[i] = wk_spread_indices(s, places.values[i], d, wk_sizes(out));
    indexing.axes[i] = (wk_axis){x->sizes[d], x->strides[d]};
    table->strides[d] = 0;
  }
  wk_prim_index(s, WK_GATHER, out, table, &indexing);
}
