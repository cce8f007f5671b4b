/* The notes for the gradients of attention, a team to a query. */

DEFINE_PACK(pack, S);

INLINE i64 place_of(ARGUMENT const wk_attention_notes_args *args, ARGUMENT const wk_heads_args *x,
                    i64 row) {
  i64 head = row / args->queries;
  return x->offset + head / args->heads * x->batch + head % args->heads * x->head +
         row % args->queries * x->position;
}

KERNEL void attention_notes_kernel(ARGS(wk_attention_notes_args),
                                   BUFFER(1, wk_attention_note, notes), BUFFER(2, const S, out),
                                   BUFFER(3, const S, of_out), BUFFER(4, const T, statistics),
                                   BUFFER(5, const u64, seed)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const i64 item = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  const i64 row = LESSER(item, args.rows - 1);
  out += place_of(&args, &args.out, row);
  of_out += place_of(&args, &args.of_out, row);
  T sum = 0;
  for (i64 d = THREAD_ID % TEAM * WIDTH; d < args.value_depth; d += TEAM * WIDTH) {
    pack values = LOAD_PACK(pack, out + d);
    pack gradients = LOAD_PACK(pack, of_out + d);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      sum += LOAD(S, values.at[w]) * LOAD(S, gradients.at[w]);
  }
  sum = F(team_sum)(sum, TEAM, scratch, THREAD_ID);
  if (THREAD_ID % TEAM != 0 || item >= args.rows) return;

  const T gain = SCALAR(T, args.gain);
  wk_attention_note note;
  note.peak = shift_for(statistics[args.statistics + 2 * row]);
  note.logarithm = statistics[args.statistics + 2 * row + 1] * LOG2_E;
  note.mean = gain == 0 ? 0 : sum / gain;
  note.word = args.seed < 0 ? 0 : row_word(seed[args.seed], row);
  notes[row] = note;
}
