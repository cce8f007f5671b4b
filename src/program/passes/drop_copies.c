/* Dropping a copy by making its two sides one. */
#include "program/passes/passes.h"
#include "program/passes/trace.h"

/* Flat kernels rely on this much of the alignment that their operands were recorded with. */
enum { ALIGNMENT_BYTES = 32 };
enum { TO, FROM };

/* The loop of a step that copies one run of memory to another, or NULL. */
static const wk_loop *block_copy(const wk_tape *tape, int step) {
  const wk_command *command = wk_tape_at(tape, step, WK_PRIM_map);
  if (!command || !wk_map_is_copy(&command->map)) return NULL;
  const wk_loop *loop = &command->map.loop;
  bool is_run = loop->sizes[0] == 1 || (loop->strides[TO][0] == 1 && loop->strides[FROM][0] == 1);
  return loop->rank == 1 && is_run ? loop : NULL;
}

static int first_step(wk_operand operand) {
  return wk_step_first(&wk_slot_of(operand)->touches);
}

static int64_t offset_bytes(wk_operand operand) {
  return operand.offset * wk_width(operand.dtype);
}

/* Whether one side is a whole temporary, which could lie where the other does. Once the copy is
 * made, both must keep their values for as long as the temporary is read. */
static bool may_merge(const wk_loop *copy, int step, int side) {
  const wk_slot *temporary = wk_slot_of(copy->operands[side]);
  const wk_slot *other = wk_slot_of(copy->operands[!side]);
  int end = wk_step_last(&temporary->touches) + 1;
  return temporary->role == WK_TEMPORARY && temporary != other && wk_covers_slot(copy, side) &&
         offset_bytes(copy->operands[!side]) % ALIGNMENT_BYTES == 0 &&
         !wk_slot_is_written(temporary, step, end) && !wk_slot_is_written(other, step, end);
}

/* Whether the step that starts a copy's source could write to its target instead. It may read the
 * target only as a map that then works in place. */
static bool may_start_in_target(const wk_tape *tape, int first, const wk_loop *copy) {
  wk_operand target = copy->operands[TO];
  if (!wk_slot_is_touched(wk_slot_of(target), first - 1, first + 1)) return true;
  const wk_command *command = wk_tape_at(tape, first, WK_PRIM_map);
  if (!command) return false;
  wk_loop loop = command->map.loop;
  if (loop.operands[0].buffer != copy->operands[FROM].buffer) return false;
  loop.operands[0].buffer = target.buffer;
  loop.operands[0].offset += offset_bytes(target) / wk_width(loop.operands[0].dtype);
  for (int i = 1; i < loop.count; i++)
    if (loop.operands[i].buffer == target.buffer && !wk_same_walk(&loop, 0, &loop, i)) return false;
  return true;
}

static bool may_write_in_target(const wk_tape *tape, int step, const wk_loop *copy) {
  int first = first_step(copy->operands[FROM]);
  return may_merge(copy, step, FROM) &&
         !wk_slot_is_touched(wk_slot_of(copy->operands[TO]), first, step) &&
         may_start_in_target(tape, first, copy);
}

/* Along a chain of copies, the readers of the last would be renamed for each. */
static bool may_read_from_source(int step, const wk_loop *copy) {
  enum { MOST_READERS = 256 };
  return may_merge(copy, step, TO) && first_step(copy->operands[TO]) == step &&
         wk_slot_of(copy->operands[TO])->touches.count <= MOST_READERS;
}

static void merge(wk_scope *s, wk_tape *tape, int step, int side) {
  const wk_operand *operands = tape->steps[step].command.map.loop.operands;
  wk_tape_drop(tape, step);
  wk_tape_rename(s, tape, tape->step_count, wk_slot_of(operands[side]), wk_slot_of(operands[!side]),
                 offset_bytes(operands[!side]));
}

/* Backwards, so that state is followed from its last copy to its first. */
void wk_drop_copies(wk_scope *s, wk_tape *tape) {
  for (int step = tape->step_count - 1; step >= 0 && wk_ok(s); step--) {
    const wk_loop *copy = block_copy(tape, step);
    if (!copy) continue;
    if (wk_same_walk(copy, TO, copy, FROM))
      wk_tape_drop(tape, step);
    else if (may_write_in_target(tape, step, copy))
      merge(s, tape, step, FROM);
    else if (may_read_from_source(step, copy))
      merge(s, tape, step, TO);
  }
}
