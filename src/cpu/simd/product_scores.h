/* The wk_score_loops of T. */
#if T_CLASS == FLOAT_CLASS

#define WIDTH ((int)(sizeof(lanes_f32) / sizeof(T)))

static void F(hide)(void *row, const char *is_seen, int64_t stride, int64_t count) {
  T *restrict scores = row;
  for (int64_t i = 0; i < count; i++)
    scores[i] = is_seen[i * stride] ? scores[i] : -INFINITY;
}

/* The greatest of `peak` and whole registers of scores. NaN is passed over. */
INLINE T F(peak_of)(const T *scores, int64_t count, T peak) {
  T peaks[WIDTH];
  for (int j = 0; j < WIDTH; j++)
    peaks[j] = peak;
  for (int64_t i = 0; i < count; i += WIDTH)
#pragma omp simd
    for (int j = 0; j < WIDTH; j++)
      peaks[j] = GREATER(scores[i + j], peaks[j]);
  UNROLLED for (int half = WIDTH / 2; half > 0; half /= 2) {
#pragma omp simd
    for (int j = 0; j < half; j++)
      peaks[j] = GREATER(peaks[j + half], peaks[j]);
  }
  return peaks[0];
}

INLINE T F(total_of)(const T *weights, int64_t count) {
  F(vector) totals = {0};
  for (int64_t i = 0; i < count; i += WIDTH)
    totals += *(const F(vector) *)(weights + i);
#if T_BYTES == 4
  return sum_lanes(totals);
#else
  for (int j = 1; j < WIDTH; j++)
    totals[0] += totals[j];
  return totals[0];
#endif
}

static void F(weigh)(wk_running_softmax *softmax, void *row, int64_t count, void *earlier,
                     int64_t mixed_count) {
  T *scores = row;
  T *mixed = earlier;
  for (; count % WIDTH != 0; count++)
    scores[count] = -INFINITY;
  T peak = F(peak_of)(scores, count, (T)softmax->peak);
  T shift = peak == -INFINITY ? 0 : peak;
#pragma omp simd
  for (int64_t i = 0; i < count; i++)
    scores[i] = F(decay)(scores[i] - shift);

  if (softmax->total != 0 && peak != softmax->peak) {
    T decay = F(decay)((T)softmax->peak - shift);
    softmax->total *= decay;
    for (int64_t i = 0; i < mixed_count; i++)
      mixed[i] *= decay;
  }
  softmax->peak = peak;
  softmax->total += F(total_of)(scores, count);
}

static void F(drop)(void *row, int64_t count, wk_draws draws) {
  T *weights = row;
  u32 word = row_word(draws.seed, draws.row);
#pragma omp simd
  for (int i = 0; i < (int)count; i++)
    weights[i] *= is_kept(word, (u32)draws.start + (u32)i, draws.threshold) ? 1 : 0;
}

static void F(differentiate)(void *row, void *gradient_row, int64_t count, wk_row_note note,
                             wk_draws draws) {
  T *scores = row;
  T *gradients = gradient_row;
  const T shift = note.peak == -INFINITY ? 0 : (T)note.peak;
  const T logarithm = (T)note.logarithm;
  const T mean = (T)note.mean;
  const T gain = SCALAR(T, note.gain);
  const u32 word = row_word(draws.seed, draws.row);
#pragma omp simd
  for (int i = 0; i < (int)count; i++) {
    T weight = F(decay)((scores[i] > shift ? 0 : scores[i] - shift) - logarithm);
    T factor = is_kept(word, (u32)draws.start + (u32)i, draws.threshold) ? gain : 0;
    gradients[i] = weight * (gradients[i] * factor - mean);
    scores[i] = weight * factor;
  }
}

static const wk_score_loops F(score_loops) = {F(hide), F(weigh), F(drop), F(differentiate)};

#undef WIDTH
#endif
