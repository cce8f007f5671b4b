/* Sums of the rows of a table, and the table's gradient. */
#include "ops/along.h"

enum { SUM, MEAN, MAX };

/* `groups`, but `spare` for each index that is `padding`. */
static wk_tensor *without_padding(wk_scope *s, wk_tensor *groups, wk_tensor *indices,
                                  int64_t padding, int64_t spare) {
  if (padding < 0) return groups;
  return wk_where(s, wk_eq(s, indices, wk_int(s, padding)), wk_int(s, spare), groups);
}

/* A column of how often each of `count` groups stands in `groups`, or 1 if it never does. */
static wk_tensor *group_sizes(wk_scope *s, wk_tensor *groups, int64_t count) {
  wk_tensor *ones = wk_ones(s, WK_DIMS(wk_numel(groups), 1), WK_INT32, groups->device);
  wk_tensor *sizes = wk_zeros(s, WK_DIMS(count, 1), WK_INT32, groups->device);
  return wk_clamp_min(s, wk_index_add_out(s, sizes, sizes, 0, groups, ones, WK_ONE), wk_int(s, 1));
}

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

/* The sum (0), mean (1) or maximum (2) of the rows that each bag names. Bag i starts at
 * indices[offsets[i]]. An empty bag gives zeros, and `padding_idx` counts for nothing. */
WK_OP(embedding_bag,
      "~embedding_bag ~embedding_bag.padding_idx ~_embedding_bag ~_embedding_bag_forward_only", "",
      (TENSOR, weight), (TENSOR, indices), (TENSOR, offsets), (BOOL, scale_grad_by_freq, False),
      (INT, mode, 0), (BOOL, sparse, False), (TENSOR, per_sample_weights, None),
      (BOOL, include_last_offset, False), (SCALAR, padding_idx, None)) {
  if (!check_bags(s, weight, indices, offsets, per_sample_weights, mode)) return wk_poison;
  int64_t count = wk_numel(offsets) - include_last_offset;
  if (count <= 0) return wk_new(s, weight->device, weight->dtype, WK_DIMS(count, weight->sizes[1]));
  wk_prim_check(s, offsets, 0, wk_numel(indices), WK_AN_INDEX);
  wk_tensor *places = wk_arange(s, wk_scalar_int(0), wk_scalar_int(wk_numel(indices)), WK_ONE,
                                offsets->dtype, weight->device);
  wk_tensor *bags = wk_sub(s, wk_bucketize(s, places, offsets, false, true), wk_int(s, 1), WK_ONE);
  bags = without_padding(s, bags, indices, padding_idx.dtype ? padding_idx.integer : -1, count);

  wk_dtype dtype = wk_compute_dtype(weight->dtype);
  wk_tensor *rows = wk_cast(s, wk_index_select(s, weight, 0, indices), dtype);
  if (per_sample_weights) rows = wk_mul(s, rows, wk_unsqueeze(s, per_sample_weights, 1));
  wk_tensor *out = wk_zeros(s, WK_DIMS(count + 1, weight->sizes[1]), dtype, weight->device);
  out = mode == MAX ? wk_index_reduce(s, out, 0, bags, rows, "amax", false)
                    : wk_index_add_out(s, out, out, 0, bags, rows, WK_ONE);
  if (mode == MEAN) out = wk_div(s, out, group_sizes(s, bags, count + 1));
  return wk_cast(s, wk_narrow(s, out, 0, 0, count), weight->dtype);
}

/* The gradient of a table of `num_weights` rows, from that of wk_embedding(). */
WK_OP(embedding_dense_backward, "embedding_dense_backward", "", (TENSOR, grad_output),
      (TENSOR, indices), (INT, num_weights), (INT, padding_idx), (BOOL, scale_grad_by_freq)) {
  if (!wk_check_indices(s, indices)) return wk_poison;
  int64_t width = wk_size(grad_output, -1);
  wk_dtype dtype = wk_compute_dtype(grad_output->dtype);
  wk_tensor *rows =
      wk_reshape(s, wk_cast(s, grad_output, dtype), WK_DIMS(wk_numel(indices), width));
  indices = wk_reshape(s, indices, WK_DIMS(wk_numel(indices)));
  wk_tensor *out = wk_zeros(s, WK_DIMS(num_weights, width), dtype, indices->device);
  wk_index_add_out(s, out, out, 0, indices, rows, WK_ONE);
  if (padding_idx >= 0 && padding_idx < num_weights) wk_zero_(s, wk_select(s, out, 0, padding_idx));
  if (scale_grad_by_freq) wk_div_out(s, out, out, group_sizes(s, indices, num_weights));
  return wk_cast(s, out, grad_output->dtype);
}
