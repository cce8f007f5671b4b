/* The two tiled products of attention, for a group of 8 by 16 threads. Factors come through group
 * memory in slabs of 16 along the sum. */

enum { ACROSS = 16, DOWN = THREADS / ACROSS, OWN_ROWS = ROWS / DOWN, OWN_KEYS = KEYS / ACROSS };
enum { FOURS = VALUE_DEPTH / 4 / ACROSS, TEAM = THREADS / ROWS, SLAB = 16 };

/* The fours in a line of a slab, and in a row of weights, with one more against bank conflicts. */
enum { SLAB_PITCH = SLAB / 4 + 1, WEIGHT_PITCH = KEYS / 4 + 1 };
enum { SLAB_FOURS = GREATER((ROWS + KEYS) * SLAB_PITCH, SLAB *VALUE_DEPTH / 4) };

typedef struct ALIGNED(16) {
  T at[4];
} four;

typedef struct ALIGNED(sizeof(S) * (WIDTH > 1 ? 4 : 1)) {
  S at[4];
} stored_four;

/* Features from `first` on, with zeros from `count` on. */
INLINE four read_four(GLOBAL const S *line, u32 first, u32 count) {
  four found = {{0, 0, 0, 0}};
  if (first >= count) return found;
#if WIDTH > 1
  stored_four stored = LOAD_PACK(stored_four, line + first);
  UNROLL
  for (int i = 0; i < 4; i++)
    found.at[i] = LOAD(S, stored.at[i]);
#else
  UNROLL
  for (int i = 0; i < 4; i++)
    if (first + i < count) found.at[i] = LOAD(S, line[first + i]);
#endif
  return found;
}

INLINE void score(GROUP const four *queries, GROUP const four *keys, PRIVATE T *scores) {
  for (int d = 0; d < SLAB / 4; d++) {
    four right[OWN_KEYS];
    UNROLL
    for (int j = 0; j < OWN_KEYS; j++)
      right[j] = keys[j * ACROSS * SLAB_PITCH + d];
    UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
      four left = queries[i * DOWN * SLAB_PITCH + d];
      UNROLL
      for (int n = 0; n < 4 * OWN_KEYS; n++)
        scores[i * OWN_KEYS + n % OWN_KEYS] +=
            left.at[n / OWN_KEYS] * right[n % OWN_KEYS].at[n / OWN_KEYS];
    }
  }
}

INLINE void mix(GROUP const four *weights, GROUP const four *values, PRIVATE four *sums) {
  for (int keys = 0; keys < SLAB / 4; keys++) {
    four right[4 * FOURS];
    UNROLL
    for (int n = 0; n < 4 * FOURS; n++)
      right[n] = values[(keys * 4 * FOURS + n) * ACROSS];
    UNROLL
    for (int i = 0; i < OWN_ROWS; i++) {
      four left = weights[i * DOWN * WEIGHT_PITCH + keys];
      UNROLL
      for (int n = 0; n < 16 * FOURS; n++)
        sums[i * FOURS + n / 4 % FOURS].at[n % 4] +=
            left.at[n / 4 / FOURS] * right[n / 4].at[n % 4];
    }
  }
}

/* What the threads have fetched for score(): a slab of ROWS lines, and then of KEYS. */
INLINE void stash_slab(GROUP four *slab, PRIVATE const four *fetched, u32 me) {
  enum { ALONG = SLAB / 4, LINES = THREADS / ALONG };
  BARRIER();
  UNROLL
  for (int n = 0; n < (ROWS + KEYS) / LINES; n++)
    slab[(n * LINES + me / ALONG) * SLAB_PITCH + me % ALONG] = fetched[n];
  BARRIER();
}

/* A slab of lines for mix(). Those from `count` on, and features from `depth` on, are zero. */
INLINE void stash_lines(GROUP four *slab, GLOBAL const S *from, i64 stride, i64 count,
                        u32 first_column, u32 depth, u32 me) {
  enum { ALONG = VALUE_DEPTH / 4, LINES = THREADS / ALONG };
  four fetched[SLAB / LINES];
  UNROLL
  for (int n = 0; n < SLAB / LINES; n++) {
    i64 line = n * LINES + me / ALONG;
    fetched[n] =
        read_four(from + line * stride, first_column + me % ALONG * 4, line < count ? depth : 0);
  }
  BARRIER();
  UNROLL
  for (int n = 0; n < SLAB / LINES; n++)
    slab[n * THREADS + me] = fetched[n];
  BARRIER();
}
