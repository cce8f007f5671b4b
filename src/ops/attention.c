/* Scaled dot-product attention. */
#include "ops/ops.h"

#include <math.h>

static bool check_operands(wk_scope *s, wk_triple qkv, const wk_tensor *mask) {
  const wk_tensor *q = qkv.first;
  const wk_tensor *k = qkv.second;
  const wk_tensor *v = qkv.third;
  wk_check_dtype(s, k, "key", q->dtype);
  wk_check_dtype(s, v, "value", q->dtype);
  wk_check_float(s, q);
  if (q->rank < 2 || k->rank < 2 || v->rank < 2 || wk_size(q, -1) != wk_size(k, -1) ||
      wk_size(k, -2) != wk_size(v, -2))
    wk_fail(s, WK_ERROR_VALUE,
            "expected sizes [..., L, E], [..., S, E] and [..., S, V], got %s, %s and %s",
            wk_show(wk_sizes(q)).text, wk_show(wk_sizes(k)).text, wk_show(wk_sizes(v)).text);
  if (mask && mask->dtype != WK_BOOL && mask->dtype != WK_FLOAT32)
    wk_check_dtype(s, mask, "attn_mask", q->dtype);
  return wk_ok(s);
}

/* `x` with each head standing `times` times in a row. */
static wk_tensor *repeat_heads(wk_scope *s, wk_tensor *x, int64_t times) {
  if (times == 1) return x;
  wk_tensor *spread = wk_unsqueeze(s, x, -3);
  wk_shape shape = wk_shape_of(spread);
  if (!wk_ok(s)) return wk_poison;
  shape.sizes[shape.rank - 3] = times;
  spread = wk_expand(s, spread, wk_shape_dims(&shape), false);
  shape = wk_shape_of(x);
  shape.sizes[shape.rank - 3] *= times;
  return wk_reshape(s, spread, wk_shape_dims(&shape));
}

/* How many query heads share each head of `x`. */
static int64_t group_size(wk_scope *s, const wk_tensor *q, const wk_tensor *x) {
  int64_t heads = wk_size(q, -3);
  int64_t own = wk_size(x, -3);
  if (own == heads || own == 1) return 1;
  if (own > 0 && heads > 0 && heads % own == 0) return heads / own;
  wk_fail(s, WK_ERROR_VALUE,
          "the %" PRId64 " heads of key and value must divide the query's %" PRId64, own, heads);
  return 1;
}

/* `x` broadcast to the `leading` sizes, with `heads` as the last of those, and made 4-D. */
static wk_tensor *in_four_dims(wk_scope *s, wk_tensor *x, wk_shape leading, int64_t heads) {
  int64_t batch = wk_product((wk_dims){leading.sizes, (int)wk_greater(leading.rank - 1, 0)});
  wk_dims sizes = WK_DIMS(batch, heads, wk_size(x, -2), wk_size(x, -1));
  if (wk_same_dims(wk_sizes(x), sizes)) return x;
  if (leading.rank) leading.sizes[leading.rank - 1] = heads;
  wk_shape_push(s, &leading, wk_size(x, -2));
  wk_shape_push(s, &leading, wk_size(x, -1));
  return wk_reshape(s, wk_expand(s, x, wk_shape_dims(&leading), false), sizes);
}

/* The sizes before the last two that all three broadcast to. Grouped heads are the query's. */
static wk_shape leading_sizes(wk_scope *s, wk_triple qkv, bool grouped) {
  wk_tensor *parts[] = {qkv.first, qkv.second, qkv.third};
  for (int i = 0; i < WK_COUNT(parts); i++) {
    wk_shape shape = wk_shape_of(parts[i]);
    shape.rank = (int)wk_greater(shape.rank - 2, 0);
    if (grouped && i > 0 && shape.rank > 0) shape.sizes[shape.rank - 1] = 1;
    parts[i] = wk_restride(s, parts[i], 0, wk_shape_dims(&shape), parts[i]->strides);
  }
  return wk_broadcast(s, (wk_tensors){parts, WK_COUNT(parts)});
}

static wk_tensor *stacked(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  return wk_reshape(s, wk_cast(s, x, dtype),
                    WK_DIMS(wk_size(x, 0) * wk_size(x, 1), wk_size(x, 2), wk_size(x, 3)));
}

/* The formula itself, which builds the scores. It serves what the fused primitive does not. */
static wk_tensor *by_formula(wk_scope *s, wk_triple qkv, wk_tensor *mask, double scale, bool causal,
                             double dropout) {
  wk_tensor *q = qkv.first;
  wk_dtype dtype = wk_compute_dtype(q->dtype);
  int64_t group = group_size(s, q, qkv.second);
  if (wk_size(qkv.second, 1) == 1) group = wk_size(q, 1);
  wk_tensor *k = stacked(s, repeat_heads(s, qkv.second, group), dtype);
  wk_tensor *v = stacked(s, repeat_heads(s, qkv.third, group), dtype);
  wk_tensor *scores =
      wk_mul(s, wk_bmm(s, stacked(s, q, dtype), wk_transpose(s, k, 1, 2)), wk_float(s, scale));
  wk_shape flat = wk_shape_of(scores);
  scores = wk_view(s, scores, WK_DIMS(wk_size(q, 0), wk_size(q, 1), wk_size(q, 2), wk_size(k, 1)));

  wk_tensor *hidden = wk_float(s, -INFINITY);
  if (causal) {
    wk_tensor *all = wk_ones(s, WK_DIMS(wk_size(q, 2), wk_size(k, 1)), WK_BOOL, q->device);
    scores = wk_where(s, wk_tril(s, all, 0), scores, hidden);
  }
  if (mask)
    scores = mask->dtype == WK_BOOL ? wk_where(s, mask, scores, hidden)
                                    : wk_add(s, scores, mask, WK_ONE);
  wk_tensor *weights = wk_safe_softmax(s, wk_reshape(s, scores, wk_shape_dims(&flat)), -1, dtype);
  if (dropout > 0) {
    wk_tensor *kept =
        wk_bernoulli_(s, wk_new(s, q->device, dtype, wk_sizes(weights)), 1 - dropout, NULL);
    weights = wk_mul(s, wk_mul(s, weights, kept), wk_float(s, dropout < 1 ? 1 / (1 - dropout) : 0));
  }
  return wk_cast(s, wk_bmm(s, weights, v), q->dtype);
}

/* The result's dimensions lie in memory as the query's do, so undoing a transpose is free. */
static wk_tensor *fused(wk_scope *s, wk_triple qkv, wk_tensor *mask, double scale, bool causal) {
  wk_tensor *q = qkv.first;
  int64_t heads = wk_size(q, 1);
  int64_t depth = wk_size(qkv.third, 3);
  bool heads_inside = wk_stride(q, 1) && wk_stride(q, 1) < wk_stride(q, 2);
  wk_tensor *out =
      heads_inside
          ? wk_transpose(
                s,
                wk_new(s, q->device, q->dtype, WK_DIMS(wk_size(q, 0), wk_size(q, 2), heads, depth)),
                1, 2)
          : wk_new(s, q->device, q->dtype, WK_DIMS(wk_size(q, 0), heads, wk_size(q, 2), depth));
  wk_prim_attention(s, out, qkv, mask, scale, causal);
  return out;
}

/* softmax(scale * query @ key^T + mask) @ value, over [..., heads, length, depth]. A bool mask says
 * what may be seen, and a query that sees nothing gives zeros. With `is_causal` query i sees keys
 * 0 to i. With `enable_gqa` neighbouring query heads share a head of key and value. The scores are
 * only built for dropout, or for a depth above 1024. */
WK_OP(scaled_dot_product_attention, "scaled_dot_product_attention", "", (TENSOR, query),
      (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
      (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  if (!(dropout_p >= 0 && dropout_p <= 1))
    wk_fail(s, WK_ERROR_VALUE, "`dropout_p` must be from 0 to 1, got %g", dropout_p);
  if (!check_operands(s, (wk_triple){query, key, value}, attn_mask)) return wk_poison;
  wk_shape shape = leading_sizes(s, (wk_triple){query, key, value}, enable_gqa);
  if (enable_gqa) {
    int64_t key_group = group_size(s, query, key);
    int64_t value_group = group_size(s, query, value);
    if (wk_size(key, -3) != wk_size(value, -3)) {
      key = repeat_heads(s, key, key_group);
      value = repeat_heads(s, value, value_group);
    }
  }
  int64_t heads = shape.rank ? shape.sizes[shape.rank - 1] : 1;
  int64_t key_heads = wk_size(key, -3) == 1 ? wk_size(value, -3) : wk_size(key, -3);
  wk_triple qkv = {in_four_dims(s, query, shape, heads), in_four_dims(s, key, shape, key_heads),
                   in_four_dims(s, value, shape, key_heads)};

  wk_shape scores = shape;
  wk_shape_push(s, &scores, wk_size(query, -2));
  wk_shape_push(s, &scores, wk_size(key, -2));
  if (attn_mask && wk_check_expands(s, attn_mask, "attn_mask", wk_shape_dims(&scores)) &&
      shape.rank > 2)
    attn_mask = in_four_dims(s, attn_mask, shape, wk_size(attn_mask, -3));
  if (!wk_ok(s)) return wk_poison;

  int64_t depth = wk_size(query, -1);
  double factor = scale.dtype ? wk_scalar_to_double(scale) : 1 / sqrt((double)wk_greater(depth, 1));
  bool fusable = dropout_p == 0 && depth <= WK_MAX_DEPTH && wk_numel(key) > 0;
  wk_tensor *out = fusable ? fused(s, qkv, attn_mask, factor, is_causal)
                           : by_formula(s, qkv, attn_mask, factor, is_causal, dropout_p);
  scores.sizes[scores.rank - 1] = wk_size(value, -1);
  return wk_same_dims(wk_sizes(out), wk_shape_dims(&scores))
             ? out
             : wk_reshape(s, out, wk_shape_dims(&scores));
}
