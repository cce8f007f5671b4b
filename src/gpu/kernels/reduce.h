/* Folds runs of IN. With WIDTH above 1 the step is 1. */

DEFINE_PACK(pack, IN);

KERNEL void reduce_kernel(ARGS(wk_reduce_args), BUFFER(1, const IN, in), BUFFER(2, OUT, out),
                          BUFFER(3, const R, centers)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  chunk mine = find_chunk(&args, 3, GROUP_ID, THREAD_ID);
  const u32 lane = THREAD_ID % TEAM;
  const i64 step = WIDTH > 1 ? 1 : args.step;
  const T center = CENTERED ? READ(R, centers[mine.at[2]]) : ZERO;
  const i64 start = mine.at[0] + mine.first * step;
  const u32 count = (u32)GREATER(mine.last - mine.first, (i64)0);
  in += start;

  /* The middle of the chunk moves in aligned packs, and the first threads take its edges. */
  const u32 head = LESSER((u32)-start & (WIDTH - 1), count);
  const u32 packs = (count - head) / WIDTH;
  const u32 edge = lane < head ? lane : lane + packs * WIDTH;
  T total = SCALAR(T, args.identity);
  if (WIDTH > 1 && edge < count) total = combine(total, measure(READ(IN, in[edge]), center));
  in += head + lane * WIDTH * step;

  /* With a count of turns known beforehand, the compiler issues several loads at once. */
  const u32 turns = (packs + TEAM - 1 - lane) / TEAM;
  UNROLL_SOME
  for (u32 turn = 0; turn < turns; turn++) {
    pack values = LOAD_PACK(pack, in + (i64)turn * (TEAM * WIDTH) * step);
    T part = measure(READ(IN, values.at[0]), center);
    UNROLL
    for (int w = 1; w < WIDTH; w++)
      part = combine(part, measure(READ(IN, values.at[w]), center));
    total = combine(total, part);
  }
  finish_chunk(&args, mine, total, out, scratch, THREAD_ID);
}
