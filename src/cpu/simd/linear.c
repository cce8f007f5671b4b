/* Products with quantized weights. A step is one register of weights. Each 16 bits of it hold
 * `fields` codes: 2 of int8, or 4 of int4. */
#include "cpu/linear_loops.h"
#include "cpu/simd/lanes.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

typedef i32 lanes_i32 __attribute__((vector_size(sizeof(lanes_f32))));
typedef i16 shorts __attribute__((vector_size(sizeof(lanes_f32))));
typedef u16 unsigned_shorts __attribute__((vector_size(sizeof(lanes_f32))));

enum { STEP_BYTES = sizeof(shorts), AHEAD_BYTES = 2048, INT8_FIELDS = 2, INT4_FIELDS = 4 };

/* The inputs of a step: for each field, those that meet it; then each lane's scale; and then, for
 * int4, the sum of each lane's inputs. */
INLINE int64_t step_registers(int fields) {
  return fields + 1 + (fields == INT4_FIELDS);
}

INLINE int64_t prepared_bytes(int64_t k, int fields) {
  return CEIL_DIV(k, (int64_t)2 * fields * LANES_f32) * step_registers(fields) * STEP_BYTES;
}

/* A sum with this has the rounded integer in its low bits. */
#define ROUNDER 0x1.8p23F

INLINE void prepare(char *to, const float *row, int64_t k, int fields) {
  const int64_t each = (int64_t)2 * fields;
  for (int64_t start = 0; start < k; start += each * LANES_f32) {
    u32 *restrict pairs = (u32 *)(void *)to;
    f32 *restrict scales = (f32 *)(void *)to + (int64_t)fields * LANES_f32;
#pragma omp simd
    for (int lane = 0; lane < LANES_f32; lane++) {
      const float *x = row + start + lane * each;
      f32 peak = 0x1p-100F;
      f32 sum = 0;
      UNROLLED for (int i = 0; i < each; i++) {
        peak = GREATER(fabsf(x[i]), peak);
        sum += x[i];
      }
      const f32 factor = INT16_MAX / peak;
      UNROLLED for (int f = 0; f < fields; f++) pairs[f * LANES_f32 + lane] =
          (bits_of_f32(x[f] * factor + ROUNDER) & 0xffff) |
          bits_of_f32(x[fields + f] * factor + ROUNDER) << 16;
      scales[lane] = peak / INT16_MAX + 0 * sum; /* which passes a NaN on */
      if (fields == INT4_FIELDS) scales[LANES_f32 + lane] = sum;
    }
    to += step_registers(fields) * STEP_BYTES;
  }
}

/* The sums of neighbouring products. */
INLINE lanes_i32 multiply_pairs(shorts a, shorts b) {
#if defined(__AVX512F__)
  return (lanes_i32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(__AVX2__)
  return (lanes_i32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(__SSE2__)
  return (lanes_i32)_mm_madd_epi16((__m128i)a, (__m128i)b);
#elif defined(__aarch64__)
  return (lanes_i32)vpaddq_s32(vmull_s16(vget_low_s16((int16x8_t)a), vget_low_s16((int16x8_t)b)),
                               vmull_high_s16((int16x8_t)a, (int16x8_t)b));
#else
  lanes_i32 sums;
  for (int i = 0; i < LANES_f32; i++)
    sums[i] = a[2 * i] * b[2 * i] + a[2 * i + 1] * b[2 * i + 1];
  return sums;
#endif
}

/* Each lane gets the scale and the offset of its group, which is four lanes wide. */
INLINE lanes_u32 spread_groups(const char *scales) {
#if defined(__AVX512F__)
  __m512i picks = _mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3);
  return (lanes_u32)_mm512_permutexvar_epi32(
      picks, _mm512_castsi128_si512(_mm_loadu_si128((const __m128i *)scales)));
#elif defined(__AVX2__)
  long long both;
  memcpy(&both, scales, sizeof both);
  return (lanes_u32)_mm256_permutevar_ps((__m256)_mm256_set1_epi64x(both),
                                         _mm256_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1));
#else
  u32 one;
  memcpy(&one, scales, sizeof one);
  return (lanes_u32){0} + one;
#endif
}

INLINE lanes_f32 step(const char *values, const char *scales, const shorts *inputs, int fields) {
  unsigned_shorts codes;
  memcpy(&codes, values, sizeof codes);
  const lanes_f32 *floats = (const lanes_f32 *)(inputs + fields);
  if (fields == INT8_FIELDS) {
    lanes_i32 sums = multiply_pairs((shorts)(codes << 8) >> 8, inputs[0]) +
                     multiply_pairs((shorts)codes >> 8, inputs[1]);
    return __builtin_convertvector(sums, lanes_f32) * floats[0];
  }
  lanes_i32 sums = {0};
  UNROLLED for (int f = 0; f < fields; f++) sums +=
      multiply_pairs((shorts)(codes >> 4 * f & 15), inputs[f]);
  lanes_u32 groups = spread_groups(scales);
  return __builtin_convertvector(sums, lanes_f32) * floats[0] * (lanes_f32)(groups << 16) +
         floats[1] * (lanes_f32)(groups & 0xffff0000);
}

/* A group has four times as many bytes of codes as of scales. */
INLINE f32 dot(const char *values, const char *scales, const shorts *inputs, int64_t row_bytes,
               int fields) {
  const bool has_groups = fields == INT4_FIELDS;
  lanes_f32 sums[2] = {{0}, {0}};
  int64_t at = 0;
  for (; at + (int64_t)2 * STEP_BYTES <= row_bytes;) {
    UNROLLED for (int i = 0; i < 2; i++, at += STEP_BYTES, inputs += step_registers(fields)) {
      if (i == 0 || STEP_BYTES == 64) __builtin_prefetch(values + at + AHEAD_BYTES);
      if (i == 0 && has_groups) __builtin_prefetch(scales + (at + AHEAD_BYTES) / 4);
      sums[i] += step(values + at, scales + (has_groups ? at >> 2 : 0), inputs, fields);
    }
  }
  if (at + STEP_BYTES <= row_bytes) {
    sums[0] += step(values + at, scales + (has_groups ? at >> 2 : 0), inputs, fields);
    at += STEP_BYTES;
    inputs += step_registers(fields);
  }
  if (at < row_bytes) {
    enum { PACK_BYTES = 16 };
    char last_values[STEP_BYTES] = {0};
    char last_scales[STEP_BYTES / 4] = {0};
    UNROLLED for (int i = 0; i < STEP_BYTES - PACK_BYTES; i += PACK_BYTES) {
      if (at + i >= row_bytes) break;
      memcpy(last_values + i, values + at + i, PACK_BYTES);
      if (has_groups) memcpy(last_scales + i / 4, scales + (at + i) / 4, PACK_BYTES / 4);
    }
    sums[1] += step(last_values, last_scales, inputs, fields);
  }
  return sum_lanes(sums[0] + sums[1]);
}

INLINE void multiply(const wk_quantized_product *p, int fields) {
  const int64_t row_bytes = p->k * 2 / fields;
  const int64_t scale_bytes = fields == INT4_FIELDS ? row_bytes / 4 : 4;
  for (int64_t column = 0; column < p->n; column++) {
    const char *scales = p->scales + column * scale_bytes;
    f32 scale = 1;
    if (fields == INT8_FIELDS) memcpy(&scale, scales, sizeof scale);
    for (int64_t row = 0; row < p->m; row++) {
      const shorts *inputs = (const shorts *)(p->prepared + row * prepared_bytes(p->k, fields));
      p->out[row * p->out_row + column] =
          scale * dot(p->values + column * row_bytes, scales, inputs, row_bytes, fields);
    }
  }
}

#define DEFINE_LOOPS(name, fields)                                                                 \
  static int64_t prepared_bytes_##name(int64_t k) {                                                \
    return prepared_bytes(k, fields);                                                              \
  }                                                                                                \
  static void prepare_##name(char *to, const float *row, int64_t k) {                              \
    prepare(to, row, k, fields);                                                                   \
  }                                                                                                \
  static void multiply_##name(const wk_quantized_product *product) {                               \
    multiply(product, fields);                                                                     \
  }
DEFINE_LOOPS(int8, INT8_FIELDS)
DEFINE_LOOPS(int4, INT4_FIELDS)

const wk_linear_loops WK_OWN_LOOPS(wk_linear_loops) = {
    {prepared_bytes_int8, prepare_int8, multiply_int8},
    {prepared_bytes_int4, prepare_int4, multiply_int4}};
