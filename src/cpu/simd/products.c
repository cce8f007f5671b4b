/* Instantiates the products. */
#include "cpu/product_loops.h"
#include "cpu/simd/all_helpers.h"
#include "cpu/simd/lanes.h"

#define UNROLLED _Pragma("GCC unroll 8")
enum { DOT_ROWS = 3, DOT_COLUMNS = 4, AXPY_LINES = 8 }; /* sums fill 12 of AVX2's 16 registers */

#define TEMPLATE "cpu/simd/products.h"
#include "cpu/simd/each_stored_type.h"

#define ENTRY(dtype, tag) [dtype] = &product_loops_for_##tag,
const wk_product_loops WK_OWN_LOOPS(wk_product_loops) = {{STORED_TYPES(ENTRY)}};
