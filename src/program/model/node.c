#include "program/model/node.h"

#include "program/model/builtins.h"

#include <stdio.h>
#include <string.h>

static bool skip(const char **text, const char *start) {
  bool starts = strncmp(*text, start, strlen(start)) == 0;
  if (starts) *text += strlen(start);
  return starts;
}

bool wk_target_of(const char *spelled, char name[WK_TARGET_BYTES]) {
  if (strlen(spelled) >= WK_TARGET_BYTES || skip(&spelled, "wick.")) return false;
  bool is_op = skip(&spelled, "torch.ops.");
  int space = is_op && !skip(&spelled, "aten.") ? (int)strcspn(spelled, ".") : 0;
  if (space && spelled[space])
    snprintf(name, WK_TARGET_BYTES, "%.*s::%s", space, spelled, spelled + space + 1);
  else
    snprintf(name, WK_TARGET_BYTES, "%s", spelled);
  char *overload = strrchr(name, '.');
  if (is_op && overload && strcmp(overload, ".default") == 0) *overload = 0;
  return true;
}

const wk_op *wk_graph_op(const char *target) {
  const wk_op *op = wk_op_find(target);
  return op && wk_op_result_count(op) > 0 ? op : NULL;
}

wk_graph_node wk_node_calling(wk_scope *s, wk_pool *pool, const char *target) {
  wk_graph_node node = {.builtin = wk_builtin_find(target)};
  if (node.builtin) {
    node.target = node.builtin->target;
    node.parameters = node.builtin->parameters;
    while (node.parameters[node.parameter_count].name)
      node.parameter_count++;
  } else if ((node.op = wk_graph_op(target))) {
    node.target = wk_op_name(node.op);
    node.parameters = wk_op_row(node.op)->arguments;
    node.parameter_count = wk_op_argument_count(node.op);
    node.argument_count = wk_op_form(node.op) == WK_FORM_OUT ? wk_op_result_count(node.op) : 0;
  }
  node.argument_count += node.parameter_count;
  node.arguments = wk_pool_alloc(s, pool, (size_t)node.argument_count, sizeof(wk_item));
  return node.arguments ? node : (wk_graph_node){0};
}

wk_graph_node wk_node_of(wk_scope *s, wk_pool *pool, const char *target, const wk_item *arguments,
                         int count) {
  wk_graph_node node = wk_node_calling(s, pool, target);
  for (int i = 0; i < count && i < node.argument_count; i++)
    node.arguments[i] = arguments[i];
  wk_node_list_uses(s, pool, &node);
  return node;
}

static int list_values(const wk_item *items, int count, int *values) {
  int found = 0;
  for (const wk_item *item = items; item < items + count; item++) {
    if (item->kind == WK_ITEM_VALUE && values) values[found] = item->value;
    if (item->kind == WK_ITEM_VALUE) found++;
    if (item->kind == WK_ITEM_LIST)
      found += list_values(item->items, item->count, values ? values + found : NULL);
  }
  return found;
}

void wk_node_list_uses(wk_scope *s, wk_pool *pool, wk_graph_node *node) {
  if (!wk_ok(s)) return;
  int count = list_values(node->arguments, node->argument_count, NULL);
  int *values = wk_pool_alloc(s, pool, (size_t)count, sizeof(int));
  if (values)
    node->uses = (wk_ids){values, list_values(node->arguments, node->argument_count, values)};
}

static bool is_among(const char *name, const char *names) {
  size_t length = strlen(name);
  for (const char *at = strstr(names, name); at; at = strstr(at + 1, name))
    if ((at == names || at[-1] == ' ') && (at[length] == 0 || at[length] == ' ')) return true;
  return false;
}

bool wk_node_is(const wk_graph_node *node, const char *names) {
  if (!node || !node->target) return false;
  return is_among(node->target, names) ||
         (node->op && is_among(wk_op_function(node->op) + strlen("wk_"), names));
}

wk_item *wk_node_argument(const wk_graph_node *node, const char *name) {
  int place = node->op ? wk_op_find_argument(node->op, name) : -1;
  for (int i = 0; i < node->parameter_count; i++)
    if (node->op ? i == place : strcmp(node->parameters[i].name, name) == 0)
      return &node->arguments[i];
  return NULL;
}
