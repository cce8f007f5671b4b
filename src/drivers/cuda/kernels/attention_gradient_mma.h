/* The gradients of attention with mma.sync. A warp keeps 16 own lines in registers, while the other
 * lines come through two slots in group memory. Scores are found with the own lines as their rows,
 * so that they are at once the left factors of the next products. DEPTH is VALUE_DEPTH. */

typedef struct {
  stage lines;
  wk_attention_note notes[OF_KEYS ? KEYS : 1];
} slot;

INLINE void fetch_slot(const wk_attention_gradient_args *args, slot *to, tile mine, stint next,
                       const S *first, const S *second, const wk_attention_note *notes) {
  if (next.head < mine.end_head) {
    i32 count = (i32)(mine.end - next.line);
    fetch(to->lines.keys, first + line_place(&args->other[0], mine.batch, next.head, next.line),
          args->other[0].position, count, args->depth);
    fetch(to->lines.values, second + line_place(&args->other[1], mine.batch, next.head, next.line),
          args->other[1].position, count, args->value_depth);
    if (OF_KEYS && THREAD_ID < KEYS)
      copy_pack(&to->notes[THREAD_ID], notes + note_place(args, mine, next) + THREAD_ID,
                (i32)THREAD_ID < count);
  }
  commit_copies();
}

/* Whether the 16 own lines from `first` on see all of a step's lines, and no mask is read. */
INLINE bool sees_all(const wk_attention_gradient_args *args, u32 first, stint now) {
  bool is_before = OF_KEYS ? first + 15 <= now.line : now.line + KEYS - 1 <= first;
  return MASK_WIDTH == 0 && now.line + KEYS <= args->other_lines && (!args->causal || is_before);
}

RESIDENT_KERNEL void attention_gradient_mma_kernel(GRADIENT_PARAMETERS) {
  GROUP_MEMORY slot ring[2];
  const tile mine = find_tile(&args, GROUP_ID);
  AWAIT_EARLIER();
  stint now = first_step(mine);
  fetch_slot(&args, ring, mine, now, first_other, second_other, notes);

  const u32 warp_line = mine.first + 16 * warp_id();
  const u32 own_line = warp_line + THREAD_ID % 32 / 4;
  u32 firsts[DEPTH / 4], seconds[DEPTH / 4];
  wk_attention_note own_notes[2] = {};
  UNROLL
  for (int r = 0; r < 2; r++) {
    u32 line = min(own_line + 8 * r, args.lines - 1);
    load_line(firsts + r, first_own + line_place(&args.own[0], mine.batch, mine.head, line),
              args.depth);
    load_line(seconds + r, second_own + line_place(&args.own[1], mine.batch, mine.head, line),
              args.value_depth);
    if (!OF_KEYS) own_notes[r] = notes[note_place(&args, mine, now) + (line - mine.first)];
  }

  const f32 scale = SCALAR(f32, args.scale);
  f32 first_sums[SUMS] = {}, second_sums[SUMS] = {};
  for (u32 turn = 0; now.head < mine.end_head; turn ^= 1) {
    const stint next = step_after(mine, now);
    await_copies_but<0>();
    BARRIER();
    fetch_slot(&args, ring + (turn ^ 1), mine, next, first_other, second_other, notes);

    const slot &others = ring[turn];
    const u32 other_line = now.line + first_column();
    f32 scores[SCORES] = {}, gradients[SCORES] = {};
    score(scores, firsts, others.lines.keys);
    score(gradients, seconds, others.lines.values);
    if (!sees_all(&args, warp_line, now)) {
      UNROLL
      for (int i = 0; i < SCORES; i++)
        scores[i] = as_seen(&args, mask + mask_place(&args, mine, now), own_line + i / 2 % 2 * 8,
                            other_line + i / 4 * 8 + i % 2, scores[i] * (ADDS ? scale : 1));
    }
    UNROLL
    for (int i = 0; i < SCORES; i++) {
      const int column = i / 4 * 8 + i % 2;
      scores[i] = differentiate(
          &args, OF_KEYS ? others.notes[first_column() + column] : own_notes[i / 2 % 2],
          OF_KEYS ? own_line + i / 2 % 2 * 8 : other_line + column, scores[i] * (ADDS ? 1 : scale),
          gradients + i);
    }

    u32 factors[SCORES / 2];
    round_weights(gradients, factors);
    mix(first_sums, factors, others.lines.keys);
    if (OF_KEYS) {
      round_weights(scores, factors);
      mix(second_sums, factors, others.lines.values);
    }
    now = next;
  }

  UNROLL
  for (int r = 0; r < 2; r++) {
    u32 line = own_line + 8 * r;
    store_row(first_out + line_place(&args.out[0], mine.batch, mine.head, line),
              line < args.lines ? args.depth : 0, first_sums + 2 * r, last_factor(&args, 0));
    if (OF_KEYS)
      store_row(second_out + line_place(&args.out[1], mine.batch, mine.head, line),
                line < args.lines ? args.value_depth : 0, second_sums + 2 * r,
                last_factor(&args, 1));
  }
}
