/* Ordering. */
#include "ops/ops.h"

#include <math.h>

/* Up to this length, or this many elements, sorting is as quick as narrowing the rows
 * down first. */
enum { SHORTEST_NARROWED = 256, FEWEST_NARROWED = 4096, SMALLEST_BLOCK = 4 };

static wk_tensor *laid_out_like(wk_scope *s, wk_tensor *x, wk_tensor *like) {
  if (wk_same_dims(wk_strides(x), wk_strides(like))) return x;
  wk_tensor *copy = wk_new_like(s, like, x->device, x->dtype);
  wk_prim_copy(s, copy, x);
  return copy;
}

/* The values in order along `dim`, and where each was. Always stable; NaN is greatest. */
WK_OP2(sort, "sort sort.stable", "sort.values sort.values_stable", (TENSOR, self),
       (BOOL, stable, None), (INT, dim, -1), (BOOL, descending, False)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  if (wk_is_complex(self->dtype)) wk_fail_dtype(s, self->dtype);
  wk_pair rows = wk_prim_sort(s, self, d, descending);
  return (wk_pair){laid_out_like(s, rows.first, self), laid_out_like(s, rows.second, self)};
}

static wk_pair top_of_rows(wk_scope *s, wk_tensor *x, int64_t k, bool largest);

/* Places in each row of a contiguous matrix among which its top `k` lie: those of the `k` blocks
 * with the best leaders, and those that no block has. */
static wk_tensor *candidates(wk_scope *s, wk_tensor *x, int64_t k, bool largest,
                             int64_t block_size) {
  int64_t rows = wk_size(x, 0);
  int64_t length = wk_size(x, 1);
  int64_t blocks = length / block_size;
  wk_tensor *leaders = wk_new(s, x->device, x->dtype, WK_DIMS(rows, blocks));
  wk_prim_flat(s, WK_FLAT_block_best, x->dtype, rows * blocks, WK_TENSORS(leaders, x),
               &(wk_flat_args){.block_best = {length, blocks, block_size, largest}});
  wk_tensor *chosen = wk_unsqueeze(s, top_of_rows(s, leaders, k, largest).second, 1);

  int64_t rest = length % block_size;
  wk_tensor *places = wk_new(s, x->device, WK_INT64, WK_DIMS(rows, block_size * k + rest));
  wk_tensor *members = wk_restride(s, places, 0, WK_DIMS(rows, block_size, k),
                                   (int64_t[]){wk_size(places, 1), k, 1});
  wk_terms terms = {0};
  int first = wk_term(&terms, chosen, WK_INT64);
  int step =
      wk_term(&terms, wk_positions(s, 0, WK_DIMS(block_size, 1), (int64_t[]){blocks, 0}), WK_INT64);
  wk_prim_map(s, members, &terms, wk_apply(s, &terms, WK_F_add, WK_INT64, first, step, 0));
  wk_prim_copy(s, wk_narrowed(s, places, 1, block_size * k, rest),
               wk_positions(s, length - rest, WK_DIMS(rest), (int64_t[]){1}));
  return places;
}

/* Blocks of the square root of length / k leave as many leaders to sort as candidates. */
static wk_pair top_of_rows(wk_scope *s, wk_tensor *x, int64_t k, bool largest) {
  int64_t length = wk_size(x, 1);
  bool narrows = k > 0 && length > SHORTEST_NARROWED && wk_numel(x) > FEWEST_NARROWED;
  int64_t block_size = narrows ? (int64_t)sqrt((double)length / (double)k) : 0;
  if (block_size < SMALLEST_BLOCK) {
    wk_pair sorted = wk_prim_sort(s, x, 1, largest);
    return (wk_pair){wk_narrowed(s, sorted.first, 1, 0, k), wk_narrowed(s, sorted.second, 1, 0, k)};
  }
  x = wk_prim_packed(s, x, x->dtype);
  wk_tensor *places = candidates(s, x, k, largest, block_size);
  wk_pair top = top_of_rows(s, wk_gather(s, x, 1, places, false), k, largest);
  return (wk_pair){top.first, wk_gather(s, places, 1, top.second, false)};
}

/* The `k` greatest or least values along `dim`, in order, and where each was. NaN is greatest.
 * Which of several equal values are taken is open. */
WK_OP2(topk, "topk", "topk.values", (TENSOR, self), (INT, k), (INT, dim, -1), (BOOL, largest, True),
       (BOOL, sorted, True)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  if (k < 0 || k > wk_size(self, d))
    wk_fail(s, WK_ERROR_VALUE, "`k` must be from 0 to %" PRId64 ", got %" PRId64, wk_size(self, d),
            k);
  if (self->dtype == WK_BOOL || wk_is_complex(self->dtype)) wk_fail_dtype(s, self->dtype);
  if (!wk_ok(s)) return WK_FAILED_PAIR;
  if (self->rank == 0) k = 1;
  wk_tensor *x = wk_swap_with_last(s, self, d);
  wk_shape shape = wk_shape_of(x);
  int last = (int)wk_greater(shape.rank - 1, 0);
  shape.sizes[last] = k;
  x = wk_reshape(s, x, WK_DIMS(wk_product((wk_dims){shape.sizes, last}), wk_size(x, -1)));
  wk_pair top = top_of_rows(s, x, k, largest);
  wk_tensor *values = wk_swap_with_last(s, wk_reshape(s, top.first, wk_shape_dims(&shape)), d);
  wk_tensor *places = wk_swap_with_last(s, wk_reshape(s, top.second, wk_shape_dims(&shape)), d);
  return (wk_pair){wk_prim_clone(s, values, self->dtype), wk_prim_clone(s, places, WK_INT64)};
}

/* The second result of wk_sort(). */
WK_OP(argsort, "~argsort ~argsort.stable", "", (TENSOR, self), (BOOL, stable, False),
      (INT, dim, -1), (BOOL, descending, False)) {
  return wk_sort(s, self, stable, dim, descending).second;
}
