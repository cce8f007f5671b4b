/* Folds rows of values into rows of a table, in a fixed order and in T. Operands: the table, the
 * sorted keys that name its rows (negative ones name none), the row of values for each key, the
 * values, and the partial results.
 *
 * A segment is a run of equal keys, and its head's item folds it. So that no item has to walk a
 * very long one, an earlier launch that `continues` folds the part with which each later block
 * begins. */

INLINE T NAME(keep)(i32 keep, T a, T b) {
#if T_CLASS != COMPLEX_CLASS
  if (keep == WK_KEEP_GREATEST) return a > b || IS_NAN(a) ? a : b;
  if (keep == WK_KEEP_LEAST) return a < b || IS_NAN(a) ? a : b;
#endif
  if (keep == WK_KEEP_LAST) return b;
  return keep == WK_KEEP_SUM ? F(add)(a, b) : F(mul)(a, b);
}

/* On a GPU, neighbouring items take neighbouring columns. */
#define COLUMN (ON_HOST ? span * SPAN + k : span + k * own.spans)
#define EACH_COLUMN                                                                                \
  UNROLL                                                                                           \
  for (int k = 0; k < (ON_HOST ? LESSER((i64)SPAN, own.columns - span * SPAN) : SPAN); k++)        \
    if (ON_HOST || COLUMN < own.columns)

FLAT(segments) {
  enum { SPAN = WK_SEGMENT_SPAN(ON_HOST), BLOCK = WK_SEGMENT_BLOCK };
  const wk_segments_args own = args.segments;
  GLOBAL const i64 *keys = OPERAND(1, i64);
  GLOBAL const i64 *order = OPERAND(2, i64);
  GLOBAL T *partials = OPERAND(4, T);
  const i64 row = own.spans == 1 ? item : item / own.spans;
  const i64 span = item - row * own.spans;
  const i64 first = own.continues ? (row + 1) * BLOCK : row;
  const i64 key = keys[first];
  if (key < 0 || (first > 0 && keys[first - 1] == key) != (own.continues != 0)) return;

  T totals[SPAN];
  GLOBAL const S *values = OPERAND(3, S) + order[first] * own.value_row;
  EACH_COLUMN totals[k] = LOAD(S, values[COLUMN * own.value_column]);
  i64 next = first + 1;
  for (; next % BLOCK != 0 && next < own.rows && keys[next] == key; next++) {
    values = OPERAND(3, S) + order[next] * own.value_row;
    EACH_COLUMN totals[k] =
        NAME(keep)(own.keep, totals[k], LOAD(S, values[COLUMN * own.value_column]));
  }
  if (own.continues) {
    EACH_COLUMN partials[row * own.columns + COLUMN] = totals[k];
    return;
  }
  for (; next < own.rows && keys[next] == key; next += BLOCK) {
    GLOBAL const T *partial = partials + (next / BLOCK - 1) * own.columns;
    EACH_COLUMN totals[k] = NAME(keep)(own.keep, totals[k], LOAD(T, partial[COLUMN]));
  }
  EACH_COLUMN {
    GLOBAL S *entry = OPERAND(0, S) + key * own.table_row + COLUMN * own.table_column;
    *entry = STORE(S, NAME(keep)(own.keep, LOAD(S, *entry), totals[k]));
  }
}
#undef COLUMN
#undef EACH_COLUMN
