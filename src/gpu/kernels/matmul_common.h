/* What the matrix products share: their operands and their last step. */

#define MATMUL_PARAMETERS                                                                          \
  ARGS(wk_matmul_args), BUFFER(1, S, out), BUFFER(2, const S, a), BUFFER(3, const S, b),           \
      BUFFER(4, const S, addend) INPUT_PARAMETERS

INLINE void finish(ARGUMENT const wk_matmul_args *args, GLOBAL S *out, GLOBAL const S *addend,
                   i64 batch, i64 row, i64 column, T sum INPUT_POINTERS) {
  if (row >= args->m || column >= args->n) return;
  if (args->scales) sum = F(mul)(SCALAR(T, args->alpha), sum);
  if (args->adds) {
    T extra = LOAD(S, addend[place(&args->addend, batch, row, column)]);
    sum = F(add)(sum, F(mul)(SCALAR(T, args->beta), extra));
  }
  const extras others = fetch_extras(&args->epilogue, batch, row, column AND_INPUTS);
  out[place(&args->out, batch, row, column)] = end_with(&args->epilogue, others, sum, sum);
}
