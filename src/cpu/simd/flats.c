/* Instantiates the flat kernels. */
#include "cpu/flat_loops.h"
#include "cpu/simd/all_helpers.h"

#define FLAT_ENTRY(name) NAME(name##_loop),
#define FLAT_LOOP(name)                                                                            \
  static void NAME(name##_loop)(const wk_flat_args *args, char *const *operands, int64_t begin,    \
                                int64_t end) {                                                     \
    for (int64_t item = begin; item < end; item++)                                                 \
      NAME(name)(item, *args, operands);                                                           \
  }

#define TEMPLATE "cpu/simd/flats.h"
#include "cpu/simd/each_stored_type.h"

#define ENTRY(dtype, tag) [dtype] = flat_loops_for_##tag,
const wk_flat_loops WK_OWN_LOOPS(wk_flat_loops) = {{STORED_TYPES(ENTRY)}};
