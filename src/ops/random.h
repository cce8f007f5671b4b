/* What the random ops share. */
#pragma once

#include "ops/ops.h"

/* Runs a flat kernel on the result, the generator's state and up to two parameters, and counts that
 * as a draw. A NULL generator means the device's own. */
void wk_draw(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count, wk_triple operands,
             const wk_flat_args *args, wk_generator *generator);
