/* Counts each digit in each tile of a row. The counts lie by digit and then by tile, so their
 * running sum says where each tile's elements of each digit end. */

KERNEL void sort_count_kernel(ARGS(wk_sort_args), BUFFER(1, const BITS, in),
                              BUFFER(2, PLACE, counts)) {
  GROUP_MEMORY u32 seen[WK_DIGITS];
  u32 row = GROUP_ID / args.tiles;
  u32 tile = GROUP_ID % args.tiles;
  i64 first = (i64)tile * (THREADS * EACH);
  i32 left = (i32)LESSER(args.rows.length - first, (i64)(THREADS * EACH)) - (i32)THREAD_ID;
  key keys[EACH];
  read_keys(&args, in + args.rows.in + row * args.rows.length + first + THREAD_ID, left, THREADS,
            EACH, keys);

  seen[THREAD_ID] = 0;
  BARRIER();
  UNROLL
  for (int i = 0; i < EACH; i++)
    if (i * THREADS < left) group_add_u32(&seen[digit_of(keys[i], args.low_bit)], 1);
  BARRIER();
  counts[((i64)row * WK_DIGITS + THREAD_ID) * args.tiles + tile] = (PLACE)seen[THREAD_ID];
}
