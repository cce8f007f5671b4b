/* Each formula as a loop over tiles. */
#pragma once

#include "cpu/isa.h"
#include "prim/formula.h"

typedef void wk_formula_loop(void *out, const void *a, const void *b, const void *c, int64_t count);

/* By dtype and formula. A dtype's entry is its compute type's. */
typedef struct wk_formula_loops {
  wk_formula_loop *const *of[WK_DTYPE_COUNT];
} wk_formula_loops;
WK_DECLARE_LOOPS(wk_formula_loops, wk_formula_loops);
