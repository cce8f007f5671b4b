/* The expression that a product goes through, or two that are PAIRED. Its other inputs are fetched
 * by a function of their own, so that a kernel can ask for them early. */

#define EXTRA_FIELD(i, slot, tag) tag at##i;
typedef struct {
  INPUTS(EXTRA_FIELD, EXTRA_FIELD, SKIP, EXTRA_FIELD)
  u8 unused; /* a struct cannot be empty */
} extras;

INLINE i64 place(ARGUMENT const wk_matrix_args *matrix, i64 batch, i64 row, i64 column) {
  return matrix->offset + batch * matrix->batch + row * matrix->row + column * matrix->column;
}

#define EXTRA_PLACE(i) place(&args->inputs[i], batch, row, column)
#define FETCH_ELEMENT(i, slot, tag) others.at##i = input##i[EXTRA_PLACE(i)];
#define FETCH_POSITION(i, slot, tag) others.at##i = EXTRA_PLACE(i);

INLINE extras fetch_extras(ARGUMENT const wk_epilogue_args *args, i64 batch, i64 row,
                           i64 column INPUT_POINTERS) {
  extras others;
  others.unused = 0;
  INPUTS(FETCH_ELEMENT, FETCH_ELEMENT, SKIP, FETCH_POSITION)
  return others;
}

#define PICK_EXTRA(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, others.at##i);
#define PICK_CONSTANT(i, slot, tag)                                                                \
  const COMPUTE(tag) v##i = SCALAR(COMPUTE(tag), args->constants[i]);

INLINE S end_with(ARGUMENT const wk_epilogue_args *args, extras others, T first, T second) {
#ifdef EVALUATE
  const T v0 = LOAD(S, STORE(S, first));
#if PAIRED
  const T v1 = LOAD(S, STORE(S, second));
#endif
  INPUTS(PICK_EXTRA, PICK_EXTRA, PICK_CONSTANT, PICK_EXTRA)
  EVALUATE(T)
  return STORE(S, result);
#else
  return STORE(S, first);
#endif
}
