#include "program/tape.h"

#include <stdlib.h>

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

static void enter(wk_scope *s, wk_tape *tape, int step) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  tape->steps[step].is_dropped = false;
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    wk_step_set_add(s, &slot->touches, step);
    if (accesses.each[i].writes) wk_step_set_add(s, &slot->writes, step);
  }
}

void wk_tape_drop(wk_tape *tape, int step) {
  wk_accesses accesses = wk_accesses_of(&tape->steps[step].command);
  tape->steps[step].is_dropped = true;
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    wk_step_set_remove(&slot->touches, step);
    wk_step_set_remove(&slot->writes, step);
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
    wk_step_set_free(&tape->slots[i]->touches);
    wk_step_set_free(&tape->slots[i]->writes);
    free(tape->slots[i]);
  }
  free((void *)tape->slots);
  free(tape->steps);
}

void wk_tape_rename(wk_scope *s, wk_tape *tape, int end, wk_slot *from, wk_slot *to,
                    int64_t offset_bytes) {
  while (wk_slot_is_touched(from, -1, end) && wk_ok(s)) {
    int step = wk_step_first(&from->touches);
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

void wk_slot_bind(wk_buffer **buffers, wk_slot *slot, wk_buffer *buffer) {
  buffers[slot->number] = buffer;
  if (!buffer) return;
  slot->buffer.memory = buffer->memory;
  slot->buffer.address = buffer->address;
  slot->buffer.capacity_bytes = buffer->capacity_bytes;
}

int wk_slot_writer(const wk_slot *slot, int step) {
  return wk_step_before(&slot->writes, step);
}

bool wk_slot_is_written(const wk_slot *slot, int after, int before) {
  return wk_step_after(&slot->writes, after) < before;
}

bool wk_slot_is_touched(const wk_slot *slot, int after, int before) {
  return wk_step_after(&slot->touches, after) < before;
}

int wk_slot_heir(const wk_slot *slot, int step) {
  int heir = wk_step_after(&slot->touches, step);
  return slot->role == WK_TEMPORARY && heir == wk_step_last(&slot->touches) ? heir : -1;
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
