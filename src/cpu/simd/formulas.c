/* Instantiates the formulas. */
#include "cpu/formula_loops.h"
#include "cpu/simd/all_helpers.h"

#define TEMPLATE "cpu/simd/formulas.h"
#include "cpu/simd/each_tile_type.h"

#define ENTRY(dtype, tag) [dtype] = PASTE(formula_loops_, COMPUTE(tag)),
const wk_formula_loops WK_OWN_LOOPS(wk_formula_loops) = {{STORED_TYPES(ENTRY)}};
