/* Adds up each digit of each pass over a whole row, for sort_chain.h. A group takes a few tiles. */

KERNEL void sort_totals_kernel(ARGS(wk_sort_args), BUFFER(1, const BITS, in),
                               BUFFER(2, u32, totals)) {
  enum { PASSES = 8 * sizeof(S) / WK_DIGIT_BITS };
  GROUP_MEMORY u32 seen[PASSES * WK_DIGITS];
  const u32 groups = CEIL_DIV(args.tiles, args.run);
  const u32 row = GROUP_ID / groups;
  const int passes = CEIL_DIV(args.high_bit - args.low_bit, WK_DIGIT_BITS);
  for (int pass = 0; pass < passes; pass++)
    seen[pass * WK_DIGITS + THREAD_ID] = 0;
  BARRIER();

  for (u32 tile = GROUP_ID % groups; tile < args.tiles; tile += groups) {
    i64 first = (i64)tile * (THREADS * EACH) + THREAD_ID;
    i32 left = (i32)(args.rows.length - first);
    key keys[EACH];
    read_keys(&args, in + args.rows.in + row * args.rows.length + first, left, THREADS, EACH, keys);
    for (int pass = 0; pass < passes; pass++) {
      UNROLL
      for (int i = 0; i < EACH; i++)
        if (i * THREADS < left)
          group_add_u32(
              &seen[pass * WK_DIGITS + digit_of(keys[i], args.low_bit + pass * WK_DIGIT_BITS)], 1);
    }
  }
  BARRIER();
  for (int pass = 0; pass < passes; pass++)
    fetch_add_u32(totals + pass * args.guide_step + (i64)row * WK_DIGITS + THREAD_ID,
                  seen[pass * WK_DIGITS + THREAD_ID]);
}
