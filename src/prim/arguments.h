/* The dialect's fixed-width names on the host, and the argument structs written in them. */
#pragma once

#include "core/scalar.h"

typedef uint8_t u8;
typedef int8_t i8;
typedef uint16_t u16;
typedef int16_t i16;
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;
typedef float f32;
typedef double f64;

#include "prim/kernels/pool_args.h"

#include "prim/kernels/arguments.h"

/* `value` in the compute type of `dtype`, so a half tensor's scalar keeps float32's range. */
static inline wk_bits wk_bits_of(wk_scalar value, wk_dtype dtype) {
  wk_bits bits = {0, 0};
  wk_scalar_store(value, wk_compute_dtype(dtype), &bits);
  return bits;
}

static inline bool wk_bits_equal(wk_bits a, wk_bits b) {
  return a.low == b.low && a.high == b.high;
}

static inline bool wk_bits_are_one(wk_bits bits, wk_dtype dtype) {
  return wk_bits_equal(bits, wk_bits_of(wk_scalar_int(1), dtype));
}
