/* Instantiates the loops of simd.h. */
#include "cpu/simd.h"
#include "cpu/simd/all_helpers.h"
#include "cpu/simd/lanes.h"

#define HAS_CONVERSIONS_f16 1 /* instructions that compilers do not find by themselves */

#define TEMPLATE "cpu/simd/tiles.h"
#include "cpu/simd/each_tile_type.h"
#define TEMPLATE "cpu/simd/stored.h"
#include "cpu/simd/each_stored_type.h"

static int64_t follow(int64_t *restrict places, const int64_t *restrict indices, wk_axis axis,
                      int64_t count) {
  int64_t bad = count;
  for (int64_t i = 0; i < count; i++) {
    int64_t index = indices[i];
    int64_t mark = index < axis.least || index >= axis.size ? i : count;
    bad = LESSER(bad, mark);
    places[i] = add_i64(places[i], mul_i64(index < 0 ? index + axis.size : index, axis.stride));
  }
  return bad < count ? bad : -1;
}

#define STORED_ENTRY(dtype, tag) [dtype] = &stored_loops_for_##tag,
#define TILES_ENTRY(dtype, tag) [dtype] = &PASTE(tile_loops_, COMPUTE(tag)),
const wk_simd WK_OWN_LOOPS(wk_simd) = {
    {STORED_TYPES(STORED_ENTRY)}, {STORED_TYPES(TILES_ENTRY)}, follow};
