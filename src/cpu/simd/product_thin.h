/* Products of a few rows with a matrix of S. They read the matrix once, where it lies, and convert
 * it in registers, so a half type moves half the bytes. */

/* A block of `rows` by `columns` results. Both are constants, so the sums live in registers. */
INLINE void NAME(dot_block)(const wk_thin_product *p, int64_t row, int64_t column, int rows,
                            int columns) {
  const int64_t k = p->k;
  const int64_t a_row = p->a_row;
  const int64_t line = p->b_line;
  const T *a = (const T *)p->a + row * a_row;
  const S *b = (const S *)p->b + column * line;
  lanes sums[DOT_ROWS][DOT_COLUMNS];
  memset(sums, 0, sizeof sums);

  int64_t i = 0;
  for (; i + LANES <= k; i += LANES) {
    UNROLLED for (int c = 0; c < columns; c++) {
      /* Columns are too short for the hardware to see a stream, so ask for the next block. */
      if (LANES > 1) __builtin_prefetch(b + (c + columns) * line + i);
      lanes weights = LOAD_LANES(S, b + c * line + i);
      UNROLLED for (int r = 0; r < rows; r++) sums[r][c] =
          MULTIPLY_ADD(sums[r][c], LOAD_LANES(T, a + r * a_row + i), weights);
    }
  }
  UNROLLED for (int r = 0; r < rows; r++) {
    UNROLLED for (int c = 0; c < columns; c++) {
      T sum = SUM_LANES(sums[r][c]);
      for (int64_t j = i; j < k; j++)
        sum = F(add)(sum, F(mul)(a[r * a_row + j], LOAD(S, b[c * line + j])));
      T *out = (T *)p->out + (row + r) * p->out_row + column + c;
      *out = F(add)(*out, sum);
    }
  }
}

static void NAME(dots)(const wk_thin_product *p) {
  int64_t column = 0;
  for (; column + DOT_COLUMNS <= p->n; column += DOT_COLUMNS) {
    int64_t row = 0;
    for (; LANES > 1 && row + DOT_ROWS <= p->m; row += DOT_ROWS)
      NAME(dot_block)(p, row, column, DOT_ROWS, DOT_COLUMNS);
    for (; row < p->m; row++)
      NAME(dot_block)(p, row, column, 1, DOT_COLUMNS);
  }
  for (; column < p->n; column++)
    for (int64_t row = 0; row < p->m; row++)
      NAME(dot_block)(p, row, column, 1, 1);
}

/* Adds `lines` rows of the matrix, from `first` on, to one row of results. */
INLINE void NAME(axpy_block)(const wk_thin_product *p, int64_t row, int64_t first, int lines) {
  const int64_t n = p->n;
  const int64_t line = p->b_line;
  const S *b = (const S *)p->b + first * line;
  T *out = (T *)p->out + row * p->out_row;
  T a[AXPY_LINES];
  memcpy(a, (const T *)p->a + row * p->a_row + first, (size_t)lines * sizeof(T));

  int64_t i = 0;
  for (; i + LANES <= n; i += LANES) {
    lanes sum = LOAD_LANES(T, out + i);
    UNROLLED for (int j = 0; j < lines; j++) {
      if (LANES > 1) __builtin_prefetch(b + (j + lines) * line + i);
      sum = MULTIPLY_ADD(sum, a[j], LOAD_LANES(S, b + j * line + i));
    }
    memcpy(out + i, &sum, sizeof sum);
  }
  for (; i < n; i++)
    for (int j = 0; j < lines; j++)
      out[i] = F(add)(out[i], F(mul)(a[j], LOAD(S, b[j * line + i])));
}

static void NAME(axpys)(const wk_thin_product *p) {
  int64_t first = 0;
  for (; first + AXPY_LINES <= p->k; first += AXPY_LINES)
    for (int64_t row = 0; row < p->m; row++)
      NAME(axpy_block)(p, row, first, AXPY_LINES);
  for (; first < p->k; first++)
    for (int64_t row = 0; row < p->m; row++)
      NAME(axpy_block)(p, row, first, 1);
}
