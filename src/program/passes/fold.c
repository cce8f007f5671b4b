/* Constant folding. */
#include "program/passes/passes.h"

#include <stdlib.h>

typedef struct folding {
  wk_tape *tape;
  wk_buffer **buffers; /* for each slot, as is the next */
  bool *varies;
} folding;

/* Whether a step can run ahead of time. It must also write something, or it is there to check. */
static bool is_foldable(const folding *f, int step) {
  wk_accesses accesses = wk_accesses_of(&f->tape->steps[step].command);
  bool writes = false;
  for (int i = 0; i < accesses.count; i++) {
    if (f->varies[wk_slot_of(*accesses.each[i].operand)->number]) return false;
    writes |= accesses.each[i].writes;
  }
  return writes;
}

/* A step that stays makes a slot vary if it writes it, or reads it before it is complete. */
static bool spread_from(folding *f, int step) {
  wk_accesses accesses = wk_accesses_of(&f->tape->steps[step].command);
  bool has_spread = false;
  for (int i = 0; i < accesses.count; i++) {
    const wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    if (f->varies[slot->number] || !wk_slot_is_written(slot, step - 1, f->tape->step_count))
      continue;
    f->varies[slot->number] = has_spread = true;
  }
  return has_spread;
}

/* Each round goes one step back, and only through updates in place. After many it gives up. */
static void spread(folding *f) {
  enum { MOST_ROUNDS = 32 };
  for (int round = 0; round < MOST_ROUNDS; round++) {
    bool has_spread = false;
    for (int step = 0; step < f->tape->step_count; step++)
      if (!f->tape->steps[step].is_dropped && !is_foldable(f, step))
        has_spread |= spread_from(f, step);
    if (!has_spread) return;
  }
  for (int i = 0; i < f->tape->slot_count; i++)
    f->varies[i] = true;
}

static void choose(folding *f, size_t room_bytes) {
  const wk_tape *tape = f->tape;
  for (int i = 0; i < tape->slot_count; i++)
    f->varies[i] = tape->slots[i]->role == WK_GIVEN || tape->slots[i]->role == WK_RESULT;
  spread(f);

  for (int i = 0; i < tape->slot_count; i++) {
    const wk_slot *slot = tape->slots[i];
    if (f->varies[i] || slot->role != WK_TEMPORARY || slot->touches.count == 0) continue;
    f->varies[i] = slot->buffer.size_bytes > room_bytes;
    if (!f->varies[i]) room_bytes -= slot->buffer.size_bytes;
  }
  spread(f);
}

static void run_ahead(wk_scope *s, const folding *f, int step) {
  wk_tape *tape = f->tape;
  wk_command *command = &tape->steps[step].command;
  wk_accesses accesses = wk_accesses_of(command);
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    if (!f->buffers[slot->number])
      wk_slot_bind(f->buffers, slot, wk_buffer_create(s, tape->device, slot->buffer.size_bytes));
  }
  wk_submit(s, tape->device, command);
  /* A bad index must spoil the plan, or only its first run would report it. */
  if (command->primitive == WK_PRIM_index) wk_device_wait(s, tape->device);
  wk_tape_drop(tape, step);
}

static size_t keep_results(const folding *f) {
  size_t kept_bytes = 0;
  for (int i = 0; i < f->tape->slot_count; i++) {
    wk_slot *slot = f->tape->slots[i];
    if (slot->role != WK_TEMPORARY || !f->buffers[i]) continue;
    if (slot->touches.count) {
      slot->role = WK_CONSTANT;
      kept_bytes += slot->buffer.size_bytes;
    } else {
      wk_buffer_release(f->buffers[i]);
      f->buffers[i] = NULL;
    }
  }
  return kept_bytes;
}

size_t wk_fold_constants(wk_scope *s, wk_tape *tape, wk_buffer **buffers, size_t room_bytes) {
  folding f = {tape, buffers, wk_host_alloc(s, (size_t)tape->slot_count * sizeof(bool))};
  if (!f.varies) return 0;
  choose(&f, room_bytes);
  for (int step = 0; step < tape->step_count && wk_ok(s); step++)
    if (!tape->steps[step].is_dropped && is_foldable(&f, step)) run_ahead(s, &f, step);
  free(f.varies);
  return keep_results(&f);
}
