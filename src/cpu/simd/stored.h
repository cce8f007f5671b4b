/* The wk_stored_loops of S. */

static void NAME(load)(void *tile, const void *source, int64_t stride, int64_t count) {
  T *restrict to = tile;
  const S *restrict from = source;
  if (stride == 1) {
    int64_t i = 0;
#if PASTE(HAS_CONVERSIONS_, S)
    for (; i + LANES_f32 <= count; i += LANES_f32) {
      lanes_f32 lanes = PASTE(load_lanes_, S)(from + i);
      memcpy(to + i, &lanes, sizeof lanes);
    }
#endif
    for (; i < count; i++)
      to[i] = LOAD(S, from[i]);
  } else if (stride == 0) {
    T value = LOAD(S, *from);
    for (int64_t i = 0; i < count; i++)
      to[i] = value;
  } else {
    for (int64_t i = 0; i < count; i++)
      to[i] = LOAD(S, from[i * stride]);
  }
}

static void NAME(store)(void *destination, int64_t stride, const void *tile, int64_t count) {
  S *to = destination;
  const T *from = tile;
  if (stride == 1) {
    int64_t i = 0;
#if PASTE(HAS_CONVERSIONS_, S)
    for (; i + LANES_f32 <= count; i += LANES_f32)
      PASTE(store_lanes_, S)(to + i, load_lanes_f32(from + i));
#endif
    for (; i < count; i++)
      to[i] = STORE(S, from[i]);
  } else {
    for (int64_t i = 0; i < count; i++)
      to[i * stride] = STORE(S, from[i]);
  }
}

static void NAME(add_at)(void *table, const int64_t *places, const void *values, int64_t stride,
                         int64_t count) {
  for (int64_t i = 0; i < count; i++) {
    S *entry = (S *)table + places[i];
    *entry = STORE(S, F(add)(LOAD(S, *entry), LOAD(S, ((const S *)values)[i * stride])));
  }
}

/* Shuffling the two halves together rotates the bits of each element's place by one, and compilers
 * vectorize it. As many shuffles as a row has bits exchange the rows and the columns. */
static void NAME(turn)(void *to, int64_t to_row, const void *from, int64_t from_column) {
  enum { SIDE = WK_LINE_BYTES / sizeof(S), HALF = SIDE * SIDE / 2 };
  _Alignas(WK_LINE_BYTES) S squares[2][2 * HALF];
  for (int64_t c = 0; c < SIDE; c++) {
    const S *line = (const S *)from + c * from_column;
    __builtin_prefetch(line + SIDE * from_column, 0, 2);
    memcpy(squares[0] + c * SIDE, line, WK_LINE_BYTES);
  }
  int side = 0;
  for (int reach = 1; reach < SIDE; reach *= 2, side = !side) {
    const S *restrict old = squares[side];
    S *restrict shuffled = squares[!side];
    for (int64_t i = 0; i < HALF; i++) {
      shuffled[2 * i] = old[i];
      shuffled[2 * i + 1] = old[HALF + i];
    }
  }
  for (int64_t r = 0; r < SIDE; r++) {
    S *line = (S *)to + r * to_row;
    __builtin_prefetch(line + SIDE, 1, 2);
    memcpy(line, squares[side] + r * SIDE, WK_LINE_BYTES);
  }
}

static const wk_stored_loops NAME(stored_loops) = {NAME(load), NAME(store), NAME(add_at),
                                                   NAME(turn)};
