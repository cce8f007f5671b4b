/* The wk_row_loops_of S, if that is a float. */

#if T_CLASS == FLOAT_CLASS
/* Asks for the lines of one step of the strands, so that memory works while the core does. */
INLINE void NAME(prefetch)(const S *from, int64_t ahead_bytes) {
  for (size_t at = 0; at < STRANDS * sizeof(S); at += LINE_BYTES)
    __builtin_prefetch((const void *)((uintptr_t)from + (size_t)ahead_bytes + at));
}

INLINE T NAME(join)(T *strands, bool greatest) {
#pragma GCC unroll 8
  for (int half = STRANDS / 2; half > 0; half /= 2)
    EACH_STRAND(half) {
      strands[j] =
          greatest ? GREATER(strands[j], strands[j + half]) : strands[j] + strands[j + half];
    }
  return strands[0];
}

INLINE T NAME(measured)(S element, T center, wk_measure measure) {
  T x = LOAD(S, element) - center;
  return measure == WK_MEASURE_VALUE ? x : measure == WK_MEASURE_SIZE ? fabs(x) : x * x;
}

/* The sum of the measures of (x - center). */
INLINE T NAME(moment)(const S *row, int64_t length, T center, wk_measure measure) {
  f64 total = 0;
  for (int64_t i = 0; i < length;) {
    int64_t end = LESSER(i + BLOCK, length);
    T sums[STRANDS] = {0};
    for (; i + STRANDS <= end; i += STRANDS) {
      NAME(prefetch)(row + i, AHEAD_BYTES);
      EACH_STRAND(STRANDS) sums[j] += NAME(measured)(row[i + j], center, measure);
    }
    total += NAME(join)(sums, false);
    T rest = 0;
    for (; i < end; i++)
      rest += NAME(measured)(row[i], center, measure);
    total += rest;
  }
  return (T)total;
}

static wk_bits NAME(sum)(const void *in, int64_t length, wk_measure measure, wk_bits center) {
  T sums[2] = {0, 0};
  if (measure == WK_MEASURE_VALUE) sums[0] = NAME(moment)(in, length, 0, WK_MEASURE_VALUE);
  if (measure == WK_MEASURE_SIZE) sums[0] = NAME(moment)(in, length, 0, WK_MEASURE_SIZE);
  if (measure == WK_MEASURE_SQUARE) sums[0] = NAME(moment)(in, length, 0, WK_MEASURE_SQUARE);
  if (measure == WK_MEASURE_DEVIATION) {
    sums[0] = NAME(moment)(in, length, SCALAR(T, center), WK_MEASURE_VALUE);
    sums[1] = NAME(moment)(in, length, SCALAR(T, center), WK_MEASURE_SQUARE);
  }
  wk_bits bits = {0, 0};
  memcpy(&bits, sums, sizeof sums);
  return bits;
}

/* NaN is passed over here, and spreads through the sum instead. */
INLINE T NAME(peak)(const S *row, int64_t length) {
  T peaks[STRANDS];
  EACH_STRAND(STRANDS) peaks[j] = -INFINITY;
  int64_t i = 0;
  for (; i + STRANDS <= length; i += STRANDS)
    EACH_STRAND(STRANDS) peaks[j] = GREATER(LOAD(S, row[i + j]), peaks[j]);
  T peak = NAME(join)(peaks, true);
  for (; i < length; i++)
    peak = GREATER(LOAD(S, row[i]), peak);
  return peak;
}

/* Stores exp(x - peak) and gives the sum. This is the slow pass, so the traffic of the others
 * is started in it: the result's row, and the input's next. */
INLINE T NAME(decay_row)(T *powers, const S *row, const S *out, int64_t length, T peak) {
  f64 total = 0;
  int64_t i = 0;
  while (i + STRANDS <= length) {
    T sums[STRANDS] = {0};
    for (int64_t end = LESSER(i + BLOCK, length); i + STRANDS <= end; i += STRANDS) {
      NAME(prefetch)(row + i, length * (int64_t)sizeof(S));
      NAME(prefetch)(out + i, 0);
      EACH_STRAND(STRANDS) sums[j] += powers[i + j] = F(decay)(LOAD(S, row[i + j]) - peak);
    }
    total += NAME(join)(sums, false);
  }
  EACH_STRAND(length - i) powers[i + j] = F(decay)(LOAD(S, row[i + j]) - peak);
  for (; i < length; i++)
    total += powers[i];
  return (T)total;
}

static void NAME(softmax)(void *to, const void *from, int64_t length, wk_softmax_form form,
                          void *scratch) {
  S *out = to;
  const S *in = from;
  T *powers = scratch;
  T peak = NAME(peak)(in, length);
  if (form == WK_SOFTMAX_SAFE && peak == -INFINITY) peak = 0;
  T total = NAME(decay_row)(powers, in, out, length, peak);
  if (form == WK_SOFTMAX_LOG) {
    T shift = log(total);
    EACH_STRAND(length) out[j] = STORE(S, LOAD(S, in[j]) - peak - shift);
    return;
  }
  T scale = total == 0 ? 0 : 1 / total;
  EACH_STRAND(length) out[j] = STORE(S, powers[j] * scale);
}

static void NAME(norm)(void *to, const void *from, int64_t length, wk_norm_row *norm) {
  S *out = to;
  const S *in = from;
  const T *weight = norm->weight;
  const T *bias = norm->bias;
  T mean = norm->centers ? NAME(moment)(in, length, 0, WK_MEASURE_VALUE) / (T)length : 0;
  T variance = NAME(moment)(in, length, mean, WK_MEASURE_SQUARE) / (T)length;
  T scale = 1 / sqrt(variance + SCALAR(T, norm->epsilon));
  EACH_STRAND(length) out[j] = STORE(S, (LOAD(S, in[j]) - mean) * scale * weight[j] + bias[j]);
  memcpy(&norm->mean, &mean, sizeof mean);
  memcpy(&norm->scale, &scale, sizeof scale);
}

/* The sums of g and of g * y, where a norm weighs the gradient g and centers the value y. */
INLINE void NAME(gradient_sums)(const S *in, const S *values, const T *weight, T mean,
                                int64_t length, bool is_norm, T *sums) {
  f64 totals[2] = {0, 0};
  for (int64_t i = 0; i < length;) {
    T plain[STRANDS] = {0};
    T dots[STRANDS] = {0};
    for (int64_t end = LESSER(i + BLOCK, length); i < end; i += STRANDS) {
      const int64_t count = LESSER((int64_t)STRANDS, end - i);
      EACH_STRAND(count) {
        T g = is_norm ? LOAD(S, in[i + j]) * weight[i + j] : LOAD(S, in[i + j]);
        plain[j] += g;
        dots[j] += g * (LOAD(S, values[i + j]) - mean);
      }
    }
    totals[0] += NAME(join)(plain, false);
    totals[1] += NAME(join)(dots, false);
  }
  sums[0] = (T)totals[0];
  sums[1] = (T)totals[1];
}

static void NAME(gradient)(void *to, const void *from, int64_t length, const wk_gradient_row *row) {
  S *out = to;
  const S *in = from;
  const S *values = row->values;
  const T *weight = row->weight;
  T sums[2];
  if (row->form == WK_OF_LOG_SOFTMAX) {
    const T total = NAME(moment)(in, length, 0, WK_MEASURE_VALUE);
    EACH_STRAND(length) out[j] = STORE(S, LOAD(S, in[j]) - exp(LOAD(S, values[j])) * total);
  } else if (row->form == WK_OF_SOFTMAX) {
    NAME(gradient_sums)(in, values, NULL, 0, length, false, sums);
    const T dot = sums[1];
    EACH_STRAND(length) out[j] = STORE(S, (LOAD(S, in[j]) - dot) * LOAD(S, values[j]));
  } else {
    const T mean = row->mean ? *(const T *)row->mean : 0;
    const T scale = *(const T *)row->scale;
    NAME(gradient_sums)(in, values, weight, mean, length, true, sums);
    const T shift = row->mean ? sums[0] / (T)length : 0;
    const T slope = sums[1] * scale * scale / (T)length;
    EACH_STRAND(length) {
      T centered = LOAD(S, values[j]) - mean;
      out[j] = STORE(S, (LOAD(S, in[j]) * weight[j] - shift - centered * slope) * scale);
    }
  }
}

static void NAME(affine)(void *to, const void *from, int64_t begin, int64_t end,
                         const wk_affine *by) {
  const int64_t run = by->run;
  for (int64_t channel = begin % by->channels; begin < end;) {
    S *out = (S *)to + begin * run;
    const S *in = (const S *)from + begin * run;
    const T *mean = (const T *)by->mean + channel;
    const T *scale = (const T *)by->scale + channel;
    const T *bias = (const T *)by->bias + channel;
    int64_t runs = run == 1 ? LESSER(by->channels - channel, end - begin) : 1;
    if (run == 1) {
      EACH_STRAND(runs) out[j] = STORE(S, (LOAD(S, in[j]) - mean[j]) * scale[j] + bias[j]);
    } else {
      EACH_STRAND(run) out[j] = STORE(S, (LOAD(S, in[j]) - *mean) * *scale + *bias);
    }
    begin += runs;
    channel = channel + runs == by->channels ? 0 : channel + runs;
  }
}

static const wk_row_loops_of NAME(row_loops) = {NAME(sum), NAME(softmax), NAME(norm),
                                                NAME(gradient), NAME(affine)};
#endif
