/* A group to a row that is too long to hold. It is read twice: each thread's sum follows its
 * running peak. Whatever the row's length, its middle moves in aligned packs, and the first threads
 * take the few elements at its edges. NaN is passed over by the peak, and spreads through the sum
 * instead. */

enum { BATCH = 2 }; /* the packs that a thread reads at a time */
DEFINE_PACK(pack, S);

/* What to subtract from elements. A thread that has seen only -inf has no peak yet. */
INLINE T shift_for(T peak) {
  return peak == -INFINITY ? 0 : peak;
}

INLINE S weigh(S element, T peak, T factor) {
  T x = LOAD(S, element) - peak;
  return STORE(S, LOGARITHM ? x - factor : exp(x) * factor);
}

KERNEL void softmax_long_kernel(ARGS(wk_rows_args), BUFFER(1, const S, in), BUFFER(2, S, out)) {
  GROUP_MEMORY T scratch[THREADS];
  AWAIT_EARLIER();
  const u32 me = THREAD_ID;
  const i64 start = GROUP_ID * args.length;
  const i64 head = -(args.in + start) & (WIDTH - 1);
  const i64 packs = (args.length - head) / WIDTH;
  const i64 edge = me < head ? me : me + packs * WIDTH;
  in += args.in + start;
  out += args.out + start;

  T peak = edge < args.length ? LOAD(S, in[edge]) : -INFINITY;
  T total = exp(peak - shift_for(peak));
  for (i64 first = me; first < packs; first += BATCH * THREADS) {
    pack values[BATCH];
    T highest = peak;
    UNROLL
    for (int b = 0; b < BATCH; b++)
      values[b] = LOAD_PACK(pack, in + head + LESSER(first + b * THREADS, packs - 1) * WIDTH);
    UNROLL
    for (int i = 0; i < BATCH * WIDTH; i++)
      highest = fmax(highest, LOAD(S, values[i / WIDTH].at[i % WIDTH]));
    total *= exp(peak - shift_for(highest));
    peak = highest;
    UNROLL
    for (int b = 0; b < BATCH; b++) {
      T sum = 0;
      UNROLL
      for (int w = 0; w < WIDTH; w++)
        sum += exp(LOAD(S, values[b].at[w]) - shift_for(peak));
      total += first + b * THREADS < packs ? sum : 0;
    }
  }
  T highest = F(team_max)(peak, THREADS, scratch, me);
  total = F(team_sum)(total * exp(peak - shift_for(highest)), THREADS, scratch, me);
  peak = SAFE ? shift_for(highest) : highest;

  const T factor = LOGARITHM ? log(total) : total == 0 ? 0 : 1 / total;
  if (edge < args.length) out[edge] = weigh(in[edge], peak, factor);
  for (i64 i = packs - 1 - me; i >= 0; i -= THREADS) { /* backwards, to meet what is still cached */
    pack values = LOAD_PACK(pack, in + head + i * WIDTH);
    UNROLL
    for (int w = 0; w < WIDTH; w++)
      values.at[w] = weigh(values.at[w], peak, factor);
    STORE_PACK(pack, out + head + i * WIDTH, values);
  }
}
