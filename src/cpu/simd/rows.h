/* Softmax and normalization of one row, in place, for a float T. */

/* The sum of (x - center), or of its square. Short blocks keep the rounding error from growing. */
INLINE T F(moment)(const T *row, int64_t length, T center, bool squared) {
  f64 total = 0;
  for (int64_t start = 0; start < length; start += 512) {
    int64_t end = LESSER(start + 512, length);
    T block = 0;
#pragma omp simd reduction(+ : block)
    for (int64_t i = start; i < end; i++)
      block += squared ? (row[i] - center) * (row[i] - center) : row[i] - center;
    total += block;
  }
  return (T)total;
}

/* NaN is passed over here, and spreads through the sum instead. */
INLINE T F(peak)(const T *row, int64_t length) {
  enum { WIDTH = 16 };
  T peaks[WIDTH];
  for (int j = 0; j < WIDTH; j++)
    peaks[j] = -INFINITY;
  int64_t i = 0;
  for (; i + WIDTH <= length; i += WIDTH)
#pragma omp simd
    for (int j = 0; j < WIDTH; j++)
      peaks[j] = GREATER(row[i + j], peaks[j]);
  T peak = -INFINITY;
  for (; i < length; i++)
    peak = GREATER(row[i], peak);
  for (int j = 0; j < WIDTH; j++)
    peak = GREATER(peaks[j], peak);
  return peak;
}

/* exp(x) for x <= 0. Vector math leaves its fast path where the result is subnormal or zero, and
 * masked scores are all there, so those become zero without it. */
INLINE void F(decay)(T *out, const T *row, int64_t length, T peak) {
  const T lowest = T_BYTES == 4 ? -87 : -708;
#pragma omp simd
  for (int64_t i = 0; i < length; i++) {
    T x = row[i] - peak;
    T kept = x < lowest ? 0 : 1;
    out[i] = kept * exp(x < lowest ? lowest : x);
  }
}

static void F(log_softmax)(T *row, int64_t length, T peak) {
  T block[512];
  f64 total = 0;
  for (int64_t start = 0; start < length; start += WK_COUNT(block)) {
    int64_t count = LESSER(WK_COUNT(block), length - start);
    F(decay)(block, row + start, count, peak);
    total += F(moment)(block, count, 0, false);
  }
  T shift = (T)log(total);
  for (int64_t i = 0; i < length; i++)
    row[i] = row[i] - peak - shift;
}

static void F(softmax)(void *tile, int64_t length, wk_softmax_form form) {
  T *row = tile;
  T peak = F(peak)(row, length);
  if (form == WK_SOFTMAX_LOG) {
    F(log_softmax)(row, length, peak);
    return;
  }
  bool hidden = form == WK_SOFTMAX_SAFE && peak == -INFINITY;
  F(decay)(row, row, length, hidden ? 0 : peak);
  T total = F(moment)(row, length, 0, false);
  T scale = total == 0 ? 0 : 1 / total;
  for (int64_t i = 0; i < length; i++)
    row[i] *= scale;
}

static void F(norm)(void *tile, int64_t length, wk_norm_row *norm) {
  T *row = tile;
  const T *weight = norm->weight;
  const T *bias = norm->bias;
  T mean = F(moment)(row, length, 0, false) / (T)length;
  T variance = F(moment)(row, length, mean, true) / (T)length;
  T scale = 1 / sqrt(variance + SCALAR(T, norm->epsilon));
  for (int64_t i = 0; i < length; i++)
    row[i] = (row[i] - mean) * scale;
  for (int64_t i = 0; weight && i < length; i++)
    row[i] *= weight[i];
  for (int64_t i = 0; bias && i < length; i++)
    row[i] += bias[i];
  memcpy(&norm->mean, &mean, sizeof mean);
  memcpy(&norm->scale, &scale, sizeof scale);
}

static const wk_row_loops_of F(row_loops) = {F(softmax), F(norm)};
