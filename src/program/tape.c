#include "program/tape.h"

#include <stdlib.h>
#include <string.h>

wk_command *wk_tape_at(const wk_tape *tape, int step, wk_primitive primitive) {
  if (step < 0 || tape->steps[step].is_dropped) return NULL;
  wk_command *command = &tape->steps[step].command;
  return command->primitive == primitive ? command : NULL;
}

wk_slot *wk_tape_add_slot(wk_scope *s, wk_tape *tape, wk_role role, size_t size_bytes) {
  tape->slots = wk_host_grow(s, (void *)tape->slots, tape->slot_count, sizeof(wk_slot *));
  wk_slot *slot = wk_ok(s) ? wk_host_alloc(s, sizeof *slot) : NULL;
  if (!slot) return NULL;
  slot->buffer.device = tape->device;
  slot->buffer.size_bytes = size_bytes;
  slot->role = role;
  slot->number = tape->slot_count;
  return tape->slots[tape->slot_count++] = slot;
}

/* The place of the first touch by `step` or a later one. */
static int touch_from(const wk_slot *slot, int step) {
  int low = 0;
  for (int high = slot->touch_count; low < high;) {
    int middle = low + (high - low) / 2;
    if (slot->touches[middle].step < step)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

static void enter(wk_scope *s, wk_tape *tape, int step) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  tape->steps[step].is_dropped = false;
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    slot->touches = wk_host_grow(s, slot->touches, slot->touch_count, sizeof(wk_touch));
    if (!wk_ok(s)) return;
    int place = touch_from(slot, step + 1);
    memmove(slot->touches + place + 1, slot->touches + place,
            (size_t)(slot->touch_count++ - place) * sizeof(wk_touch));
    slot->touches[place] = (wk_touch){step, accesses.each[i].writes};
  }
}

void wk_tape_drop(wk_tape *tape, int step) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  tape->steps[step].is_dropped = true;
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    int first = touch_from(slot, step);
    int end = touch_from(slot, step + 1);
    if (first == end) continue;
    memmove(slot->touches + first, slot->touches + end,
            (size_t)(slot->touch_count - end) * sizeof(wk_touch));
    slot->touch_count -= end - first;
  }
}

void wk_tape_append(wk_scope *s, wk_tape *tape, const wk_command *command, const char *op) {
  tape->steps = wk_host_grow(s, tape->steps, tape->step_count, sizeof(wk_step));
  if (!wk_ok(s)) return;
  tape->steps[tape->step_count] = (wk_step){*command, op};
  enter(s, tape, tape->step_count++);
}

void wk_tape_replace(wk_scope *s, wk_tape *tape, int step, const wk_command *command) {
  if (!wk_ok(s)) return;
  wk_tape_drop(tape, step);
  tape->steps[step].command = *command;
  enter(s, tape, step);
}

void wk_tape_free(wk_tape *tape) {
  for (int i = 0; i < tape->slot_count; i++) {
    free(tape->slots[i]->touches);
    free(tape->slots[i]);
  }
  free((void *)tape->slots);
  free(tape->steps);
}

void wk_tape_rename(wk_scope *s, wk_tape *tape, int end, wk_slot *from, wk_slot *to,
                    int64_t offset_bytes) {
  while (from->touch_count && from->touches[0].step < end && wk_ok(s)) {
    int step = from->touches[0].step;
    wk_command command = tape->steps[step].command;
    wk_accesses accesses = wk_accesses_of(&command);
    for (int i = 0; i < accesses.count; i++) {
      wk_operand *operand = accesses.each[i].operand;
      if (wk_slot_of(*operand) != from) continue;
      operand->buffer = &to->buffer;
      operand->offset += offset_bytes / wk_width(operand->dtype);
    }
    wk_tape_replace(s, tape, step, &command);
  }
}

int wk_slot_writer(const wk_slot *slot, int step) {
  for (int i = touch_from(slot, step) - 1; i >= 0; i--)
    if (slot->touches[i].writes) return slot->touches[i].step;
  return -1;
}

bool wk_slot_is_written(const wk_slot *slot, int after, int before) {
  for (int i = touch_from(slot, after + 1), end = touch_from(slot, before); i < end; i++)
    if (slot->touches[i].writes) return true;
  return false;
}

bool wk_slot_is_touched(const wk_slot *slot, int after, int before) {
  return touch_from(slot, after + 1) < touch_from(slot, before);
}

int wk_slot_heir(const wk_slot *slot, int step) {
  int first = touch_from(slot, step + 1);
  if (slot->role != WK_TEMPORARY || first == slot->touch_count) return -1;
  int heir = slot->touches[first].step;
  return slot->touches[slot->touch_count - 1].step == heir ? heir : -1;
}

bool wk_tape_may_move(const wk_tape *tape, int step, int to) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  int after = (int)wk_lesser(step, to);
  int before = (int)wk_greater(step, to);
  for (int i = 0; i < accesses.count; i++) {
    const wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    if ((accesses.each[i].writes ? wk_slot_is_touched : wk_slot_is_written)(slot, after, before))
      return false;
  }
  return true;
}

bool wk_tape_is_idle(const wk_tape *tape, int step) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  for (int i = 0; i < accesses.count; i++) {
    const wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    if (accesses.each[i].writes &&
        (slot->role != WK_TEMPORARY || wk_slot_is_touched(slot, step, tape->step_count)))
      return false;
  }
  return true;
}

bool wk_covers_slot(const wk_loop *loop, int operand) {
  wk_operand at = loop->operands[operand];
  int64_t count = 1;
  for (int d = 0; d < loop->rank; count *= loop->sizes[d++])
    if (loop->sizes[d] > 1 && loop->strides[operand][d] != count) return false;
  return at.offset == 0 && (size_t)(count * wk_width(at.dtype)) == at.buffer->size_bytes;
}
