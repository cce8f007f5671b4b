/* Computing a map in the place where its result is read. */
#pragma once

#include "program/passes/trace.h"

/* Makes `reader` compute its `input` as `writer` did, with the same rounding. False, with the
 * reader as it was, if that cannot be traced or is more than one map holds. The reader's loop keeps
 * the order of its dimensions, but some may be split. */
bool wk_inline_map(wk_map_command *reader, int input, const wk_map_command *writer);

/* Whether that pays for a reader at `step` that has `places` in its loop. */
bool wk_inlining_pays(const wk_tape *tape, int source, int step, int64_t places);
