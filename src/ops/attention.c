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

/* A call with its leading sizes broadcast and folded, so that all is [batch, heads, length, depth].
 */
typedef struct problem {
  wk_tensor *q, *k, *v;
  wk_tensor *mask; /* NULL, or it broadcasts to the scores */
  wk_shape scores; /* their sizes as the caller sees them */
  double scale, dropout;
  bool causal;
} problem;

/* Something that broadcasts to the scores, folded as they are. */
static wk_tensor *like_scores(wk_scope *s, const problem *p, wk_tensor *x, const char *name) {
  wk_shape leading = p->scores;
  leading.rank -= 2;
  if (!x || !wk_ok(s) || !wk_check_expands(s, x, name, wk_shape_dims(&p->scores))) return x;
  return leading.rank > 2 ? in_four_dims(s, x, leading, wk_size(x, -3)) : x;
}

static problem pose(wk_scope *s, wk_triple qkv, wk_tensor *mask, double dropout, bool causal,
                    wk_scalar scale, bool grouped) {
  problem p = {.dropout = dropout, .causal = causal};
  if (!(dropout >= 0 && dropout <= 1))
    wk_fail(s, WK_ERROR_VALUE, "`dropout_p` must be from 0 to 1, got %g", dropout);
  if (!check_operands(s, qkv, mask)) return p;
  wk_tensor *q = qkv.first;
  wk_tensor *k = qkv.second;
  wk_tensor *v = qkv.third;
  wk_shape leading = leading_sizes(s, qkv, grouped);
  if (grouped) {
    int64_t key_group = group_size(s, q, k);
    int64_t value_group = group_size(s, q, v);
    if (wk_size(k, -3) != wk_size(v, -3)) {
      k = repeat_heads(s, k, key_group);
      v = repeat_heads(s, v, value_group);
    }
  }
  int64_t key_heads = wk_size(k, -3) == 1 ? wk_size(v, -3) : wk_size(k, -3);
  p.q = in_four_dims(s, q, leading, leading.rank ? leading.sizes[leading.rank - 1] : 1);
  p.k = in_four_dims(s, k, leading, key_heads);
  p.v = in_four_dims(s, v, leading, key_heads);
  p.scores = leading;
  wk_shape_push(s, &p.scores, wk_size(q, -2));
  wk_shape_push(s, &p.scores, wk_size(k, -2));
  p.mask = like_scores(s, &p, mask, "attn_mask");
  p.scale =
      scale.dtype ? wk_scalar_to_double(scale) : 1 / sqrt((double)wk_greater(wk_size(q, -1), 1));
  return p;
}

/* A result or the weights, with the caller's leading sizes. */
static wk_tensor *unfolded(wk_scope *s, const problem *p, wk_tensor *x) {
  wk_shape shape = p->scores;
  shape.sizes[shape.rank - 1] = wk_size(x, -1);
  wk_dims sizes = wk_shape_dims(&shape);
  return wk_same_dims(wk_sizes(x), sizes) ? x : wk_reshape(s, x, sizes);
}

/* The result's dimensions lie in memory as the query's do, so undoing a transpose is free. */
static wk_tensor *new_result(wk_scope *s, const problem *p) {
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
static void widen(wk_scope *s, problem *p) {
  wk_dtype dtype = wk_compute_dtype(p->q->dtype);
  p->k = wk_prim_packed(s, p->k, dtype);
  p->v = wk_prim_packed(s, p->v, dtype);
}

/* x @ shared, where neighbouring heads of `x` have one head of `shared`. */
static wk_tensor *grouped_product(wk_scope *s, wk_tensor *x, wk_tensor *shared) {
  int64_t count = wk_size(shared, 0) * wk_size(shared, 1);
  int64_t rows = wk_size(x, 1) / wk_greater(wk_size(shared, 1), 1) * wk_size(x, 2);
  wk_tensor *left =
      wk_reshape(s, wk_cast(s, x, shared->dtype), WK_DIMS(count, rows, wk_size(x, 3)));
  wk_tensor *right = wk_reshape(s, shared, WK_DIMS(count, wk_size(shared, 2), wk_size(shared, 3)));
  return wk_reshape(s, wk_bmm(s, left, right),
                    WK_DIMS(wk_size(x, 0), wk_size(x, 1), wk_size(x, 2), wk_size(shared, 3)));
}

/* The weights of `count` queries from `first` on, before dropout. */
static wk_tensor *weights_of(wk_scope *s, const problem *p, int64_t first, int64_t count) {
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

static wk_tensor *dropout_gain(wk_scope *s, const problem *p) {
  return wk_float(s, p->dropout < 1 ? 1 / (1 - p->dropout) : 0);
}

static wk_tensor *dropped_out(wk_scope *s, const problem *p, wk_tensor *weights) {
  if (p->dropout == 0) return weights;
  wk_tensor *kept = wk_new(s, p->q->device, WK_BOOL, wk_sizes(weights));
  wk_bernoulli_(s, kept, 1 - p->dropout, NULL);
  return wk_mul(s, wk_mul(s, weights, kept), dropout_gain(s, p));
}

/* For what the fused primitive does not serve. A block's scores take about as much room as the
 * keys do, or else are few. */
static void by_blocks(wk_scope *s, problem p, wk_tensor *out) {
  enum { FEW_SCORES = 1 << 18 };
  int64_t queries = wk_size(p.q, 2);
  int64_t each = wk_size(p.q, 0) * wk_size(p.q, 1) * wk_size(p.k, 2);
  int64_t most = wk_greater(wk_greater(wk_numel(p.q), wk_numel(p.k)), FEW_SCORES);
  int64_t block = wk_greater(most / wk_greater(each, 1), 1);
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
static wk_pair with_weights(wk_scope *s, problem p, wk_tensor *kept) {
  kept = p.dropout > 0 ? like_scores(s, &p, kept, "dropout_mask") : NULL;
  if (!wk_ok(s)) return WK_FAILED2;
  widen(s, &p);
  wk_tensor *weights = weights_of(s, &p, 0, wk_size(p.q, 2));
  weights = kept ? wk_where(s, wk_cast(s, kept, WK_BOOL), weights, wk_float(s, 0))
                 : dropped_out(s, &p, weights);
  wk_tensor *out = grouped_product(s, weights, p.v);
  if (kept) out = wk_mul(s, out, dropout_gain(s, &p));
  return (wk_pair){unfolded(s, &p, wk_cast(s, out, p.q->dtype)),
                   unfolded(s, &p, wk_cast(s, weights, p.q->dtype))};
}

/* softmax(scale * query @ key^T + mask) @ value, over [..., heads, length, depth]. A bool mask says
 * what may be seen, and a query that sees nothing gives zeros. With `is_causal` query i sees keys
 * 0 to i. With `enable_gqa` neighbouring query heads share a head of key and value. The matrix of
 * scores is never built. */
WK_OP(scaled_dot_product_attention, "scaled_dot_product_attention", "", (TENSOR, query),
      (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
      (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  problem p =
      pose(s, (wk_triple){query, key, value}, attn_mask, dropout_p, is_causal, scale, enable_gqa);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *out = new_result(s, &p);
  if (dropout_p == 0 && wk_size(query, -1) <= WK_MAX_DEPTH && wk_numel(key) > 0)
    wk_prim_attention(s, out, (wk_triple){p.q, p.k, p.v}, p.mask, p.scale, p.causal);
  else
    by_blocks(s, p, out);
  return unfolded(s, &p, out);
}

/* The result of wk_scaled_dot_product_attention, and the weights [..., heads, queries, keys] that
 * gave it. With `dropout_p`, a `dropout_mask` says which weights to keep. */
WK_OP2(scaled_dot_product_attention_with_weights, "_scaled_dot_product_attention_math_for_mps", "",
       (TENSOR, query), (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None),
       (FLOAT, dropout_p, 0), (BOOL, is_causal, False), (TENSOR, dropout_mask, None),
       (SCALAR, scale, None), (BOOL, enable_gqa, False)) {
  problem p =
      pose(s, (wk_triple){query, key, value}, attn_mask, dropout_p, is_causal, scale, enable_gqa);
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
