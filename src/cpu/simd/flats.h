/* The flat kernels of S. */

#include "prim/kernels/compact.h"
#include "prim/kernels/repeat.h"
#include "prim/kernels/segments.h"

#if T_CLASS == INTEGER_CLASS || T_CLASS == FLOAT_CLASS
#include "prim/kernels/block_best.h"
#include "prim/kernels/dequantize.h"
#include "prim/kernels/dropout.h"
#include "prim/kernels/heads.h"
#include "prim/kernels/kept_weights.h"
#include "prim/kernels/key_range.h"
#include "prim/kernels/merge_rows.h"
#include "prim/kernels/number_groups.h"
#include "prim/kernels/pack_keys.h"
#include "prim/kernels/pool.h"
#include "prim/kernels/random.h"
#include "prim/kernels/search.h"
#endif

#if T_CLASS == FLOAT_CLASS
#include "prim/kernels/band.h"
#include "prim/kernels/sample.h"
#define KERNELS WK_FLAT_KERNELS
#elif T_CLASS == INTEGER_CLASS
#define KERNELS WK_FLAT_INTEGER_KERNELS
#else
#define KERNELS WK_FLAT_GENERAL_KERNELS
#endif

KERNELS(FLAT_LOOP)
static wk_flat_loop *const NAME(flat_loops)[WK_FLAT_COUNT] = {KERNELS(FLAT_ENTRY)};
#undef KERNELS
