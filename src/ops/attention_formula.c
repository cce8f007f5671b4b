#include "ops/attention_formula.h"
#include "ops/notation.h"

#include <math.h>

void wk_attention_widen(wk_scope *s, wk_attention *p) {
  wk_dtype dtype = wk_compute_dtype(p->q->dtype);
  p->k = wk_prim_packed(s, p->k, dtype);
  p->v = wk_prim_packed(s, p->v, dtype);
}

int64_t wk_attention_block(const wk_attention *p) {
  enum { FEW_SCORES = 1 << 18 };
  int64_t each = wk_size(p->q, 0) * wk_size(p->q, 1) * wk_size(p->k, 2);
  int64_t most = wk_greater(wk_greater(wk_numel(p->q), wk_numel(p->k)), FEW_SCORES);
  return wk_greater(most / wk_greater(each, 1), 1);
}

wk_tensor *wk_attention_by_key_head(wk_scope *s, wk_tensor *x, const wk_tensor *shared) {
  int64_t count = wk_size(shared, 0) * wk_size(shared, 1);
  int64_t rows = wk_size(x, 1) / wk_greater(wk_size(shared, 1), 1) * wk_size(x, 2);
  return wk_reshape(s, wk_cast(s, x, shared->dtype), WK_DIMS(count, rows, wk_size(x, 3)));
}

wk_tensor *wk_attention_product(wk_scope *s, wk_tensor *x, wk_tensor *shared) {
  return wk_reshape(s,
                    wk_bmm(s, wk_attention_by_key_head(s, x, shared),
                           wk_attention_by_key_head(s, shared, shared)),
                    WK_DIMS(wk_size(x, 0), wk_size(x, 1), wk_size(x, 2), wk_size(shared, 3)));
}

wk_tensor *wk_attention_rows(wk_scope *s, wk_tensor *x, int64_t first, int64_t count) {
  return x && wk_size(x, -2) > 1 ? wk_narrowed(s, x, x->rank - 2, first, count) : x;
}

wk_tensor *wk_attention_weights(wk_scope *s, const wk_attention *p, int64_t first, int64_t count) {
  wk_tensor *q = wk_narrowed(s, p->q, 2, first, count);
  wk_tensor *scores =
      wk_mul(s, wk_attention_product(s, q, wk_transpose(s, p->k, 2, 3)), wk_float(s, p->scale));
  wk_tensor *hidden = wk_float(s, -INFINITY);
  if (p->causal) {
    wk_tensor *all = wk_ones(s, WK_DIMS(count, wk_size(p->k, 2)), WK_BOOL, p->q->device);
    scores = wk_where(s, wk_tril(s, all, first), scores, hidden);
  }
  wk_tensor *mask = wk_attention_rows(s, p->mask, first, count);
  if (mask)
    scores = mask->dtype == WK_BOOL ? wk_where(s, mask, scores, hidden)
                                    : wk_add(s, scores, mask, WK_ONE);
  return wk_safe_softmax(s, scores, -1, p->k->dtype);
}

wk_tensor *wk_attention_draw(wk_scope *s, const wk_attention *p, int64_t first, int64_t count) {
  return p->training.seed ? wk_prim_kept_weights(s, wk_attending_of(p), first, count) : NULL;
}

wk_tensor *wk_attention_drop(wk_scope *s, const wk_attention *p, wk_tensor *x, wk_tensor *kept) {
  double gain = wk_dropout_gain(p->training.dropout);
  return kept ? WK_MAP(s, x->dtype, "x * kept * gain", x, kept, gain) : x;
}
