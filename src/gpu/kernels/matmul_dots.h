/* ROWS rows times a matrix whose columns are contiguous: a team to a column. This is decoding,
 * and is bound by reading `b`. On an H100, many light threads hide that wait better than fewer
 * that each load ahead. */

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
  for (i64 i = lane * WIDTH; i < args.k; i += TEAM * WIDTH) {
    pack weights = LOAD_PACK(pack, b + i);
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      i64 row = LESSER(mine.row + r, args.m - 1);
      pack inputs = LOAD_PACK(pack, a + place(&args.a, mine.batch, row, i));
      T part = ZERO;
      UNROLL
      for (int w = 0; w < WIDTH; w++)
        part = F(add)(part, F(mul)(LOAD(S, inputs.at[w]), LOAD(S, weights.at[w])));
      sums[r] = F(add)(sums[r], part);
    }
  }
  UNROLL
  for (int r = 0; r < ROWS; r++) {
    T sum = F(team_sum)(sums[r], TEAM, scratch, THREAD_ID);
    if (lane == 0) finish(&args, out, addend, mine.batch, mine.row + r, column, sum AND_INPUTS);
  }
}
