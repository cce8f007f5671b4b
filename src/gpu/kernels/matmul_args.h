/* The arguments of the matrix products. */

typedef struct {
  i64 offset, batch, row, column;
} wk_matrix_args;

typedef struct {
  wk_matrix_args out, a, b, addend;
  wk_bits alpha, beta;
  i64 m, n, k;
  u32 down, across; /* the groups that share one matrix of results */
  i32 scales, adds; /* whether alpha and the addend matter */
} wk_matmul_args;
