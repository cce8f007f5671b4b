/* Folds WIDTH neighbouring runs of IN at once, whose elements at each step are one pack. */

DEFINE_PACK(pack, IN);

KERNEL void reduce_across_kernel(ARGS(wk_reduce_args), BUFFER(1, const IN, in), BUFFER(2, OUT, out),
                                 BUFFER(3, const R, centers)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  chunk mine = find_chunk(&args, 3, GROUP_ID, THREAD_ID);
  const u32 lane = THREAD_ID % TEAM;
  in += mine.at[0] + (mine.first + lane) * args.step;
  T own_centers[WIDTH];
  T totals[WIDTH];
  UNROLL
  for (int w = 0; w < WIDTH; w++) {
    own_centers[w] =
        CENTERED ? READ(R, centers[mine.at[2] + w * (args.loop.strides[0][2] / WIDTH)]) : ZERO;
    totals[w] = SCALAR(T, args.identity);
  }

  const u32 turns = ((u32)GREATER(mine.last - mine.first, (i64)0) + TEAM - 1 - lane) / TEAM;
  UNROLL_SOME
  for (u32 turn = 0; turn < turns; turn++) {
    pack values = LOAD_PACK(pack, in + (i64)turn * TEAM * args.step);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      totals[w] = combine(totals[w], measure(READ(IN, values.at[w]), own_centers[w]));
  }
  UNROLL
  for (int w = 0; w < WIDTH; w++) {
    finish_chunk(&args, mine, totals[w], out, scratch, THREAD_ID);
    mine.at[1] += args.loop.strides[0][1] / WIDTH;
  }
}
