/* The arguments of the attention kernels. */

typedef struct {
  i64 offset, batch, head, position, feature;
} wk_heads_args;

typedef struct {
  wk_heads_args out, q, k, v, mask;
  wk_bits scale;
  i64 keys, chunk;
  i64 count; /* of result elements, when merging */
  u32 key_heads, group, rows, depth, value_depth;
  u32 row_blocks, column_blocks, splits;
  u32 columns; /* the threads that share one value: a power of two */
  u32 causal;
} wk_attention_args;
