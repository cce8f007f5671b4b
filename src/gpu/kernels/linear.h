/* ROWS rows times weights. A team shares out k for a few columns, so each input that a thread
 * converts serves several weights. All that is fixed is asked for before waiting for earlier
 * kernels, which keeps the memory busy while those finish.
 *
 * The threads' sums meet in group memory, where a crew then adds up each column. When PAIRED, a
 * column has two sides: one in each projection or, with HEADS, in each half of a head. */

enum { CREW = LESSER(32, TEAM / COLUMNS), PARTIALS = LINES + 1 };

#define PROJECTION(slot0, slot1, slot2, slot3, i)                                                  \
  BUFFER(slot0, S, out##i), BUFFER(slot1, const u8, values##i),                                    \
      BUFFER(slot2, const u8, scales##i), BUFFER(slot3, const S, bias##i)

/* Choices, since an index that is no constant would put the arguments in local memory. */
#define PICK(which, name) (which == 0 ? name##0 : which == 1 ? name##1 : name##2)
#define FIELD(which, name)                                                                         \
  (which == 0   ? args.projections[0].name                                                         \
   : which == 1 ? args.projections[1].name                                                         \
                : args.projections[2].name)

INLINE void fetch_share(PRIVATE share *mine, ARGUMENT const wk_linear_args *args,
                        PRIVATE const side *sides, GLOBAL const P *norm_weight,
                        GLOBAL const P *norm_bias, u32 first) {
  const u32 packs = args->k / SPAN;
  UNROLL
  for (int i = 0; i < SIDES; i++)
    fetch_side(mine, i, sides[i], first, packs);
  UNROLL
  for (int p = 0; p < PACKS; p++) {
    const u32 pack = pack_number(first, p, packs);
    if (NORM) fetch_parameter(mine->norm_weights[p], norm_weight, args->norm_weight, 1.0f, pack);
    if (NORM == LAYER_NORM)
      fetch_parameter(mine->norm_biases[p], norm_bias, args->norm_bias, 0.0f, pack);
  }
}

/* One line's partial sums over the team. */
INLINE f32 gather(GROUP const f32 *partials, GROUP f32 *scratch, u32 me) {
  f32 total = 0;
  UNROLL
  for (int i = 0; i < TEAM / CREW; i++)
    total += partials[me / TEAM * TEAM + i * CREW + me % CREW];
  return F(team_sum)(total, CREW, scratch, me);
}

KERNEL void linear_kernel(ARGS(wk_linear_args), PROJECTION(1, 2, 3, 4, 0),
                          PROJECTION(5, 6, 7, 8, 1), PROJECTION(9, 10, 11, 12, 2),
                          BUFFER(13, const S, in), BUFFER(14, const P, norm_weight),
                          BUFFER(15, const P, norm_bias), BUFFER(16, const i64, index),
                          BUFFER(17, wk_fault, fault) INPUT_PARAMETERS) {
  GROUP_MEMORY f32 partials[PARTIALS][THREADS + CREW]; /* padded against bank conflicts */
  GROUP_MEMORY f32 scratch[THREADS];
  const u32 block = ROWS == 1 ? GROUP_ID : GROUP_ID / args.down;
  const u32 first_row = ROWS == 1 ? 0 : (GROUP_ID - block * args.down) * ROWS;
  const u32 lane = THREAD_ID % TEAM;
  const u32 crew = lane / CREW % COLUMNS;
  const u32 packs = args.k / SPAN;
  const int target =
      (block >= args.projections[1].first_block) + (block >= args.projections[2].first_block);
  const u32 first =
      ((block - FIELD(target, first_block)) * (THREADS / TEAM) + THREAD_ID / TEAM) * COLUMNS;
  const u32 head = HEADS ? first / args.half_width : 0;
  const u32 column = first + crew - head * args.half_width;
  if (!args.is_fixed) AWAIT_EARLIER();

  side sides[SIDES];
  f32 factors[SIDES];
  S biases[SIDES];
  UNROLL
  for (int i = 0; i < SIDES; i++) {
    const int which = PAIRED && !HEADS ? i : target;
    sides[i].values = (GLOBAL const words *)(PICK(which, values) + FIELD(which, values));
    sides[i].scales = (GLOBAL const u32 *)(PICK(which, scales) + FIELD(which, scales));
    sides[i].first = HEADS ? first + (head + i) * args.half_width : first;
    sides[i].last = FIELD(which, n) - 1;
    const u32 line = LESSER(sides[i].first + crew, sides[i].last);
    factors[i] = BITS == 8 ? f32_of_bits(sides[i].scales[line]) : 1.0f;
    biases[i] = FIELD(which, bias) >= 0 ? PICK(which, bias)[FIELD(which, bias) + line] : (S)0;
  }
  share mine;
  fetch_share(&mine, &args, sides, norm_weight, norm_bias, lane);
  AWAIT_EARLIER();

  bool stores = lane == crew * CREW && sides[0].first + crew <= sides[0].last;
  const bool ends = !HEADS || FIELD(target, ends);
  const i64 given = HEADS && FIELD(target, index_stride) ? index[args.index] : 0;
  extras others[ROWS + HEADS];
  UNROLL
  for (int r = 0; r < ROWS + HEADS; r++)
    if (stores && ends && (HEADS || first_row + r < args.m))
      others[r] = fetch_extras(&args.epilogue, head, first_row + r, column AND_INPUTS);

  tally rows[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    const u32 row = LESSER(first_row + r, args.m - 1);
    rows[r].inputs = (GLOBAL const words *)(in + args.in + (u64)row * args.k);
    rows[r].squares = rows[r].mean = rows[r].scale = 0;
    UNROLL
    for (int c = 0; c < LINES; c++)
      rows[r].sums[c] = 0;
#if NORM == LAYER_NORM
    rows[r].mean = sum_inputs(&rows[r], args.k, false, scratch, THREAD_ID) / (f32)args.k;
    rows[r].scale =
        rsqrt(sum_inputs(&rows[r], args.k, true, scratch, THREAD_ID) / (f32)args.k + args.epsilon);
#endif
  }

  for (u32 start = 0;;) {
    UNROLL
    for (int i = 0; i < PACKS * ROWS; i++)
      multiply_pack(&rows[i % ROWS], &mine, i / ROWS, pack_number(start + lane, i / ROWS, packs),
                    start + lane + i / ROWS * TEAM < packs, args.exponent);
    start += TEAM * PACKS;
    if (start >= packs) break;
    fetch_share(&mine, &args, sides, norm_weight, norm_bias, start + lane);
  }

  if (HEADS && FIELD(target, index_stride) && (given < args.least || given >= args.size)) {
    if (stores) raise_fault(fault, args.status, 0, args.op, given, args.size);
    stores = false;
  }
  GLOBAL S *out = PICK(target, out) + FIELD(target, out.offset) + head * FIELD(target, out.batch) +
                  column * FIELD(target, out.column) +
                  (given < 0 ? given + args.size : given) * FIELD(target, index_stride);
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    if (r) BARRIER();
    UNROLL
    for (int c = 0; c < LINES; c++)
      partials[c][THREAD_ID] = rows[r].sums[c];
    if (NORM == RMS_NORM) partials[LINES][THREAD_ID] = rows[r].squares;
    BARRIER();
    f32 scale = 1;
#if NORM == RMS_NORM
    scale = rsqrt(gather(partials[LINES], scratch, THREAD_ID) / (f32)args.k + args.epsilon);
#endif
    f32 sums[SIDES];
    UNROLL
    for (int i = 0; i < SIDES; i++)
      sums[i] = gather(partials[i * COLUMNS + crew], scratch, THREAD_ID) * factors[i] * scale +
                LOAD(S, biases[i]);
    UNROLL
    for (int i = 0; i <= HEADS; i++)
      if (stores && first_row + r < args.m)
        out[(first_row + r + i) * FIELD(target, out.row)] =
            ends ? end_with(&args.epilogue, others[r + i], sums[i], sums[SIDES - 1 - i])
                 : STORE(S, sums[i]);
  }
}
