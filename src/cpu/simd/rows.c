/* Instantiates the row loops. */
#include "cpu/row_loops.h"
#include "cpu/simd/all_helpers.h"
#include "cpu/simd/decay.h"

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
