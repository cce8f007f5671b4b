/* The wk_score_loops of T. */
#if T_CLASS == FLOAT_CLASS

static void F(hide)(void *row, const char *is_seen, int64_t stride, int64_t count) {
  T *restrict scores = row;
  for (int64_t i = 0; i < count; i++)
    scores[i] = is_seen[i * stride] ? scores[i] : -INFINITY;
}

/* exp(x) for x <= 0. Vector math leaves its fast path where the result is subnormal or zero, and
 * masked scores are all there, so those become zero without it. */
INLINE T F(weight_of)(T x) {
  const T lowest = T_BYTES == 4 ? -87 : -708;
  T kept = x < lowest ? 0 : 1;
  return kept * exp(x < lowest ? lowest : x);
}

/* NaN is passed over in the peak, and spreads through the total. */
static void F(weigh)(wk_running_softmax *softmax, void *row, int64_t count, void *earlier,
                     int64_t mixed_count) {
  enum { WIDTH = sizeof(lanes_f32) / sizeof(T) };
  T *scores = row;
  T *mixed = earlier;
  for (; count % WIDTH != 0; count++)
    scores[count] = -INFINITY;
  T peak = (T)softmax->peak;
#pragma omp simd reduction(max : peak)
  for (int64_t i = 0; i < count; i++)
    peak = scores[i] > peak ? scores[i] : peak;

  T shift = peak == -INFINITY ? 0 : peak;
  T total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t i = 0; i < count; i++) {
    scores[i] = F(weight_of)(scores[i] - shift);
    total += scores[i];
  }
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
