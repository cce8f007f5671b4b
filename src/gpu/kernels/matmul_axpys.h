/* ROWS rows times a matrix whose rows are contiguous. A group takes PACKS packs of columns, and
 * its threads share out k in slices that are summed at the end. */

enum { SLICES = THREADS / PACKS, COLUMNS = PACKS * WIDTH };
DEFINE_PACK(pack, S);

KERNEL void matmul_axpys_kernel(MATMUL_PARAMETERS) {
  GROUP_MEMORY T partials[SLICES][COLUMNS];
  block mine = find_block(&args, GROUP_ID, ROWS, COLUMNS);
  u32 slice = THREAD_ID / PACKS;
  u32 first = THREAD_ID % PACKS * WIDTH;
  b += place(&args.b, mine.batch, 0, LESSER(mine.column + first, args.n - WIDTH));

  T sums[ROWS][WIDTH];
  UNROLL
  for (int i = 0; i < ROWS * WIDTH; i++)
    sums[i / WIDTH][i % WIDTH] = ZERO;
  UNROLL_SOME
  for (i64 i = slice; i < args.k; i += SLICES) {
    pack weights = LOAD_PACK(pack, b + i * args.b.row);
    UNROLL
    for (int r = 0; r < ROWS; r++) {
      T input = LOAD(S, a[place(&args.a, mine.batch, LESSER(mine.row + r, args.m - 1), i)]);
      UNROLL
      for (int w = 0; w < WIDTH; w++)
        sums[r][w] = F(add)(sums[r][w], F(mul)(input, LOAD(S, weights.at[w])));
    }
  }

  UNROLL
  for (int r = 0; r < ROWS; r++) {
    BARRIER();
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      partials[slice][first + w] = sums[r][w];
    BARRIER();
    if (THREAD_ID < COLUMNS) {
      T sum = ZERO;
      for (int i = 0; i < SLICES; i++)
        sum = F(add)(sum, partials[i][THREAD_ID]);
      finish(&args, out, addend, mine.batch, mine.row + r, mine.column + THREAD_ID, sum AND_INPUTS);
    }
  }
}
