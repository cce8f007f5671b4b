/* What the sparse ops share. An entry is one column of the indices with its slice of the values. */
#pragma once

#include "ops/ops.h"

static inline int wk_sparse_rank(const wk_tensor *x) {
  return (int)x->indices->sizes[0];
}

static inline int64_t wk_entry_count(const wk_tensor *x) {
  return x->indices->sizes[1];
}

/* How many places the sparse dimensions have. */
static inline int64_t wk_place_count(const wk_tensor *x) {
  return wk_product((wk_dims){x->sizes, wk_sparse_rank(x)});
}

/* Checks that two tensors have the same sizes, and that two sparse ones have the same rank and the
 * same sparse dimensions. Each returns wk_ok(s). */
bool wk_check_same_sizes(wk_scope *s, const wk_tensor *a, const wk_tensor *b);
bool wk_check_same_places(wk_scope *s, const wk_tensor *a, const wk_tensor *b);

/* New indices whose dimension i is dimension dims[i] of `x`, or is all zeros for -1. */
wk_tensor *wk_pick_dims(wk_scope *s, wk_tensor *x, wk_dims dims);

/* `x` itself if it is coalesced. After a failure too, so that its parts can always be read. */
wk_tensor *wk_coalesced(wk_scope *s, wk_tensor *x);

/* The entries of `x` with other values. PyTorch transposes indices in place, so only the tensor
 * that the running op writes may share them. */
wk_tensor *wk_with_values(wk_scope *s, wk_tensor *x, wk_tensor *values);

/* The values that a dense tensor has at the entries of `at`, to whose sizes it broadcasts. */
wk_tensor *wk_values_at(wk_scope *s, wk_tensor *from, wk_tensor *at);

/* For each entry of `at`, the values of the sparse `from` there, and whether it has any. Where it
 * has none, the values mean nothing. */
wk_pair wk_search_entries(wk_scope *s, wk_tensor *from, wk_tensor *at);

/* Zeros for each slice of `values` whose element of the vector `kept` is false. */
wk_tensor *wk_zero_unless(wk_scope *s, wk_tensor *kept, wk_tensor *values);

/* Moves between slice i of `values` and the slice of `dense` whose leading indices are column i of
 * `indices`. The other dimensions of the two match. */
void wk_move_entries(wk_scope *s, wk_index_form form, wk_tensor *values, wk_tensor *dense,
                     wk_tensor *indices);

/* The second body of every elementwise row of one tensor. */
wk_sparse_body wk_sparse_unary;
