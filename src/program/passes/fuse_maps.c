/* Fusing maps with each other. */
#include "program/passes/inline_map.h"
#include "program/passes/passes.h"

/* A GPU takes a loop of more dimensions in many launches. */
enum { MOST_DIMENSIONS = 6 };

/* A map that overwrites all of a buffer in place makes a new value. Giving the old one a slot of
 * its own lets a chain of in-place ops fuse like any other. */
static void separate(wk_scope *s, wk_tape *tape, int step) {
  wk_command command = tape->steps[step].command;
  wk_loop *loop = &command.map.loop;
  wk_slot *slot = wk_slot_of(loop->operands[0]);
  if (slot->role > WK_RESULT || !wk_slot_is_touched(slot, -1, step) || !wk_covers_slot(loop, 0))
    return;
  wk_slot *old = wk_tape_add_slot(s, tape, WK_TEMPORARY, slot->buffer.size_bytes);
  if (!old) return;
  wk_tape_rename(s, tape, step, slot, old, 0);
  for (int i = 1; i < loop->count; i++)
    if (wk_slot_of(loop->operands[i]) == slot) loop->operands[i].buffer = &old->buffer;
  wk_tape_replace(s, tape, step, &command);
}

static bool runs_well(const wk_map_command *map) {
  for (int i = 1; i < map->loop.count; i++)
    if (wk_map_reads_across(map, i)) return false;
  return map->loop.rank <= MOST_DIMENSIONS;
}

static bool absorb_input(wk_scope *s, wk_tape *tape, int step, int input) {
  wk_command command = tape->steps[step].command;
  wk_map_command *map = &command.map;
  int source = wk_tape_source(tape, step, map->loop.operands[input + 1]);
  if (source < 0 || !wk_inlining_pays(tape, source, step, wk_loop_numel(&map->loop)) ||
      !wk_inline_map(map, input, &tape->steps[source].command.map))
    return false;
  wk_loop_merge(&map->loop);
  if (!runs_well(map)) return false;
  wk_tape_replace(s, tape, step, &command);
  if (wk_tape_is_idle(tape, source)) wk_tape_drop(tape, source);
  return wk_ok(s);
}

void wk_fuse_maps(wk_scope *s, wk_tape *tape) {
  for (int step = 0; step < tape->step_count && wk_ok(s); step++)
    if (wk_tape_at(tape, step, WK_PRIM_map)) separate(s, tape, step);

  /* Taking in one input can leave this step the only reader of another, so each starts over. */
  for (int step = 0; step < tape->step_count && wk_ok(s); step++) {
    const wk_command *command = wk_tape_at(tape, step, WK_PRIM_map);
    for (int input = 0; command && input < command->map.expression.input_count;)
      input = absorb_input(s, tape, step, input) ? 0 : input + 1;
  }
}
