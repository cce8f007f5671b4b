/* The flat kernels of S. */

#if T_CLASS == INTEGER_CLASS || T_CLASS == FLOAT_CLASS
#include "prim/kernels/pool.h"
#include "prim/kernels/random.h"
#include "prim/kernels/search.h"
WK_FLAT_KERNELS(FLAT_LOOP)
static wk_flat_loop *const NAME(flat_loops)[] = {WK_FLAT_KERNELS(FLAT_ENTRY)};
#else
static wk_flat_loop *const NAME(flat_loops)[WK_FLAT_COUNT] = {NULL};
#endif
