/* The products of depthwise convolutions of S, with channels or places along the registers. */

/* One strip by `vectors` registers. That is a constant, so the sums live in registers. */
INLINE void NAME(columns_strip)(const wk_band *band, wk_array b, int64_t row, int64_t column,
                                int vectors) {
  T *out = (T *)band->sums.data + row * band->sums.row + column;
  const int64_t out_row = band->sums.row;
  lanes sums[WK_STRIP_ROWS][PANEL_VECTORS];
  const int64_t rows = band->rows - row;
  UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
    UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] =
        band->adds && r < rows ? LOAD_LANES(T, out + r * out_row + v * LANES) : (lanes){0};
  }
  for (int64_t run = 0; run < band->run_count; run++) {
    const T *weights = (const T *)b.data + run * b.row + column;
    UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
      const S *a = (const S *)band->runs[run][row + r] + column;
      UNROLLED for (int64_t v = 0; v < vectors; v++) sums[r][v] = MULTIPLY_ADD(
          sums[r][v], LOAD_LANES(S, a + v * LANES), LOAD_LANES(T, weights + v * LANES));
    }
  }
  UNROLLED for (int r = 0; r < WK_STRIP_ROWS; r++) {
    if (r == rows) break;
    UNROLLED for (int64_t v = 0; v < vectors; v++) {
      __builtin_prefetch(out + (r + WK_STRIP_ROWS) * out_row + v * LANES, 1, 2);
      memcpy(out + r * out_row + v * LANES, &sums[r][v], sizeof(lanes));
    }
  }
}

static void NAME(multiply_columns)(const wk_band *band, wk_array b) {
  enum { WIDE = LANES > 1 ? PANEL_VECTORS * LANES : 1 };
  for (int64_t row = 0; row < band->rows; row += WK_STRIP_ROWS) {
    int64_t column = 0;
    for (; LANES > 1 && column + WIDE <= band->b.columns; column += WIDE)
      NAME(columns_strip)(band, b, row, column, PANEL_VECTORS);
    for (; column < band->b.columns; column += LANES)
      NAME(columns_strip)(band, b, row, column, 1);
  }
}

static void NAME(correlate)(void *out, const void *in, int64_t count, const void *weights,
                            const int64_t *offsets, int64_t taps) {
  enum { VECTORS = LANES > 1 ? PANEL_VECTORS : 1 };
  for (int64_t i = 0; i < count; i += (int64_t)VECTORS * LANES) {
    lanes sums[VECTORS];
    memset(sums, 0, sizeof sums);
    for (int64_t t = 0; t < taps; t++) {
      const T *from = (const T *)in + i + offsets[t];
      UNROLLED for (int64_t v = 0; v < VECTORS; v++) sums[v] =
          MULTIPLY_ADD(sums[v], ((const T *)weights)[t], LOAD_LANES(T, from + v * LANES));
    }
    UNROLLED for (int64_t v = 0; v < VECTORS; v++)
        memcpy((T *)out + i + v * LANES, &sums[v], sizeof(lanes));
  }
}
