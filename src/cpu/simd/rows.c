/* Instantiates softmax and normalization. */
#include "cpu/row_loops.h"
#include "cpu/simd/all_helpers.h"

#define T f32
#include "cpu/simd/rows.h"
#undef T
#define T f64
#include "cpu/simd/rows.h"
#undef T

const wk_row_loops WK_OWN_LOOPS(wk_row_loops) = {
    {[WK_FLOAT32] = &row_loops_f32, [WK_FLOAT64] = &row_loops_f64}};
