/* float16 on the host, in integer and float32 steps that a compiler can vectorize. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint32_t bits_of_f32(float value) {
  uint32_t word;
  memcpy(&word, &value, sizeof word);
  return word;
}

static inline float f32_of_bits(uint32_t word) {
  float value;
  memcpy(&value, &word, sizeof value);
  return value;
}

static inline float f32_of_f16(uint16_t half) {
  uint32_t magnitude = half & 0x7fffU;
  uint32_t normal = (magnitude << 13) + (112U << 23); /* the biases differ by 112 */
  uint32_t special = (magnitude << 13) | 0x7f800000U;
  uint32_t subnormal = bits_of_f32((float)(int32_t)magnitude * 0x1p-24F);
  uint32_t word = magnitude >= 0x7c00 ? special : magnitude < 0x400 ? subnormal : normal;
  return f32_of_bits(word | (uint32_t)(half & 0x8000U) << 16);
}

/* These two round to nearest, ties to even. */
static inline uint16_t f16_of_f32(float value) {
  uint32_t magnitude = bits_of_f32(value) & 0x7fffffffU;
  uint32_t normal = (magnitude - (112U << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  /* Next to 0.5 a float32 steps by 2^-24, as subnormal halves do, so the sum does the rounding. */
  uint32_t subnormal = bits_of_f32(f32_of_bits(magnitude) + 0.5F) - bits_of_f32(0.5F);
  uint32_t special = magnitude > 0x7f800000U ? 0x7e00 : 0x7c00;
  uint32_t half = magnitude >= 143U << 23 ? special : magnitude < 113U << 23 ? subnormal : normal;
  return (uint16_t)(half | (bits_of_f32(value) >> 16 & 0x8000U));
}

static inline uint16_t bf16_of_f32(float value) {
  uint32_t word = bits_of_f32(value);
  return (uint16_t)(value != value ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
}
