/* A plan is a stretch of a graph, recorded and optimized for values of certain sizes and strides,
 * with what it takes to replay that on any such values. */
#pragma once

#include "prim/batch.h"
#include "program/runner.h"
#include "program/tape.h"

/* A value of the graph as the tape saw it. */
typedef struct wk_binding {
  int value;
  bool is_none;
  wk_tensor like; /* only a description: its buffer and device mean nothing */
  wk_slot *slot;  /* NULL unless it is in memory */

  /* Of what is given. */
  int first;       /* the binding that came first with this slot */
  bool is_written; /* by the tape, in any part of its slot */
  bool may_shift;  /* a copy will do, should it come at another offset */
} wk_binding;

struct wk_plan {
  wk_runner *runner;
  wk_plan *next;
  int end; /* the node after its last */
  wk_dtype default_dtype;
  unsigned options;

  wk_binding *givens, *results;
  int given_count, result_count;
  wk_buffer_table firsts; /* room for finding the givens that share a buffer */
  wk_tape tape;
  wk_slot *random, *arena;
  wk_buffer **buffers; /* for each slot: a constant's for good, and the others' during a run */
  size_t folded_bytes;

  wk_batch batch;
  const char **ops; /* for each of the batch's commands */
};

/* Records from the node `start` up to a direct one. That may be one that the runner did not know
 * to be, and if it is `start` itself there is no plan. Nor is there after a failure. */
wk_plan *wk_plan_record(wk_scope *s, wk_runner *runner, int start);
void wk_plan_destroy(wk_plan *plan);

/* Whether it was made for such values as its runner has now, and the scope's settings. */
bool wk_plan_fits(wk_scope *s, wk_plan *plan);

/* Gives the runner the values that later nodes need. */
void wk_plan_run(wk_scope *s, wk_plan *plan);
