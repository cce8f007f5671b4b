/* The wk_score_loops of T. */
#if T_CLASS == FLOAT_CLASS

static void F(hide)(void *row, const char *is_seen, int64_t stride, int64_t count) {
  T *restrict scores = row;
  for (int64_t i = 0; i < count; i++)
    scores[i] = is_seen[i * stride] ? scores[i] : -INFINITY;
}

/* exp(x) for x <= 0, with zero for what would be subnormal, as masked scores are. A call of the C
 * library's vector math would cost a tenth of attention's time. */
INLINE T F(weight_of)(T x) {
#if T_BYTES == 4
  const f32 rounder = 0x1.8p23F + 127; /* leaves the biased exponent in the low bits */
  f32 shifted = x * 1.44269504F + rounder;
  f32 power = shifted - rounder;
  f32 r = x - power * 0.693359375F + power * 2.12194440e-4F;
  f32 tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720));
  f32 series = 1 + r * (1 + r * (1.0F / 2 + r * (1.0F / 6 + r * tail)));
  return x < -87 ? 0 : series * f32_of_bits(bits_of_f32(shifted) << 23);
#else
  T kept = x < -708 ? 0 : 1;
  return kept * exp(x < -708 ? -708 : x);
#endif
}

/* NaN is passed over in the peak, and spreads through the total. */
static void F(weigh)(wk_running_softmax *softmax, void *row, int64_t count, void *earlier,
                     int64_t mixed_count) {
  enum { WIDTH = sizeof(lanes_f32) / sizeof(T) };
  T *scores = row;
  T *mixed = earlier;
  for (; count % WIDTH != 0; count++)
    scores[count] = -INFINITY;

  T peaks[WIDTH];
  for (int j = 0; j < WIDTH; j++)
    peaks[j] = (T)softmax->peak;
  for (int64_t i = 0; i < count; i += WIDTH)
#pragma omp simd
    for (int j = 0; j < WIDTH; j++)
      peaks[j] = GREATER(scores[i + j], peaks[j]);
  UNROLLED for (int half = WIDTH / 2; half > 0; half /= 2) {
#pragma omp simd
    for (int j = 0; j < half; j++)
      peaks[j] = GREATER(peaks[j + half], peaks[j]);
  }
  T peak = peaks[0];

  T shift = peak == -INFINITY ? 0 : peak;
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    scores[i] = F(weight_of)(scores[i] - shift);
  F(vector) totals = {0};
  for (int64_t i = 0; i < count; i += WIDTH)
    totals += *(F(vector) *)(scores + i);
#if T_BYTES == 4
  T total = sum_lanes(totals);
#else
  T total = 0;
  for (int j = 0; j < WIDTH; j++)
    total += totals[j];
#endif

  if (softmax->total != 0 && peak != softmax->peak) {
    T decay = F(weight_of)((T)softmax->peak - shift);
    softmax->total *= decay;
    for (int64_t i = 0; i < mixed_count; i++)
      mixed[i] *= decay;
  }
  softmax->peak = peak;
  softmax->total += total;
}

static const wk_score_loops F(score_loops) = {F(hide), F(weigh)};

#endif
