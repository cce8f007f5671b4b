/* The arguments of folds and selections. */

/* A run may be split into chunks, whose results are then adjacent. */
typedef struct {
  wk_loop_args loop;
  wk_bits identity;
  i64 length, step, chunk, divisor, takes_root;
} wk_reduce_args;

typedef struct {
  wk_reduce_args runs;
  wk_bits constants[WK_LOOP_OPERANDS];
  i64 steps[WK_LOOP_OPERANDS];
} wk_reduce_terms_args;
