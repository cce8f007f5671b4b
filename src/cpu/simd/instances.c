/* Instantiates the loops of simd.h. */
#include "cpu/simd.h"
#include "cpu/simd/all_helpers.h"

#define TEMPLATE "cpu/simd/tiles.h"
#include "cpu/simd/each_tile_type.h"
#define TEMPLATE "cpu/simd/stored.h"
#include "cpu/simd/each_stored_type.h"

#define STORED_ENTRY(dtype, tag) [dtype] = &stored_loops_for_##tag,
#define TILES_ENTRY(dtype, tag) [dtype] = &PASTE(tile_loops_, COMPUTE(tag)),
const wk_simd WK_OWN_LOOPS(wk_simd) = {{STORED_TYPES(STORED_ENTRY)}, {STORED_TYPES(TILES_ENTRY)}};
