/* The wk_stored_loops of S. */

static void NAME(load)(void *tile, const void *source, int64_t stride, int64_t count) {
  T *restrict to = tile;
  const S *restrict from = source;
  if (stride == 1) {
    for (int64_t i = 0; i < count; i++)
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
    for (int64_t i = 0; i < count; i++)
      to[i] = STORE(S, from[i]);
  } else {
    for (int64_t i = 0; i < count; i++)
      to[i * stride] = STORE(S, from[i]);
  }
}

static const wk_stored_loops NAME(stored_loops) = {NAME(load), NAME(store)};
