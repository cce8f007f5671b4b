/* Folds rows of values into rows of a table, in a fixed order and in T. Operands: the table, the
 * sorted keys that name its rows (negative ones name none), the row of values for each key, the
 * values, and the partial results.
 *
 * A segment is a run of equal keys, and its head's item folds it. So that no item has to walk a
 * very long one, an earlier launch that `continues` folds the part with which each later block
 * begins. */

/* A GPU's items always take whole spans, of which the last column may stand several times.
 * Neighbouring items take neighbouring columns there, and an item's loads are all under way
 * together. */
#define SPAN WK_SEGMENT_SPAN(ON_HOST)
#define COLUMN (ON_HOST ? span * SPAN + k : span + k * own.spans)
#define EACH_COLUMN                                                                                \
  UNROLL                                                                                           \
  for (int k = 0; k < count; k++)
#define FETCH(to, tag, row, stride)                                                                \
  EACH_COLUMN(to)                                                                                  \
  [k] = LOAD(tag, (row)[(ON_HOST ? COLUMN : LESSER(COLUMN, own.columns - 1)) * (stride)])

INLINE void NAME(keep)(i32 keep, PRIVATE T *a, PRIVATE const T *b, int count) {
  if (keep == WK_KEEP_SUM) EACH_COLUMN a[k] = F(add)(a[k], b[k]);
  if (keep == WK_KEEP_PRODUCT) EACH_COLUMN a[k] = F(mul)(a[k], b[k]);
  if (keep == WK_KEEP_LAST) EACH_COLUMN a[k] = b[k];
#if T_CLASS != COMPLEX_CLASS
  if (keep == WK_KEEP_GREATEST) EACH_COLUMN a[k] = a[k] > b[k] || IS_NAN(a[k]) ? a[k] : b[k];
  if (keep == WK_KEEP_LEAST) EACH_COLUMN a[k] = a[k] < b[k] || IS_NAN(a[k]) ? a[k] : b[k];
#endif
}

INLINE void NAME(fold_span)(const wk_segments_args own, i64 row, i64 span, int count,
                            GLOBAL S *table, GLOBAL const i64 *keys, GLOBAL const i64 *order,
                            GLOBAL const S *matrix, GLOBAL T *partials) {
  const i64 first = own.continues ? (row + 1) * WK_SEGMENT_BLOCK : row;
  const i64 key = keys[first];
  if (key < 0 || (first > 0 && keys[first - 1] == key) != (own.continues != 0)) return;

  T totals[SPAN];
  T more[SPAN];
  GLOBAL const S *values = matrix + order[first] * own.value_row;
  FETCH(totals, S, values, own.value_column);
  i64 next = first + 1;
  for (; next % WK_SEGMENT_BLOCK != 0 && next < own.rows && keys[next] == key; next++) {
    values = matrix + order[next] * own.value_row;
    FETCH(more, S, values, own.value_column);
    NAME(keep)(own.keep, totals, more, count);
  }
  if (own.continues) {
    EACH_COLUMN if (COLUMN < own.columns) partials[row * own.columns + COLUMN] = totals[k];
    return;
  }
  for (; next < own.rows && keys[next] == key; next += WK_SEGMENT_BLOCK) {
    FETCH(more, T, partials + (next / WK_SEGMENT_BLOCK - 1) * own.columns, 1);
    NAME(keep)(own.keep, totals, more, count);
  }
  GLOBAL S *entries = table + key * own.table_row;
  FETCH(more, S, entries, own.table_column);
  NAME(keep)(own.keep, more, totals, count);
  EACH_COLUMN if (COLUMN < own.columns) entries[COLUMN * own.table_column] = STORE(S, more[k]);
}

#define FOLD_SPAN(row, span, count)                                                                \
  NAME(fold_span)                                                                                  \
  (own, row, span, count, OPERAND(0, S), OPERAND(1, i64), OPERAND(2, i64), OPERAND(3, S),          \
   OPERAND(4, T))

/* A single column is common, and gets code with no loops over a span. */
FLAT(segments) {
  const wk_segments_args own = args.segments;
  if (own.columns == 1) {
    FOLD_SPAN(item, 0, 1);
    return;
  }
  i64 span = item % own.spans;
  FOLD_SPAN(item / own.spans, span,
            ON_HOST ? (int)LESSER((i64)SPAN, own.columns - span * SPAN) : SPAN);
}
#undef FOLD_SPAN
#undef SPAN
#undef COLUMN
#undef EACH_COLUMN
#undef FETCH
