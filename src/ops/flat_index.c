/* Indexing a tensor as if it were a vector in row-major order. A negative index counts from the
 * end. */
#include "ops/ops.h"

static void check_places(wk_scope *s, const wk_tensor *x, const wk_tensor *index) {
  wk_check_dtype(s, index, "index", WK_INT64);
  if (wk_numel(x) == 0 && wk_numel(index) > 0)
    wk_fail(s, WK_ERROR_INDEX, "an empty tensor has no element to index");
}

/* The elements that `index` names, in its shape. */
WK_OP(take, "take", "take.out", (TENSOR, self), (TENSOR, index)) {
  check_places(s, self, index);
  wk_check_out(s, self->dtype, wk_numel(index), WK_TENSORS(self, index));
  wk_tensor *taken =
      wk_index(s, wk_flatten(s, self, 0, -1), WK_TENSORS(wk_flatten(s, index, 0, -1)));
  return wk_reshape(s, taken, wk_sizes(index));
}

/* Writes the elements of `source` there, or adds them. */
WK_MUTATOR(put_, "put_", (TENSOR, self), (TENSOR, index), (TENSOR, source),
           (BOOL, accumulate, False)) {
  check_places(s, self, index);
  wk_check_dtype(s, source, "source", self->dtype);
  if (wk_numel(index) != wk_numel(source))
    wk_fail(s, WK_ERROR_INDEX, "got %" PRId64 " indices for %" PRId64 " elements", wk_numel(index),
            wk_numel(source));
  wk_check_distinct(s, self);
  wk_check_apart(s, self, index);
  wk_check_apart(s, self, source);
  wk_tensor *all = wk_flatten(s, self, 0, -1);
  wk_index_put_out(s, all, all, WK_TENSORS(wk_flatten(s, index, 0, -1)),
                   wk_flatten(s, source, 0, -1), accumulate, false);
  if (all->buffer != self->buffer) wk_prim_copy(s, self, wk_view(s, all, wk_sizes(self)));
  return self;
}
