/* One register of float32, in the compiler's own vector types: SSE, AVX2, AVX-512 or NEON. */
#pragma once

#include "cpu/simd/prelude.h"

#if defined(__AVX512F__)
#define LANES_f32 16
#elif defined(__AVX2__)
#define LANES_f32 8
#else
#define LANES_f32 4
#endif

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define UNROLLED _Pragma("GCC unroll 16")

typedef f32 lanes_f32 __attribute__((vector_size(LANES_f32 * 4)));
typedef u32 lanes_u32 __attribute__((vector_size(LANES_f32 * 4)));
typedef u16 lanes_u16 __attribute__((vector_size(LANES_f32 * 2)));

INLINE lanes_f32 load_lanes_f32(const f32 *from) {
  lanes_f32 lanes;
  memcpy(&lanes, from, sizeof lanes);
  return lanes;
}

INLINE lanes_f32 load_lanes_bf16(const bf16 *from) {
  lanes_u16 halves;
  memcpy(&halves, from, sizeof halves);
#if defined(__AVX512F__)
  return (lanes_f32)_mm512_slli_epi32(_mm512_cvtepu16_epi32((__m256i)halves), 16);
#elif defined(__AVX2__)
  return (lanes_f32)_mm256_slli_epi32(_mm256_cvtepu16_epi32((__m128i)halves), 16);
#else
  return (lanes_f32)(__builtin_convertvector(halves, lanes_u32) << 16);
#endif
}

INLINE lanes_f32 load_lanes_f16(const f16 *from) {
  lanes_u16 halves;
  memcpy(&halves, from, sizeof halves);
#if defined(__AVX512F__)
  return _mm512_cvtph_ps((__m256i)halves);
#elif defined(__AVX2__)
  return _mm256_cvtph_ps((__m128i)halves);
#elif defined(__aarch64__)
  return vcvt_f32_f16((float16x4_t)halves);
#else
  return (lanes_f32){f32_of_f16(halves[0]), f32_of_f16(halves[1]), f32_of_f16(halves[2]),
                     f32_of_f16(halves[3])};
#endif
}

INLINE void store_lanes_f16(f16 *to, lanes_f32 lanes) {
#if defined(__AVX512F__)
  lanes_u16 halves = (lanes_u16)_mm512_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__AVX2__)
  lanes_u16 halves = (lanes_u16)_mm256_cvtps_ph(lanes, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__aarch64__)
  lanes_u16 halves = (lanes_u16)vcvt_f16_f32(lanes);
#else
  lanes_u16 halves = {f16_of_f32(lanes[0]), f16_of_f32(lanes[1]), f16_of_f32(lanes[2]),
                      f16_of_f32(lanes[3])};
#endif
  memcpy(to, &halves, sizeof halves);
}

/* The elements of `a` and `b` by turns, from `first` on. Compilers make this one shuffle. */
#define ZIP_4(first) a[first], b[first], a[(first) + 1], b[(first) + 1]
#define ZIP_8(first) ZIP_4(first), ZIP_4((first) + 2)
#define ZIP_16(first) ZIP_8(first), ZIP_8((first) + 4)

/* Zipping the upper rows with the lower ones moves a bit of the row into the column. */
INLINE void transpose_lanes(lanes_f32 *rows) {
  UNROLLED for (int done = 1; done < LANES_f32; done *= 2) {
    lanes_f32 zipped[LANES_f32];
    UNROLLED for (int i = 0; i < LANES_f32; i += 2) {
      lanes_f32 a = rows[i / 2];
      lanes_f32 b = rows[(i + LANES_f32) / 2];
      zipped[i] = (lanes_f32){PASTE(ZIP_, LANES_f32)(0)};
      zipped[i + 1] = (lanes_f32){PASTE(ZIP_, LANES_f32)(LANES_f32 / 2)};
    }
    UNROLLED for (int i = 0; i < LANES_f32; i++) rows[i] = zipped[i];
  }
}

INLINE f32 sum_lanes(lanes_f32 lanes) {
  typedef f32 quad __attribute__((vector_size(16)));
  quad quads[LANES_f32 / 4];
  memcpy(quads, &lanes, sizeof lanes);
  for (int i = 1; i < LANES_f32 / 4; i++)
    quads[0] += quads[i];
  return (quads[0][0] + quads[0][2]) + (quads[0][1] + quads[0][3]);
}
