/* Attention with mma.sync, for any card from Ampere on, and for decoding on all of them. Queries
 * stay in registers, while keys and values come through a ring of STAGES tiles in group memory. */

/* Lines are padded by 16 bytes, so that the 8 that ldmatrix reads lie in different banks. */
typedef struct {
  S keys[KEYS][DEPTH + 8];
  S values[KEYS][VALUE_DEPTH + 8];
} stage;

/* Starts copying `count` lines of `depth` features. The rest of the tile becomes zero. */
template <int PITCH>
INLINE void fetch(S (*tile)[PITCH], const S *from, i64 stride, i32 count, u32 depth) {
  enum { PACKS = PITCH / 8 - 1 };
  UNROLL
  for (int first = 0; first < KEYS * PACKS; first += THREADS) {
    i32 line = (first + THREAD_ID) / PACKS;
    u32 feature = (first + THREAD_ID) % PACKS * 8;
    bool exists = line < count && feature < depth;
    if (KEYS * PACKS % THREADS == 0 || line < KEYS)
      copy_pack(&tile[line][feature], from + line * stride + feature, exists);
  }
}

INLINE void fetch_stage(const wk_attention_args *args, stage *to, const S *k, const S *v, i32 start,
                        i32 end) {
  if (start < end) {
    fetch(to->keys, k + start * args->k.position, args->k.position, end - start, args->depth);
    fetch(to->values, v + start * args->v.position, args->v.position, end - start,
          args->value_depth);
  }
  asm volatile("cp.async.commit_group;" ::: "memory");
}

/* Four matrices of 8 by 8, whose lines the warp's threads point at. */
#define LOAD_MATRICES(form, to, line)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];"          \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])                                \
               : "r"(group_address(line))                                                          \
               : "memory")

/* c += a @ b, all of them 16 by 16. */
INLINE void multiply(f32 *c, const u32 *a, const u32 *b) {
  UNROLL
  for (int half = 0; half < 2; half++, c += 4, b += 2)
    asm("mma.sync.aligned.m16n8k16.row.col.f32." PTX_TYPE "." PTX_TYPE ".f32 "
        "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
}

INLINE void load_queries(const wk_attention_args *args, block mine, const softmax &state,
                         const S *q, u32 *queries) {
  UNROLL
  for (int r = 0; r < 2; r++) {
    const S *query = q + row_place(args, &args->q, mine.pair, min(state.rows[r], mine.last_row));
    UNROLL
    for (int d = 0; d < DEPTH; d += 8)
      queries[d / 4 + r] = d < args->depth ? *(const u32 *)(query + d + first_column()) : 0;
  }
}

INLINE void score(f32 *scores, const u32 *queries, const S (*keys)[DEPTH + 8]) {
  u32 lane = THREAD_ID % 32;
  UNROLL
  for (int d = 0; d < DEPTH; d += 16) {
    UNROLL
    for (int key = 0; key < SPAN; key += 16) {
      u32 features[4];
      LOAD_MATRICES("", features, &keys[key + lane / 16 * 8 + lane % 8][d + (lane & 8)]);
      multiply(scores + key / 2, queries + d / 4, features);
    }
  }
}

INLINE void mix(f32 *sums, const u32 *weights, const S (*values)[VALUE_DEPTH + 8]) {
  u32 lane = THREAD_ID % 32;
  UNROLL
  for (int key = 0; key < SPAN; key += 16) {
    UNROLL
    for (int d = 0; d < VALUE_DEPTH; d += 16) {
      u32 features[4];
      LOAD_MATRICES(".trans", features, &values[key + lane % 16][d + lane / 16 * 8]);
      multiply(sums + d / 2, weights + key / 4, features);
    }
  }
}

/* Gathers all slices into the first. */
INLINE void join_slices(const wk_attention_args *args, softmax &state, f32 *sums, f32 *scratch) {
  enum { EACH = THREADS / SLICES, OTHERS = THREADS - EACH };
  BARRIER();
  if (THREAD_ID >= EACH) {
    UNROLL
    for (int i = 0; i < SUMS + 4; i++)
      scratch[i * OTHERS + THREAD_ID - EACH] = i < SUMS       ? sums[i]
                                               : i < SUMS + 2 ? state.peaks[i % 2]
                                                              : state.totals[i % 2];
  }
  BARRIER();
  if (THREAD_ID >= EACH) return;
  f32 rate = pending_scale(args) * LOG2_E;
  for (const f32 *other = scratch + THREAD_ID; other < scratch + OTHERS; other += EACH) {
    f32 fades[2], shares[2];
    UNROLL
    for (int r = 0; r < 2; r++) {
      f32 peak = fmax(state.peaks[r], other[(SUMS + r) * OTHERS]);
      fades[r] = power_of_two((state.peaks[r] - shift_for(peak)) * rate);
      shares[r] = power_of_two((other[(SUMS + r) * OTHERS] - shift_for(peak)) * rate);
      state.peaks[r] = peak;
      state.totals[r] = fades[r] * state.totals[r] + shares[r] * other[(SUMS + 2 + r) * OTHERS];
    }
    UNROLL
    for (int i = 0; i < SUMS; i++)
      sums[i] = fades[i / 2 % 2] * sums[i] + shares[i / 2 % 2] * other[i * OTHERS];
  }
}

KERNEL void attention_mma_kernel(ATTENTION_PARAMETERS) {
  extern GROUP_MEMORY uint4 memory[];
  stage *ring = (stage *)memory;
  block mine = find_block(&args, GROUP_ID);
  k += pair_place(&args, &args.k, mine.pair);
  v += pair_place(&args, &args.v, mine.pair);
  AWAIT_EARLIER();
  find_keys(&args, share_keys(&args, used), &mine);
  i32 end = (i32)mine.end;
  for (int i = 0; i < STAGES - 1; i++)
    fetch_stage(&args, ring + i, k, v, (i32)mine.start + i * KEYS, end);

  u32 own_key = warp_id() / (ROWS / 16) * SPAN;
  softmax state = start_softmax(&args, mine, mask, warp_id() % (ROWS / 16) * 16);
  u32 queries[DEPTH / 4];
  load_queries(&args, mine, state, q, queries);
  f32 sums[SUMS] = {};
  u32 step = 0;
  for (i32 start = (i32)mine.start; start < end; start += KEYS, step++) {
    asm volatile("cp.async.wait_group %0;" ::"n"(STAGES - 2) : "memory");
    BARRIER();
    fetch_stage(&args, ring + (step + STAGES - 1) % STAGES, k, v, start + (STAGES - 1) * KEYS, end);

    f32 scores[SCORES] = {};
    f32 fades[2];
    u32 weights[SCORES / 2];
    score(scores, queries, ring[step % STAGES].keys + own_key);
    apply_mask(&args, state, start + own_key, scores);
    weigh(&args, state, start + own_key, scores, fades);
    round_weights(scores, weights);
    fade_sums(sums, fades);
    mix(sums, weights, ring[step % STAGES].values + own_key);
  }

  if (SLICES > 1) join_slices(&args, state, sums, (f32 *)memory);
  if (own_key == 0) finish(&args, mine, state, sums, out, partials);
}
