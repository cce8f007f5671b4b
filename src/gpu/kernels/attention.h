/* Fused attention with a running softmax: no score leaves the group. A group takes ROWS rows, and
 * goes through their keys THREADS at a time, in three steps:
 *   score   a thread to a key, against all the rows' queries
 *   weigh   a team to a row, which turns scores into weights
 *   mix     a thread to a pack of columns and a slice of the keys
 * DEPTH is at least the depth of a query. MASK is the mask's dtype, if there is one. */

enum { TEAM = THREADS / ROWS };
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

INLINE T masked(ARGUMENT const wk_attention_args *args, GLOBAL const MASK *mask, u32 pair, u32 row,
                i64 key, T score) {
  if (args->causal && key > row / args->group) return -INFINITY;
  if (!HIDES && !ADDS) return score;
  T entry = READ(MASK, mask[row_place(args, &args->mask, pair, row) + key * args->mask.feature]);
  return ADDS ? score + entry : entry != 0 ? score : -INFINITY;
}

KERNEL void attention_kernel(ARGS(wk_attention_args), BUFFER(1, S, out), BUFFER(2, const S, q),
                             BUFFER(3, const S, k), BUFFER(4, const S, v),
                             BUFFER(5, const MASK, mask), BUFFER(6, T, partials)) {
  GROUP_MEMORY query_pack queries[ROWS * (DEPTH / WIDTH)];
  GROUP_MEMORY T weights[ROWS * THREADS];
  GROUP_MEMORY T scratch[THREADS * WIDTH];
  GROUP_MEMORY T fades[ROWS];
  GROUP_MEMORY T peaks[ROWS];
  GROUP_MEMORY T totals[ROWS];

  u32 me = THREAD_ID;
  u32 split = GROUP_ID % args.splits;
  u32 rest = GROUP_ID / args.splits;
  u32 first_column = rest % args.column_blocks * args.columns * WIDTH;
  u32 first_row = rest / args.column_blocks % args.row_blocks * ROWS;
  u32 pair = rest / args.column_blocks / args.row_blocks;
  u32 last_row = LESSER(first_row + ROWS, args.rows) - 1;
  u32 column = LESSER(first_column + me % args.columns * WIDTH, args.value_depth - WIDTH);
  u32 slices = THREADS / args.columns;
  i64 end = LESSER((split + 1) * args.chunk, args.keys);
  if (args.causal) end = LESSER(end, (i64)(last_row / args.group) + 1);
  k += pair_place(&args, &args.k, pair);
  v += pair_place(&args, &args.v, pair) + column;

  for (u32 i = me; i < ROWS * args.depth; i += THREADS) {
    u32 r = i / args.depth;
    u32 d = i % args.depth;
    i64 at = row_place(&args, &args.q, pair, LESSER(first_row + r, last_row)) + d;
    queries[r * (DEPTH / WIDTH) + d / WIDTH].at[d % WIDTH] = LOAD(S, q[at]);
  }
  T sums[ROWS][WIDTH];
  UNROLL
  for (int i = 0; i < ROWS * WIDTH; i++)
    sums[i / WIDTH][i % WIDTH] = 0;
  T peak = -INFINITY;
  T total = 0;

  for (i64 start = split * args.chunk; start < end; start += THREADS) {
    BARRIER();
    i64 key = LESSER(start + me, end - 1);
    T scores[ROWS];
    UNROLL
    for (int r = 0; r < ROWS; r++)
      scores[r] = 0;
    if (start + me < end) score(&args, k + key * args.k.position, queries, scores);
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      u32 row = LESSER(first_row + r, last_row);
      T x = masked(&args, mask, pair, row, key, scores[r] * SCALAR(T, args.scale));
      weights[r * THREADS + me] = start + me < end ? x : -INFINITY;
    }
    BARRIER();

    GROUP T *mine = weights + me / TEAM * THREADS + me % TEAM;
    T highest = peak;
    UNROLL
    for (int i = 0; i < ROWS; i++)
      highest = fmax(highest, mine[i * TEAM]);
    highest = F(team_max)(highest, TEAM, scratch, me);
    T fade = exp(peak - shift_for(highest));
    peak = highest;
    total *= fade;
    UNROLL
    for (int i = 0; i < ROWS; i++)
      total += mine[i * TEAM] = exp(mine[i * TEAM] - shift_for(peak));
    if (me % TEAM == 0) fades[me / TEAM] = fade;
    BARRIER();

    UNROLL
    for (int i = 0; i < ROWS * WIDTH; i++)
      sums[i / WIDTH][i % WIDTH] *= fades[i / WIDTH];
    u32 count = (u32)LESSER(end - start, THREADS);
    UNROLL_SOME
    for (u32 j = me / args.columns; j < count; j += slices) {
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
    u32 row = first_row + r;
    u32 count = row > last_row ? 0 : LESSER(args.columns * WIDTH, args.value_depth - first_column);
    for (u32 c = me; c < count; c += THREADS) {
      T sum = 0;
      for (u32 slice = 0; slice < slices; slice++)
        sum += scratch[slice * args.columns * WIDTH + c];
      if (args.splits == 1) {
        T result = totals[r] == 0 ? 0 : sum / totals[r];
        out[row_place(&args, &args.out, pair, row) + first_column + c] = STORE(S, result);
        continue;
      }
      GLOBAL T *partial = partials + partial_place(&args, pair, row, split);
      partial[first_column + c] = sum;
      if (first_column + c != 0) continue;
      partial[args.value_depth] = peaks[r];
      partial[args.value_depth + 1] = totals[r];
    }
  }
}
