/* Folds the MEASURE of each chunk of IN by COMBINE, into an element of OUT. */

DEFINE_PACK(pack, IN);

INLINE T combine(T a, T b) {
  return COMBINE;
}

INLINE T measure(T a, T b) {
  return MEASURE;
}

KERNEL void convoy_fold_kernel(ARGS(convoy_args), SLOT_PARAMETERS) {
  GROUP_MEMORY T scratch[THREADS];
  FIND_SHARE();
  GLOBAL const IN *in = ELEMENTS(IN, 1);
  T total = SCALAR(T, args.head.identity);
  EACH_PACK(place) {
    FETCH_PACK(pack, values, in, place)
    EACH_LANE {
      const T value = READ(IN, values.at[lane]);
      if (place + lane < last) total = combine(total, measure(value, value));
    }
  }
  UNROLL
  for (u32 mask = 1; mask < THREADS; mask *= 2)
    total = combine(total, F(exchange)(total, mask, scratch, THREAD_ID));
  if (args.head.takes_root) total = sqrt(total);
  if (THREAD_ID == 0) ELEMENTS(OUT, 0)[number] = WRITE(OUT, total);
}
