/* What the normalizations share. */
#pragma once

#include "ops/statistics.h"
#include "ops/sums.h"

/* The one dtype of the parameters that are not NULL: the input's, or float32 for a half input.
 * Fails if they have another, or if the input is not a float. */
wk_dtype wk_parameter_dtype(wk_scope *s, const wk_tensor *input, wk_tensors parameters);

/* A bit for each of the last dimensions, which must have the given sizes. */
unsigned wk_last_dims(wk_scope *s, const wk_tensor *input, wk_dims sizes);

/* The size of a channel of [batch, channels, ...]. */
static inline int64_t wk_places_of(const wk_tensor *x) {
  return x->rank > 2 ? wk_product((wk_dims){x->sizes + 2, x->rank - 2}) : 1;
}

/* A tensor that is dense in `format`, as [batch, group, channel in the group, place]. */
wk_tensor *wk_in_groups(wk_scope *s, wk_tensor *x, wk_format format, int64_t groups);

/* Checks. Each returns wk_ok(s). */
bool wk_check_groups(wk_scope *s, const wk_tensor *input, int64_t groups);
bool wk_check_planes(wk_scope *s, const wk_tensor *input, wk_dims batch_channels_places);

/* `x`, which is a float or NULL, in other sizes. */
wk_tensor *wk_parameter_as(wk_scope *s, wk_tensor *x, const char *name, wk_dims sizes);
