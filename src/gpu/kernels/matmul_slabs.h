/* How a tiled product reads its factors: in slabs of TILE lines by DEPTH, which the group's threads
 * share out, with zeros beyond the edges. */

enum { DEPTH = T_BYTES * TILE > 256 ? 8 : 16, FETCHES = TILE * DEPTH / THREADS };

/* One factor, seen as lines (rows of a, columns of b) that run along k. */
typedef struct {
  i64 offset, line, step, line_count;
} factor;

INLINE factor rows_of(ARGUMENT const wk_matmul_args *args, block mine) {
  factor rows = {place(&args->a, mine.batch, mine.row, 0), args->a.row, args->a.column,
                 args->m - mine.row};
  return rows;
}

INLINE factor columns_of(ARGUMENT const wk_matmul_args *args, block mine) {
  factor columns = {place(&args->b, mine.batch, 0, mine.column), args->b.column, args->b.row,
                    args->n - mine.column};
  return columns;
}

/* Neighbouring threads take neighbouring elements, whichever way the factor lies. */
INLINE u32 line_of(factor x, u32 item) {
  return x.step == 1 ? item / DEPTH : item % TILE;
}

INLINE u32 depth_of(factor x, u32 item) {
  return x.step == 1 ? item % DEPTH : item / TILE;
}

INLINE void fetch(GLOBAL const S *data, factor x, i64 start, i64 k, u32 me, PRIVATE T *values) {
  UNROLL
  for (int i = 0; i < FETCHES; i++) {
    i64 line = line_of(x, i * THREADS + me);
    i64 depth = start + depth_of(x, i * THREADS + me);
    bool inside = line < x.line_count && depth < k;
    values[i] = inside ? LOAD(S, data[x.offset + line * x.line + depth * x.step]) : ZERO;
  }
}
