/* What training does to a table of embeddings. */
#include "ops/along.h"
#include "ops/notation.h"

/* A column of how often each of `count` groups stands in `groups`, or 1 if it never does. */
static wk_tensor *group_sizes(wk_scope *s, wk_tensor *groups, int64_t count) {
  wk_tensor *ones = wk_ones(s, WK_DIMS(wk_numel(groups), 1), WK_INT32, groups->device);
  wk_tensor *sizes = wk_zeros(s, WK_DIMS(count, 1), WK_INT32, groups->device);
  return wk_clamp_min(s, wk_index_add_out(s, sizes, sizes, 0, groups, ones, WK_ONE), wk_int(s, 1));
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

/* Scales down each row that the indices name whose norm is above `max_norm`. */
WK_MUTATOR(embedding_renorm_, "embedding_renorm_", (TENSOR, self), (TENSOR, indices),
           (FLOAT, max_norm), (FLOAT, norm_type)) {
  wk_check_rank(s, self, "self", 2);
  wk_check_indices(s, indices);
  wk_tensors named = WK_TENSORS(wk_flatten(s, indices, 0, -1));
  wk_tensor *rows = wk_renorm(s, wk_index(s, self, named), wk_scalar_float(norm_type), 0,
                              wk_scalar_float(max_norm));
  return wk_index_put_out(s, self, self, named, rows, false, false);
}
