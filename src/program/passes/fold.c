/* Constant folding. What is folded stays in memory for as long as its plan, so all of a program's
 * plans together get only a small share of what its weights take. */
#include "program/passes/passes.h"

#include <stdlib.h>

enum { FREE_BYTES = 16 << 20, SHARE_OF_WEIGHTS = 32 };

typedef struct folding {
  wk_tape *tape;
  bool *varies; /* for each slot */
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

static void choose(folding *f, const wk_program *program) {
  const wk_tape *tape = f->tape;
  for (int i = 0; i < tape->slot_count; i++)
    f->varies[i] = tape->slots[i]->role == WK_GIVEN || tape->slots[i]->role == WK_RESULT;
  spread(f);

  size_t room_bytes =
      FREE_BYTES + program->weights.constant_bytes / SHARE_OF_WEIGHTS - program->folded_bytes;
  for (int i = 0; i < tape->slot_count; i++) {
    const wk_slot *slot = tape->slots[i];
    if (f->varies[i] || slot->role != WK_TEMPORARY || slot->touches.count == 0) continue;
    f->varies[i] = slot->buffer.size_bytes > room_bytes;
    if (!f->varies[i]) room_bytes -= slot->buffer.size_bytes;
  }
  spread(f);
}

static void run_ahead(wk_scope *s, wk_plan *plan, int step) {
  wk_tape *tape = &plan->tape;
  wk_command *command = &tape->steps[step].command;
  wk_accesses accesses = wk_accesses_of(command);
  for (int i = 0; i < accesses.count; i++) {
    wk_slot *slot = wk_slot_of(*accesses.each[i].operand);
    if (!plan->buffers[slot->number])
      wk_plan_bind(plan, slot, wk_buffer_create(s, tape->device, slot->buffer.size_bytes));
  }
  wk_submit(s, tape->device, command);
  /* A bad index must spoil the plan, or only its first run would report it. */
  if (command->primitive == WK_PRIM_index) wk_device_wait(s, tape->device);
  wk_tape_drop(tape, step);
}

static void keep_results(wk_plan *plan) {
  for (int i = 0; i < plan->tape.slot_count; i++) {
    wk_slot *slot = plan->tape.slots[i];
    if (slot->role != WK_TEMPORARY || !plan->buffers[i]) continue;
    if (slot->touches.count) {
      slot->role = WK_CONSTANT;
      plan->folded_bytes += slot->buffer.size_bytes;
    } else {
      wk_buffer_release(plan->buffers[i]);
      plan->buffers[i] = NULL;
    }
  }
  plan->runner->program->folded_bytes += plan->folded_bytes;
}

void wk_fold_constants(wk_scope *s, wk_plan *plan) {
  wk_tape *tape = &plan->tape;
  folding f = {tape, wk_host_alloc(s, (size_t)tape->slot_count * sizeof(bool))};
  if (!f.varies) return;
  choose(&f, plan->runner->program);
  for (int step = 0; step < tape->step_count && wk_ok(s); step++)
    if (!tape->steps[step].is_dropped && is_foldable(&f, step)) run_ahead(s, plan, step);
  keep_results(plan);
  free(f.varies);
}
