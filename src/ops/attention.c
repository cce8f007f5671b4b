/* Scaled dot-product attention. */
#include "ops/attention_operands.h"

#include <math.h>

/* The result's dimensions lie in memory as the query's do, so undoing a transpose is free. */
static wk_tensor *new_result(wk_scope *s, const wk_attention *p) {
  const wk_tensor *q = p->q;
  int64_t batch = wk_size(q, 0);
  int64_t heads = wk_size(q, 1);
  int64_t queries = wk_size(q, 2);
  int64_t depth = wk_size(p->v, 3);
  bool heads_inside = wk_stride(q, 1) && wk_stride(q, 1) < wk_stride(q, 2);
  if (!heads_inside) return wk_new(s, q->device, q->dtype, WK_DIMS(batch, heads, queries, depth));
  return wk_transpose(s, wk_new(s, q->device, q->dtype, WK_DIMS(batch, queries, heads, depth)), 1,
                      2);
}

/* The formula's products are in the compute type, with one matrix for each key head. */
static void widen(wk_scope *s, wk_attention *p) {
  wk_dtype dtype = wk_compute_dtype(p->q->dtype);
  p->k = wk_prim_packed(s, p->k, dtype);
  p->v = wk_prim_packed(s, p->v, dtype);
}

/* `x` as a matrix for each head of `shared`, which neighbouring heads of `x` have in common. */
static wk_tensor *by_key_head(wk_scope *s, wk_tensor *x, const wk_tensor *shared) {
  int64_t count = wk_size(shared, 0) * wk_size(shared, 1);
  int64_t rows = wk_size(x, 1) / wk_greater(wk_size(shared, 1), 1) * wk_size(x, 2);
  return wk_reshape(s, wk_cast(s, x, shared->dtype), WK_DIMS(count, rows, wk_size(x, 3)));
}

/* x @ shared */
static wk_tensor *grouped_product(wk_scope *s, wk_tensor *x, wk_tensor *shared) {
  return wk_reshape(s, wk_bmm(s, by_key_head(s, x, shared), by_key_head(s, shared, shared)),
                    WK_DIMS(wk_size(x, 0), wk_size(x, 1), wk_size(x, 2), wk_size(shared, 3)));
}

/* The weights of `count` queries from `first` on, before dropout. */
static wk_tensor *weights_of(wk_scope *s, const wk_attention *p, int64_t first, int64_t count) {
  wk_tensor *q = wk_narrowed(s, p->q, 2, first, count);
  wk_tensor *scores =
      wk_mul(s, grouped_product(s, q, wk_transpose(s, p->k, 2, 3)), wk_float(s, p->scale));
  wk_tensor *hidden = wk_float(s, -INFINITY);
  if (p->causal) {
    wk_tensor *all = wk_ones(s, WK_DIMS(count, wk_size(p->k, 2)), WK_BOOL, p->q->device);
    scores = wk_where(s, wk_tril(s, all, first), scores, hidden);
  }
  wk_tensor *mask = p->mask;
  if (mask && wk_size(mask, -2) > 1) mask = wk_narrowed(s, mask, mask->rank - 2, first, count);
  if (mask)
    scores = mask->dtype == WK_BOOL ? wk_where(s, mask, scores, hidden)
                                    : wk_add(s, scores, mask, WK_ONE);
  return wk_safe_softmax(s, scores, -1, p->k->dtype);
}

static wk_tensor *dropout_gain(wk_scope *s, const wk_attention *p) {
  return wk_float(s, p->dropout < 1 ? 1 / (1 - p->dropout) : 0);
}

static wk_tensor *dropped_out(wk_scope *s, const wk_attention *p, wk_tensor *weights) {
  if (p->dropout == 0) return weights;
  wk_tensor *kept = wk_new(s, p->q->device, WK_BOOL, wk_sizes(weights));
  wk_bernoulli_(s, kept, 1 - p->dropout, NULL);
  return wk_mul(s, wk_mul(s, weights, kept), dropout_gain(s, p));
}

/* So many that their scores take about as much room as the keys do, or else are few. */
static int64_t queries_in_block(const wk_attention *p) {
  enum { FEW_SCORES = 1 << 18 };
  int64_t each = wk_size(p->q, 0) * wk_size(p->q, 1) * wk_size(p->k, 2);
  int64_t most = wk_greater(wk_greater(wk_numel(p->q), wk_numel(p->k)), FEW_SCORES);
  return wk_greater(most / wk_greater(each, 1), 1);
}

/* For what the fused primitive does not serve. */
static void by_blocks(wk_scope *s, wk_attention p, wk_tensor *out) {
  int64_t queries = wk_size(p.q, 2);
  int64_t block = queries_in_block(&p);
  widen(s, &p);
  for (int64_t first = 0; first < queries && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    int64_t count = wk_lesser(block, queries - first);
    wk_tensor *weights = dropped_out(s, &p, weights_of(s, &p, first, count));
    wk_copy_(s, wk_narrowed(s, out, 2, first, count), grouped_product(s, weights, p.v), false);
    wk_frame_close(s, frame, NULL);
  }
}

/* As in ATen, weights that `kept` drops are returned without the gain that makes up for them. */
static wk_pair with_weights(wk_scope *s, wk_attention p, wk_tensor *kept) {
  kept = p.dropout > 0 ? wk_attention_like_scores(s, &p, kept, "dropout_mask") : NULL;
  if (!wk_ok(s)) return WK_FAILED2;
  widen(s, &p);
  wk_tensor *weights = weights_of(s, &p, 0, wk_size(p.q, 2));
  weights = kept ? wk_where(s, wk_cast(s, kept, WK_BOOL), weights, wk_float(s, 0))
                 : dropped_out(s, &p, weights);
  wk_tensor *out = grouped_product(s, weights, p.v);
  if (kept) out = wk_mul(s, out, dropout_gain(s, &p));
  return (wk_pair){wk_attention_unfold(s, &p, wk_cast(s, out, p.q->dtype)),
                   wk_attention_unfold(s, &p, wk_cast(s, weights, p.q->dtype))};
}

static wk_tensor *slice_of(wk_scope *s, wk_tensor *x, int dim, int64_t index) {
  return x && wk_size(x, dim) > 1 ? wk_narrowed(s, x, x->rank + dim, index, 1) : x;
}

/* A dimension before the heads, counted from the end, to go through one step at a time, or 0.
 * Folding several of them into one, or widening, would copy an operand that repeats itself along
 * one. */
static int dim_to_step(const wk_tensor *const *repeatable, wk_dims sizes, bool widens) {
  int outermost = 0;
  int count = 0;
  bool repeats = false;
  for (int dim = -4; dim >= -sizes.count; dim--) {
    if (sizes.values[sizes.count + dim] <= 1) continue;
    outermost = dim;
    count++;
    for (int i = 0; i < 3; i++)
      repeats = repeats || (repeatable[i] && (wk_size(repeatable[i], dim) == 1 ||
                                              wk_stride(repeatable[i], dim) == 0));
  }
  return repeats && (count > 1 || widens) ? outermost : 0;
}

/* softmax(scale * query @ key^T + mask) @ value, over [..., heads, length, depth]. A bool mask says
 * what may be seen, and a query that sees nothing gives zeros. With `is_causal` query i sees keys
 * 0 to i. With `enable_gqa` neighbouring query heads share a head of key and value. The matrix of
 * scores is never built. */
WK_OP(scaled_dot_product_attention, "scaled_dot_product_attention", "", (TENSOR, query),
      (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
      (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  wk_triple qkv = {query, key, value};
  bool is_fused = dropout_p == 0 && wk_size(query, -1) <= WK_MAX_DEPTH && wk_numel(key) > 0;
  bool may_step = !is_fused || query->rank > 4 || key->rank > 4 || value->rank > 4;
  wk_shape shape = may_step ? wk_attention_scores(s, qkv, attn_mask, enable_gqa) : (wk_shape){0};
  int dim = dim_to_step((const wk_tensor *[]){key, value, is_fused ? attn_mask : NULL},
                        wk_shape_dims(&shape), !is_fused);
  if (dim && wk_ok(s)) {
    shape.sizes[shape.rank - 1] = wk_size(value, -1);
    wk_tensor *whole = wk_new(s, query->device, query->dtype, wk_shape_dims(&shape));
    for (int64_t i = 0; i < wk_size(whole, dim) && wk_numel(whole) > 0 && wk_ok(s); i++) {
      wk_frame frame = wk_frame_open(s);
      wk_scaled_dot_product_attention_out(s, slice_of(s, whole, dim, i), slice_of(s, query, dim, i),
                                          slice_of(s, key, dim, i), slice_of(s, value, dim, i),
                                          slice_of(s, attn_mask, dim, i), dropout_p, is_causal,
                                          scale, enable_gqa);
      wk_frame_close(s, frame, NULL);
    }
    return whole;
  }

  wk_attention p = wk_attention_pose(s, qkv, attn_mask, dropout_p, is_causal, scale, enable_gqa);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *out = new_result(s, &p);
  if (is_fused)
    wk_prim_attention(s, out, (wk_triple){p.q, p.k, p.v}, p.mask, p.scale, p.causal);
  else
    by_blocks(s, p, out);
  return wk_attention_unfold(s, &p, out);
}

/* The result of wk_scaled_dot_product_attention, and the weights [..., heads, queries, keys] that
 * gave it. With `dropout_p`, a `dropout_mask` says which weights to keep. */
WK_OP2(scaled_dot_product_attention_with_weights, "_scaled_dot_product_attention_math_for_mps", "",
       (TENSOR, query), (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None),
       (FLOAT, dropout_p, 0), (BOOL, is_causal, False), (TENSOR, dropout_mask, None),
       (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  wk_attention p = wk_attention_pose(s, (wk_triple){query, key, value}, attn_mask, dropout_p,
                                     is_causal, scale, enable_gqa);
  return with_weights(s, p, dropout_mask);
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

/* total += x^T @ y, summed over the heads that share one of the contiguous `total`. */
static void add_product(wk_scope *s, wk_tensor *total, wk_tensor *x, wk_tensor *y) {
  wk_tensor *stack = by_key_head(s, total, total);
  wk_prim_matmul(s, stack, wk_transpose(s, by_key_head(s, x, total), 1, 2),
                 by_key_head(s, y, total), stack, WK_ONE, WK_ONE);
}

static void add_gradients(wk_scope *s, const wk_attention *p, wk_tensor *of_out, int64_t first,
                          int64_t count, wk_triple gradients) {
  of_out = wk_narrowed(s, of_out, 2, first, count);
  wk_tensor *weights = weights_of(s, p, first, count);
  wk_tensor *of_weights = grouped_product(s, of_out, wk_transpose(s, p->v, 2, 3));
  wk_tensor *mean = wk_sum(s, wk_mul(s, weights, of_weights), WK_DIMS(3), true, WK_DTYPE_NONE);
  wk_tensor *of_scores =
      wk_mul(s, wk_mul(s, weights, wk_sub(s, of_weights, mean, WK_ONE)), wk_float(s, p->scale));
  wk_copy_(s, wk_narrowed(s, gradients.first, 2, first, count), grouped_product(s, of_scores, p->k),
           false);
  add_product(s, gradients.second, of_scores, wk_narrowed(s, p->q, 2, first, count));
  add_product(s, gradients.third, weights, of_out);
}

/* The gradients of query, key and value, from that of attention with no dropout. All have four
 * dimensions and one batch size, and neighbouring query heads may share a head of key and value.
 * The weights are worked out again, a block of queries at a time. */
WK_OP3(scaled_dot_product_attention_backward, "", "", (TENSOR, grad_out), (TENSOR, query),
       (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (BOOL, is_causal, False),
       (SCALAR, scale, None)) {
  wk_attention p =
      wk_attention_pose(s, (wk_triple){query, key, value}, attn_mask, 0, is_causal, scale, true);
  if (!wk_ok(s)) return WK_FAILED3;
  wk_dims result =
      WK_DIMS(wk_size(query, 0), wk_size(query, 1), wk_size(query, 2), wk_size(value, 3));
  if (p.q != query || p.k != key || p.v != value || !wk_same_dims(wk_sizes(grad_out), result))
    wk_fail(s, WK_ERROR_VALUE,
            "expected four dimensions and no broadcasting, got sizes %s, %s, %s and %s",
            wk_show(wk_sizes(grad_out)).text, wk_show(wk_sizes(query)).text,
            wk_show(wk_sizes(key)).text, wk_show(wk_sizes(value)).text);
  wk_check_dtype(s, grad_out, "grad_out", query->dtype);
  widen(s, &p);
  wk_triple gradients = {wk_new_like(s, query, query->device, query->dtype),
                         wk_zeros(s, wk_sizes(key), p.k->dtype, key->device),
                         wk_zeros(s, wk_sizes(value), p.v->dtype, key->device)};
  int64_t queries = wk_size(query, 2);
  int64_t block = queries_in_block(&p);
  for (int64_t first = 0; first < queries && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    add_gradients(s, &p, grad_out, first, wk_lesser(block, queries - first), gradients);
    wk_frame_close(s, frame, NULL);
  }
  return (wk_triple){gradients.first, wk_cast(s, gradients.second, key->dtype),
                     wk_cast(s, gradients.third, key->dtype)};
}
