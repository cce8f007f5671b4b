/* Running one graph. Stretches of it are recorded and replayed as plans. Between them lie the nodes
 * that cannot be, because they need values on the host: those run directly. */
#pragma once

#include "program/program.h"

#include "prim/map.h"

typedef struct wk_plan wk_plan;

/* What a runner knows of a node. */
typedef struct wk_station {
  bool is_direct;
  wk_plan *plans; /* that start here, the latest used first */
  wk_runner *runners[2];
} wk_station;

struct wk_runner {
  wk_program *program;
  const wk_graph *graph;
  wk_station *stations;
  wk_tensor **values; /* each holds a reference */

  /* The last node that uses a value, or else makes it. Outputs and what is kept last longer. */
  int *last_uses;

  /* For the recording under way: the values on its recorder. Between recordings none is known. */
  wk_tensor **recorded;
  bool *is_known;
};

/* NULL after a failure. */
wk_runner *wk_runner_create(wk_scope *s, wk_program *program, const wk_graph *graph);
void wk_runner_destroy(wk_runner *runner);

/* Gives a value its tensor for all runs. */
void wk_runner_keep(wk_runner *runner, int value, wk_tensor *x);

/* `inputs` has one for each of the graph's. The outputs belong to `s`. */
void wk_runner_run(wk_scope *s, wk_runner *runner, wk_tensor *const *inputs, wk_tensor **outputs,
                   int output_count);
