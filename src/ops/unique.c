/* The distinct elements or slices of a tensor. Each op can also give the inverse, which says which
 * of them stands at each place of the input, and their counts. What is not asked for is empty. NaN
 * differs from everything. They wait. */
#include "ops/groups.h"

typedef struct request {
  bool sorts, inverse, counts;
} request;

static wk_triple distinct_rows(wk_scope *s, wk_tensor *matrix, request wants) {
  wk_triple out = {matrix, wk_new(s, matrix->device, WK_INT64, WK_DIMS(0)),
                   wk_new(s, matrix->device, WK_INT64, WK_DIMS(0))};
  if (wk_size(matrix, 0) == 0) {
    out.first = wk_prim_clone(s, matrix, matrix->dtype);
    return out;
  }
  wk_groups groups = wk_group_rows(s, matrix, wants.sorts, wants.inverse);
  out.first = groups.sorted ? wk_index_select(s, groups.sorted, 0,
                                              wk_narrowed(s, groups.bounds, 0, 0, groups.count))
                            : wk_index_select(s, matrix, 0, wk_group_firsts(s, &groups));
  if (wants.inverse) out.second = groups.inverse;
  if (wants.counts) out.third = wk_group_sizes(s, &groups);
  return out;
}

static wk_triple distinct_elements(wk_scope *s, wk_tensor *x, request wants) {
  wk_triple out = distinct_rows(s, wk_reshape(s, x, WK_DIMS(wk_numel(x), 1)), wants);
  out.first = wk_select(s, out.first, 1, 0);
  if (wants.inverse) out.second = wk_view(s, out.second, wk_sizes(x));
  return out;
}

static wk_triple distinct_slices(wk_scope *s, wk_tensor *x, int64_t dim, request wants) {
  if (x->rank == 0) wk_fail(s, WK_ERROR_INDEX, "a 0-dim tensor has no slices");
  int d = wk_wrap_dim(s, dim, x->rank);
  x = wk_movedim(s, x, WK_DIMS(d), WK_DIMS(0));
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  int64_t columns = wk_product((wk_dims){x->sizes + 1, x->rank - 1});
  if (columns == 0) {
    wk_fail(s, WK_ERROR_VALUE,
            "the slices along dimension %d are empty, so they cannot be compared", d);
    return WK_FAILED_TRIPLE;
  }
  wk_triple out = distinct_rows(s, wk_reshape(s, x, WK_DIMS(x->sizes[0], columns)), wants);
  wk_shape shape = wk_shape_of(x);
  shape.sizes[0] = wk_size(out.first, 0);
  out.first = wk_movedim(s, wk_view(s, out.first, wk_shape_dims(&shape)), WK_DIMS(0), WK_DIMS(d));
  return out;
}

/* The distinct elements, always sorted. */
WK_OP3(unique, "_unique2", "", (TENSOR, self), (BOOL, sorted, True), (BOOL, return_inverse, False),
       (BOOL, return_counts, False)) {
  return distinct_elements(s, self, (request){true, return_inverse, return_counts});
}

/* wk_unique() with no counts. */
WK_OP2(unique_without_counts, "_unique", "", (TENSOR, self), (BOOL, sorted, True),
       (BOOL, return_inverse, False)) {
  wk_triple out = wk_unique(s, self, sorted, return_inverse, false);
  return (wk_pair){out.first, out.second};
}

/* The distinct slices along `dim`, always sorted, by their first element that differs. */
WK_OP3(unique_dim, "unique_dim", "", (TENSOR, self), (INT, dim), (BOOL, sorted, True),
       (BOOL, return_inverse, False), (BOOL, return_counts, False)) {
  return distinct_slices(s, self, dim, (request){true, return_inverse, return_counts});
}

/* One of each run of equal slices along `dim`, or with None of equal elements. */
WK_OP3(unique_consecutive, "unique_consecutive unique_dim_consecutive", "", (TENSOR, self),
       (BOOL, return_inverse, False), (BOOL, return_counts, False), (SCALAR, dim, None)) {
  request wants = {false, return_inverse, return_counts};
  if (!dim.dtype) return distinct_elements(s, self, wants);
  return distinct_slices(s, self, wk_scalar_to_int(dim), wants);
}
