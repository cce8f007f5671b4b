/* The running fold by COMBINE, in T, of rows of IN. A team takes one chunk of one row. After the
 * first chunk it starts from `carries`, the running fold of the chunks' totals. */

enum { EACH = 8 };

INLINE T combine(T a, T b) {
  return COMBINE;
}

KERNEL void scan_kernel(ARGS(wk_scan_args), BUFFER(1, const IN, in), BUFFER(2, OUT, out),
                        BUFFER(3, T, carries)) {
  GROUP_MEMORY T scratch[THREADS];
  const T identity = SCALAR(T, args.identity);
  u32 lane = THREAD_ID % TEAM;
  i64 item = (i64)GROUP_ID * (THREADS / TEAM) + THREAD_ID / TEAM;
  i64 row = item / args.chunk_count;
  i64 first = item % args.chunk_count * args.chunk;
  i64 last = row < args.rows.count ? LESSER(first + args.chunk, args.rows.length) : 0;
  in += args.rows.in + row * args.rows.length;
  out += args.rows.out + row * args.rows.length;

  T carry = identity;
  if (first && last && !args.totals_only) carry = carries[item - 1];
  for (i64 done = 0; done < args.chunk; done += TEAM * EACH) {
    i64 start = first + done + lane * EACH;
    T running[EACH];
    T total = identity;
    UNROLL
    for (int i = 0; i < EACH; i++) {
      if (start + i < last) total = combine(total, READ(IN, in[start + i]));
      running[i] = total;
    }
    /* Each exchange doubles the span of `total`, and the upper half learns what the lower holds. */
    T before = carry;
    UNROLL
    for (u32 mask = 1; mask < TEAM; mask *= 2) {
      T other = F(exchange)(total, mask, scratch, THREAD_ID);
      if (lane & mask) before = combine(before, other);
      total = combine(total, other);
    }
    UNROLL
    for (int i = 0; i < EACH; i++) {
      T result = combine(before, running[i]);
      if (start + i < last && !args.totals_only) out[start + i] = WRITE(OUT, result);
    }
    carry = combine(carry, total);
  }
  if (args.totals_only && lane == 0 && last) carries[item] = carry;
}
