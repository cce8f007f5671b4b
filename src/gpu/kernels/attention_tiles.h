/* Attention for many rows, as two tiled products with a running softmax between them. A group of
 * 8 by 16 threads goes through the keys KEYS at a time, in three steps:
 *   score   a thread to 8 rows and 4 keys, from slabs of queries and keys in group memory
 *   weigh   a team to a row, which turns scores into weights
 *   mix     a thread to 8 rows and FOURS fours of columns, from slabs of values */

enum { ACROSS = 16, DOWN = THREADS / ACROSS, OWN_ROWS = ROWS / DOWN, OWN_KEYS = KEYS / ACROSS };
enum { FOURS = VALUE_DEPTH / 4 / ACROSS, TEAM = THREADS / ROWS, SLAB = 16 };

/* The fours in a line of a slab, and in a row of weights, with one more against bank conflicts. */
enum { SLAB_PITCH = SLAB / 4 + 1, WEIGHT_PITCH = KEYS / 4 + 1 };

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

INLINE T highest_of(GROUP const four *scores, T highest) {
  UNROLL_SOME
  for (int j = 0; j < KEYS / 4 / TEAM; j++) {
    four x = scores[j];
    highest = fmax(fmax(highest, fmax(x.at[0], x.at[1])), fmax(x.at[2], x.at[3]));
  }
  return highest;
}

/* Gives the sum of the weights. */
INLINE T weigh(GROUP four *scores, T shift) {
  T total = 0;
  for (int j = 0; j < KEYS / 4 / TEAM; j++) {
    four x = scores[j];
    UNROLL
    for (int i = 0; i < 4; i++)
      total += x.at[i] = exp(x.at[i] - shift);
    scores[j] = x;
  }
  return total;
}

/* What the threads of a group know about its rows. */
typedef struct {
  i64 query_places[ROWS], mask_places[ROWS], ends[ROWS];
  T fades[ROWS], peaks[ROWS], totals[ROWS];
} row_table;

/* Features from `first` on of the queries, and then of the keys from `start` on. */
INLINE void stash_factors(ARGUMENT const wk_attention_args *args, GROUP four *slab,
                          GROUP const row_table *rows, GLOBAL const S *q, GLOBAL const S *k,
                          i64 start, u32 first, u32 me) {
  enum { ALONG = SLAB / 4, LINES = THREADS / ALONG };
  four fetched[(ROWS + KEYS) / LINES];
  UNROLL
  for (int n = 0; n < (ROWS + KEYS) / LINES; n++) {
    u32 line = n * LINES + me / ALONG;
    i64 key = LESSER(start + line - ROWS, args->keys - 1);
    GLOBAL const S *from =
        n * LINES < ROWS ? q + rows->query_places[line] : k + key * args->k.position;
    fetched[n] = read_four(from, first + me % ALONG * 4, args->depth);
  }
  BARRIER();
  UNROLL
  for (int n = 0; n < (ROWS + KEYS) / LINES; n++)
    slab[(n * LINES + me / ALONG) * SLAB_PITCH + me % ALONG] = fetched[n];
  BARRIER();
}

INLINE void stash_values(ARGUMENT const wk_attention_args *args, GROUP four *slab, block mine,
                         GLOBAL const S *v, i64 start, u32 me) {
  enum { ALONG = VALUE_DEPTH / 4, LINES = THREADS / ALONG };
  four fetched[SLAB / LINES];
  UNROLL
  for (int n = 0; n < SLAB / LINES; n++) {
    i64 key = start + n * LINES + me / ALONG;
    fetched[n] = read_four(v + key * args->v.position, mine.first_column + me % ALONG * 4,
                           key < mine.end ? args->value_depth : 0);
  }
  BARRIER();
  UNROLL
  for (int n = 0; n < SLAB / LINES; n++)
    slab[n * THREADS + me] = fetched[n];
  BARRIER();
}

INLINE void stash_scores(ARGUMENT const wk_attention_args *args, GROUP four *weights,
                         GROUP const row_table *rows, GLOBAL const MASK *mask,
                         PRIVATE const T *scores, i64 start, u32 me) {
  UNROLL
  for (int n = 0; n < OWN_ROWS * OWN_KEYS; n++) {
    u32 r = n / OWN_KEYS * DOWN + me / ACROSS;
    u32 j = n % OWN_KEYS * ACROSS + me % ACROSS;
    bool seen = start + j < rows->ends[r];
    T value = scores[n] * SCALAR(T, args->scale);
    if (MASK_WIDTH > 0 && seen)
      value = masked(value, mask[rows->mask_places[r] + (start + j) * args->mask.feature]);
    weights[r * WEIGHT_PITCH + j / 4].at[j % 4] = seen ? value : -INFINITY;
  }
  BARRIER();
}

/* Results go out through the weights' memory, KEYS columns at a time. */
INLINE void finish(ARGUMENT const wk_attention_args *args, GLOBAL S *out, GLOBAL T *partials,
                   block mine, GROUP four *tile, GROUP const row_table *rows,
                   PRIVATE const four *sums, u32 me) {
  UNROLL
  for (int f = 0; f < FOURS; f++) {
    BARRIER();
    UNROLL
    for (int i = 0; i < OWN_ROWS; i++)
      tile[(i * DOWN + me / ACROSS) * WEIGHT_PITCH + me % ACROSS] = sums[i * FOURS + f];
    BARRIER();
    u32 column = mine.first_column + f * KEYS + me % KEYS;
    u32 count = column < args->value_depth ? mine.last_row + 1 - mine.first_row : 0;
    for (u32 r = me / KEYS; r < count; r += THREADS / KEYS)
      put(args, out, partials, mine, mine.first_row + r, column,
          tile[r * WEIGHT_PITCH + me % KEYS / 4].at[me % 4], rows->peaks[r], rows->totals[r]);
  }
}

KERNEL void attention_tiles_kernel(ATTENTION_PARAMETERS) {
  GROUP_MEMORY four slab[GREATER((ROWS + KEYS) * SLAB_PITCH, SLAB * VALUE_DEPTH / 4)];
  GROUP_MEMORY four weights[ROWS * WEIGHT_PITCH];
  GROUP_MEMORY row_table rows[1];
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();

  u32 me = THREAD_ID;
  u32 y = me / ACROSS;
  u32 x = me % ACROSS;
  block mine = find_block(&args, GROUP_ID);
  find_keys(&args, share_keys(&args, used), &mine);
  k += pair_place(&args, &args.k, mine.pair);
  v += pair_place(&args, &args.v, mine.pair);
  if (me < ROWS) {
    u32 row = LESSER(mine.first_row + me, mine.last_row);
    rows->query_places[me] = row_place(&args, &args.q, mine.pair, row);
    rows->mask_places[me] = row_place(&args, &args.mask, mine.pair, row);
    rows->ends[me] = end_for(&args, mine.end, row);
  }
  four sums[OWN_ROWS * FOURS] = {{{0}}};
  T peak = -INFINITY;
  T total = 0;
  BARRIER();

  for (i64 start = mine.start; start < mine.end; start += KEYS) {
    T scores[OWN_ROWS * OWN_KEYS] = {0};
    /* PoCL compiles a loop with barriers several times faster if it cannot be skipped. */
    u32 d = 0;
    do {
      stash_factors(&args, slab, rows, q, k, start, d, me);
      score(slab + y * SLAB_PITCH, slab + (ROWS + x) * SLAB_PITCH, scores);
    } while ((d += SLAB) < args.depth);
    stash_scores(&args, weights, rows, mask, scores, start, me);

    GROUP four *share = weights + me / TEAM * WEIGHT_PITCH + me % TEAM * (KEYS / 4 / TEAM);
    T highest = F(team_max)(highest_of(share, peak), TEAM, scratch, me);
    T fade = exp(peak - shift_for(highest));
    peak = highest;
    total = fade * total + weigh(share, shift_for(peak));
    if (me % TEAM == 0) rows->fades[me / TEAM] = fade;
    BARRIER();

    UNROLL
    for (int n = 0; n < 4 * OWN_ROWS * FOURS; n++)
      sums[n / 4].at[n % 4] *= rows->fades[n / 4 / FOURS * DOWN + y];
    for (u32 j = 0; j < KEYS && start + j < mine.end; j += SLAB) {
      stash_values(&args, slab, mine, v, start + j, me);
      mix(weights + y * WEIGHT_PITCH + j / 4, slab + x, sums);
    }
  }

  total = F(team_sum)(total, TEAM, scratch, me);
  if (me % TEAM == 0) {
    rows->peaks[me / TEAM] = peak;
    rows->totals[me / TEAM] = total;
  }
  finish(&args, out, partials, mine, weights, rows, sums, me);
}
