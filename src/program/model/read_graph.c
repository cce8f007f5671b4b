/* The nodes of a graph, and its subgraphs. */
#include "program/file_limits.h"
#include "program/model/builtins.h"
#include "program/model/reader.h"

#include <stdio.h>
#include <string.h>

wk_listing wk_listing_open(wk_reader *r, wk_graph *graph, const wk_json *json) {
  const wk_json *nodes = wk_json_get(json, "nodes");
  if (wk_reader_check(r, wk_json_is(nodes, WK_JSON_ARRAY), "a graph has no", "nodes"))
    r->node_count += nodes->count;
  if (r->node_count > WK_MOST_NODES)
    wk_fail(r->s, WK_ERROR_UNSUPPORTED, "the model has at least %d nodes, and %d is the most",
            r->node_count, WK_MOST_NODES);
  return (wk_listing){graph, json};
}

const wk_json *wk_listing_meta(const wk_listing *listing, const char *name) {
  return wk_json_get(wk_json_get(listing->json, "tensor_values"), name);
}

int wk_listing_define(wk_reader *r, wk_listing *listing, const char *name) {
  wk_graph *graph = listing->graph;
  const wk_json *meta = wk_listing_meta(listing, name);
  if (meta)
    wk_reader_check(r, wk_names_get(&listing->values, name) < 0, "it makes twice the tensor", name);
  wk_facts facts = wk_read_facts(r, meta);
  facts.family = graph->value_count;
  graph->facts = wk_pool_grow(r->s, r->pool, graph->facts, graph->value_count, sizeof facts);
  if (name) wk_names_set(r->s, &r->scratch, &listing->values, name, graph->value_count);
  if (!wk_ok(r->s)) return -1;
  graph->facts[graph->value_count] = facts;
  return graph->value_count++;
}

void wk_ids_add(wk_reader *r, wk_ids *ids, int value) {
  ids->values = wk_pool_grow(r->s, r->pool, ids->values, ids->count, sizeof value);
  if (wk_ok(r->s)) ids->values[ids->count++] = value;
}

static void append(wk_reader *r, wk_graph *graph, wk_graph_node node) {
  graph->nodes = wk_pool_grow(r->s, r->pool, graph->nodes, graph->node_count, sizeof node);
  if (!wk_ok(r->s)) return;
  graph->nodes[graph->node_count++] = node;
  if (node.op && node.results.count && node.results.values[0] >= 0)
    graph->facts[node.results.values[0]].is_fresh = !wk_op_may_alias(node.op);
}

int wk_listing_call(wk_reader *r, wk_listing *listing, const char *target, const wk_item *arguments,
                    int count) {
  wk_graph_node node = wk_node_of(r->s, r->pool, target, arguments, count);
  int result = wk_listing_define(r, listing, NULL);
  wk_ids_add(r, &node.results, result);
  append(r, listing->graph, node);
  return result;
}

int wk_listing_value(wk_reader *r, wk_listing *listing, wk_item item) {
  if (item.kind == WK_ITEM_VALUE) return item.value;
  if (item.kind != WK_ITEM_NUMBER && item.kind != WK_ITEM_NONE)
    wk_fail(r->s, WK_ERROR_UNSUPPORTED, "a graph may take and give only tensors, numbers and None");
  return wk_listing_call(r, listing, "wick.constant", &item, 1);
}

int wk_listing_lay_out(wk_reader *r, wk_listing *listing, int value) {
  wk_dims order = value < 0 ? WK_NO_DIMS : listing->graph->facts[value].order;
  wk_item *dims = wk_pool_alloc(r->s, r->pool, (size_t)order.count, sizeof *dims);
  if (!dims || order.count < 2) return value;
  for (int i = 0; i < order.count; i++)
    dims[i] = wk_item_number(wk_scalar_int(order.values[i]));
  wk_item list = {WK_ITEM_LIST, order.count, .items = dims};
  return wk_listing_call(r, listing, "wick.lay_out", WK_ITEMS(wk_item_of(value), list));
}

/* Appends the values of an argument, which may be a list. */
static void read_values(wk_reader *r, wk_listing *listing, const wk_json *argument,
                        wk_ids *values) {
  wk_item item = wk_read_item(r, listing, argument);
  bool is_list = item.kind == WK_ITEM_LIST;
  for (int i = 0; i < (is_list ? item.count : 1); i++)
    wk_ids_add(r, values, wk_listing_value(r, listing, is_list ? item.items[i] : item));
}

static const char *name_in_list(const wk_json *entry) {
  const char *name = wk_json_text(wk_json_get(entry, "name"), wk_argument_name(entry));
  return wk_json_text(wk_json_get(entry, "as_name"), name);
}

/* Defines what a list of arguments names, with any lists in it flattened. Where `given` has values,
 * the names stand for those. */
static wk_ids name_values(wk_reader *r, wk_listing *listing, const wk_json *arguments,
                          const wk_ids *given) {
  wk_ids values = {0};
  for (int i = 0; i < wk_json_count(arguments); i++) {
    const char *tag = NULL;
    const wk_json *argument = wk_json_at(arguments, i);
    const wk_json *list = wk_variant(argument, &tag);
    bool is_list = wk_json_is(list, WK_JSON_ARRAY);
    for (int j = 0; j < (is_list ? wk_json_count(list) : 1); j++) {
      const char *name = is_list ? name_in_list(wk_json_at(list, j)) : wk_argument_name(argument);
      int value =
          given && given->values && values.count < given->count ? given->values[values.count] : -1;
      if (name && given)
        wk_names_set(r->s, &r->scratch, &listing->values, name, value);
      else if (name)
        value = wk_listing_define(r, listing, name);
      wk_ids_add(r, &values, value);
    }
  }
  return values;
}

static const wk_json *argument_at(const wk_json *node, int index) {
  return wk_json_get(wk_json_at(wk_json_get(node, "inputs"), index), "arg");
}

static void read_operands(wk_reader *r, wk_listing *listing, const wk_json *node, int first,
                          wk_ids *values) {
  for (int i = first; argument_at(node, i); i++)
    read_values(r, listing, argument_at(node, i), values);
}

/* Reads a subgraph into `graph`, and gives its outputs. */
static wk_ids read_subgraph(wk_reader *r, wk_graph *graph, const wk_json *argument, wk_ids inputs) {
  const wk_json *json = wk_json_get(wk_json_get(argument, "as_graph"), "graph");
  wk_listing inner = wk_listing_open(r, graph, json);
  int count = name_values(r, &inner, wk_json_get(json, "inputs"), &inputs).count;
  wk_reader_check(r, count == inputs.count, "a subgraph gets the wrong number of", "inputs");
  wk_read_nodes(r, &inner);
  wk_ids outputs = {0};
  for (int i = 0; i < wk_json_count(wk_json_get(json, "outputs")); i++)
    read_values(r, &inner, wk_json_at(wk_json_get(json, "outputs"), i), &outputs);
  return outputs;
}

/* Argument `at` is a subgraph, and all after it are its inputs. */
static void unwrap(wk_reader *r, wk_listing *listing, const wk_json *node, int at) {
  wk_ids operands = {0};
  read_operands(r, listing, node, at + 1, &operands);
  wk_ids outputs = read_subgraph(r, listing->graph, argument_at(node, at), operands);
  name_values(r, listing, wk_json_get(node, "outputs"), &outputs);
}

static wk_graph *read_branch(wk_reader *r, const wk_listing *outer, const wk_json *argument,
                             wk_ids operands, int output_count) {
  wk_graph *graph = wk_pool_alloc(r->s, r->pool, 1, sizeof *graph);
  if (!graph) return NULL;
  wk_listing nameless = {graph};
  for (int i = 0; i < operands.count; i++) {
    int value = wk_listing_define(r, &nameless, NULL);
    wk_ids_add(r, &graph->inputs, value);
    if (value < 0) break;
    graph->facts[value] = outer->graph->facts[operands.values[i]];
    graph->facts[value].family = value;
  }
  graph->outputs = read_subgraph(r, graph, argument, graph->inputs);
  wk_reader_check(r, graph->outputs.count == output_count, "a subgraph has the wrong number of",
                  "outputs");
  return graph;
}

static void read_control(wk_reader *r, wk_listing *listing, const wk_json *json,
                         wk_node_kind kind) {
  int first = kind == WK_NODE_COND; /* of the subgraphs, and of the uses that they take */
  wk_graph_node node = {kind, kind == WK_NODE_COND ? "cond" : "while_loop"};
  if (first) read_values(r, listing, argument_at(json, 0), &node.uses);
  read_operands(r, listing, json, first + 2, &node.uses);
  node.results = name_values(r, listing, wk_json_get(json, "outputs"), NULL);
  if (!wk_reader_check(r, node.uses.count >= (first ? 1 : node.results.count),
                       "too few operands go into", node.target))
    return;
  wk_ids operands = {node.uses.values + first, node.uses.count - first};
  for (int i = 0; i < 2; i++)
    node.graphs[i] = read_branch(r, listing, argument_at(json, first + i), operands,
                                 first || i ? node.results.count : 1);
  append(r, listing->graph, node);
}

static void note_missing(wk_reader *r, const char *target, const char *detail) {
  char text[2 * WK_TARGET_BYTES];
  const char *start = "torch.ops.";
  if (strncmp(target, start, strlen(start)) == 0) target += strlen(start);
  snprintf(text, sizeof text, *detail ? "%s (with `%s`)" : "%s%s", target, detail);
  if (wk_names_get(&r->missing, text) < 0)
    wk_names_enter(r->s, &r->scratch, &r->missing, wk_pool_text(r->s, &r->scratch, text));
}

/* Python's own functions take their arguments by position, and ops by name. */
static void bind(wk_reader *r, const wk_listing *listing, const wk_json *json,
                 wk_graph_node *node) {
  const char *target = wk_json_text(wk_json_get(json, "target"), "");
  bool has_names = strncmp(target, "torch.ops.", strlen("torch.ops.")) == 0;
  int next = has_names ? node->parameter_count : 0;
  for (int i = 0; argument_at(json, i); i++) {
    const char *name =
        wk_json_text(wk_json_get(wk_json_at(wk_json_get(json, "inputs"), i), "name"), "");
    wk_item item = wk_read_item(r, listing, argument_at(json, i));
    wk_item *place = has_names ? wk_node_argument(node, name) : NULL;
    if (!place && (strcmp(name, "layout") == 0 || strcmp(name, "pin_memory") == 0)) continue;
    if (place)
      *place = item;
    else if (next < node->argument_count)
      node->arguments[next++] = item;
    else
      note_missing(r, target, *name ? name : "more arguments");
  }
  for (int i = 0; i < node->argument_count; i++) {
    bool has_default = i < node->parameter_count && *node->parameters[i].fallback;
    wk_reader_check(r, has_default || node->arguments[i].kind != WK_ITEM_DEFAULT,
                    "an argument is missing from a call of", target);
  }
}

/* All of a program's tensors are on one device, but a move between two made a copy. */
static void keep_copy(const wk_graph *graph, const wk_graph_node *node) {
  int self = wk_node_value(node, 0);
  int result = node->results.count ? node->results.values[0] : -1;
  wk_item *copy = wk_node_argument(node, "copy");
  if (self < 0 || result < 0 || !copy || !graph->facts[self].dtype) return;
  if (graph->facts[self].device != graph->facts[result].device)
    *copy = wk_item_number(wk_scalar_bool(true));
}

static void read_op(wk_reader *r, wk_listing *listing, const wk_json *json, wk_graph_node node) {
  const wk_json *outputs = wk_json_get(json, "outputs");
  const char *tag = NULL;
  wk_variant(wk_json_at(outputs, 0), &tag);
  node.gives_numbers = strncmp(tag, "as_sym_", strlen("as_sym_")) == 0;
  bind(r, listing, json, &node);
  if (wk_node_is(&node, "as_strided") && wk_node_value(&node, 0) >= 0)
    node.arguments[0] = wk_item_of(wk_listing_lay_out(r, listing, wk_node_value(&node, 0)));
  node.results = name_values(r, listing, outputs, NULL);
  if (wk_ok(r->s) && wk_node_is(&node, "to type_as")) keep_copy(listing->graph, &node);
  wk_node_list_uses(r->s, r->pool, &node);
  append(r, listing->graph, node);
}

enum { COND, WHILE_LOOP, SET_GRAD, AUTOCAST, ASSERT_METADATA, SPECIALS };
static const char *const specials[] = {
    "higher_order::cond", "higher_order::while_loop", "higher_order::wrap_with_set_grad_enabled",
    "higher_order::wrap_with_autocast", "_assert_tensor_metadata"};

static int special_of(const char *target) {
  int special = 0;
  while (special < SPECIALS && strcmp(specials[special], target) != 0)
    special++;
  return special;
}

static void read_node(wk_reader *r, wk_listing *listing, const wk_json *json) {
  const char *spelled = wk_json_text(wk_json_get(json, "target"), "");
  char target[WK_TARGET_BYTES] = "";
  wk_reader_check(r, *spelled, "a node has no", "target");
  wk_target_of(spelled, target);
  int special = special_of(target);
  if (special == COND || special == WHILE_LOOP) {
    read_control(r, listing, json, special == COND ? WK_NODE_COND : WK_NODE_WHILE);
  } else if (special == SET_GRAD) {
    unwrap(r, listing, json, 1);
  } else if (special == AUTOCAST) {
    /* Its subgraph has none of the casts that autocast would make. */
    if (wk_json_bool(wk_json_get(argument_at(json, 2), "as_bool"), true))
      note_missing(r, spelled, "enabled");
    unwrap(r, listing, json, 4);
  } else if (special != ASSERT_METADATA) {
    wk_graph_node node = wk_node_calling(r->s, r->pool, target);
    if (node.target) {
      read_op(r, listing, json, node);
    } else {
      note_missing(r, spelled, "");
      name_values(r, listing, wk_json_get(json, "outputs"), NULL);
    }
  }
}

void wk_read_nodes(wk_reader *r, wk_listing *listing) {
  const wk_json *nodes = wk_json_get(listing->json, "nodes");
  for (int i = 0; i < wk_json_count(nodes) && wk_ok(r->s); i++)
    read_node(r, listing, wk_json_at(nodes, i));
}

bool wk_program_has_op(const char *target) {
  char name[WK_TARGET_BYTES];
  return target && wk_target_of(target, name) &&
         (special_of(name) < SPECIALS || wk_builtin_find(name) || wk_graph_op(name));
}
