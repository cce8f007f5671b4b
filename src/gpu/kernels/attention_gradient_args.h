/* The arguments of the kernels for the gradients of attention.
 *
 * One launch finds those of the queries, and another, OF_KEYS, those of the keys and values, so no
 * sum is shared between groups. The two are mirror images. A group has some `own` lines of one
 * head, and goes through the `other` lines that they meet:
 *
 *              own             other           out
 *   queries    q, of_out       k, v            of_q
 *   OF_KEYS    k, v            q, of_out       of_k, of_v */

typedef struct {
  wk_heads_args own[2], other[2], out[2], mask;
  wk_bits scale, gain;
  u32 heads, pairs; /* of own lines: in a batch entry, and in all */
  u32 group, lines, other_lines, depth, value_depth;
  u32 line_blocks, column_blocks;
  u32 section; /* the pairs whose lines stay in the cache together */
  u32 threshold, causal;
} wk_attention_gradient_args;

/* What both need to know of a query. A weight is 2 ^ ((score - peak) * log2(e) - logarithm), and
 * `mean` is that of the gradients of the weights, by the weights, over the gain. */
typedef struct ALIGNED(16) {
  f32 peak, logarithm, mean;
  u32 word; /* for dropout */
} wk_attention_note;

typedef struct {
  wk_heads_args out, of_out;
  wk_bits gain;
  i64 rows, heads, queries, value_depth;
  i64 statistics, seed; /* offsets; the second may be -1 */
} wk_attention_notes_args;
