/* PyTorch's fused attentions. They are one op of wick's, but a model counts on each one's strides.
 * The results that only backward reads are undefined. */
#include "shim.h"

enum { RANK = 4 }; /* batch, heads, queries, depth */

/* `x` made dense, with its dimensions in memory in this order, the outermost first. */
static wk_tensor *in_order(wk_scope *s, wk_tensor *x, const int64_t order[RANK]) {
  int64_t back[RANK];
  for (int d = 0; d < RANK; d++)
    back[order[d]] = d;
  x = wk_contiguous(s, wk_permute(s, x, (wk_dims){order, RANK}), WK_FORMAT_CONTIGUOUS);
  return wk_permute(s, x, (wk_dims){back, RANK});
}

/* A dimension that repeats goes outermost. */
static wk_tensor *in_order_of(wk_scope *s, wk_tensor *x, AtenTensorHandle query) {
  wk_dims strides = wk_tensor_strides(wk_shim_tensor(s, query));
  if (strides.count != RANK)
    return wk_fail(s, WK_ERROR_VALUE, "expected a query of 4 dimensions, got %d", strides.count);
  int64_t order[RANK];
  for (int d = 0; d < RANK; d++) {
    int at = d;
    uint64_t step = (uint64_t)strides.values[d] - 1;
    for (; at > 0 && (uint64_t)strides.values[order[at - 1]] - 1 < step; at--)
      order[at] = order[at - 1];
    order[at] = d;
  }
  return in_order(s, x, order);
}

static wk_scalar scale_of(const double *scale) {
  return scale ? wk_scalar_float(*scale) : WK_NO_SCALAR;
}

static wk_tensor *attend(wk_scope *s, AtenTensorHandle query, AtenTensorHandle key,
                         AtenTensorHandle value, wk_tensor *mask, double dropout_p, bool is_causal,
                         const double *scale) {
  return wk_scaled_dot_product_attention(s, wk_shim_tensor(s, query), wk_shim_tensor(s, key),
                                         wk_shim_tensor(s, value), mask, dropout_p, is_causal,
                                         scale_of(scale), true);
}

static int64_t length_of(AtenTensorHandle x) {
  wk_dims sizes = wk_shim_optional(&x) ? wk_tensor_sizes(x->tensor) : WK_NO_DIMS;
  return sizes.count == RANK ? sizes.values[2] : 0;
}

/* A model passes NULL for a result that is None. */
enum { MOST_RESULTS = 7 };
#define RESULTS(...) ((AtenTensorHandle *[MOST_RESULTS]){__VA_ARGS__})

static AOTITorchError end_with_first(wk_shim_call call, wk_tensor *x,
                                     AtenTensorHandle *const *results) {
  for (int i = 0; i < MOST_RESULTS; i++)
    wk_shim_give(call.s, i ? NULL : x, results[i]);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, cpu__scaled_dot_product_flash_attention_for_cpu)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, double dropout_p,
 int32_t is_causal, AtenTensorHandle *mask, double *scale, AtenTensorHandle *out,
 AtenTensorHandle *logsumexp) {
  wk_shim_call call = wk_shim_begin();
  wk_tensor *y =
      attend(call.s, query, key, value, wk_shim_optional(mask), dropout_p, is_causal, scale);
  return end_with_first(call, in_order_of(call.s, y, query), RESULTS(out, logsumexp));
}

SHIM(AOTITorchError, cuda__scaled_dot_product_efficient_attention)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, AtenTensorHandle *bias,
 int32_t wants_logsumexp, double dropout_p, int32_t is_causal, double *scale, AtenTensorHandle *out,
 AtenTensorHandle *logsumexp, AtenTensorHandle *seed, AtenTensorHandle *offset) {
  (void)wants_logsumexp;
  wk_shim_call call = wk_shim_begin();
  wk_tensor *y =
      attend(call.s, query, key, value, wk_shim_optional(bias), dropout_p, is_causal, scale);
  return end_with_first(call, in_order(call.s, y, (int64_t[]){0, 2, 1, 3}),
                        RESULTS(out, logsumexp, seed, offset));
}

SHIM(AOTITorchError, cuda__scaled_dot_product_cudnn_attention)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, AtenTensorHandle *bias,
 int32_t wants_logsumexp, double dropout_p, int32_t is_causal, int32_t wants_debug_mask,
 double *scale, AtenTensorHandle *out, AtenTensorHandle *logsumexp, AtenTensorHandle *query_starts,
 AtenTensorHandle *key_starts, int64_t *queries, int64_t *keys, AtenTensorHandle *seed,
 AtenTensorHandle *offset, AtenTensorHandle *debug_mask) {
  (void)wants_logsumexp, (void)wants_debug_mask;
  wk_shim_call call = wk_shim_begin();
  *queries = length_of(query);
  *keys = length_of(key);
  wk_tensor *y =
      attend(call.s, query, key, value, wk_shim_optional(bias), dropout_p, is_causal, scale);
  return end_with_first(
      call, in_order_of(call.s, y, query),
      RESULTS(out, logsumexp, query_starts, key_starts, seed, offset, debug_mask));
}

/* Here alone, a causal mask lets the last query see the last key. */
SHIM(AOTITorchError, cuda__scaled_dot_product_flash_attention)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, double dropout_p,
 int32_t is_causal, int32_t wants_debug_mask, double *scale, AtenTensorHandle *out,
 AtenTensorHandle *logsumexp, AtenTensorHandle *query_starts, AtenTensorHandle *key_starts,
 int64_t *queries, int64_t *keys, AtenTensorHandle *seed, AtenTensorHandle *offset,
 AtenTensorHandle *debug_mask) {
  (void)wants_debug_mask;
  wk_shim_call call = wk_shim_begin();
  wk_scope *s = call.s;
  *queries = length_of(query);
  *keys = length_of(key);
  wk_tensor *seen = NULL;
  if (is_causal && *queries != *keys) {
    seen =
        wk_ones(s, WK_DIMS(*queries, *keys), WK_BOOL, wk_tensor_device(wk_shim_tensor(s, query)));
    seen = wk_tril(s, seen, *keys - *queries);
  }
  wk_tensor *y = attend(s, query, key, value, seen, dropout_p, is_causal && !seen, scale);
  return end_with_first(
      call, in_order_of(s, y, query),
      RESULTS(out, logsumexp, query_starts, key_starts, seed, offset, debug_mask));
}

SHIM(AOTITorchError, mps__scaled_dot_product_attention_math_for_mps_v2)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, AtenTensorHandle *mask,
 double dropout_p, int32_t is_causal, AtenTensorHandle *dropout_mask, double *scale,
 int32_t enable_gqa, AtenTensorHandle *out, AtenTensorHandle *weights) {
  wk_shim_call call = wk_shim_begin();
  wk_scope *s = call.s;
  wk_pair both = wk_scaled_dot_product_attention_with_weights(
      s, wk_shim_tensor(s, query), wk_shim_tensor(s, key), wk_shim_tensor(s, value),
      wk_shim_optional(mask), dropout_p, is_causal, wk_shim_optional(dropout_mask), scale_of(scale),
      enable_gqa);
  both.first = wk_contiguous(s, both.first, WK_FORMAT_CONTIGUOUS);
  both.second = wk_contiguous(s, both.second, WK_FORMAT_CONTIGUOUS);
  wk_shim_give(s, both.first, out);
  return wk_shim_end_with(call, both.second, weights);
}

SHIM(AOTITorchError, mps__scaled_dot_product_attention_math_for_mps)
(AtenTensorHandle query, AtenTensorHandle key, AtenTensorHandle value, AtenTensorHandle *mask,
 double dropout_p, int32_t is_causal, AtenTensorHandle *dropout_mask, double *scale,
 AtenTensorHandle *out, AtenTensorHandle *weights) {
  return aoti_torch_mps__scaled_dot_product_attention_math_for_mps_v2(
      query, key, value, mask, dropout_p, is_causal, dropout_mask, scale, false, out, weights);
}
