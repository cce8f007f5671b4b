/* Instantiates the products. */
#include "cpu/product_loops.h"
#include "cpu/simd.h"
#include "cpu/simd/all_helpers.h"
#include "cpu/simd/decay.h"
#include "cpu/simd/lanes.h"

#include "prim/kernels/weight_draws.h"

/* Sums fill three quarters of the registers, of which AVX-512 and NEON have 32 and the
 * others 16. */
#if defined(__AVX512F__) || defined(__aarch64__)
enum { PANEL_VECTORS = 4, DOT_ROWS = 4 };
#else
enum { PANEL_VECTORS = 2, DOT_ROWS = 3 };
#endif
enum { DOT_COLUMNS = 4, AXPY_LINES = 8, PACKED_ROWS = 8 };
enum { PANEL_BYTES = PANEL_VECTORS * sizeof(lanes_f32) };

/* Complex numbers are multiplied as pairs of reals. */
#define PARTS (T_CLASS == COMPLEX_CLASS ? 2 : 1)
#define PANEL_COLUMNS ((int64_t)(PANEL_BYTES / sizeof(T)))

#define TEMPLATE "cpu/simd/product_strips.h"
#include "cpu/simd/each_tile_type.h"
#define TEMPLATE "cpu/simd/product_scores.h"
#include "cpu/simd/each_tile_type.h"
#define TEMPLATE "cpu/simd/products.h"
#include "cpu/simd/each_stored_type.h"

#define product_loops_for_b8 product_loops_for_u8 /* no op multiplies bools */
#define ENTRY(dtype, tag) [dtype] = &product_loops_for_##tag,
const wk_product_loops WK_OWN_LOOPS(wk_product_loops) = {
    {STORED_TYPES(ENTRY)}, {[WK_FLOAT32] = &score_loops_f32, [WK_FLOAT64] = &score_loops_f64}};
