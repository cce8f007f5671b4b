/* What the ops share that index one dimension by one tensor. */
#pragma once

#include "ops/ops.h"

bool wk_check_indices(wk_scope *s, const wk_tensor *index);

/* Moves between `dense` and `table`, where `index` broadcasts to `dense` and stands for `dim`. */
void wk_move_along(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table, int dim,
                   wk_tensor *index, wk_status fault);

/* `index` has as many dimensions as `x`, and is no larger in any but `dim`. */
bool wk_check_covers(wk_scope *s, const wk_tensor *x, const char *name, const wk_tensor *index,
                     int dim);

/* The sizes of the slices of `x` that a vector of indices picks along `dim`. */
wk_shape wk_picked_shape(wk_scope *s, const wk_tensor *x, int dim, const wk_tensor *index);

/* A vector of indices, spread over the other dimensions of `sizes`. */
wk_tensor *wk_spread_indices(wk_scope *s, wk_tensor *index, int dim, wk_dims sizes);

/* Fills `out` from `x`, whose last dimensions are each read at the places that a vector names. */
void wk_take_places(wk_scope *s, wk_tensor *out, wk_tensor *x, wk_tensors places);
