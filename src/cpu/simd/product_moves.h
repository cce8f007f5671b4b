/* Blocks of S on their way into a product, and out of it. */

INLINE void NAME(widen_square)(T *to, int64_t to_row, const S *from, int64_t from_column) {
  lanes square[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) {
    __builtin_prefetch(from + (i + LANES) * from_column, 0, 2);
    square[i] = LOAD_LANES(S, from + i * from_column);
  }
  TRANSPOSE(square);
  UNROLLED for (int i = 0; i < LANES; i++) memcpy(to + i * to_row, &square[i], sizeof(lanes));
}

static void NAME(widen)(wk_array to, wk_array from, int64_t rows, int64_t columns) {
  T *restrict out = (T *)to.data;
  const S *restrict in = (const S *)from.data;
  if (from.column == 1) {
    for (int64_t r = 0; r < rows; r++, out += to.row, in += from.row) {
      int64_t c = 0;
      for (; LANES > 1 && c + LANES <= columns; c += LANES) {
        __builtin_prefetch(in + PACKED_ROWS * from.row + c, 0, 2);
        lanes values = LOAD_LANES(S, in + c);
        memcpy(out + c, &values, sizeof values);
      }
      for (; c < columns; c++)
        out[c] = LOAD(S, in[c]);
    }
    return;
  }
  for (int64_t first = 0; first < columns; first += LANES) {
    const S *line = in + first * from.column;
    int64_t r = 0;
    for (; from.row == 1 && first + LANES <= columns && r + LANES <= rows; r += LANES)
      NAME(widen_square)(out + r * to.row + first, to.row, line + r, from.column);
    for (int64_t count = LESSER(LANES, columns - first); r < rows; r++)
      for (int64_t c = 0; c < count; c++)
        out[r * to.row + first + c] = LOAD(S, line[r * from.row + c * from.column]);
  }
}

/* A complex row is followed by i times itself, which the imaginary parts of `a` then multiply. */
INLINE void NAME(pack_panel)(T *to, wk_array from, int64_t rows, int64_t columns) {
  const int64_t to_row = PANEL_COLUMNS * PARTS;
  for (int64_t r = 0; columns < PANEL_COLUMNS && r < rows; r++)
    memset(to + r * to_row, 0, PANEL_BYTES);
  NAME(widen)((wk_array){(char *)to, .row = to_row}, from, rows, columns);
#if T_CLASS == COMPLEX_CLASS
  for (T *line = to; line < to + rows * to_row; line += to_row)
    for (int64_t c = 0; c < PANEL_COLUMNS; c++)
      line[PANEL_COLUMNS + c] = F(make)(-line[c].im, line[c].re);
#endif
}

static void NAME(pack)(wk_packed b, int64_t first, wk_array from, int64_t rows) {
  /* Memory is read forwards, in as many streams as the hardware follows. */
  int64_t step = from.column == 1 ? PACKED_ROWS : rows;
  for (int64_t row = 0; row < rows; row += step) {
    for (int64_t column = 0; column < b.columns; column += PANEL_COLUMNS) {
      T *to = (T *)b.data + (column * b.depth + (first + row) * PANEL_COLUMNS) * PARTS;
      NAME(pack_panel)
      (to, wk_array_at(from, row, column), LESSER(step, rows - row),
       LESSER(PANEL_COLUMNS, b.columns - column));
    }
  }
}

INLINE void NAME(end_row)(T *restrict sums, int64_t columns, const wk_ending *ending, int64_t row) {
  if (ending->alpha) {
    T alpha = SCALAR(T, *ending->alpha);
    for (int64_t c = 0; c < columns; c++)
      sums[c] = F(mul)(alpha, sums[c]);
  }
  if (!ending->addend.data) return;
  const S *addend = (const S *)ending->addend.data + row * ending->addend.row;
  const int64_t step = ending->addend.column;
  if (!ending->beta && step == 1) {
    for (int64_t c = 0; c < columns; c++)
      sums[c] = F(add)(sums[c], LOAD(S, addend[c]));
  } else if (!ending->beta && step == 0) {
    for (int64_t c = 0; c < columns; c++)
      sums[c] = F(add)(sums[c], LOAD(S, addend[0]));
  } else {
    T beta = ending->beta ? SCALAR(T, *ending->beta) : CONVERT(i32, T, 1);
    for (int64_t c = 0; c < columns; c++)
      sums[c] = F(add)(sums[c], F(mul)(beta, LOAD(S, addend[c * step])));
  }
}

INLINE void NAME(narrow_square)(S *to, int64_t to_column, const T *from, int64_t from_row) {
  lanes square[LANES];
  UNROLLED for (int i = 0; i < LANES; i++) square[i] = LOAD_LANES(T, from + i * from_row);
  TRANSPOSE(square);
  T values[LANES][LANES];
  memcpy(values, square, sizeof values);
  for (int i = 0; i < LANES; i++) {
    __builtin_prefetch(to + i * to_column + WK_BAND_ROWS, 1, 2);
#pragma omp simd
    for (int j = 0; j < LANES; j++)
      to[i * to_column + j] = STORE(S, values[i][j]);
  }
}

static void NAME(finish)(wk_array to, wk_array from, int64_t rows, int64_t columns,
                         const wk_ending *ending) {
  S *out = (S *)to.data;
  T *sums = (T *)from.data;
  for (int64_t r = 0; r < rows; r++) {
    NAME(end_row)(sums + r * from.row, columns, ending, r);
    for (int64_t c = 0; to.column == 1 && to.data != from.data && c < columns; c++)
      out[r * to.row + c] = STORE(S, sums[r * from.row + c]);
  }
  for (int64_t first = 0; to.column != 1 && first < columns; first += LANES) {
    int64_t r = 0;
    for (; to.row == 1 && first + LANES <= columns && r + LANES <= rows; r += LANES)
      NAME(narrow_square)
    (out + r + first * to.column, to.column, sums + r * from.row + first, from.row);
    for (int64_t c = first; c < LESSER(first + LANES, columns); c++)
      for (int64_t i = r; i < rows; i++)
        out[i * to.row + c * to.column] = STORE(S, sums[i * from.row + c]);
  }
}
