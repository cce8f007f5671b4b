/* Attention for many rows, as two tiled products with a running softmax between them. A group of
 * 8 by 16 threads goes through the keys KEYS at a time, in three steps:
 *   score   a thread to 8 rows and 4 keys, from slabs of queries and keys in group memory
 *   weigh   a team to a row, which turns scores into weights
 *   mix     a thread to 8 rows and FOURS fours of columns, from slabs of values */

INLINE T highest_of(GROUP const four *scores, T highest) {
  UNROLL_SOME
  for (int j = 0; j < KEYS / 4 / TEAM; j++) {
    four x = scores[j];
    highest = fmax(fmax(highest, fmax(x.at[0], x.at[1])), fmax(x.at[2], x.at[3]));
  }
  return highest;
}

/* For the keys from `key` on. Gives the sum of the weights before dropout. */
INLINE T weigh(ARGUMENT const wk_attention_args *args, GROUP four *scores, T shift, u32 word,
               u32 key) {
  T total = 0;
  for (int j = 0; j < KEYS / 4 / TEAM; j++) {
    four x = scores[j];
    UNROLL
    for (int i = 0; i < 4; i++) {
      T weight = exp(x.at[i] - shift);
      total += weight;
      x.at[i] = dropped(args, word, key + 4 * j + i, weight);
    }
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
  stash_slab(slab, fetched, me);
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
                   GLOBAL T *statistics, block mine, GROUP four *tile, GROUP const row_table *rows,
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
      put(args, out, partials, statistics, mine, mine.first_row + r, column,
          tile[r * WEIGHT_PITCH + me % KEYS / 4].at[me % 4], rows->peaks[r], rows->totals[r]);
  }
}

KERNEL void attention_tiles_kernel(ATTENTION_PARAMETERS) {
  GROUP_MEMORY four slab[SLAB_FOURS];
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
  const u32 word = word_for(&args, seed, mine.pair, mine.first_row + me / TEAM);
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
    total = fade * total +
            weigh(&args, share, shift_for(peak), word, (u32)start + me % TEAM * (KEYS / TEAM));
    if (me % TEAM == 0) rows->fades[me / TEAM] = fade;
    BARRIER();

    UNROLL
    for (int n = 0; n < 4 * OWN_ROWS * FOURS; n++)
      sums[n / 4].at[n % 4] *= rows->fades[n / 4 / FOURS * DOWN + y];
    for (u32 j = 0; j < KEYS && start + j < mine.end; j += SLAB) {
      stash_lines(slab, v + (start + j) * args.v.position, args.v.position, mine.end - start - j,
                  mine.first_column, args.value_depth, me);
      mix(weights + y * WEIGHT_PITCH + j / 4, slab + x, sums);
    }
  }

  total = F(team_sum)(total, TEAM, scratch, me);
  if (me % TEAM == 0) {
    rows->peaks[me / TEAM] = peak;
    rows->totals[me / TEAM] = total;
  }
  finish(&args, out, partials, statistics, mine, weights, rows, sums, me);
}
