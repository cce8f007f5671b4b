#include "ops/attention_operands.h"

#include <math.h>

static bool check_operands(wk_scope *s, const wk_attention_call *call) {
  const wk_tensor *q = call->query;
  const wk_tensor *k = call->key;
  const wk_tensor *v = call->value;
  const wk_tensor *mask = call->mask;
  double dropout = call->training.dropout;
  if (!(dropout >= 0 && dropout <= 1))
    wk_fail(s, WK_ERROR_VALUE, "`dropout_p` must be from 0 to 1, got %g", dropout);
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
static wk_shape leading_sizes(wk_scope *s, const wk_attention_call *call) {
  wk_tensor *parts[] = {call->query, call->key, call->value};
  for (int i = 0; i < WK_COUNT(parts); i++) {
    wk_shape shape = wk_shape_of(parts[i]);
    shape.rank = (int)wk_greater(shape.rank - 2, 0);
    if (call->grouped && i > 0 && shape.rank > 0) shape.sizes[shape.rank - 1] = 1;
    parts[i] = wk_restride(s, parts[i], 0, wk_shape_dims(&shape), parts[i]->strides);
  }
  return wk_broadcast(s, (wk_tensors){parts, WK_COUNT(parts)});
}

wk_tensor *wk_attention_like_scores(wk_scope *s, const wk_attention *p, wk_tensor *x,
                                    const char *name) {
  wk_shape leading = p->scores;
  leading.rank -= 2;
  if (!x || !wk_ok(s) || !wk_check_expands(s, x, name, wk_shape_dims(&p->scores))) return x;
  return leading.rank > 2 ? in_four_dims(s, x, leading, wk_size(x, -3)) : x;
}

wk_shape wk_attention_scores(wk_scope *s, const wk_attention_call *call) {
  if (!check_operands(s, call)) return (wk_shape){0};
  wk_shape scores = leading_sizes(s, call);
  wk_shape_push(s, &scores, wk_size(call->query, -2));
  wk_shape_push(s, &scores, wk_size(call->key, -2));
  if (call->mask) wk_check_expands(s, call->mask, "attn_mask", wk_shape_dims(&scores));
  return scores;
}

wk_attention wk_attention_pose(wk_scope *s, const wk_attention_call *call) {
  wk_attention p = {
      .scores = wk_attention_scores(s, call), .causal = call->causal, .training = call->training};
  if (!wk_ok(s)) return p;
  wk_tensor *q = call->query;
  wk_tensor *k = call->key;
  wk_tensor *v = call->value;
  wk_shape leading = p.scores;
  leading.rank -= 2;
  if (call->grouped) {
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
  p.mask = wk_attention_like_scores(s, &p, call->mask, "attn_mask");
  p.scale = call->scale.dtype ? wk_scalar_to_double(call->scale)
                              : 1 / sqrt((double)wk_greater(wk_size(q, -1), 1));
  return p;
}

wk_tensor *wk_attention_new_rows(wk_scope *s, const wk_tensor *x, int64_t depth) {
  int64_t batch = wk_size(x, 0);
  int64_t heads = wk_size(x, 1);
  int64_t length = wk_size(x, 2);
  bool heads_inside = wk_stride(x, 1) && wk_stride(x, 1) < wk_stride(x, 2);
  if (!heads_inside) return wk_new(s, x->device, x->dtype, WK_DIMS(batch, heads, length, depth));
  return wk_transpose(s, wk_new(s, x->device, x->dtype, WK_DIMS(batch, length, heads, depth)), 1,
                      2);
}

wk_tensor *wk_attention_unfold(wk_scope *s, const wk_attention *p, wk_tensor *x) {
  wk_shape shape = p->scores;
  shape.sizes[shape.rank - 1] = wk_size(x, -1);
  wk_dims sizes = wk_shape_dims(&shape);
  return wk_same_dims(wk_sizes(x), sizes) ? x : wk_reshape(s, x, sizes);
}

static bool repeats(const wk_tensor *x, int dim) {
  return x && (wk_size(x, dim) == 1 || wk_stride(x, dim) == 0);
}

int wk_attention_dim_to_step(const wk_attention_call *call, wk_dims scores, bool widens) {
  int outermost = 0;
  int count = 0;
  bool keys_repeat = false;
  bool mask_repeats = false;
  for (int dim = -4; dim >= -scores.count; dim--) {
    if (scores.values[scores.count + dim] <= 1) continue;
    outermost = dim;
    count++;
    keys_repeat = keys_repeat || repeats(call->key, dim) || repeats(call->value, dim);
    mask_repeats = mask_repeats || repeats(call->mask, dim);
  }
  bool would_copy = count > 1 ? keys_repeat || mask_repeats : keys_repeat && widens;
  return would_copy ? outermost : 0;
}

wk_tensor *wk_attention_slice(wk_scope *s, wk_tensor *x, int dim, int64_t index) {
  return x && wk_size(x, dim) > 1 ? wk_narrowed(s, x, x->rank + dim, index, 1) : x;
}

wk_attention_call wk_attention_step(wk_scope *s, wk_attention_call call, int dim, int64_t index) {
  call.query = wk_attention_slice(s, call.query, dim, index);
  call.key = wk_attention_slice(s, call.key, dim, index);
  call.value = wk_attention_slice(s, call.value, dim, index);
  call.mask = wk_attention_slice(s, call.mask, dim, index);
  wk_shape scores = wk_attention_scores(s, &call);
  call.training.first_row += index * wk_product((wk_dims){scores.sizes, scores.rank - 1});
  return call;
}
