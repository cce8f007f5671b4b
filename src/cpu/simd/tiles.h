/* The wk_tile_loops of T. */

static void F(convert)(void *to, wk_dtype to_dtype, const void *tile, int64_t count) {
  const T *from = tile;
#define CONVERT_CASE(dtype, type)                                                                  \
  if (to_dtype == (dtype))                                                                         \
    for (int64_t i = 0; i < count; i++)                                                            \
      ((type *)to)[i] = CONVERT(T, type, from[i]);
  COMPUTE_TYPES(CONVERT_CASE)
#undef CONVERT_CASE
}

#if T_CLASS == COMPLEX_CLASS
#define WIDE c128
#elif T_CLASS == FLOAT_CLASS
#define WIDE f64
#else
#define WIDE T
#endif

static void F(scan)(void *to, const void *tile, int64_t count, wk_formula formula, wk_bits *carry) {
  const T *values = tile;
  T *results = to;
  WIDE total = SCALAR(WIDE, *carry);
  int64_t i = 0;
#if T_CLASS == FLOAT_CLASS
  /* Each float addition waits for the last, unless four elements are summed among
   * themselves first. */
  for (; formula == WK_F_add && i + 4 <= count; i += 4) {
    WIDE one = values[i];
    WIDE two = one + values[i + 1];
    WIDE three = two + values[i + 2];
    WIDE four = three + values[i + 3];
    results[i] = (T)(total + one);
    results[i + 1] = (T)(total + two);
    results[i + 2] = (T)(total + three);
    results[i + 3] = (T)(total += four);
  }
#endif
  for (; i < count; i++) {
    WIDE value = CONVERT(T, WIDE, values[i]);
    total = formula == WK_F_add ? PASTE(add_, WIDE)(total, value) : PASTE(mul_, WIDE)(total, value);
    results[i] = CONVERT(WIDE, T, total);
  }
  memcpy(carry, &total, sizeof total);
}
#undef WIDE

#if T_CLASS != COMPLEX_CLASS
static void F(sort_keys)(uint64_t *keys, const void *tile, int64_t count) {
  for (int64_t i = 0; i < count; i++)
    keys[i] = F(sort_key)(((const T *)tile)[i]);
}

static int64_t F(select)(const void *tile, int64_t count, bool greatest, wk_bits *best) {
  const T *values = tile;
  T leader = SCALAR(T, *best);
  if (isnan((f64)leader)) return -1;

  /* Few tiles hold a new leader, and this test for one vectorizes. */
  int beaten = 0;
  for (int64_t i = 0; i < count; i++)
    beaten |= greatest ? !(values[i] <= leader) : !(values[i] >= leader);

  int64_t place = -1;
  for (int64_t i = 0; beaten && i < count && !isnan((f64)leader); i++) {
    if (greatest ? values[i] <= leader : values[i] >= leader) continue;
    leader = values[i];
    place = i;
  }
  memcpy(best, &leader, sizeof leader);
  return place;
}
#endif

static const wk_tile_loops F(tile_loops) = {
    .convert = F(convert),
    .scan = F(scan),
#if T_CLASS != COMPLEX_CLASS
    .sort_keys = F(sort_keys),
    .select = F(select),
#endif
};
