/* Scaled dot-product attention. */
#include "ops/attention_formula.h"

/* Dropout draws from a seed of its own, so that the backward pass can draw the same again. */
static wk_training training_with(wk_scope *s, double dropout, wk_device *device) {
  wk_tensor *seed = dropout > 0 ? wk_randint(s, 0, INT64_MAX, WK_NO_DIMS, WK_INT64, device) : NULL;
  return (wk_training){dropout, seed};
}

/* For what the fused primitive does not serve. */
static void by_blocks(wk_scope *s, wk_attention p, wk_tensor *out) {
  int64_t queries = wk_size(p.q, 2);
  int64_t block = wk_attention_block(&p);
  wk_attention_widen(s, &p);
  for (int64_t first = 0; first < queries && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    int64_t count = wk_lesser(block, queries - first);
    wk_tensor *weights = wk_attention_drop(s, &p, wk_attention_weights(s, &p, first, count),
                                           wk_attention_draw(s, &p, first, count));
    wk_copy_(s, wk_narrowed(s, out, 2, first, count), wk_attention_product(s, weights, p.v), false);
    wk_frame_close(s, frame, NULL);
  }
}

/* As in ATen, weights that `kept` drops are returned without the gain that makes up for them.
 * Without `kept` it draws as ATen's formula does, since a checkpoint runs one after the other. */
static wk_pair with_weights(wk_scope *s, wk_attention p, wk_tensor *kept) {
  kept = p.training.dropout > 0 ? wk_attention_like_scores(s, &p, kept, "dropout_mask") : NULL;
  if (!wk_ok(s)) return WK_FAILED_PAIR;
  wk_attention_widen(s, &p);
  wk_tensor *weights = wk_attention_weights(s, &p, 0, wk_size(p.q, 2));
  weights = kept ? wk_where(s, wk_cast(s, kept, WK_BOOL), weights, wk_float(s, 0))
                 : wk_dropout(s, weights, p.training.dropout, true);
  wk_tensor *out = wk_attention_product(s, weights, p.v);
  if (kept) out = wk_mul(s, out, wk_float(s, wk_dropout_gain(p.training.dropout)));
  return (wk_pair){wk_attention_unfold(s, &p, wk_cast(s, out, p.q->dtype)),
                   wk_attention_unfold(s, &p, wk_cast(s, weights, p.q->dtype))};
}

static bool fuses(const wk_attention_call *call) {
  return wk_size(call->query, -1) <= WK_MAX_DEPTH && wk_numel(call->key) > 0;
}

static wk_tensor *attend(wk_scope *s, const wk_attention_call *call) {
  wk_tensor *query = call->query;
  bool is_fused = fuses(call);
  bool may_step = !is_fused || query->rank > 4 || call->key->rank > 4 || call->value->rank > 4;
  wk_shape shape = may_step ? wk_attention_scores(s, call) : (wk_shape){0};
  int dim = wk_attention_dim_to_step(call, wk_shape_dims(&shape), !is_fused);
  if (dim && wk_ok(s)) {
    shape.sizes[shape.rank - 1] = wk_size(call->value, -1);
    wk_tensor *whole = wk_new(s, query->device, query->dtype, wk_shape_dims(&shape));
    for (int64_t i = 0; i < wk_size(whole, dim) && wk_numel(whole) > 0 && wk_ok(s); i++) {
      wk_frame frame = wk_frame_open(s);
      wk_attention_call step = wk_attention_step(s, *call, dim, i);
      wk_copy_(s, wk_attention_slice(s, whole, dim, i), attend(s, &step), false);
      wk_frame_close(s, frame, NULL);
    }
    return whole;
  }

  wk_attention p = wk_attention_pose(s, call);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *out = wk_attention_new_rows(s, p.q, wk_size(p.v, 3));
  if (is_fused)
    wk_prim_attention(s, out, wk_attending_of(&p));
  else
    by_blocks(s, p, out);
  return wk_attention_unfold(s, &p, out);
}

/* softmax(scale * query @ key^T + mask) @ value, over [..., heads, length, depth]. A bool mask says
 * what may be seen, and a query that sees nothing gives zeros. With `is_causal` query i sees keys
 * 0 to i. With `enable_gqa` neighbouring query heads share a head of key and value. The matrix of
 * scores is never built. */
WK_OP(scaled_dot_product_attention, "scaled_dot_product_attention", "", (TENSOR, query),
      (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
      (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  wk_attention_call call = {
      query,     key,   value,     attn_mask, training_with(s, dropout_p, query->device),
      is_causal, scale, enable_gqa};
  return attend(s, &call);
}

/* The result of wk_scaled_dot_product_attention, and two things for the gradients, either of which
 * may be NULL: the seed of its dropout, and each query's log-sum-exp as two terms [..., 2]. */
WK_OP3(scaled_dot_product_attention_forward, "", "", (TENSOR, query), (TENSOR, key),
       (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0), (BOOL, is_causal, False),
       (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  wk_attention_call call = {
      query,     key,   value,     attn_mask, training_with(s, dropout_p, query->device),
      is_causal, scale, enable_gqa};
  wk_shape shape = wk_attention_scores(s, &call);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  shape.sizes[shape.rank - 1] = 2;
  if (fuses(&call) && wk_numel(value) > 0)
    call.training.statistics =
        wk_new(s, query->device, wk_compute_dtype(query->dtype), wk_shape_dims(&shape));
  return (wk_triple){attend(s, &call), call.training.seed, call.training.statistics};
}

/* The result of wk_scaled_dot_product_attention, and the weights [..., heads, queries, keys] that
 * gave it. With `dropout_p`, a `dropout_mask` says which weights to keep. */
WK_OP2(scaled_dot_product_attention_with_weights, "_scaled_dot_product_attention_math_for_mps", "",
       (TENSOR, query), (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None),
       (FLOAT, dropout_p, 0), (BOOL, is_causal, False), (TENSOR, dropout_mask, None),
       (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  wk_attention_call call = {query,       key,       value, attn_mask,
                            {dropout_p}, is_causal, scale, enable_gqa};
  return with_weights(s, wk_attention_pose(s, &call), dropout_mask);
}

/* The same with ATen's rules for the mask: one of bools is added like any other, as 0 and 1, and
 * none may come with `is_causal`. */
WK_OP2(scaled_dot_product_attention_math, "_scaled_dot_product_attention_math", "", (TENSOR, query),
       (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
       (BOOL, is_causal, False), (TENSOR, dropout_mask, None), (SCALAR, scale, None),
       (BOOL, enable_gqa, False)) {
  if (attn_mask && is_causal)
    wk_fail(s, WK_ERROR_VALUE, "expected no `attn_mask` when `is_causal` is set");
  if (attn_mask && attn_mask->dtype == WK_BOOL) attn_mask = wk_cast(s, attn_mask, query->dtype);
  return wk_scaled_dot_product_attention_with_weights(s, query, key, value, attn_mask, dropout_p,
                                                      is_causal, dropout_mask, scale, enable_gqa);
}
