/* The wk_product_loops_of S. Where its compute type is not float32, a register is one element. */
#if T_CLASS != BOOL_CLASS

#if T_CLASS == FLOAT_CLASS && T_BYTES == 4
#define LANES LANES_f32
#define lanes lanes_f32
#define LOAD_LANES(tag, from) PASTE(load_lanes_, tag)(from)
#define MULTIPLY_ADD(sum, a, b) ((sum) + (a) * (b))
#define SUM_LANES sum_lanes
#define TRANSPOSE transpose_lanes
#else
#define LANES 1
#define lanes T
#define LOAD_LANES(tag, from) LOAD(tag, *(from))
#define MULTIPLY_ADD(sum, a, b) F(add)(sum, F(mul)(a, b))
#define SUM_LANES(sum) (sum)
#define TRANSPOSE(square) (void)(square)
#endif

#include "cpu/simd/product_columns.h"
#include "cpu/simd/product_moves.h"
#include "cpu/simd/product_thin.h"

static const wk_product_loops_of NAME(product_loops) = {
    .lane_count = LANES,
    .panel_columns = PANEL_COLUMNS,
    .widen = NAME(widen),
    .pack = NAME(pack),
    .finish = NAME(finish),
    .multiply = F(multiply),
    .multiply_columns = NAME(multiply_columns),
    .correlate = NAME(correlate),
    .dots = NAME(dots),
    .axpys = NAME(axpys),
};

#undef LANES
#undef lanes
#undef LOAD_LANES
#undef MULTIPLY_ADD
#undef SUM_LANES
#undef TRANSPOSE
#endif
