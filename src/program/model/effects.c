#include "program/model/effects.h"

#include "program/model/builtins.h"

static int family_of(wk_graph *graph, int value) {
  wk_facts *facts = graph->facts;
  while (facts[value].family != value)
    value = facts[value].family = facts[facts[value].family].family;
  return value;
}

static void relate(wk_graph *graph, int a, int b) {
  if (a < 0 || b < 0) return;
  a = family_of(graph, a);
  b = family_of(graph, b);
  graph->facts[wk_greater(a, b)].family = (int)wk_lesser(a, b);
}

static bool may_be_true(const wk_item *item) {
  return item &&
         (item->kind == WK_ITEM_VALUE || (item->kind == WK_ITEM_NUMBER && item->number.integer));
}

static bool is_argument(const wk_graph_node *node, const char *name, int value) {
  const wk_item *item = wk_node_argument(node, name);
  return item && item->kind == WK_ITEM_VALUE && item->value == value;
}

static bool op_writes(const wk_graph_node *node, int value) {
  if (wk_op_writes(node->op) && wk_node_value(node, 0) == value) return true;
  for (int i = node->parameter_count; i < node->argument_count; i++)
    if (wk_node_value(node, i) == value) return true;
  return (is_argument(node, "running_mean", value) || is_argument(node, "running_var", value) ||
          is_argument(node, "noise", value)) &&
         (wk_node_is(node, "batch_norm_with_update") ||
          may_be_true(wk_node_argument(node, "training")) ||
          may_be_true(wk_node_argument(node, "use_input_stats")));
}

/* The facts of the input that a use is for a subgraph, or NULL. */
static const wk_facts *as_input(const wk_graph_node *node, int use, int which) {
  const wk_graph *inner = node->graphs[which];
  use -= node->kind == WK_NODE_COND;
  return use < 0 ? NULL : &inner->facts[inner->inputs.values[use]];
}

bool wk_node_writes(const wk_graph_node *node, int use) {
  if (node->kind == WK_NODE_OP) return node->op && op_writes(node, node->uses.values[use]);
  const wk_facts *first = as_input(node, use, 0);
  return first && (first->is_written || as_input(node, use, 1)->is_written);
}

/* A subgraph's inputs are its first values, so a family that has one goes by its number. */
static void relate_through(wk_graph *graph, const wk_graph_node *node, const wk_graph *inner) {
  const int *operands = node->uses.values + (node->kind == WK_NODE_COND);
  for (int i = 0; i < inner->inputs.count; i++)
    relate(graph, operands[i], operands[inner->facts[i].family]);
  for (int i = 0; i < node->results.count; i++) {
    int family = inner->facts[inner->outputs.values[i]].family;
    if (family < inner->inputs.count) relate(graph, node->results.values[i], operands[family]);
  }
}

static void relate_through_subgraphs(wk_graph *graph, const wk_graph_node *node) {
  if (node->uses.count == 0) return;
  relate_through(graph, node, node->graphs[1]);
  if (node->kind == WK_NODE_COND) relate_through(graph, node, node->graphs[0]);
  for (int i = 0; node->kind == WK_NODE_WHILE && i < node->results.count; i++)
    relate(graph, node->results.values[i], node->uses.values[i]);
}

static bool converts(const wk_graph *graph, const wk_graph_node *node, int from, int to) {
  wk_dtype before = from < 0 ? WK_DTYPE_NONE : graph->facts[from].dtype;
  wk_dtype after = to < 0 ? WK_DTYPE_NONE : graph->facts[to].dtype;
  return wk_node_is(node, "to type_as") &&
         ((before && after && before != after) || may_be_true(wk_node_argument(node, "copy")));
}

static void relate_results(wk_graph *graph, const wk_graph_node *node) {
  for (int i = 0; i < node->results.count; i++) {
    int result = node->results.values[i];
    int self = wk_node_value(node, 0);
    if (node->builtin && node->builtin->gives_views)
      relate(graph, result, self < 0 && i < node->uses.count ? node->uses.values[i] : self);
    if (!node->op) continue;
    relate(graph, result, wk_node_value(node, node->parameter_count + i));
    if (wk_op_may_alias(node->op) && !converts(graph, node, self, result))
      relate(graph, result, self);
  }
}

/* Where nothing is written, a copy is as good as a view, so no stride needs to be as exported. */
static void relax_view(wk_scope *s, wk_pool *pool, const wk_graph *graph, wk_graph_node *node) {
  int self = wk_node_value(node, 0);
  if (self < 0 || graph->facts[self].is_written || !wk_node_is(node, "view view_as")) return;
  wk_ids results = node->results;
  *node =
      wk_node_of(s, pool, wk_node_is(node, "view") ? "reshape" : "reshape_as", node->arguments, 2);
  node->results = results;
}

void wk_trace_effects(wk_scope *s, wk_pool *pool, wk_graph *graph) {
  wk_graph_node *end = graph->nodes ? graph->nodes + graph->node_count : NULL;
  for (wk_graph_node *node = graph->nodes; node != end; node++) {
    if (node->kind == WK_NODE_OP) {
      relate_results(graph, node);
      continue;
    }
    wk_trace_effects(s, pool, node->graphs[0]);
    wk_trace_effects(s, pool, node->graphs[1]);
    relate_through_subgraphs(graph, node);
  }
  for (const wk_graph_node *node = graph->nodes; node != end; node++)
    for (int use = 0; use < node->uses.count; use++)
      if (wk_node_writes(node, use))
        graph->facts[family_of(graph, node->uses.values[use])].is_written = true;
  for (int value = 0; value < graph->value_count; value++) {
    graph->facts[value].family = family_of(graph, value);
    graph->facts[value].is_written = graph->facts[graph->facts[value].family].is_written;
  }
  for (wk_graph_node *node = graph->nodes; node != end && wk_ok(s); node++)
    relax_view(s, pool, graph, node);
}
