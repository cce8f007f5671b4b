/* The running softmax on tensor-core fragments, which mma.sync and wgmma lay out alike. A warp has
 * 16 rows. Each quad of its threads has two of them, 8 apart, and each thread two adjacent columns
 * of every 8, so that its element i is in its row i / 2 % 2.
 *
 * With fewer rows than warps can hold, the warps form SLICES, each with SPAN of a step's keys. */

enum { SLICES = THREADS / 32 / (ROWS / 16), SPAN = KEYS / SLICES };
enum { SCORES = SPAN / 2, SUMS = VALUE_DEPTH / 2 };

#define POWER_OF_TWO power_of_two
#define QUOTE(text) QUOTE_NOW(text)
#define QUOTE_NOW(text) #text
#define PTX_TYPE QUOTE(S)

typedef struct {
  u32 rows[2];
  i32 ends[2];  /* of the keys that each row sees */
  i32 open_end; /* of the keys that the whole warp sees */
  const MASK *masks[2];
  f32 peaks[2];
  f32 totals[2]; /* of this thread's columns */
  u32 words[2];  /* for dropout */
} softmax;

INLINE u32 group_address(const void *pointer) {
  return (u32)__cvta_generic_to_shared(pointer);
}

/* The shuffle tells the compiler that the whole warp agrees. */
INLINE u32 warp_id() {
  return __shfl_sync(0xffffffffu, THREAD_ID / 32, 0);
}

INLINE u32 first_column() {
  return THREAD_ID % 4 * 2;
}

/* Starts copying 16 bytes into group memory, or zeros without reading anything. */
INLINE void copy_pack(void *to, const void *from, bool exists) {
  asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(group_address(to)),
               "l"(from), "r"(exists ? 16 : 0)
               : "memory");
}

INLINE f32 power_of_two(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

INLINE u32 round_two(f32 low, f32 high) {
  u32 both;
  asm("cvt.rn." PTX_TYPE "x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
}

/* Without an additive mask, scores stay unscaled until the exponential, which scales for free. */
INLINE f32 pending_scale(const wk_attention_args *args) {
  return ADDS ? 1 : SCALAR(f32, args->scale);
}

INLINE softmax start_softmax(const wk_attention_args *args, block mine, const MASK *mask,
                             const u64 *seed, u32 warp_row) {
  softmax state;
  state.open_end = (i32)end_for(args, mine.end, mine.first_row + warp_row);
  UNROLL
  for (int r = 0; r < 2; r++) {
    state.rows[r] = mine.first_row + warp_row + THREAD_ID % 32 / 4 + 8 * r;
    state.ends[r] = (i32)end_for(args, mine.end, state.rows[r]);
    state.masks[r] =
        mask + row_place(args, &args->mask, mine.pair, min(state.rows[r], mine.last_row));
    state.peaks[r] = -INFINITY;
    state.totals[r] = 0;
    state.words[r] = word_for(args, seed, mine.pair, state.rows[r]);
  }
  return state;
}

/* `rows` point at this thread's first entries, of which only those in the first `count` columns
 * may be read. */
INLINE void apply_entries(const wk_attention_args *args, const MASK *const *rows, i64 step,
                          i32 count, f32 *scores) {
  enum { WIDTH = MASK_WIDTH > 1 ? 2 : 1 };
  DEFINE_PACK(pack, MASK);
  UNROLL
  for (int i = 0; i < SCORES; i += WIDTH) {
    int column = i / 4 * 8 + i % 2;
    pack entries = {};
    if (column < count) entries = LOAD_PACK(pack, rows[i / 2 % 2] + column * step);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      scores[i + w] = masked(scores[i + w] * (ADDS ? SCALAR(f32, args->scale) : 1), entries.at[w]);
  }
}

/* Straight from the device's memory. Each quad also asks the cache for its rows' next entries. */
INLINE void apply_mask(const wk_attention_args *args, const softmax &state, i32 start,
                       f32 *scores) {
  if (MASK_WIDTH == 0) return;
  i64 step = MASK_WIDTH > 1 ? 1 : args->mask.feature;
  i32 key = start + first_column();
  const MASK *rows[] = {state.masks[0] + key * step, state.masks[1] + key * step};
  apply_entries(args, rows, step, (i32)args->keys - key, scores);
  i32 ahead = KEYS + THREAD_ID % 2 * (SPAN / 2);
  if (key + ahead < (i32)args->keys)
    asm volatile(
        "prefetch.global.L1 [%0];" ::"l"((THREAD_ID & 2 ? rows[1] : rows[0]) + ahead * step));
}

/* Turns the scores of the keys from `start` into weights, and tells how earlier sums fade. */
INLINE void weigh(const wk_attention_args *args, softmax &state, i32 start, f32 *scores,
                  f32 *fades) {
  i32 key = start + first_column();
  if (start + SPAN > state.open_end) {
    UNROLL
    for (int i = 0; i < SCORES; i++)
      if (i / 4 * 8 + i % 2 >= state.ends[i / 2 % 2] - key) scores[i] = -INFINITY;
  }

  f32 peaks[2] = {state.peaks[0], state.peaks[1]};
  UNROLL
  for (int i = 0; i < SCORES; i++)
    peaks[i / 2 % 2] = fmax(peaks[i / 2 % 2], scores[i]);
  f32 rate = pending_scale(args) * LOG2_E;
  f32 shifts[2];
  UNROLL
  for (int r = 0; r < 2; r++) {
    peaks[r] = F(team_max)(peaks[r], 4, nullptr, 0);
    shifts[r] = shift_for(peaks[r]);
    fades[r] = power_of_two((state.peaks[r] - shifts[r]) * rate);
    state.peaks[r] = peaks[r];
    state.totals[r] *= fades[r];
  }
  UNROLL
  for (int i = 0; i < SCORES; i++) {
    /* Scaling first would save an instruction, but large scores would then not cancel exactly. */
    scores[i] = power_of_two((scores[i] - shifts[i / 2 % 2]) * rate);
    state.totals[i / 2 % 2] += scores[i];
    scores[i] = dropped(args, state.words[i / 2 % 2], key + i / 4 * 8 + i % 2, scores[i]);
  }
}

/* Every four of these are the left factor of a product over 16 keys. */
INLINE void round_weights(const f32 *scores, u32 *weights) {
  UNROLL
  for (int i = 0; i < SCORES / 2; i++)
    weights[i] = round_two(scores[2 * i], scores[2 * i + 1]);
}

INLINE void fade_sums(f32 *sums, const f32 *fades) {
  UNROLL
  for (int i = 0; i < SUMS; i++)
    sums[i] *= fades[i / 2 % 2];
}

/* Word j of the quad's thread t trades places with word t of its thread j. */
INLINE void transpose_in_quad(u32 *words) {
  UNROLL
  for (int bit = 1; bit < 4; bit *= 2) {
    bool upper = THREAD_ID & bit;
    UNROLL
    for (int j = 0; j < 4; j++) {
      if (j & bit) continue;
      u32 got = shuffle_xor(upper ? words[j] : words[j + bit], bit);
      words[j] = upper ? got : words[j];
      words[j + bit] = upper ? words[j + bit] : got;
    }
  }
}

/* `sums` begins at the row's first element. Columns from `count` on are left out. */
INLINE void store_row(S *out, u32 count, const f32 *sums, f32 factor) {
  UNROLL
  for (int start = 0; start < VALUE_DEPTH; start += 32) {
    u32 words[4];
    UNROLL
    for (int j = 0; j < 4; j++)
      words[j] = round_two(sums[start / 2 + 4 * j] * factor, sums[start / 2 + 4 * j + 1] * factor);
    transpose_in_quad(words);
    u32 column = start + 4 * first_column();
    if (column < count) *(uint4 *)(out + column) = {words[0], words[1], words[2], words[3]};
  }
}

INLINE void store_partial(f32 *partial, u32 count, const f32 *sums, f32 gain, f32 peak, f32 total) {
  UNROLL
  for (int start = 0; start < VALUE_DEPTH; start += 8)
    if (start < count)
      *(float2 *)(partial + start + first_column()) = {sums[start / 2] * gain,
                                                       sums[start / 2 + 1] * gain};
  if (first_column() == 0) *(float2 *)(partial + count) = {peak, total};
}

#ifdef REPORTS
INLINE void finish(const wk_attention_args *args, block mine, const softmax &state, const f32 *sums,
                   S *out, f32 *partials, f32 *statistics) {
  const f32 gain = DROPS ? SCALAR(f32, args->gain) : 1;
  UNROLL
  for (int r = 0; r < 2; r++) {
    u32 row = state.rows[r];
    u32 count = row <= mine.last_row ? args->value_depth : 0;
    f32 peak = state.peaks[r] * pending_scale(args);
    f32 total = F(team_sum)(state.totals[r], 4, nullptr, 0);
    if (args->splits == 1)
      store_row(out + row_place(args, &args->out, mine.pair, row), count, sums + 2 * r,
                total == 0 ? 0 : __fdividef(gain, total));
    else if (count)
      store_partial(partials + partial_place(args, mine.pair, row, mine.split), count, sums + 2 * r,
                    gain, peak, total);
    if (REPORTS && args->splits == 1 && count && first_column() == 0)
      report(args, statistics, mine.pair, row, peak, total);
  }
}
#endif
