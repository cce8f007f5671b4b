/* Attention for one row of a step of decoding, which is bound by waiting. All of a tile's keys and
 * values are asked for at once, and teams share nothing until the end. A team has a pack of
 * features in each thread, and a running softmax over its own slice of the keys.
 * DEPTH is at least the depth of a query and of a value. */

enum { TEAM = DEPTH / WIDTH, SLICES = THREADS / TEAM, EACH = KEYS / SLICES };
enum { CREW = THREADS / DEPTH }; /* the threads that gather one result from the slices */

typedef struct {
  T peak, total;
  T sums[WIDTH];
} running;

typedef struct {
  words keys[EACH], values[EACH];
  MASK entries[EACH];
} tile;

/* Called ahead of the loop's pass that uses it, or a compiler puts off each load until its use. */
INLINE void fetch_tile(PRIVATE tile *to, ARGUMENT const wk_attention_args *args, GLOBAL const S *k,
                       GLOBAL const S *v, GLOBAL const MASK *mask, i32 start, i32 end, u32 me) {
  UNROLL
  for (int i = 0; i < EACH; i++) {
    const i32 key = LESSER(start + (i32)(me / TEAM) + i * SLICES, end - 1);
    to->keys[i] = LOAD_PACK(words, k + key * (i32)args->k.position);
    to->values[i] = LOAD_PACK(words, v + key * (i32)args->v.position);
    if (MASK_WIDTH) to->entries[i] = mask[key * (i32)args->mask.feature];
  }
}

INLINE T dot_packs(words a, words b) {
  T sum = 0;
  UNROLL
  for (int w = 0; w < WIDTH; w++)
    sum = fma(ELEMENT(S, &a, w), ELEMENT(S, &b, w), sum);
  return sum;
}

INLINE void take_in(PRIVATE running *state, PRIVATE const T *scores, PRIVATE const words *values) {
  T peak = state->peak;
  UNROLL
  for (int i = 0; i < EACH; i++)
    peak = fmax(peak, scores[i]);
  const T fade = exp(state->peak - shift_for(peak));
  state->peak = peak;
  state->total *= fade;
  UNROLL
  for (int w = 0; w < WIDTH; w++)
    state->sums[w] *= fade;
  UNROLL
  for (int i = 0; i < EACH; i++) {
    const T weight = exp(scores[i] - shift_for(peak));
    state->total += weight;
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      state->sums[w] = fma(weight, ELEMENT(S, values + i, w), state->sums[w]);
  }
}

#define RESIDENTS (512 / THREADS)
RESIDENT_KERNEL void attention_keys_kernel(ATTENTION_PARAMETERS) {
  GROUP_MEMORY T slices[SLICES][DEPTH + 8]; /* sums, then the peak and the total */
  GROUP_MEMORY T scratch[THREADS];
  const u32 me = THREAD_ID;
  const u32 feature = me % TEAM * WIDTH;
  block mine = find_block(&args, GROUP_ID);
  q += row_place(&args, &args.q, mine.pair, mine.first_row) + LESSER(feature, args.depth - WIDTH);
  k += pair_place(&args, &args.k, mine.pair) + LESSER(feature, args.depth - WIDTH);
  v += pair_place(&args, &args.v, mine.pair) + LESSER(feature, args.value_depth - WIDTH);
  mask += row_place(&args, &args.mask, mine.pair, mine.first_row);
  AWAIT_EARLIER();

  const words query = LOAD_PACK(words, q);
  find_keys(&args, share_keys(&args, used), &mine);
  running state = {-INFINITY};
  const i32 end = (i32)mine.end;
  tile held;
  if (mine.start < end) fetch_tile(&held, &args, k, v, mask, (i32)mine.start, end, me);
  for (i32 start = (i32)mine.start; start < end;) {
    T scores[EACH];
    UNROLL
    for (int i = 0; i < EACH; i++) {
      const T part = dot_packs(query, held.keys[i]);
      T score =
          F(team_sum)(feature < args.depth ? part : 0, TEAM, scratch, me) * SCALAR(T, args.scale);
      if (MASK_WIDTH) score = masked(score, held.entries[i]);
      scores[i] = (i32)(me / TEAM) + i * SLICES < end - start ? score : -INFINITY;
    }
    take_in(&state, scores, held.values);
    start += KEYS;
    if (start < end) fetch_tile(&held, &args, k, v, mask, start, end, me);
  }

  UNROLL
  for (int w = 0; w < WIDTH; w++)
    slices[me / TEAM][feature + w] = state.sums[w];
  if (feature == 0) {
    slices[me / TEAM][DEPTH] = state.peak;
    slices[me / TEAM][DEPTH + 1] = state.total;
  }
  BARRIER();
  T peak = -INFINITY;
  UNROLL
  for (int i = 0; i < SLICES; i += CREW)
    peak = fmax(peak, slices[i + me % CREW][DEPTH]);
  peak = F(team_max)(peak, CREW, scratch, me);
  T sum = 0;
  T total = 0;
  UNROLL
  for (int i = 0; i < SLICES; i += CREW) {
    GROUP const T *slice = slices[i + me % CREW];
    const T share = exp(slice[DEPTH] - shift_for(peak));
    sum = fma(share, slice[me / CREW], sum);
    total = fma(share, slice[DEPTH + 1], total);
  }
  sum = F(team_sum)(sum, CREW, scratch, me);
  total = F(team_sum)(total, CREW, scratch, me);
  if (me % CREW == 0 && me / CREW < args.value_depth)
    put(&args, out, partials, statistics, mine, mine.first_row, me / CREW, sum, peak, total);
}
