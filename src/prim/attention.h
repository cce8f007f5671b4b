/* Fused attention. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

/* Strides over [batch, head, position, feature]. In all but a mask, features are adjacent. */
typedef struct wk_heads {
  wk_operand at;
  int64_t batch, head, position, feature;
} wk_heads;

/* out = softmax(scale * q @ k^T + mask) @ v, where `group` query heads share each key head.
 * The mask is absent, bool or float. Under `causal`, query i sees keys 0 to i. A query that sees
 * no key gives zeros. */
enum { WK_MAX_DEPTH = 1024 };
typedef struct wk_attention_command {
  int64_t batch, key_heads, group, queries, keys, depth, value_depth;
  wk_heads out, q, k, v, mask;
  wk_bits scale;
  bool causal;
  wk_operand used; /* absent, or an int32 from which on the mask hides every key */
} wk_attention_command;

/* All are [batch, heads, length, depth]. The mask is NULL or broadcasts to the scores. */
void wk_prim_attention(wk_scope *s, wk_tensor *out, wk_triple qkv, wk_tensor *mask, double scale,
                       bool causal);
