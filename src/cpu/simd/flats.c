/* Instantiates the flat kernels. */
#include "cpu/flat_loops.h"
#include "cpu/simd/all_helpers.h"

#include "prim/kernels/spans.h"
#include "prim/kernels/weight_draws.h"

#define ON_HOST 1
#define UNROLL_SOME
#define count_bits(word) __builtin_popcount((u32)(word))
#define UNROLL_FULLY _Pragma("GCC unroll 16")

#include "prim/kernels/philox.h"

#define FLAT_ENTRY(name) NAME(name##_loop),
#define FLAT_LOOP(name)                                                                            \
  static void NAME(name##_loop)(const wk_flat_args *args, char *const *operands, int64_t begin,    \
                                int64_t end) {                                                     \
    const wk_flat_args own = *args; /* copies, which no store can change */                        \
    char *starts[WK_FLAT_OPERANDS];                                                                \
    memcpy((void *)starts, (const void *)operands, sizeof starts);                                 \
    for (int64_t item = begin; item < end; item++)                                                 \
      NAME(name)(item, own, starts);                                                               \
  }

#define TEMPLATE "cpu/simd/flats.h"
#include "cpu/simd/each_stored_type.h"

#define ENTRY(dtype, tag) [dtype] = flat_loops_for_##tag,
const wk_flat_loops WK_OWN_LOOPS(wk_flat_loops) = {{STORED_TYPES(ENTRY)}};
