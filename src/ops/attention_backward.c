/* The gradients of attention. The weights are worked out again, by the fused primitive or by the
 * formula. */
#include "ops/attention_formula.h"

/* Running sums in the compute type, with the operands' sizes. Either the first three are NULL, or
 * the last is. */
typedef struct gradients {
  wk_tensor *query, *key, *value, *mask;
} gradients;

static wk_tensor *new_total(wk_scope *s, wk_tensor *like) {
  return wk_zeros_like(s, like, wk_compute_dtype(like->dtype), like->device, WK_FORMAT_PRESERVE);
}

/* total += x, the gradient of a folded operand, summed over all that stood for one element. */
static void add_unfolded(wk_scope *s, const wk_attention *p, wk_tensor *total, wk_tensor *x) {
  if (!total || wk_numel(x) == 0) return;
  int64_t heads = wk_size(total, -3);
  int64_t group = wk_size(x, 1) / heads;
  if (group > 1) {
    x = wk_reshape(s, x, WK_DIMS(wk_size(x, 0), heads, group, wk_size(x, 2), wk_size(x, 3)));
    x = wk_sum(s, x, WK_DIMS(2), false, WK_DTYPE_NONE);
  }
  wk_shape shape = p->scores;
  int64_t spread[WK_MAX_RANK];
  int count = 0;
  for (int dim = -shape.rank; dim < 0; dim++) {
    if (dim >= -3) shape.sizes[shape.rank + dim] = wk_size(x, dim);
    if (shape.sizes[shape.rank + dim] != wk_size(total, dim)) spread[count++] = dim;
  }
  x = wk_reshape(s, x, wk_shape_dims(&shape));
  if (count) x = wk_sum(s, x, (wk_dims){spread, count}, true, WK_DTYPE_NONE);
  wk_add_out(s, total, total, wk_reshape(s, x, wk_sizes(total)), WK_ONE);
}

/* total += x^T @ y, summed over the heads that share one of the contiguous `total`. */
static void add_product(wk_scope *s, wk_tensor *total, wk_tensor *x, wk_tensor *y) {
  wk_tensor *stack = wk_attention_by_key_head(s, total, total);
  wk_prim_matmul(s, stack, wk_transpose(s, wk_attention_by_key_head(s, x, total), 1, 2),
                 wk_attention_by_key_head(s, y, total), stack, WK_ONE, WK_ONE);
}

/* Here the sums for key and value are folded, as `of_out` is. */
static void add_block(wk_scope *s, const wk_attention *p, wk_tensor *of_out, int64_t first,
                      int64_t count, gradients totals) {
  of_out = wk_attention_rows(s, of_out, first, count);
  wk_tensor *weights = wk_attention_weights(s, p, first, count);
  wk_tensor *kept = wk_attention_draw(s, p, first, count);
  wk_tensor *of_weights =
      wk_attention_drop(s, p, wk_attention_product(s, of_out, wk_transpose(s, p->v, 2, 3)), kept);
  wk_tensor *mean = wk_sum(s, wk_mul(s, weights, of_weights), WK_DIMS(3), true, WK_DTYPE_NONE);
  wk_tensor *of_scores = wk_mul(s, weights, wk_sub(s, of_weights, mean, WK_ONE));
  if (totals.mask) {
    add_unfolded(s, p, wk_attention_rows(s, totals.mask, first, count), of_scores);
    return;
  }
  wk_mul_out(s, of_scores, of_scores, wk_float(s, p->scale));
  add_unfolded(s, p, wk_attention_rows(s, totals.query, first, count),
               wk_attention_product(s, of_scores, p->k));
  add_product(s, totals.key, of_scores, wk_attention_rows(s, p->q, first, count));
  add_product(s, totals.value, wk_attention_drop(s, p, weights, kept), of_out);
}

static void add_blocks(wk_scope *s, wk_attention p, wk_tensor *of_out, gradients totals) {
  if (!wk_ok(s)) return;
  int64_t queries = wk_size(p.q, 2);
  int64_t block = wk_attention_block(&p);
  wk_attention_widen(s, &p);
  of_out =
      wk_reshape(s, of_out, WK_DIMS(wk_size(p.q, 0), wk_size(p.q, 1), queries, wk_size(p.v, 3)));
  gradients folded = totals;
  if (!totals.mask) {
    folded.key = wk_zeros(s, wk_sizes(p.k), p.k->dtype, p.k->device);
    folded.value = wk_zeros(s, wk_sizes(p.v), p.v->dtype, p.v->device);
  }
  for (int64_t first = 0; first < queries && wk_ok(s); first += block) {
    wk_frame frame = wk_frame_open(s);
    add_block(s, &p, of_out, first, wk_lesser(block, queries - first), folded);
    wk_frame_close(s, frame, NULL);
  }
  if (totals.mask) return;
  add_unfolded(s, &p, totals.key, folded.key);
  add_unfolded(s, &p, totals.value, folded.value);
}

static void add_steps(wk_scope *s, const wk_attention_call *call, wk_tensor *of_out,
                      gradients totals) {
  int dim = wk_attention_dim_to_step(call, wk_sizes(of_out), true);
  if (!dim) {
    add_blocks(s, wk_attention_pose(s, call), of_out, totals);
    return;
  }
  for (int64_t i = 0; i < wk_size(of_out, dim) && wk_ok(s); i++) {
    wk_frame frame = wk_frame_open(s);
    wk_attention_call step = wk_attention_step(s, *call, dim, i);
    add_steps(s, &step, wk_attention_slice(s, of_out, dim, i),
              (gradients){wk_attention_slice(s, totals.query, dim, i),
                          wk_attention_slice(s, totals.key, dim, i),
                          wk_attention_slice(s, totals.value, dim, i),
                          wk_attention_slice(s, totals.mask, dim, i)});
    wk_frame_close(s, frame, NULL);
  }
}

static void check_shaped(wk_scope *s, const wk_tensor *x, const char *name, wk_shape scores,
                         int64_t depth, wk_dtype dtype) {
  if (!x || !wk_ok(s)) return;
  scores.sizes[scores.rank - 1] = depth;
  wk_check_has_sizes(s, x, name, wk_shape_dims(&scores));
  wk_check_dtype(s, x, name, dtype);
}

/* `out` may be NULL. */
static bool check_backward(wk_scope *s, const wk_attention_call *call, const wk_tensor *of_out,
                           const wk_tensor *out) {
  wk_shape scores = wk_attention_scores(s, call);
  wk_dtype dtype = call->query->dtype;
  const wk_tensor *seed = call->training.seed;
  check_shaped(s, of_out, "grad_out", scores, wk_size(call->value, -1), dtype);
  check_shaped(s, out, "out", scores, wk_size(call->value, -1), dtype);
  check_shaped(s, call->training.statistics, "logsumexp", scores, 2, wk_compute_dtype(dtype));
  if (call->training.dropout > 0 && !(seed && seed->dtype == WK_INT64 && seed->rank == 0))
    wk_fail(s, WK_ERROR_VALUE, "with `dropout_p`, expected the `seed` that the forward pass gave");
  return wk_ok(s);
}

/* The primitive gives a gradient for each folded element, so none may stand for several. */
static bool fuses(wk_scope *s, const wk_attention_call *call) {
  const wk_tensor *operands[] = {call->query, call->key, call->value};
  wk_shape scores = wk_attention_scores(s, call);
  int64_t batch = wk_product((wk_dims){scores.sizes, (int)wk_greater(scores.rank - 3, 0)});
  int64_t heads = scores.rank > 2 ? scores.sizes[scores.rank - 3] : 1;
  bool suits = call->training.statistics && call->training.statistics->dtype == WK_FLOAT32 &&
               wk_size(call->query, -3) == heads && heads > 0 &&
               wk_size(call->key, -3) == wk_size(call->value, -3) &&
               !wk_attention_dim_to_step(call, wk_shape_dims(&scores), false);
  for (int i = 0; i < WK_COUNT(operands); i++) {
    const wk_tensor *x = operands[i];
    suits = suits && wk_numel(x) > 0 &&
            wk_numel(x) == batch * wk_size(x, -3) * wk_size(x, -2) * wk_size(x, -1);
  }
  return suits;
}

static wk_triple fused_gradients(wk_scope *s, wk_attention_call call, wk_tensor *of_out,
                                 wk_tensor *out) {
  call.training.statistics = wk_prim_packed(s, call.training.statistics, WK_FLOAT32);
  wk_attention p = wk_attention_pose(s, &call);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  wk_triple found = {wk_attention_new_rows(s, p.q, wk_size(p.q, 3)),
                     wk_attention_new_rows(s, p.k, wk_size(p.k, 3)),
                     wk_attention_new_rows(s, p.v, wk_size(p.v, 3))};
  wk_dims folded = WK_DIMS(wk_size(p.q, 0), wk_size(p.q, 1), wk_size(p.q, 2), wk_size(p.v, 3));
  wk_prim_attention_gradient(s, found, wk_reshape(s, of_out, folded), wk_reshape(s, out, folded),
                             wk_attending_of(&p));
  return (wk_triple){wk_reshape(s, found.first, wk_sizes(call.query)),
                     wk_reshape(s, found.second, wk_sizes(call.key)),
                     wk_reshape(s, found.third, wk_sizes(call.value))};
}

/* The gradients of query, key and value, from that of the result of
 * wk_scaled_dot_product_attention_forward, its arguments and its results. It is slower without
 * `out` and `logsumexp`. The matrix of scores is never built. */
WK_OP3(scaled_dot_product_attention_backward, "", "", (TENSOR, grad_out), (TENSOR, query),
       (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask, None), (FLOAT, dropout_p, 0),
       (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False),
       (TENSOR, seed, None), (TENSOR, out, None), (TENSOR, logsumexp, None)) {
  wk_training training = {dropout_p, dropout_p > 0 ? seed : NULL, logsumexp};
  wk_attention_call call = {query, key, value, attn_mask, training, is_causal, scale, enable_gqa};
  if (!check_backward(s, &call, grad_out, out)) return WK_FAILED_TRIPLE;
  if (out && fuses(s, &call)) return fused_gradients(s, call, grad_out, out);
  gradients totals = {new_total(s, query), new_total(s, key), new_total(s, value), NULL};
  if (wk_numel(grad_out) > 0) add_steps(s, &call, grad_out, totals);
  return (wk_triple){wk_cast(s, totals.query, query->dtype), wk_cast(s, totals.key, key->dtype),
                     wk_cast(s, totals.value, value->dtype)};
}

/* Likewise, the gradient of a mask of floats. */
WK_OP(scaled_dot_product_attention_mask_backward, "", "", (TENSOR, grad_out), (TENSOR, query),
      (TENSOR, key), (TENSOR, value), (TENSOR, attn_mask), (FLOAT, dropout_p, 0),
      (BOOL, is_causal, False), (SCALAR, scale, None), (BOOL, enable_gqa, False),
      (TENSOR, seed, None)) {
  if (!wk_check_float(s, attn_mask)) return wk_poison;
  wk_training training = {dropout_p, dropout_p > 0 ? seed : NULL};
  wk_attention_call call = {query, key, value, attn_mask, training, is_causal, scale, enable_gqa};
  if (!check_backward(s, &call, grad_out, NULL)) return wk_poison;
  gradients totals = {.mask = new_total(s, attn_mask)};
  if (wk_numel(grad_out) > 0) add_steps(s, &call, grad_out, totals);
  return wk_cast(s, totals.mask, attn_mask->dtype);
}
