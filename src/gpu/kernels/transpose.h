/* Copies a square tile through group memory, so that both sides move whole packs along their grain.
 * The loop's operands are the result, the input, and the tile's first column and row. */

enum { PACKS = SIDE / WIDTH, STEPS = SIDE * PACKS / THREADS, PADDING = CEIL_DIV(4, sizeof(S)) };
DEFINE_PACK(pack, S);

KERNEL void transpose_kernel(ARGS(wk_transpose_args), BUFFER(1, S, out), BUFFER(2, const S, in)) {
  GROUP_MEMORY S tile[SIDE][SIDE + PADDING];
  AWAIT_EARLIER();
  i64 at[4];
  locate(&args.loop, GROUP_ID, 4, at);
  const u32 columns = (u32)LESSER(args.columns - at[2], (i64)SIDE);
  const u32 rows = (u32)LESSER(args.rows - at[3], (i64)SIDE);
  const u32 along = THREAD_ID % PACKS * WIDTH;

  pack fetched[STEPS];
  UNROLL
  for (int i = 0; i < STEPS; i++) {
    u32 column = LESSER((i * THREADS + THREAD_ID) / PACKS, columns - 1);
    fetched[i] =
        LOAD_PACK(pack, in + at[1] + column * args.in_column + LESSER(along, rows - WIDTH));
  }
  UNROLL
  for (int i = 0; i < STEPS * WIDTH; i++)
    tile[along + i % WIDTH][(i / WIDTH * THREADS + THREAD_ID) / PACKS] =
        fetched[i / WIDTH].at[i % WIDTH];
  BARRIER();

  UNROLL
  for (int i = 0; i < STEPS; i++) {
    u32 row = (i * THREADS + THREAD_ID) / PACKS;
    pack turned;
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      turned.at[w] = tile[row][along + w];
    if (row < rows && along < columns)
      STORE_PACK(pack, out + at[0] + row * args.out_row + along, turned);
  }
}
