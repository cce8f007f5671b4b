/* Bags of the rows of a table, and their gradients. */
#include "ops/along.h"
#include "ops/notation.h"

#include <math.h>

enum { SUM, MEAN, MAX };

static bool check_bags(wk_scope *s, const wk_tensor *weight, const wk_tensor *indices,
                       const wk_tensor *offsets, const wk_tensor *factors, int64_t mode) {
  wk_check_rank(s, weight, "weight", 2);
  wk_check_rank(s, indices, "indices", 1);
  wk_check_rank(s, offsets, "offsets", 1);
  if (mode < SUM || mode > MAX)
    wk_fail(s, WK_ERROR_VALUE, "`mode` must be 0, 1 or 2, got %" PRId64, mode);
  if (factors && (mode != SUM || !wk_same_dims(wk_sizes(factors), wk_sizes(indices))))
    wk_fail(s, WK_ERROR_VALUE, "`per_sample_weights` needs the mode 0, and one for each index");
  if (factors) wk_check_dtype(s, factors, "per_sample_weights", weight->dtype);
  return wk_check_float(s, weight) && wk_check_indices(s, indices) && wk_check_indices(s, offsets);
}

static void check_offsets(wk_scope *s, wk_tensor *offsets, bool has_end, int64_t most) {
  int64_t count = wk_numel(offsets);
  if (count == 0) {
    if (has_end) wk_fail(s, WK_ERROR_VALUE, "with `include_last_offset`, expected an offset");
    return;
  }
  wk_tensor *earlier = wk_narrowed(s, offsets, 0, 0, count - 1);
  wk_tensor *later = wk_narrowed(s, offsets, 0, 1, count - 1);
  wk_prim_check(s, wk_narrowed(s, offsets, 0, 0, 1), 0, 0, WK_AN_OFFSET);
  WK_REQUIRE(s, WK_AN_OFFSET, "earlier <= later && later <= most", earlier, later, most);
}

/* Whether each index counts: it is in one of `count` bags, and is not the padding. */
static wk_tensor *counted(wk_scope *s, wk_tensor *indices, wk_tensor *bag, int64_t count,
                          int64_t padding) {
  return WK_MAP(s, WK_BOOL, "bag < count && (padding < 0 || indices != padding)", bag, count,
                padding, indices);
}

/* For each bag and column, the first row that holds the maximum. An empty bag names row 0. */
static wk_tensor *leading_rows(wk_scope *s, wk_tensor *maxima, wk_tensor *rows, wk_tensor *bags,
                               wk_tensor *indices) {
  int64_t none = wk_numel(indices);
  wk_tensor *best = wk_index_select(s, maxima, 0, bags);
  wk_tensor *place = wk_counting_along(s, none, 2);
  wk_tensor *first = wk_full_like(s, maxima, wk_scalar_int(none), WK_INT64, NULL, WK_FORMAT_NONE);
  first = wk_index_reduce(
      s, first, 0, bags,
      WK_MAP(s, WK_INT64, "rows == best || rows != rows ? place : none", rows, best, place, none),
      "amin", true);
  return wk_take(s, wk_constant_pad_nd(s, indices, WK_DIMS(0, 1), wk_scalar_int(0)), first);
}

/* The bags, and if asked for what their gradients need. */
static wk_tuple fill_bags(wk_scope *s, wk_tensor *weight, wk_tensor *indices, wk_tensor *offsets,
                          int64_t mode, wk_tensor *factors, bool has_end, int64_t padding,
                          bool wants_rows) {
  if (!check_bags(s, weight, indices, offsets, factors, mode)) return WK_FAILED_TUPLE;
  int64_t count = wk_numel(offsets) - has_end;
  check_offsets(s, offsets, has_end, wk_numel(indices));
  wk_tensor *places = wk_counted(s, wk_numel(indices), offsets->dtype, weight->device);
  wk_tensor *begun = wk_bucketize(s, places, offsets, false, true);
  wk_dtype integers = wk_promote(indices->dtype, offsets->dtype);
  wk_tensor *own_bags = WK_MAP(s, integers, "begun == 0 ? count : begun - 1", begun, count);
  wk_tensor *counts = counted(s, indices, own_bags, count, padding);
  /* A spare bag takes the rest. */
  wk_tensor *bags = wk_where(s, counts, own_bags, wk_int(s, count));
  wk_tensor *sizes = wk_zeros(s, WK_DIMS(count + 1), integers, weight->device);
  wk_index_add_out(s, sizes, sizes, 0, bags, wk_cast(s, counts, integers), WK_ONE);

  wk_dtype dtype = wk_compute_dtype(weight->dtype);
  wk_tensor *rows = wk_cast(s, wk_index_select(s, weight, 0, indices), dtype);
  if (factors) rows = wk_mul(s, rows, wk_unsqueeze(s, factors, 1));
  wk_tensor *out = wk_zeros(s, WK_DIMS(count + 1, weight->sizes[1]), dtype, weight->device);
  out = mode == MAX ? wk_index_reduce(s, out, 0, bags, rows, "amax", false)
                    : wk_index_add_out(s, out, out, 0, bags, rows, WK_ONE);
  if (mode == MEAN) out = wk_div(s, out, wk_unsqueeze(s, wk_clamp_min(s, sizes, wk_int(s, 1)), 1));
  wk_tensor *leaders = mode == MAX && wants_rows
                           ? wk_narrow(s, leading_rows(s, out, rows, bags, indices), 0, 0, count)
                           : wk_new(s, weight->device, integers, WK_DIMS(0));
  return (wk_tuple){wk_cast(s, wk_narrow(s, out, 0, 0, count), weight->dtype), own_bags,
                    wk_narrow(s, sizes, 0, 0, wk_numel(offsets)), wk_cast(s, leaders, integers)};
}

/* The sum (0), mean (1) or maximum (2) of the rows that each bag names. Bag i starts at
 * indices[offsets[i]]. An empty bag gives zeros, and `padding_idx` counts for nothing. Offsets
 * that do not rise from 0 are reported as a bad index is. */
WK_OP(embedding_bag, "~embedding_bag ~embedding_bag.padding_idx", "", (TENSOR, weight),
      (TENSOR, indices), (TENSOR, offsets), (BOOL, scale_grad_by_freq, False), (INT, mode, 0),
      (BOOL, sparse, False), (TENSOR, per_sample_weights, None), (BOOL, include_last_offset, False),
      (SCALAR, padding_idx, None)) {
  int64_t padding = padding_idx.dtype ? wk_scalar_to_int(padding_idx) : -1;
  int64_t rows = wk_size(weight, 0);
  if (padding_idx.dtype && (padding < -rows || padding >= rows))
    return wk_fail(s, WK_ERROR_VALUE,
                   "`padding_idx` must name one of %" PRId64 " rows, got %" PRId64, rows, padding);
  if (padding_idx.dtype && padding < 0) padding += rows;
  return fill_bags(s, weight, indices, offsets, mode, per_sample_weights, include_last_offset,
                   padding, false)
      .first;
}

/* Also gives each index's bag, a size for each offset, and for maxima the rows that they came from.
 * A traced graph counts on these shapes. */
WK_OP4(embedding_bag_forward, "_embedding_bag _embedding_bag_forward_only", "", (TENSOR, weight),
       (TENSOR, indices), (TENSOR, offsets), (BOOL, scale_grad_by_freq, False), (INT, mode, 0),
       (BOOL, sparse, False), (TENSOR, per_sample_weights, None),
       (BOOL, include_last_offset, False), (INT, padding_idx, -1)) {
  return fill_bags(s, weight, indices, offsets, mode, per_sample_weights, include_last_offset,
                   padding_idx, true);
}

/* For each index, its bag's row of `x`, or zeros if it does not count. */
static wk_tensor *by_index(wk_scope *s, wk_tensor *x, wk_tensor *indices, wk_tensor *bags,
                           int64_t padding) {
  int64_t count = wk_size(x, 0);
  wk_check_rank(s, x, "grad", 2);
  wk_check_has_sizes(s, bags, "offset2bag", WK_DIMS(wk_numel(indices)));
  bags = wk_where(s, counted(s, indices, bags, count, padding), bags, wk_int(s, count));
  return wk_index_select(s, wk_constant_pad_nd(s, x, WK_DIMS(0, 0, 0, 1), wk_scalar_int(0)), 0,
                         bags);
}

/* The gradient of a table of `num_weights` rows, which may be a sparse one. */
WK_OP(embedding_bag_backward, "_embedding_bag_backward _embedding_bag_dense_backward", "",
      (TENSOR, grad), (TENSOR, indices), (TENSOR, offsets, None), (TENSOR, offset2bag),
      (TENSOR, bag_size), (TENSOR, maximum_indices), (INT, num_weights), (BOOL, scale_grad_by_freq),
      (INT, mode), (BOOL, sparse, False), (TENSOR, per_sample_weights, None),
      (INT, padding_idx, -1)) {
  if (sparse && (mode == MAX || scale_grad_by_freq))
    return wk_fail(s, WK_ERROR_VALUE,
                   "a sparse gradient has neither maxima nor `scale_grad_by_freq`");
  wk_dtype dtype = grad->dtype;
  wk_dims sizes = WK_DIMS(num_weights, wk_size(grad, 1));
  wk_tensor *size = wk_unsqueeze(s, wk_narrow(s, bag_size, 0, 0, wk_size(grad, 0)), 1);
  grad = WK_MAP(s, wk_compute_dtype(dtype),
                mode == SUM    ? "grad"
                : mode == MEAN ? "grad / maximum(size, 1)"
                               : "size > 0 ? grad : 0",
                grad, size);
  if (mode == MAX) {
    wk_tensor *out = wk_zeros(s, sizes, grad->dtype, grad->device);
    return wk_cast(s, wk_scatter_add_out(s, out, out, 0, maximum_indices, grad), dtype);
  }
  wk_tensor *rows = by_index(s, grad, indices, offset2bag, padding_idx);
  if (per_sample_weights) rows = wk_mul(s, rows, wk_unsqueeze(s, per_sample_weights, 1));
  if (!sparse)
    return wk_cast(
        s,
        wk_embedding_dense_backward(s, rows, indices, num_weights, padding_idx, scale_grad_by_freq),
        dtype);
  if (padding_idx >= 0) {
    wk_tensor *kept = wk_ne(s, indices, wk_int(s, padding_idx));
    rows = wk_index(s, rows, WK_TENSORS(kept));
    indices = wk_masked_select(s, indices, kept);
  }
  return wk_tensor_from_coo(s, wk_unsqueeze(s, wk_prim_clone(s, indices, WK_INT64), 0),
                            wk_cast(s, rows, dtype), sizes, false);
}

WK_OP(embedding_bag_per_sample_weights_backward, "_embedding_bag_per_sample_weights_backward", "",
      (TENSOR, grad), (TENSOR, weight), (TENSOR, indices), (TENSOR, offsets), (TENSOR, offset2bag),
      (INT, mode), (INT, padding_idx, -1)) {
  wk_tensor *pull = by_index(s, grad, indices, offset2bag, padding_idx);
  wk_tensor *rows = wk_index_select(s, weight, 0, indices);
  wk_tensor *products = WK_MAP(s, wk_compute_dtype(grad->dtype), "pull * rows", pull, rows);
  return wk_cast(s, wk_sum(s, products, WK_DIMS(1), false, WK_DTYPE_NONE), grad->dtype);
}
