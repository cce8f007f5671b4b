/* The prelude, the lists of types, and the helpers of every compute type. */
#pragma once

#include "core/base.h"
#include "cpu/simd/prelude.h"

#define COMPUTE_TYPES(X)                                                                           \
  X(WK_BOOL, b8)                                                                                   \
  X(WK_INT32, i32)                                                                                 \
  X(WK_INT64, i64)                                                                                 \
  X(WK_FLOAT32, f32)                                                                               \
  X(WK_FLOAT64, f64)                                                                               \
  X(WK_COMPLEX64, c64)                                                                             \
  X(WK_COMPLEX128, c128)

#define STORED_TYPES(X)                                                                            \
  COMPUTE_TYPES(X)                                                                                 \
  X(WK_UINT8, u8)                                                                                  \
  X(WK_INT8, i8)                                                                                   \
  X(WK_INT16, i16)                                                                                 \
  X(WK_FLOAT16, f16)                                                                               \
  X(WK_BFLOAT16, bf16)

#define TEMPLATE "cpu/simd/helpers.h"
#include "cpu/simd/each_tile_type.h"
