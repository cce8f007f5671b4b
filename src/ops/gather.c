/* Reading along one dimension, by one tensor of indices. Indices must lie from 0 to
 * the size less 1. A GPU reports one that does not at the next wait. */
#include "ops/along.h"

/* out[i][j] = self[index[i][j]][j], for dim 0. */
WK_OP(gather, "gather", "gather.out", (TENSOR, self), (INT, dim), (TENSOR, index),
      (BOOL, sparse_grad, False)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_check_indices(s, index);
  wk_check_covers(s, self, "self", index, d);
  wk_check_out(s, self->dtype, wk_numel(index), WK_TENSORS(self, index));
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_sizes(index));
  wk_move_along(s, WK_GATHER, out, self, d, index, WK_ERROR_VALUE);
  return out;
}

/* The slices along `dim` that a vector of indices names. */
WK_OP(index_select, "index_select", "index_select.out", (TENSOR, self), (INT, dim),
      (TENSOR, index)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_shape shape = wk_picked_shape(s, self, d, index);
  wk_tensor *out = wk_new(s, self->device, self->dtype, wk_shape_dims(&shape));
  wk_check_out(s, self->dtype, wk_numel(out), WK_TENSORS(self, index));
  if (wk_ok(s) && wk_numel(out) == 0) wk_prim_check(s, index, 0, wk_size(self, d) - 1, WK_AN_INDEX);
  wk_move_along(s, WK_GATHER, out, self, d, wk_spread_indices(s, index, d, wk_sizes(out)),
                WK_ERROR_INDEX);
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
