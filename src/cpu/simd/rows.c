/* Instantiates the row loops. */
#include "cpu/row_loops.h"
#include "cpu/simd/all_helpers.h"

/* exp(x) for x <= 0, and 0 where that is subnormal. Unlike the C library's vector form, this is
 * inlined, and has no slow path for the masked scores that attention is full of. */
INLINE f32 decay_f32(f32 x) {
  const f32 rounder = 0x1.8p23F + 127; /* leaves a biased exponent in the sum's last bits */
  f32 sum = x * 1.44269504F + rounder;
  f32 whole = sum - rounder;
  f32 rest = x - whole * 0.693359375F + whole * 2.12194440e-4F;
  f32 tail = 0.499999886F +
             rest * (0.166665184F +
                     rest * (0.041669534F + rest * (0.00836892174F + rest * 0.00137513883F)));
  f32 power = (1 + rest * (1 + rest * tail)) * f32_of_bits(bits_of_f32(sum) << 23);
  return x < -87 ? 0 : power;
}

INLINE f64 decay_f64(f64 x) {
  f64 kept = x < -708 ? 0 : 1;
  return kept * exp(x < -708 ? -708 : x);
}

/* A row is folded into STRANDS results at once, which fill several registers. Blocks keep the
 * rounding error of a long sum from growing. */
enum { STRANDS = 32, BLOCK = 4096, LINE_BYTES = 64, AHEAD_BYTES = 2048 };

#define EACH_STRAND(count) _Pragma("omp simd") for (int64_t j = 0; j < (count); j++)

#define TEMPLATE "cpu/simd/rows.h"
#include "cpu/simd/each_stored_type.h"

const wk_row_loops WK_OWN_LOOPS(wk_row_loops) = {{[WK_FLOAT16] = &row_loops_for_f16,
                                                  [WK_BFLOAT16] = &row_loops_for_bf16,
                                                  [WK_FLOAT32] = &row_loops_for_f32,
                                                  [WK_FLOAT64] = &row_loops_for_f64}};
