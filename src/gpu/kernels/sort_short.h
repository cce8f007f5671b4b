/* Sorts short rows by a bitonic network in group memory. Each is padded to a run, and a group takes
 * as many runs as fill a tile. Ties go by place, which makes the order stable. */

KERNEL void sort_short_kernel(ARGS(wk_sort_args), BUFFER(1, const BITS, in), BUFFER(2, BITS, out),
                              BUFFER(3, i64, places)) {
  GROUP_MEMORY key keys[TILE];
  GROUP_MEMORY u32 slots[TILE];
  const u32 run = args.run;
  const i64 first_row = (i64)GROUP_ID * (TILE / run);
  in += args.rows.in;

  /* Padding has the greatest key and the last slots of its run, so it stays at the end. */
  for (u32 slot = THREAD_ID; slot < TILE; slot += THREADS) {
    i64 row = first_row + slot / run;
    bool is_real = row < args.rows.count && slot % run < args.rows.length;
    keys[slot] =
        is_real ? key_of(in[row * args.rows.length + slot % run], args.descending) : ~(key)0;
    slots[slot] = slot;
  }

  for (u32 span = 2; span <= run; span *= 2) {
    for (u32 gap = span / 2; gap > 0; gap /= 2) {
      BARRIER();
      for (u32 pair = THREAD_ID; pair < TILE / 2; pair += THREADS) {
        u32 low = 2 * pair - (pair & (gap - 1));
        u32 high = low ^ (gap == span / 2 ? span - 1 : gap); /* a merge starts by mirroring */
        key low_key = keys[low];
        u32 slot = slots[low];
        if (low_key < keys[high] || (low_key == keys[high] && slot < slots[high])) continue;
        keys[low] = keys[high];
        slots[low] = slots[high];
        keys[high] = low_key;
        slots[high] = slot;
      }
    }
  }
  BARRIER();

  for (u32 slot = THREAD_ID; slot < TILE; slot += THREADS) {
    i64 row = first_row + slot / run;
    if (row >= args.rows.count || slot % run >= args.rows.length) continue;
    i64 start = row * args.rows.length;
    out[args.rows.out + start + slot % run] = in[start + slots[slot] % run];
    places[args.places + start + slot % run] = slots[slot] % run;
  }
}
