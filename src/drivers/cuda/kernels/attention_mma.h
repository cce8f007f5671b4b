/* Attention with mma.sync, for any card from Ampere on, and for decoding on all of them. Queries
 * stay in registers, while keys and values come through a ring of STAGES tiles in group memory. */

INLINE void fetch_stage(const wk_attention_args *args, stage *to, const S *k, const S *v, i32 start,
                        i32 end) {
  if (start < end) {
    fetch(to->keys, k + start * args->k.position, args->k.position, end - start, args->depth);
    fetch(to->values, v + start * args->v.position, args->v.position, end - start,
          args->value_depth);
  }
  commit_copies();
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
  softmax state = start_softmax(&args, mine, mask, seed, warp_id() % (ROWS / 16) * 16);
  u32 queries[DEPTH / 4];
  UNROLL
  for (int r = 0; r < 2; r++)
    load_line(queries + r,
              q + row_place(&args, &args.q, mine.pair, min(state.rows[r], mine.last_row)),
              args.depth);
  f32 sums[SUMS] = {};
  u32 step = 0;
  for (i32 start = (i32)mine.start; start < end; start += KEYS, step++) {
    await_copies_but<STAGES - 2>();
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
  if (own_key == 0) finish(&args, mine, state, sums, out, partials, statistics);
}
