/* The product of a band of rows with packed panels, in T. */
#if T_CLASS != BOOL_CLASS

#if T_CLASS != INTEGER_CLASS
typedef R F(part);
#elif T_BYTES == 4
typedef u32 F(part); /* unsigned, so that it wraps */
#else
typedef u64 F(part);
#endif
typedef F(part) F(vector) __attribute__((vector_size(sizeof(lanes_f32)), aligned(1), may_alias));

/* One strip by one panel. `vectors` is a constant, so the sums live in registers. */
INLINE void F(multiply_strip)(const wk_band *band, int64_t row, int64_t column, int vectors) {
  enum { AHEAD = 8 * PANEL_VECTORS, LINE = WK_LINE_BYTES / sizeof(F(vector)) };
  const T *panel = (const T *)band->b.data + column * band->b.depth * PARTS;
  const F(vector) *b = (const F(vector) *)panel;
  F(vector) sums[WK_STRIP_ROWS][PANEL_VECTORS];
  UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
    UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] = (F(vector)){0};
  }

  for (int64_t run = 0; run < band->run_count; run++) {
    const uintptr_t *starts = band->runs[run] + row;
    for (int64_t i = 0; i < band->run_length * PARTS; i++, b += PANEL_VECTORS) {
      UNROLLED for (int v = 0; v < vectors; v += LINE) __builtin_prefetch(b + AHEAD + v);
      UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
        F(part) a = ((const F(part) *)starts[r])[band->skipped * PARTS + i];
        UNROLLED for (int v = 0; v < vectors; v++) sums[r][v] += a * b[v];
      }
    }
  }

  T *out = (T *)band->sums.data + row * band->sums.row + column;
  const int64_t out_row = band->sums.row;
  const int64_t rows = band->rows - row;
  const bool adds = band->adds;
  UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
    if (r == rows) break;
    F(vector) *to = (F(vector) *)(out + r * out_row);
    UNROLLED for (int v = 0; v < vectors; v++) {
      __builtin_prefetch((F(vector) *)(out + (r + WK_STRIP_ROWS) * out_row) + v, 1, 2);
      if (adds) sums[r][v] += to[v];
      to[v] = sums[r][v];
    }
  }
}

static void F(multiply)(const wk_band *band) {
  for (int64_t row = 0; row < band->rows; row += WK_STRIP_ROWS) {
    for (int64_t column = 0; column < band->b.columns; column += PANEL_COLUMNS) {
      int64_t vectors = CEIL_DIV(band->b.columns - column, PANEL_COLUMNS / PANEL_VECTORS);
      if (vectors >= PANEL_VECTORS)
        F(multiply_strip)(band, row, column, PANEL_VECTORS);
      else if (vectors == 1)
        F(multiply_strip)(band, row, column, 1);
      else if (vectors == 2)
        F(multiply_strip)(band, row, column, 2);
      else
        F(multiply_strip)(band, row, column, PANEL_VECTORS - 1);
    }
  }
}

#endif
