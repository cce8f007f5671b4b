/* Each flat kernel as a loop over its items. */
#pragma once

#include "cpu/isa.h"
#include "prim/flat.h"

typedef void wk_flat_loop(const wk_flat_args *args, char *const *operands, int64_t begin,
                          int64_t end);

/* By dtype and kernel. */
typedef struct wk_flat_loops {
  wk_flat_loop *const *of[WK_DTYPE_COUNT];
} wk_flat_loops;
WK_DECLARE_LOOPS(wk_flat_loops, wk_flat_loops);
