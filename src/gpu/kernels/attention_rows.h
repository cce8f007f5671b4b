/* Attention for few rows, which is bound by reading keys and values. A group goes through the keys
 * THREADS at a time, with a running softmax, in three steps:
 *   score   a thread to a key, against all the rows' queries
 *   weigh   a team to a row, which turns scores into weights
 *   mix     a thread to a pack of columns and a slice of the keys
 * DEPTH is at least the depth of a query. */

enum { TEAM = THREADS / ROWS, COLUMNS = VALUE_DEPTH / WIDTH, SLICES = THREADS / COLUMNS };
DEFINE_PACK(pack, S);

typedef struct ALIGNED(WIDTH > 1 ? 16 : T_BYTES) {
  T at[WIDTH];
} query_pack;

INLINE void score(ARGUMENT const wk_attention_args *args, GLOBAL const S *key,
                  GROUP const query_pack *queries, PRIVATE T *scores) {
  UNROLL_SOME
  for (u32 d = 0; d < args->depth / WIDTH; d++) {
    pack features = LOAD_PACK(pack, key + d * WIDTH);
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      query_pack query = queries[r * (DEPTH / WIDTH) + d];
      UNROLL
      for (int w = 0; w < WIDTH; w++)
        scores[r] += query.at[w] * LOAD(S, features.at[w]);
    }
  }
}

INLINE T with_mask(ARGUMENT const wk_attention_args *args, GLOBAL const MASK *mask, u32 pair,
                   u32 row, i64 key, T score) {
  if (MASK_WIDTH == 0) return score;
  return masked(score, mask[row_place(args, &args->mask, pair, row) + key * args->mask.feature]);
}

KERNEL void attention_rows_kernel(ATTENTION_PARAMETERS) {
  GROUP_MEMORY query_pack queries[ROWS * (DEPTH / WIDTH)];
  GROUP_MEMORY T weights[ROWS * THREADS];
  GROUP_MEMORY T scratch[THREADS * WIDTH];
  GROUP_MEMORY T fades[ROWS];
  GROUP_MEMORY T peaks[ROWS];
  GROUP_MEMORY T totals[ROWS];
  AWAIT_EARLIER();

  u32 me = THREAD_ID;
  block mine = find_block(&args, GROUP_ID);
  find_keys(&args, share_keys(&args, used), &mine);
  k += pair_place(&args, &args.k, mine.pair);
  v += pair_place(&args, &args.v, mine.pair) +
       LESSER(mine.first_column + me % COLUMNS * WIDTH, args.value_depth - WIDTH);

  for (u32 i = me; i < ROWS * args.depth; i += THREADS) {
    u32 r = i / args.depth;
    u32 d = i % args.depth;
    i64 at = row_place(&args, &args.q, mine.pair, LESSER(mine.first_row + r, mine.last_row)) + d;
    queries[r * (DEPTH / WIDTH) + d / WIDTH].at[d % WIDTH] = LOAD(S, q[at]);
  }
  T sums[ROWS][WIDTH];
  UNROLL
  for (int i = 0; i < ROWS * WIDTH; i++)
    sums[i / WIDTH][i % WIDTH] = 0;
  T peak = -INFINITY;
  T total = 0;
  const u32 word = word_for(&args, seed, mine.pair, mine.first_row + me / TEAM);

  for (i64 start = mine.start; start < mine.end; start += THREADS) {
    BARRIER();
    i64 key = LESSER(start + me, mine.end - 1);
    T scores[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++)
      scores[r] = 0;
    if (start + me < mine.end) score(&args, k + key * args.k.position, queries, scores);
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      u32 row = LESSER(mine.first_row + r, mine.last_row);
      T x = with_mask(&args, mask, mine.pair, row, key, scores[r] * SCALAR(T, args.scale));
      weights[r * THREADS + me] = start + me < end_for(&args, mine.end, row) ? x : -INFINITY;
    }
    BARRIER();

    GROUP T *share = weights + me / TEAM * THREADS + me % TEAM;
    T highest = peak;
    UNROLL
    for (int i = 0; i < ROWS; i++)
      highest = fmax(highest, share[i * TEAM]);
    highest = F(team_max)(highest, TEAM, scratch, me);
    T fade = exp(peak - shift_for(highest));
    peak = highest;
    total *= fade;
    UNROLL
    for (int i = 0; i < ROWS; i++) {
      T weight = exp(share[i * TEAM] - shift_for(peak));
      total += weight;
      share[i * TEAM] = dropped(&args, word, (u32)start + me % TEAM + i * TEAM, weight);
    }
    if (me % TEAM == 0) fades[me / TEAM] = fade;
    BARRIER();

    UNROLL
    for (int i = 0; i < ROWS * WIDTH; i++)
      sums[i / WIDTH][i % WIDTH] *= fades[i / WIDTH];
    u32 count = (u32)LESSER(mine.end - start, THREADS);
    UNROLL_SOME
    for (u32 j = me / COLUMNS; j < count; j += SLICES) {
      pack values = LOAD_PACK(pack, v + (start + j) * args.v.position);
      UNROLL
      for (int i = 0; i < ROWS * WIDTH; i++)
        sums[i / WIDTH][i % WIDTH] +=
            weights[i / WIDTH * THREADS + j] * LOAD(S, values.at[i % WIDTH]);
    }
  }

  total = F(team_sum)(total, TEAM, scratch, me);
  if (me % TEAM == 0) {
    peaks[me / TEAM] = peak;
    totals[me / TEAM] = total;
  }
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    BARRIER();
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      scratch[me * WIDTH + w] = sums[r][w];
    BARRIER();
    u32 row = mine.first_row + r;
    u32 count = row > mine.last_row ? 0 : LESSER(VALUE_DEPTH, args.value_depth - mine.first_column);
    for (u32 c = me; c < count; c += THREADS) {
      T sum = 0;
      for (u32 slice = 0; slice < SLICES; slice++)
        sum += scratch[slice * VALUE_DEPTH + c];
      put(&args, out, partials, statistics, mine, row, mine.first_column + c, sum, peaks[r],
          totals[r]);
    }
  }
}
