/* The builtins that wick puts in the place of what a file says. Their arguments come from what the
 * file claims of its values, so they are checked like any others. */
#include "ops/format.h"
#include "ops/notation.h"
#include "program/model/builtins.h"

#include <math.h>

/* `self` if its dimensions lie in this order, outermost first, and else a copy whose do. */
static void lay_out(wk_scope *s, const wk_call *call) {
  wk_tensor *x = call->arguments[0].tensor;
  wk_dims order = call->arguments[1].dims;
  if (wk_is_sparse(x) || !x->device || wk_is_contiguous(wk_permute(s, x, order)) || !wk_ok(s)) {
    call->results[0] = x;
    return;
  }
  int64_t places[WK_MAX_RANK];
  for (int d = 0; d < order.count; d++)
    places[d] = d;
  wk_tensor *copy = wk_prim_clone(s, wk_permute(s, x, order), x->dtype);
  call->results[0] = wk_movedim(s, copy, (wk_dims){places, order.count}, order);
}

/* cat([-second half, first half]) along the last dimension, as one map, so that it fuses. */
static void rotate_half(wk_scope *s, const wk_call *call) {
  wk_tensor *x = call->arguments[0].tensor;
  wk_tensor *halves = wk_unflatten(s, x, -1, WK_DIMS(2, wk_size(x, -1) / 2));
  if (!wk_ok(s) || !wk_check_float(s, x)) return;
  wk_tensor *swapped = wk_narrowed(s, halves, x->rank - 1, 1, 2);
  if (wk_ok(s)) swapped->strides[x->rank - 1] *= -1;
  wk_terms terms = {0};
  int other = wk_term(&terms, swapped, x->dtype);
  int is_second = wk_term(&terms, wk_positions(s, 0, WK_DIMS(2, 1), (int64_t[]){1, 0}), WK_BOOL);
  int negated = wk_apply(s, &terms, WK_F_neg, x->dtype, other, 0, 0);
  wk_tensor *rotated = wk_new(s, x->device, x->dtype, wk_sizes(halves));
  wk_prim_map(s, rotated, &terms,
              wk_apply(s, &terms, WK_F_where, x->dtype, is_second, other, negated));
  call->results[0] = wk_view(s, rotated, wk_sizes(x));
}

static wk_tensor *along_channels(wk_scope *s, wk_tensor *parameter, const wk_tensor *x) {
  wk_shape shape = {0};
  for (int d = 1; d < x->rank; d++)
    wk_shape_push(s, &shape, d == 1 ? x->sizes[1] : 1);
  return wk_reshape(s, parameter, wk_shape_dims(&shape));
}

/* Batch norm outside training, as a map, so that it fuses with a sum or an activation after it. */
static void scale_channels(wk_scope *s, const wk_call *call) {
  enum { INPUT, WEIGHT, BIAS, MEAN, VARIANCE, EPSILON };
  const wk_value *a = call->arguments;
  wk_tensor *x = a[INPUT].tensor;
  if (!wk_check_float(s, x)) return;
  wk_dtype compute = wk_compute_dtype(x->dtype);
  double eps = a[EPSILON].real;
  wk_tensor *variance = along_channels(s, a[VARIANCE].tensor, x);
  wk_tensor *weight = a[WEIGHT].tensor ? along_channels(s, a[WEIGHT].tensor, x) : wk_int(s, 1);
  wk_tensor *scale = WK_MAP(s, compute, "rsqrt(variance + eps) * weight", variance, eps, weight);

  wk_tensor *mean = along_channels(s, a[MEAN].tensor, x);
  wk_tensor *bias = a[BIAS].tensor ? along_channels(s, a[BIAS].tensor, x) : wk_float(s, -0.0);
  wk_format format = wk_is_contiguous(x) ? WK_FORMAT_CONTIGUOUS : wk_suggested_format(x);
  wk_tensor *y = wk_new_in_format(s, x->device, x->dtype, wk_sizes(x), format);
  call->results[0] = WK_MAP_INTO(s, y, "(x - mean) * scale + bias", x, mean, scale, bias);
}

/* A plain softmax gives NaN for a query that sees no key, where attention gives zeros. */
static wk_tensor *spoil_blind_queries(wk_scope *s, wk_tensor *out, wk_tensor *mask) {
  if (mask->dtype != WK_BOOL) mask = wk_ne(s, mask, wk_float(s, -INFINITY));
  return wk_where(s, wk_any(s, mask, WK_DIMS(-1), true), out, wk_float(s, NAN));
}

static void attention(wk_scope *s, const wk_call *call) {
  enum { QUERY, KEY, VALUE, MASK, SCALE, KEY_IS_TURNED, MASK_HIDES, IS_SAFE, IS_FLAT };
  const wk_value *a = call->arguments;
  wk_tensor *key = a[KEY_IS_TURNED].boolean ? wk_mT(s, a[KEY].tensor) : a[KEY].tensor;
  wk_tensor *mask = a[MASK_HIDES].boolean ? wk_logical_not(s, a[MASK].tensor) : a[MASK].tensor;
  wk_tensor *out = wk_scaled_dot_product_attention(s, a[QUERY].tensor, key, a[VALUE].tensor, mask,
                                                   0, false, a[SCALE].scalar, true);
  if (mask && !a[IS_SAFE].boolean && wk_size(key, -2)) out = spoil_blind_queries(s, out, mask);
  call->results[0] = a[IS_FLAT].boolean && out->rank > 3 ? wk_flatten(s, out, 0, -3) : out;
}

const wk_builtin wk_fused_builtins[] = {
    {"wick.lay_out", lay_out, .gives_views = true, WK_TAKES((SOURCE, self), (DIMS, order))},
    {"wick.rotate_half", rotate_half, WK_TAKES((TENSOR, self))},
    {"wick.scale_channels", scale_channels,
     WK_TAKES((TENSOR, input), (TENSOR, weight, None), (TENSOR, bias, None), (TENSOR, running_mean),
              (TENSOR, running_var), (FLOAT, eps))},
    {"wick.attention", attention,
     WK_TAKES((TENSOR, query), (TENSOR, key), (TENSOR, value), (TENSOR, mask, None),
              (SCALAR, scale), (BOOL, key_is_turned), (BOOL, mask_hides), (BOOL, is_safe),
              (BOOL, is_flat))},
    {NULL},
};
