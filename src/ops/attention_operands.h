/* The operands of attention, in the one shape that the ops work on. */
#pragma once

#include "ops/ops.h"

/* A call with its leading sizes broadcast and folded, so that all is [batch, heads,
 * length, depth]. */
typedef struct wk_attention {
  wk_tensor *q, *k, *v;
  wk_tensor *mask; /* NULL, or it broadcasts to the scores */
  wk_shape scores; /* their sizes as the caller sees them */
  double scale, dropout;
  bool causal;
} wk_attention;

/* Checks the operands, and gives the sizes of their scores. */
wk_shape wk_attention_scores(wk_scope *s, wk_triple qkv, const wk_tensor *mask, bool grouped);

/* Checks the operands, and folds them. */
wk_attention wk_attention_pose(wk_scope *s, wk_triple qkv, wk_tensor *mask, double dropout,
                               bool causal, wk_scalar scale, bool grouped);

/* Something that broadcasts to the scores, folded as they are. */
wk_tensor *wk_attention_like_scores(wk_scope *s, const wk_attention *p, wk_tensor *x,
                                    const char *name);

/* A result or the weights, with the caller's leading sizes. */
wk_tensor *wk_attention_unfold(wk_scope *s, const wk_attention *p, wk_tensor *x);
