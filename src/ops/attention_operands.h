/* The operands of attention, in the one shape that the ops work on. */
#pragma once

#include "ops/ops.h"

/* The arguments, as the caller gave them. */
typedef struct wk_attention_call {
  wk_tensor *query, *key, *value, *mask;
  wk_training training;
  bool causal;
  wk_scalar scale;
  bool grouped;
} wk_attention_call;

/* A call with its leading sizes broadcast and folded, so that all is [batch, heads,
 * length, depth]. */
typedef struct wk_attention {
  wk_tensor *q, *k, *v;
  wk_tensor *mask; /* NULL, or it broadcasts to the scores */
  wk_shape scores; /* their sizes as the caller sees them */
  double scale;
  bool causal;
  wk_training training;
} wk_attention;

static inline wk_attending wk_attending_of(const wk_attention *p) {
  return (wk_attending){p->q, p->k, p->v, p->mask, p->scale, p->causal, p->training};
}

/* Checks the operands, and gives the sizes of their scores. */
wk_shape wk_attention_scores(wk_scope *s, const wk_attention_call *call);

/* Checks the operands, and folds them. */
wk_attention wk_attention_pose(wk_scope *s, const wk_attention_call *call);

/* A dimension before the heads, counted from the end, to go through one step at a time, or 0.
 * Folding several of them into one, or widening, would copy an operand that repeats itself along
 * one. */
int wk_attention_dim_to_step(const wk_attention_call *call, wk_dims scores, bool widens);

/* One step's part of a tensor, which may be NULL or broadcast along `dim`, and of a call. */
wk_tensor *wk_attention_slice(wk_scope *s, wk_tensor *x, int dim, int64_t index);
wk_attention_call wk_attention_step(wk_scope *s, wk_attention_call call, int dim, int64_t index);

/* Something that broadcasts to the scores, folded as they are. */
wk_tensor *wk_attention_like_scores(wk_scope *s, const wk_attention *p, wk_tensor *x,
                                    const char *name);

/* A new tensor of `depth` features for each row of the folded `x`. Its dimensions lie in memory as
 * those of `x` do, so undoing a transpose is free. */
wk_tensor *wk_attention_new_rows(wk_scope *s, const wk_tensor *x, int64_t depth);

/* A result or the weights, with the caller's leading sizes. */
wk_tensor *wk_attention_unfold(wk_scope *s, const wk_attention *p, wk_tensor *x);
