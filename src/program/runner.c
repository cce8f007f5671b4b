#include "program/runner.h"

#include "program/model/effects.h"
#include "program/plan.h"
#include "program/sighting.h"

#include <limits.h>
#include <stdlib.h>
#include <wick/wick.h>

enum { KEPT = INT_MAX, PLANS_AT_A_NODE = 16 };

static void set_last_uses(wk_runner *runner, wk_ids values, int node) {
  for (int i = 0; i < values.count; i++)
    if (values.values[i] >= 0) runner->last_uses[values.values[i]] = node;
}

wk_runner *wk_runner_create(wk_scope *s, wk_program *program, const wk_graph *graph) {
  wk_runner *runner = wk_ok(s) ? wk_host_alloc(s, sizeof *runner) : NULL;
  if (!runner) return NULL;
  runner->program = program;
  runner->graph = graph;
  runner->stations = wk_host_alloc(s, (size_t)graph->node_count * sizeof(wk_station));
  runner->values = wk_host_alloc(s, (size_t)graph->value_count * sizeof(wk_tensor *));
  runner->last_uses = wk_host_alloc(s, (size_t)graph->value_count * sizeof(int));
  runner->recorded = wk_host_alloc(s, (size_t)graph->value_count * sizeof(wk_tensor *));
  runner->is_known = wk_host_alloc(s, (size_t)graph->value_count * sizeof(bool));
  for (int i = 0; i < graph->node_count && wk_ok(s); i++) {
    const wk_graph_node *node = &graph->nodes[i];
    wk_station *station = &runner->stations[i];
    set_last_uses(runner, node->uses, i);
    set_last_uses(runner, node->results, i);
    station->is_direct = node->kind != WK_NODE_OP || !wk_program_does(program, WK_PASS_REPLAY);
    for (int j = 0; node->kind != WK_NODE_OP && j < WK_COUNT(node->graphs); j++)
      station->runners[j] = wk_runner_create(s, program, node->graphs[j]);
  }
  if (wk_ok(s)) {
    set_last_uses(runner, graph->outputs, graph->node_count);
    return runner;
  }
  wk_runner_destroy(runner);
  return NULL;
}

static void destroy_plans(wk_plan **first) {
  while (*first) {
    wk_plan *plan = *first;
    *first = plan->next;
    wk_plan_destroy(plan);
  }
}

void wk_runner_destroy(wk_runner *runner) {
  if (!runner) return;
  for (int i = 0; runner->stations && i < runner->graph->node_count; i++) {
    destroy_plans(&runner->stations[i].plans);
    wk_runner_destroy(runner->stations[i].runners[0]);
    wk_runner_destroy(runner->stations[i].runners[1]);
  }
  for (int i = 0; runner->values && i < runner->graph->value_count; i++)
    wk_tensor_release(runner->values[i]);
  free(runner->stations);
  free((void *)runner->values);
  free(runner->last_uses);
  free((void *)runner->recorded);
  free(runner->is_known);
  free(runner);
}

void wk_runner_keep(wk_runner *runner, int value, wk_tensor *x) {
  runner->values[value] = wk_tensor_retain(x);
  runner->last_uses[value] = KEPT;
}

/* Lets go of a value unless the node `next` or a later one uses it. */
static void retire(wk_runner *runner, int value, int next) {
  if (value < 0 || runner->last_uses[value] >= next) return;
  wk_tensor_release(runner->values[value]);
  runner->values[value] = NULL;
}

static void retire_all(wk_runner *runner, wk_ids values, int next) {
  for (int i = 0; i < values.count; i++)
    retire(runner, values.values[i], next);
}

static bool is_true(wk_scope *s, wk_tensor *x) {
  return !wk_scalar_equals(wk_tensor_item(s, x), 0) && wk_ok(s);
}

/* `operands` comes with the node's uses, and `results` has room for its results. */
static void run_loop(wk_scope *s, const wk_station *station, wk_tensor **operands,
                     wk_tensor **results, int count) {
  wk_frame frame = wk_frame_open(s);
  while (wk_ok(s)) {
    wk_tensor *goes_on = NULL;
    wk_runner_run(s, station->runners[0], operands, &goes_on, 1);
    if (!is_true(s, goes_on)) break;
    wk_runner_run(s, station->runners[1], operands, results, count);
    for (int i = 0; i < count; i++)
      operands[i] = results[i];
    wk_frame_close_keeping(s, frame, operands, count);
  }
  for (int i = 0; i < count; i++)
    results[i] = operands[i];
}

static void run_subgraphs(wk_scope *s, wk_runner *runner, int at) {
  const wk_graph_node *node = &runner->graph->nodes[at];
  const wk_station *station = &runner->stations[at];
  int count = node->results.count;
  wk_tensor **results = wk_host_alloc(s, (size_t)(count + node->uses.count) * sizeof(wk_tensor *));
  if (!results) return;
  wk_tensor **operands = results + count;
  for (int i = 0; i < node->uses.count; i++)
    operands[i] = runner->values[node->uses.values[i]];
  if (node->kind == WK_NODE_WHILE)
    run_loop(s, station, operands, results, count);
  else
    wk_runner_run(s, station->runners[!is_true(s, operands[0])], operands + 1, results, count);
  for (int i = 0; i < count; i++)
    if (node->results.values[i] >= 0) runner->values[node->results.values[i]] = results[i];
  free((void *)results);
}

static void run_op(wk_scope *s, wk_runner *runner, const wk_graph_node *node) {
  wk_program *program = runner->program;
  for (int i = 0; i < node->uses.count; i++) {
    const wk_tensor *x = runner->values[node->uses.values[i]];
    if (x && wk_node_writes(node, i) && !wk_weights_check_write(s, &program->weights, x)) return;
  }
  wk_event *start = wk_sighting_begin(s, program);
  wk_node_run(s, node, runner->values, program->device);
  wk_sighting_end_op(s, program, start, node->target);
}

static void run_directly(wk_scope *s, wk_runner *runner, int at) {
  const wk_graph_node *node = &runner->graph->nodes[at];
  wk_frame frame = wk_frame_open(s);
  if (runner->program->watcher.is_dry)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "what follows %s depends on the inputs' values", node->target);
  else if (node->kind == WK_NODE_OP)
    run_op(s, runner, node);
  else
    run_subgraphs(s, runner, at);
  for (int i = 0; i < node->results.count; i++) {
    int value = node->results.values[i];
    if (value >= 0) runner->values[value] = wk_ok(s) ? wk_tensor_retain(runner->values[value]) : 0;
  }
  wk_frame_close(s, frame, NULL);
  retire_all(runner, node->uses, at + 1);
  retire_all(runner, node->results, at + 1);
}

/* Takes the plan that fits out of a list. If none does, the list is cut to leave room for one. */
static wk_plan *take_fitting(wk_scope *s, wk_plan **link) {
  for (int place = 1; *link; link = &(*link)->next, place++) {
    wk_plan *plan = *link;
    if (wk_plan_fits(s, plan)) {
      *link = plan->next;
      return plan;
    }
    if (place < PLANS_AT_A_NODE) continue;
    destroy_plans(link);
    break;
  }
  return NULL;
}

/* Runs from a node as far as one plan goes, and gives the next node. That is the same one if it
 * turns out to be direct. */
static int run_planned(wk_scope *s, wk_runner *runner, int at) {
  wk_station *station = &runner->stations[at];
  wk_plan *plan = take_fitting(s, &station->plans);
  if (!plan) plan = wk_plan_record(s, runner, at);
  if (!plan) return at;
  plan->next = station->plans;
  station->plans = plan;
  wk_plan_run(s, plan);
  for (int i = 0; i < plan->given_count; i++)
    retire(runner, plan->givens[i].value, plan->end);
  return plan->end;
}

void wk_runner_run(wk_scope *s, wk_runner *runner, wk_tensor *const *inputs, wk_tensor **outputs,
                   int output_count) {
  const wk_graph *graph = runner->graph;
  for (int i = 0; i < graph->inputs.count && wk_ok(s); i++)
    runner->values[graph->inputs.values[i]] = wk_tensor_retain(inputs[i]);
  for (int at = 0; at < graph->node_count && wk_ok(s);) {
    if (runner->stations[at].is_direct)
      run_directly(s, runner, at++);
    else
      at = run_planned(s, runner, at);
  }
  for (int i = 0; i < output_count; i++) {
    wk_tensor *x = graph->outputs.values[i] < 0 ? NULL : runner->values[graph->outputs.values[i]];
    outputs[i] = !wk_ok(s) ? wk_poison : x ? wk_scope_hold(s, wk_tensor_retain(x)) : NULL;
  }
  retire_all(runner, graph->inputs, KEPT);
  retire_all(runner, graph->outputs, KEPT);
  for (int value = 0; !wk_ok(s) && value < graph->value_count; value++)
    retire(runner, value, KEPT);
}
