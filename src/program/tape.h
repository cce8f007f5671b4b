/* A tape is the commands that a stretch of a graph comes to, for inputs of given sizes. Views are
 * gone by then, and so is the difference between ways of spelling one computation, which makes this
 * the place to optimize.
 *
 * Steps keep their places. A pass replaces or drops them, and the tape keeps track of which steps
 * touch each buffer. */
#pragma once

#include "prim/access.h"
#include "program/step_set.h"

typedef enum wk_role {
  WK_TEMPORARY, /* no one sees it once the tape has run */
  WK_RESULT,    /* made anew for each run, and handed on */
  WK_GIVEN,     /* an input, state, or what earlier work made */
  WK_CONSTANT,  /* given, and the same in every run */
} wk_role;

/* Every operand of a tape lies in a slot, whose buffer is pointed at real memory for each run. */
typedef struct wk_slot {
  wk_buffer buffer;
  wk_role role;
  bool is_handed_on;   /* a value that outlasts the tape lies here */
  int number;          /* its place among the tape's */
  wk_step_set touches; /* the steps that have an operand here */
  wk_step_set writes;  /* those that write one */
} wk_slot;

typedef struct wk_step {
  wk_command command;
  const char *op; /* the graph's, which outlives the tape */
  bool is_dropped;
} wk_step;

typedef struct wk_tape {
  wk_device *device;
  wk_step *steps;
  wk_slot **slots;
  int step_count, slot_count;
} wk_tape;

/* NULL for an operand that is not in memory. */
static inline wk_slot *wk_slot_of(wk_operand operand) {
  return (wk_slot *)operand.buffer;
}

/* The command at a step, if it is there and of this primitive. Else NULL, as for step -1. */
wk_command *wk_tape_at(const wk_tape *tape, int step, wk_primitive primitive);

/* NULL after a failure. */
wk_slot *wk_tape_add_slot(wk_scope *s, wk_tape *tape, wk_role role, size_t size_bytes);

void wk_tape_append(wk_scope *s, wk_tape *tape, const wk_command *command, const char *op);
void wk_tape_replace(wk_scope *s, wk_tape *tape, int step, const wk_command *command);
void wk_tape_drop(wk_tape *tape, int step);
void wk_tape_free(wk_tape *tape);

/* Makes the steps before `end` use `to`, from `offset_bytes` into it, in the place of `from`. */
void wk_tape_rename(wk_scope *s, wk_tape *tape, int end, wk_slot *from, wk_slot *to,
                    int64_t offset_bytes);

/* Points a slot at a buffer, of which `buffers`, with a place for each slot, takes one reference.
 */
void wk_slot_bind(wk_buffer **buffers, wk_slot *slot, wk_buffer *buffer);

/* The last step before `step` that writes the slot, or -1. */
int wk_slot_writer(const wk_slot *slot, int step);

/* Whether a step that lies strictly between two does so. */
bool wk_slot_is_written(const wk_slot *slot, int after, int before);
bool wk_slot_is_touched(const wk_slot *slot, int after, int before);

/* The only step after `step` that touches a temporary. If there is no such one, -1. */
int wk_slot_heir(const wk_slot *slot, int step);

/* Whether a step's work could be done at another step's place, later or earlier, for all that the
 * steps between the two care. */
bool wk_tape_may_move(const wk_tape *tape, int step, int to);

/* Whether all that a step writes is temporary, and no later step touches it. */
bool wk_tape_is_idle(const wk_tape *tape, int step);

/* Whether an operand of a map is every element of its slot, in order. */
bool wk_covers_slot(const wk_loop *loop, int operand);
