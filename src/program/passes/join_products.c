/* Making one `linear` command of those that share their rows. */
#include "program/passes/follow.h"
#include "program/passes/passes.h"

static bool join(wk_scope *s, wk_tape *tape, int step, int later) {
  const wk_command *other = wk_tape_at(tape, later, WK_PRIM_linear);
  if (!other) return false;
  wk_command command = tape->steps[step].command;
  wk_linear_command *a = &command.linear;
  const wk_linear_command *b = &other->linear;
  if (a->count + b->count > WK_MAX_JOINED || a->encoding != b->encoding || a->m != b->m ||
      a->k != b->k || a->in.buffer != b->in.buffer || a->in.offset != b->in.offset ||
      a->in.dtype != b->in.dtype)
    return false;
  for (int i = 0; i < b->count; i++)
    a->projections[a->count++] = b->projections[i];
  return wk_tape_merge(s, tape, step, later, &command);
}

static bool join_next(wk_scope *s, wk_tape *tape, int step) {
  enum { MOST_TRIES = 16 };
  const wk_step_set *readers = &wk_slot_of(tape->steps[step].command.linear.in)->touches;
  for (int i = 0, later = step; i < MOST_TRIES && later < wk_step_last(readers) && wk_ok(s); i++) {
    later = wk_step_after(readers, later);
    if (join(s, tape, step, later)) return true;
  }
  return false;
}

void wk_join_products(wk_scope *s, wk_tape *tape) {
  for (int step = 0; step < tape->step_count && wk_ok(s);) {
    const wk_command *command = wk_tape_at(tape, step, WK_PRIM_linear);
    if (!command || command->linear.slab.buffer || !join_next(s, tape, step)) step++;
  }
}
