/* The arguments of the matrix products. */

typedef struct {
  i64 offset, batch, row, column;
} wk_matrix_args;

typedef struct {
  wk_matrix_args inputs[WK_LOOP_OPERANDS - 1];
  wk_bits constants[WK_LOOP_OPERANDS - 1];
} wk_epilogue_args;

typedef struct {
  wk_matrix_args out, a, b, addend;
  wk_bits alpha, beta;
  i64 m, n, k;
  u32 down, across; /* the groups that share one matrix of results */
  i32 scales, adds; /* whether alpha and the addend matter */
  wk_epilogue_args epilogue;
} wk_matmul_args;

/* `values` and `scales` count bytes. An absent bias, parameter or index has an offset of -1. */
typedef struct {
  i64 values, scales, bias;
  wk_matrix_args out;
  i64 index_stride;
  u32 n, first_block;
  u32 ends, unused; /* whether it goes through the epilogue */
} wk_projection_args;

typedef struct {
  wk_projection_args projections[3];
  i64 in, norm_weight, norm_bias;
  i64 index, least, size;
  u64 op;
  i32 status;
  u32 m, k, half_width;
  u32 down; /* the groups that share one block of columns */
  u32 is_fixed;
  f32 epsilon;
  u32 exponent; /* of 2^4, in the bits of a float32 */
  wk_epilogue_args epilogue;
} wk_linear_args;
