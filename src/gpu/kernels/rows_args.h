/* The arguments of normalization, and of the gradients of rows. */

/* Each is -1 if absent. */
typedef struct {
  i64 weight, bias, mean, spread;
} wk_norm_offsets;

typedef struct {
  wk_rows_args rows;
  wk_bits epsilon;
  wk_norm_offsets parameters;
} wk_norm_args;

typedef struct {
  wk_loop_args loop;
  wk_norm_args norm;
  i64 slab_rows;
} wk_norm_channels_args;

typedef struct {
  wk_rows_args rows;
  i64 values;
  i64 weight, mean, scale; /* each is -1 if absent */
} wk_row_gradient_args;
