/* Two matrices as the factors of a tiled product, with zeros beyond their edges. */

typedef struct {
  i64 offset, line, step, line_count;
} factor;

typedef struct {
  bool a_along_k, b_along_k;
  factor rows, columns;
} factors;

INLINE factors factors_of(ARGUMENT const wk_matmul_args *args, block mine, u32 me) {
  factors both = {
      args->a.column == 1,
      args->b.row == 1,
      {place(&args->a, mine.batch, mine.row, 0), args->a.row, args->a.column, args->m - mine.row},
      {place(&args->b, mine.batch, 0, mine.column), args->b.column, args->b.row,
       args->n - mine.column}};
  return both;
}

INLINE void fetch_slab(GLOBAL const S *data, factor x, i64 start, i64 k, u32 me,
                       PRIVATE T *values) {
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    i64 line = line_of(x.step == 1, i * THREADS + me);
    i64 depth = start + depth_of(x.step == 1, i * THREADS + me);
    bool inside = line < x.line_count && depth < k;
    values[i] = inside ? LOAD(S, data[x.offset + line * x.line + depth * x.step]) : ZERO;
  }
}

INLINE void fetch(ARGUMENT const wk_matmul_args *args, GLOBAL const S *a, GLOBAL const S *b,
                  PRIVATE const factors *both, i64 start, u32 me, PRIVATE T *from_a,
                  PRIVATE T *from_b) {
  fetch_slab(a, both->rows, start, args->k, me, from_a);
  fetch_slab(b, both->columns, start, args->k, me, from_b);
}
