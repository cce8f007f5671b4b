/* Instantiates the loops for every type. WK_SIMD names the table for this instruction set. */
#include "cpu/simd.h"

#include "cpu/simd/lanes.h"

#define UNROLLED _Pragma("GCC unroll 8")
enum { DOT_ROWS = 3, DOT_COLUMNS = 4, AXPY_LINES = 8 }; /* sums fill 12 of AVX2's 16 registers */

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

#define FLAT_ENTRY(name) NAME(name##_loop),
#define FLAT_LOOP(name)                                                                            \
  static void NAME(name##_loop)(const wk_flat_args *args, char *const *operands, int64_t begin,    \
                                int64_t end) {                                                     \
    for (int64_t item = begin; item < end; item++)                                                 \
      NAME(name)(item, *args, operands);                                                           \
  }

/* Double precision comes first, because single precision scans in it. */
#define T b8
#include "cpu/simd/tiles.h"
#undef T
#define T i32
#include "cpu/simd/tiles.h"
#undef T
#define T i64
#include "cpu/simd/tiles.h"
#undef T
#define T f64
#include "cpu/simd/tiles.h"
#undef T
#define T f32
#include "cpu/simd/tiles.h"
#undef T
#define T c128
#include "cpu/simd/tiles.h"
#undef T
#define T c64
#include "cpu/simd/tiles.h"
#undef T

#define S b8
#include "cpu/simd/stored.h"
#define S u8
#include "cpu/simd/stored.h"
#define S i8
#include "cpu/simd/stored.h"
#define S i16
#include "cpu/simd/stored.h"
#define S i32
#include "cpu/simd/stored.h"
#define S i64
#include "cpu/simd/stored.h"
#define S f16
#include "cpu/simd/stored.h"
#define S bf16
#include "cpu/simd/stored.h"
#define S f32
#include "cpu/simd/stored.h"
#define S f64
#include "cpu/simd/stored.h"
#define S c64
#include "cpu/simd/stored.h"
#define S c128
#include "cpu/simd/stored.h"

#define STORED_ENTRY(dtype, tag) [dtype] = &stored_loops_for_##tag,
#define TILES_ENTRY(dtype, tag) [dtype] = &PASTE(tile_loops_, COMPUTE(tag)),
const wk_simd WK_SIMD = {{STORED_TYPES(STORED_ENTRY)}, {STORED_TYPES(TILES_ENTRY)}};
