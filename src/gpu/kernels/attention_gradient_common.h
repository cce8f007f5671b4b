/* What the kernels for the gradients of attention share. A group has ROWS own lines, and takes
 * KEYS of the other lines at a step. */

#define GRADIENT_PARAMETERS                                                                        \
  ARGS(wk_attention_gradient_args), BUFFER(1, S, first_out), BUFFER(2, S, second_out),             \
      BUFFER(3, const S, first_own), BUFFER(4, const S, second_own),                               \
      BUFFER(5, const S, first_other), BUFFER(6, const S, second_other),                           \
      BUFFER(7, const MASK, mask), BUFFER(8, const wk_attention_note, notes)

#ifndef POWER_OF_TWO
#define POWER_OF_TWO exp2
#endif

/* The own lines from `first` on, and VALUE_DEPTH columns of their results. They meet the other
 * lines from `start` to `end` in each of the heads from `first_head` to `end_head`. */
typedef struct {
  u32 batch, head, first, first_column;
  u32 start, end, first_head, end_head;
} tile;

/* Section by section, and in each the tiles that take longest under a causal mask first. */
INLINE tile find_tile(ARGUMENT const wk_attention_gradient_args *args, u32 item) {
  tile found;
  found.first_column = item % args->column_blocks * VALUE_DEPTH;
  item /= args->column_blocks;
  u32 first_pair = item / (args->section * args->line_blocks) * args->section;
  u32 pairs = LESSER(args->section, args->pairs - first_pair);
  item -= first_pair * args->line_blocks;
  u32 pair = first_pair + item % pairs;
  found.batch = pair / args->heads;
  found.head = pair % args->heads;
  found.first = (OF_KEYS ? item / pairs : args->line_blocks - 1 - item / pairs) * ROWS;
  found.start = OF_KEYS && args->causal ? found.first : 0;
  found.end = args->other_lines;
  if (!OF_KEYS && args->causal) found.end = LESSER(found.end, found.first + ROWS);
  found.first_head = OF_KEYS ? found.head * args->group : found.head / args->group;
  found.end_head = found.first_head + (found.start >= found.end ? 0 : OF_KEYS ? args->group : 1);
  return found;
}

/* The other lines of one step. There are none once `head` is the tile's `end_head`. */
typedef struct {
  u32 head, line;
} stint;

INLINE stint first_step(tile mine) {
  stint first = {mine.first_head, mine.start};
  return first;
}

INLINE stint step_after(tile mine, stint now) {
  bool wraps = now.line + KEYS >= mine.end;
  stint next = {wraps ? now.head + 1 : now.head, wraps ? mine.start : now.line + KEYS};
  return next;
}

INLINE i64 line_place(ARGUMENT const wk_heads_args *x, u32 batch, u32 head, u32 line) {
  return x->offset + batch * x->batch + head * x->head + line * x->position;
}

/* Of the first query that a tile has at a step. */
INLINE i64 note_place(ARGUMENT const wk_attention_gradient_args *args, tile mine, stint now) {
  if (!OF_KEYS) return ((i64)mine.batch * args->heads + mine.head) * args->lines + mine.first;
  return ((i64)mine.batch * args->heads * args->group + now.head) * args->other_lines + now.line;
}

INLINE i64 mask_place(ARGUMENT const wk_attention_gradient_args *args, tile mine, stint now) {
  return line_place(&args->mask, mine.batch, OF_KEYS ? now.head : mine.head, 0);
}

/* The score of an own line and another, after all that may hide it. `mask` is their head's. */
INLINE f32 as_seen(ARGUMENT const wk_attention_gradient_args *args, GLOBAL const MASK *mask,
                   u32 own, u32 other, f32 score) {
  u32 query = OF_KEYS ? other : own;
  u32 key = OF_KEYS ? own : other;
  if (own >= args->lines || other >= args->other_lines || (args->causal && key > query))
    return -INFINITY;
  if (MASK_WIDTH == 0) return score;
  return masked(score, mask[query * args->mask.position + key * args->mask.feature]);
}

/* Gives a score's weight after dropout, and turns the gradient of that into the score's. The
 * gain is left for the end. */
INLINE f32 differentiate(ARGUMENT const wk_attention_gradient_args *args, wk_attention_note note,
                         u32 key, f32 score, PRIVATE f32 *gradient) {
  f32 weight = POWER_OF_TWO((score - note.peak) * LOG2_E - note.logarithm);
  bool stays = !DROPS || is_kept(note.word, key, args->threshold);
  *gradient = weight * ((stays ? *gradient : 0) - note.mean);
  return stays ? weight : 0;
}

/* What the sums for a result must still be multiplied by. */
INLINE f32 last_factor(ARGUMENT const wk_attention_gradient_args *args, int result) {
  return SCALAR(f32, args->gain) * (result == 0 ? SCALAR(f32, args->scale) : 1);
}
