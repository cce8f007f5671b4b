/* The arguments of softmax and normalization. */

typedef struct {
  wk_rows_args rows;
  i32 logarithm, safe;
} wk_softmax_args;

typedef struct {
  wk_rows_args rows;
  wk_bits epsilon;
  i64 weight, bias; /* -1 if absent */
  i64 mean, scale;
} wk_norm_args;
