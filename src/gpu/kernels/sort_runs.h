/* Sorts each run of a row by a bitonic network in group memory. `run` is a power of two, and a
 * group takes as many runs as fill a tile. Ties go by place, which makes the order stable. */

KERNEL void sort_runs_kernel(ARGS(wk_sort_args), BUFFER(1, const S, in), BUFFER(2, u64, out_keys),
                             BUFFER(3, i64, out_places)) {
  GROUP_MEMORY u64 keys[TILE];
  GROUP_MEMORY u32 slots[TILE];
  u32 run = (u32)args.run;
  i64 length = args.rows.length;
  i64 padded = CEIL_DIV(length, args.run) * args.run;

  /* Padding has the greatest key and the last slots of its run, so it stays at the end. */
  for (u32 slot = THREAD_ID; slot < TILE; slot += THREADS) {
    i64 item = (i64)GROUP_ID * TILE + slot;
    u64 key = ~(u64)0;
    if (item / padded < args.rows.count && item % padded < length) {
      key = F(sort_key)(LOAD(S, in[args.rows.in + item / padded * length + item % padded]));
      if (args.descending) key = ~key;
    }
    keys[slot] = key;
    slots[slot] = slot;
  }

  for (u32 span = 2; span <= run; span *= 2) {
    for (u32 gap = span / 2; gap > 0; gap /= 2) {
      BARRIER();
      for (u32 pair = THREAD_ID; pair < TILE / 2; pair += THREADS) {
        u32 low = 2 * pair - (pair & (gap - 1));
        u32 high = low ^ (gap == span / 2 ? span - 1 : gap); /* a merge starts by mirroring */
        u64 key = keys[low];
        u32 slot = slots[low];
        if (key < keys[high] || (key == keys[high] && slot < slots[high])) continue;
        keys[low] = keys[high];
        slots[low] = slots[high];
        keys[high] = key;
        slots[high] = slot;
      }
    }
  }
  BARRIER();

  for (u32 slot = THREAD_ID; slot < TILE; slot += THREADS) {
    i64 item = (i64)GROUP_ID * TILE + slot;
    i64 place = item % padded;
    if (item / padded >= args.rows.count || place >= length) continue;
    i64 at = item / padded * length + place;
    out_keys[at] = keys[slot];
    out_places[args.rows.out + at] = place - slot + slots[slot];
  }
}
