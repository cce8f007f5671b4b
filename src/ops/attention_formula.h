/* Attention's formula, a block of queries at a time. It serves what the fused primitives do not:
 * deep heads, the weights, and the gradients of masks, of operands that broadcast and of float64.
 */
#pragma once

#include "ops/attention_operands.h"

/* Puts keys and values in the compute type, with one matrix for each key head. The rest of this
 * file expects that. */
void wk_attention_widen(wk_scope *s, wk_attention *p);

/* So many queries that their scores take about as much room as the keys do, or else are few. */
int64_t wk_attention_block(const wk_attention *p);

/* `x` as a matrix for each head of `shared`, which neighbouring heads of `x` have in common. */
wk_tensor *wk_attention_by_key_head(wk_scope *s, wk_tensor *x, const wk_tensor *shared);

/* x @ shared */
wk_tensor *wk_attention_product(wk_scope *s, wk_tensor *x, wk_tensor *shared);

/* The rows of `count` queries from `first` on, of a tensor that may broadcast along them. */
wk_tensor *wk_attention_rows(wk_scope *s, wk_tensor *x, int64_t first, int64_t count);

/* The weights of those queries, before dropout. */
wk_tensor *wk_attention_weights(wk_scope *s, const wk_attention *p, int64_t first, int64_t count);

/* Which of those dropout keeps. With no dropout, gives NULL. */
wk_tensor *wk_attention_draw(wk_scope *s, const wk_attention *p, int64_t first, int64_t count);

/* `x` times the gain where `kept`, and zero elsewhere. It stays as it is if `kept` is NULL. */
wk_tensor *wk_attention_drop(wk_scope *s, const wk_attention *p, wk_tensor *x, wk_tensor *kept);
