/* The gradients of attention, as tiled products. At each step a thread finds the scores of 8 own
 * lines and 4 others, and their gradients. Those then go through group memory, to mix the other
 * lines into the results. */

/* From one operand of a tile: `count` lines that are `stride` apart, with `depth` features. */
typedef struct {
  i64 stride;
  u32 count, depth;
} extent;

INLINE extent extent_of(ARGUMENT const wk_heads_args *x, u32 count, u32 depth) {
  extent lines = {x->position, count, depth};
  return lines;
}

/* Adds the dot products of own lines with others. */
INLINE void add_dots(GROUP four *slab, GLOBAL const S *own, extent owns, GLOBAL const S *other,
                     extent others, PRIVATE T *dots, u32 me) {
  enum { ALONG = SLAB / 4, LINES = THREADS / ALONG };
  u32 d = 0;
  do {
    four fetched[(ROWS + KEYS) / LINES];
    UNROLL
    for (int n = 0; n < (ROWS + KEYS) / LINES; n++) {
      u32 line = n * LINES + me / ALONG;
      GLOBAL const S *from = n * LINES < ROWS
                                 ? own + LESSER(line, owns.count - 1) * owns.stride
                                 : other + LESSER(line - ROWS, others.count - 1) * others.stride;
      fetched[n] = read_four(from, d + me % ALONG * 4, owns.depth);
    }
    stash_slab(slab, fetched, me);
    score(slab + me / ACROSS * SLAB_PITCH, slab + (ROWS + me % ACROSS) * SLAB_PITCH, dots);
  } while ((d += SLAB) < owns.depth);
}

/* sums += factors @ the other lines */
INLINE void add_mixed(GROUP four *slab, GROUP four *weights, PRIVATE const T *factors,
                      GLOBAL const S *other, extent others, u32 first_column, PRIVATE four *sums,
                      u32 me) {
  BARRIER();
  UNROLL
  for (int n = 0; n < OWN_ROWS * OWN_KEYS; n++) {
    u32 j = n % OWN_KEYS * ACROSS + me % ACROSS;
    weights[(n / OWN_KEYS * DOWN + me / ACROSS) * WEIGHT_PITCH + j / 4].at[j % 4] = factors[n];
  }
  u32 j = 0;
  do {
    stash_lines(slab, other + j * others.stride, others.stride, others.count - j, first_column,
                others.depth, me);
    mix(weights + me / ACROSS * WEIGHT_PITCH + j / 4, slab + me % ACROSS, sums);
  } while ((j += SLAB) < LESSER(others.count, (u32)KEYS));
}

INLINE void store_sums(ARGUMENT const wk_attention_gradient_args *args, GLOBAL S *out, int result,
                       tile mine, PRIVATE const four *sums, u32 me) {
  UNROLL
  for (int n = 0; n < 4 * OWN_ROWS; n++) {
    u32 line = mine.first + n / 4 * DOWN + me / ACROSS;
    u32 column = mine.first_column + me % ACROSS * 4 + n % 4;
    if (line < args->lines && column < (result == 0 ? args->depth : args->value_depth))
      out[line_place(&args->out[result], mine.batch, mine.head, line) + column] =
          STORE(S, sums[n / 4].at[n % 4] * last_factor(args, result));
  }
}

KERNEL void attention_gradient_tiles_kernel(GRADIENT_PARAMETERS) {
  GROUP_MEMORY four slab[SLAB_FOURS];
  GROUP_MEMORY four weights[ROWS * WEIGHT_PITCH];
  AWAIT_EARLIER();
  const u32 me = THREAD_ID;
  const tile mine = find_tile(&args, GROUP_ID);
  const u32 count = args.lines - mine.first;
  first_own += line_place(&args.own[0], mine.batch, mine.head, mine.first);
  second_own += line_place(&args.own[1], mine.batch, mine.head, mine.first);
  four first_sums[OWN_ROWS] = {{{0}}};
  four second_sums[OWN_ROWS] = {{{0}}};

  for (stint now = first_step(mine); now.head < mine.end_head; now = step_after(mine, now)) {
    GLOBAL const S *first =
        first_other + line_place(&args.other[0], mine.batch, now.head, now.line);
    GLOBAL const S *second =
        second_other + line_place(&args.other[1], mine.batch, now.head, now.line);
    const extent firsts = extent_of(&args.other[0], mine.end - now.line, args.depth);
    const extent seconds = extent_of(&args.other[1], mine.end - now.line, args.value_depth);
    T scores[OWN_ROWS * OWN_KEYS] = {0};
    T gradients[OWN_ROWS * OWN_KEYS] = {0};
    add_dots(slab, first_own, extent_of(&args.own[0], count, args.depth), first, firsts, scores,
             me);
    add_dots(slab, second_own, extent_of(&args.own[1], count, args.value_depth), second, seconds,
             gradients, me);

    UNROLL
    for (int n = 0; n < OWN_ROWS * OWN_KEYS; n++) {
      u32 i = n / OWN_KEYS * DOWN + me / ACROSS;
      u32 j = n % OWN_KEYS * ACROSS + me % ACROSS;
      u32 query = OF_KEYS ? LESSER(j, firsts.count - 1) : LESSER(i, count - 1);
      T seen = as_seen(&args, mask + mask_place(&args, mine, now), mine.first + i, now.line + j,
                       scores[n] * SCALAR(T, args.scale));
      scores[n] = differentiate(&args, notes[note_place(&args, mine, now) + query],
                                OF_KEYS ? mine.first + i : now.line + j, seen, gradients + n);
    }
    add_mixed(slab, weights, gradients, first, firsts, mine.first_column, first_sums, me);
#if OF_KEYS
    add_mixed(slab, weights, scores, second, seconds, mine.first_column, second_sums, me);
#endif
  }
  store_sums(&args, first_out, 0, mine, first_sums, me);
  if (OF_KEYS) store_sums(&args, second_out, 1, mine, second_sums, me);
}
