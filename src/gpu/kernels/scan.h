/* The running fold by COMBINE, in T, of rows of IN. A team takes one chunk of one row. After the
 * first chunk it starts from the running fold of the chunks' totals, which is in `carries` or,
 * under CHAINED, is worked out on the way, with `carries` as the board.
 *
 * A crew is 32 threads of a team. It takes ROUNDS runs of adjacent packs, one pack to a thread. */

enum { CREW = LESSER(TEAM, 32), CHUNK = TEAM * ROUNDS * WIDTH };
DEFINE_PACK(in_pack, IN);
DEFINE_PACK(out_pack, OUT);

INLINE void read_pack(GLOBAL const IN *in, i32 count, bool is_aligned, T identity, PRIVATE T *to) {
  if (is_aligned && count >= WIDTH) {
    in_pack values = LOAD_PACK(in_pack, in);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      to[w] = READ(IN, values.at[w]);
    return;
  }
  UNROLL
  for (int w = 0; w < WIDTH; w++) {
    to[w] = identity;
    if (w < count) to[w] = READ(IN, in[w]);
  }
}

INLINE void write_pack(GLOBAL OUT *out, i32 count, bool is_aligned, out_pack results) {
  if (is_aligned && count >= WIDTH) {
    STORE_PACK(out_pack, out, results);
    return;
  }
  UNROLL
  for (int w = 0; w < WIDTH; w++)
    if (w < count) out[w] = results.at[w];
}

KERNEL void scan_kernel(ARGS(wk_scan_args), BUFFER(1, const IN, in), BUFFER(2, OUT, out),
                        BUFFER(3, T, carries)) {
  GROUP_MEMORY T scratch[THREADS];
  const T identity = SCALAR(T, args.identity);
  /* The second pass runs backwards, to meet what the first has left in the cache. */
  u32 group = CHAINED || args.totals_only ? GROUP_ID : args.group_count - 1 - GROUP_ID;
  u32 lane = THREAD_ID % TEAM;
  i64 item = (i64)group * (THREADS / TEAM) + THREAD_ID / TEAM;
  i64 row = TEAM == THREADS ? group / (u32)args.chunk_count : item;
  i64 first = (item - row * args.chunk_count) * CHUNK;
  i32 start = (i32)(lane / CREW * CREW * ROUNDS + lane % CREW) * WIDTH;
  i32 count = row < args.rows.count ? (i32)LESSER(args.rows.length - first, (i64)CHUNK) - start : 0;
  in += args.rows.in + row * args.rows.length + first + start;
  out += args.rows.out + row * args.rows.length + first + start;

  T running[ROUNDS][WIDTH];
  UNROLL
  for (int r = 0; r < ROUNDS; r++)
    read_pack(in + r * CREW * WIDTH, count - r * CREW * WIDTH, args.is_aligned, identity,
              running[r]);
  T carry = identity;
  if (!CHAINED && first && !args.totals_only) carry = LOAD(T, carries[item - 1]);

  T before[ROUNDS];
  T total = identity;
  UNROLL
  for (int r = 0; r < ROUNDS; r++) {
    UNROLL
    for (int w = 1; w < WIDTH; w++)
      running[r][w] = combine(running[r][w - 1], running[r][w]);
    T round_total = running[r][WIDTH - 1];
    before[r] = fold_before(&round_total, total, 1, CREW, scratch, THREAD_ID);
    total = combine(total, round_total);
  }
  T earlier = fold_before(&total, identity, CREW, TEAM, scratch, THREAD_ID);
#if CHAINED
  carry =
      chain((GLOBAL u64 *)carries, item, (u32)(first / CHUNK), total, identity, scratch, THREAD_ID);
#else
  if (args.totals_only) {
    if (lane == 0) carries[item] = total;
    return;
  }
#endif

  UNROLL
  for (int r = 0; r < ROUNDS; r++) {
    T base = combine(carry, combine(earlier, before[r]));
    out_pack results;
    UNROLL
    for (int w = 0; w < WIDTH; w++) {
      T result = combine(base, running[r][w]);
      results.at[w] = WRITE(OUT, result);
    }
    write_pack(out + r * CREW * WIDTH, count - r * CREW * WIDTH, args.is_aligned, results);
  }
}
