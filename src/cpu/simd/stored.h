/* The wk_stored_loops of S. */

#define T COMPUTE(S)

static void NAME(load)(void *tile, const void *source, int64_t stride, int64_t count) {
  T *restrict to = tile;
  const S *restrict from = source;
  if (stride == 1) {
    for (int64_t i = 0; i < count; i++)
      to[i] = LOAD(S, from[i]);
  } else if (stride == 0) {
    T value = LOAD(S, *from);
    for (int64_t i = 0; i < count; i++)
      to[i] = value;
  } else {
    for (int64_t i = 0; i < count; i++)
      to[i] = LOAD(S, from[i * stride]);
  }
}

static void NAME(store)(void *destination, int64_t stride, const void *tile, int64_t count) {
  S *to = destination;
  const T *from = tile;
  if (stride == 1) {
    for (int64_t i = 0; i < count; i++)
      to[i] = STORE(S, from[i]);
  } else {
    for (int64_t i = 0; i < count; i++)
      to[i * stride] = STORE(S, from[i]);
  }
}

#include "cpu/simd/products.h"

#if T_CLASS == INTEGER_CLASS || T_CLASS == FLOAT_CLASS
#include "prim/kernels/random.h"
#include "prim/kernels/search.h"
WK_FLAT_KERNELS(FLAT_LOOP)
#endif

static const wk_stored_loops NAME(stored_loops) = {
    .load = NAME(load),
    .store = NAME(store),
    .dots = NAME(dots),
    .axpys = NAME(axpys),
#if T_CLASS == INTEGER_CLASS || T_CLASS == FLOAT_CLASS
    .flat = {WK_FLAT_KERNELS(FLAT_ENTRY)},
#endif
};

#undef T
#undef S
