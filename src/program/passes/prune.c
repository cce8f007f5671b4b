#include "program/passes/passes.h"

void wk_prune(wk_tape *tape) {
  for (int step = tape->step_count - 1; step >= 0; step--) {
    const wk_command *index = wk_tape_at(tape, step, WK_PRIM_index);
    bool only_checks = index && index->index.form == WK_CHECK;
    if (!tape->steps[step].is_dropped && !only_checks && wk_tape_is_idle(tape, step))
      wk_tape_drop(tape, step);
  }
}
