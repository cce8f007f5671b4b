/* Fused attention, and its gradients. */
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
 * no key gives zeros.
 *
 * Rows are numbered along [batch, head, query], from `first_row`. With a `seed`, an int64, only the
 * weights that kernels/weight_draws.h keeps count. All results are multiplied by `gain`.
 * `statistics` gets each row's log-sum-exp at its number, as two terms of the compute type: the
 * greatest score, and the rest. Their sum would lose the second beside a mask of -1e9. */
enum { WK_MAX_DEPTH = 1024 };
typedef struct wk_attention_command {
  int64_t batch, key_heads, group, queries, keys, depth, value_depth;
  wk_heads out, q, k, v, mask;
  wk_bits scale;
  bool causal;
  wk_operand used; /* absent, or an int32 from which on the mask hides every key */

  wk_operand seed, statistics; /* either may be absent */
  int64_t first_row, threshold;
  wk_bits gain;
} wk_attention_command;

/* The gradients of q, k and v, from that of `out`. The forward command is all read. It computes in
 * float32, has statistics, and has rows from 0 and depths above 0. */
typedef struct wk_attention_gradient_command {
  wk_attention_command forward;
  wk_heads of_out, of_q, of_k, of_v;
} wk_attention_gradient_command;

/* What training adds. There is a seed if there is dropout, and `statistics` is NULL or
 * contiguous. */
typedef struct wk_training {
  double dropout;
  wk_tensor *seed, *statistics;
  int64_t first_row;
} wk_training;

/* All are [batch, heads, length, depth]. */
typedef struct wk_attending {
  wk_tensor *q, *k, *v;
  wk_tensor *mask; /* NULL, or it broadcasts to the scores */
  double scale;
  bool causal;
  wk_training training;
} wk_attending;

/* What makes up for the weights that are dropped. */
static inline double wk_dropout_gain(double dropout) {
  return dropout < 1 ? 1 / (1 - dropout) : 0;
}

/* Results must have adjacent features. */
void wk_prim_attention(wk_scope *s, wk_tensor *out, wk_attending how);
void wk_prim_attention_gradient(wk_scope *s, wk_triple of_qkv, wk_tensor *of_out, wk_tensor *out,
                                wk_attending how);

/* Which of the weights of `count` queries from `first` on are kept, as new bools. */
wk_tensor *wk_prim_kept_weights(wk_scope *s, wk_attending how, int64_t first, int64_t count);
