/* One sweep goes through a graph in order, and offers each node to the patterns, which look back
 * from it. */
#include "program/model/effects.h"
#include "program/model/model.h"
#include "program/model/patterns.h"

#include <stdlib.h>

static void substitute(const wk_editor *e, wk_ids ids) {
  for (int i = 0; i < ids.count; i++)
    if (ids.values[i] >= 0) ids.values[i] = e->values[ids.values[i]].stand_in;
}

static void substitute_items(const wk_editor *e, wk_item *items, int count) {
  for (int i = 0; i < count; i++) {
    if (items[i].kind == WK_ITEM_VALUE) items[i].value = e->values[items[i].value].stand_in;
    if (items[i].kind == WK_ITEM_LIST) substitute_items(e, items[i].items, items[i].count);
  }
}

/* Whether a node only gives its first argument. */
static bool is_identity(const wk_editor *e, const wk_graph_node *node) {
  const wk_facts *self = wk_facts_of(e, wk_node_value(node, 0));
  if (!node->op || !wk_op_may_alias(node->op) || !self->dtype || node->results.count != 1 ||
      wk_facts_of(e, wk_result_of(node))->dtype != self->dtype)
    return false;
  if (wk_node_is(node, "to type_as"))
    return wk_constant_argument(node, "copy") == 0 &&
           wk_node_argument(node, "memory_format")->kind <= WK_ITEM_NONE;
  if (wk_node_is(node, "dropout"))
    return wk_constant_argument(node, "train") == 0 || wk_constant_argument(node, "p") == 0;
  return wk_node_is(node, "alias");
}

/* Only the first result of a pattern's last node may be in use. */
static bool may_be_replaced(const wk_editor *e, const wk_graph_node *node) {
  for (int i = 1; i < node->results.count; i++)
    if (node->results.values[i] >= 0 && e->values[node->results.values[i]].uses) return false;
  return node->op && wk_op_form(node->op) == WK_FORM_FUNCTIONAL &&
         wk_is_float(wk_facts_of(e, wk_result_of(node))->dtype);
}

static void offer(wk_editor *e, wk_graph_node *node) {
  substitute(e, node->uses);
  substitute_items(e, node->arguments, node->argument_count);
  if (is_identity(e, node)) {
    struct wk_tally *result = &e->values[wk_result_of(node)];
    result->stand_in = wk_node_value(node, 0);
    e->values[result->stand_in].uses += result->uses;
    wk_count_uses(e, node->uses, -1);
    node->target = NULL;
    return;
  }
  if (may_be_replaced(e, node) && !wk_match_norm(e, node) && !wk_match_rotary(e, node))
    wk_match_attention(e, node);
  for (int i = 0; i < node->uses.count; i++)
    if (wk_node_writes(node, i))
      e->values[e->graph->facts[node->uses.values[i]].family].last_write = e->at;
  for (int i = 0; i < node->results.count; i++)
    if (node->results.values[i] >= 0) e->values[node->results.values[i]].maker = e->at;
}

static void edit(wk_scope *s, wk_pool *pool, wk_graph *graph) {
  wk_editor e = {s, pool, graph};
  e.values = wk_host_alloc(s, (size_t)graph->value_count * sizeof *e.values);
  if (!e.values) return;
  for (int value = 0; value < graph->value_count; value++)
    e.values[value] = (struct wk_tally){-1, 0, value, -1};
  wk_count_uses(&e, graph->outputs, 1);
  for (int i = 0; i < graph->node_count; i++)
    wk_count_uses(&e, graph->nodes[i].uses, 1);
  for (; e.at < graph->node_count && wk_ok(s); e.at++) {
    wk_graph_node *node = &graph->nodes[e.at];
    for (int i = 0; node->kind != WK_NODE_OP && i < WK_COUNT(node->graphs); i++)
      edit(s, pool, node->graphs[i]);
    offer(&e, node);
  }
  substitute(&e, graph->outputs);
  int count = graph->node_count;
  graph->node_count = 0;
  for (int i = 0; i < count; i++)
    if (graph->nodes[i].target) graph->nodes[graph->node_count++] = graph->nodes[i];
  free(e.values);
}

void wk_model_recognize(wk_scope *s, wk_model *model) {
  edit(s, &model->pool, model->graph);
}
