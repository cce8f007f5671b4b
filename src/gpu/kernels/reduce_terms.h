/* Folds runs of an expression's values. Its inputs are the last TERMS of the loop's operands. */

#define PLACE(i) (mine.at[3 + i] + place * args.steps[i])
#define FETCH(i, slot, tag) const COMPUTE(tag) v##i = LOAD(tag, input##i[PLACE(i)]);
#define FETCH_CONSTANT(i, slot, tag)                                                               \
  const COMPUTE(tag) v##i = SCALAR(COMPUTE(tag), args.constants[i]);
#define FETCH_POSITION(i, slot, tag) const i64 v##i = PLACE(i);

KERNEL void reduce_terms_kernel(ARGS(wk_reduce_terms_args),
                                BUFFER(1, OUT, out) INPUTS(PARAMETER, SKIP, SKIP, SKIP)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const chunk mine = find_chunk(&args.runs, 3 + TERMS, GROUP_ID, THREAD_ID);
  const u32 lane = THREAD_ID % TEAM;
  const u32 turns = ((u32)GREATER(mine.last - mine.first, (i64)0) + TEAM - 1 - lane) / TEAM;
  T total = SCALAR(T, args.runs.identity);
  UNROLL_SOME
  for (u32 turn = 0; turn < turns; turn++) {
    const i64 place = mine.first + lane + turn * TEAM;
    INPUTS(FETCH, SKIP, FETCH_CONSTANT, FETCH_POSITION)
    EVALUATE(T)
    total = combine(total, measure(result, ZERO));
  }
  finish_chunk(&args.runs, mine, total, out, scratch, THREAD_ID);
}
