/* Merges sorted runs in pairs. Each element counts those of the other run that go before it. */

KERNEL void sort_merge_kernel(ARGS(wk_sort_args), BUFFER(1, const u64, keys),
                              BUFFER(2, const i64, places), BUFFER(3, u64, out_keys),
                              BUFFER(4, i64, out_places)) {
  i64 length = args.rows.length;
  i64 item = (i64)GROUP_ID * THREADS + THREAD_ID;
  if (item >= args.rows.count * length) return;
  i64 place = item % length;
  i64 row_start = item - place;
  i64 other = (place & -args.run) ^ args.run;
  bool is_later = other < place;

  u64 key = keys[item];
  i64 low = other;
  i64 high = LESSER(other + args.run, length);
  while (low < high) {
    i64 middle = low + (high - low) / 2;
    u64 rival = keys[row_start + middle];
    if (rival < key || (rival == key && is_later))
      low = middle + 1;
    else
      high = middle;
  }
  i64 at = row_start + (place & ~args.run) + (low - other);
  out_keys[at] = key;
  out_places[args.rows.out + at] = places[args.rows.in + item];
}
