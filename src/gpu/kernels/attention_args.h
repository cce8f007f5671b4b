/* The arguments of the attention kernels, and where they say that things are.
 *
 * A bundle is `group` query heads that share a key head, and `sharing` bundles have the same one.
 * Its rows are its queries, each with all of its heads. A pair is a bundle of one batch entry. */

typedef struct {
  i64 offset, batch, head, position, feature;
} wk_heads_args;

typedef struct {
  wk_heads_args out, q, k, v, mask;
  wk_heads_args numbers; /* whose places are the numbers of the rows */
  wk_bits scale, gain;
  i64 keys, chunk;      /* in all, and in a split */
  i64 used;             /* where the count of keys in use lies, or -1 */
  i64 seed, statistics; /* offsets; the second may be -1 */
  u32 pairs, bundles, group, sharing, rows, depth, value_depth;
  u32 blocks, row_blocks, column_blocks, splits;
  u32 section; /* the pairs whose keys and values stay in the cache together */
  u32 team;    /* the threads that merge one result: a power of two */
  u32 causal, threshold;
  u32 unused;
} wk_attention_args;
