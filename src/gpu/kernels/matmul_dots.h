/* ROWS rows times a matrix whose columns are contiguous: a team to a column. This is decoding,
 * and is bound by reading `b`, so each thread has several of its packs in flight at once. */

enum { AHEAD = 4 };
DEFINE_PACK(pack, S);

KERNEL void matmul_dots_kernel(MATMUL_PARAMETERS) {
  GROUP_MEMORY T scratch[THREADS];
  block mine = find_block(&args, GROUP_ID, ROWS, THREADS / TEAM);
  i64 column = mine.column + THREAD_ID / TEAM;
  i64 lane = THREAD_ID % TEAM;
  b += place(&args.b, mine.batch, 0, LESSER(column, args.n - 1));

  T sums[ROWS];
  UNROLL
  for (int r = 0; r < ROWS; r++)
    sums[r] = ZERO;
  for (i64 start = lane * WIDTH; start < args.k; start += AHEAD * TEAM * WIDTH) {
    pack weights[AHEAD];
    UNROLL
    for (int j = 0; j < AHEAD; j++)
      weights[j] = LOAD_PACK(pack, b + LESSER(start + j * TEAM * WIDTH, args.k - WIDTH));
    UNROLL
    for (int j = 0; j < AHEAD; j++) {
      i64 i = start + j * TEAM * WIDTH;
      UNROLL
      for (int r = 0; r < ROWS; r++) {
        i64 row = LESSER(mine.row + r, args.m - 1);
        pack inputs =
            LOAD_PACK(pack, a + place(&args.a, mine.batch, row, LESSER(i, args.k - WIDTH)));
        T part = ZERO;
        UNROLL
        for (int w = 0; w < WIDTH; w++)
          part = F(add)(part, F(mul)(LOAD(S, inputs.at[w]), LOAD(S, weights[j].at[w])));
        if (i < args.k) sums[r] = F(add)(sums[r], part);
      }
    }
  }
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    T sum = F(team_sum)(sums[r], TEAM, scratch, THREAD_ID);
    if (lane == 0) finish(&args, out, addend, mine.batch, mine.row + r, column, sum);
  }
}
