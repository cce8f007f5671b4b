/* Turning a node's items into the arguments of a call. */
#include "core/scalar.h"
#include "program/model/builtins.h"
#include "program/pool.h"

typedef struct evaluation {
  wk_scope *s;
  wk_tensor **values;
  wk_pool lists;
  const char *name; /* of the parameter at hand */
} evaluation;

static bool expect(evaluation *e, bool holds, const char *what) {
  if (!holds) wk_fail(e->s, WK_ERROR_TYPE, "expected `%s` to be %s", e->name, what);
  return holds;
}

static bool is_none(const evaluation *e, const wk_item *item) {
  return item->kind == WK_ITEM_NONE || (item->kind == WK_ITEM_VALUE && !e->values[item->value]);
}

static wk_tensor *tensor_of(evaluation *e, const wk_item *item) {
  if (item->kind == WK_ITEM_NUMBER) return wk_tensor_number(e->s, item->number);
  if (is_none(e, item) || !expect(e, item->kind == WK_ITEM_VALUE, "a tensor")) return NULL;
  return e->values[item->value];
}

static wk_scalar scalar_of(evaluation *e, const wk_item *item) {
  if (item->kind == WK_ITEM_NUMBER) return item->number;
  if (!expect(e, item->kind == WK_ITEM_VALUE && !is_none(e, item), "a number"))
    return wk_scalar_int(0);
  return wk_tensor_item(e->s, e->values[item->value]);
}

static int64_t integer_of(evaluation *e, const wk_item *item) {
  wk_scalar number = scalar_of(e, item);
  return expect(e, wk_is_integral(number.dtype), "an integer") ? number.integer : 0;
}

/* One item stands for a list of one. */
static wk_value list_of(evaluation *e, wk_kind kind, const wk_item *item) {
  int count = item->kind == WK_ITEM_LIST ? item->count : 1;
  const wk_item *items = item->kind == WK_ITEM_LIST ? item->items : item;
  void *room = wk_pool_alloc(e->s, &e->lists, (size_t)count, sizeof(wk_scalar));
  for (int i = 0; room && i < count; i++) {
    if (kind == WK_KIND_DIMS)
      ((int64_t *)room)[i] = integer_of(e, &items[i]);
    else if (kind == WK_KIND_SCALARS)
      ((wk_scalar *)room)[i] = scalar_of(e, &items[i]);
    else
      ((wk_tensor **)room)[i] = tensor_of(e, &items[i]);
  }
  if (kind == WK_KIND_DIMS) return (wk_value){.dims = {room, count}};
  if (kind == WK_KIND_SCALARS) return (wk_value){.scalars = {room, count}};
  return (wk_value){.tensors = {(wk_tensor **)room, count}};
}

static wk_value value_of(evaluation *e, wk_kind kind, const wk_item *item) {
  wk_value value = {.scalar = {0}};
  bool has_none = kind != WK_KIND_INT && kind != WK_KIND_FLOAT;
  if (has_none && is_none(e, item)) return value;
  switch (kind) {
  case WK_KIND_TENSOR:
    return (wk_value){.tensor = tensor_of(e, item)};
  case WK_KIND_SCALAR:
    return (wk_value){.scalar = scalar_of(e, item)};
  case WK_KIND_INT:
    return (wk_value){.integer = integer_of(e, item)};
  case WK_KIND_FLOAT:
    return (wk_value){.real = wk_scalar_to_double(scalar_of(e, item))};
  case WK_KIND_BOOL:
    return (wk_value){.boolean = integer_of(e, item) != 0};
  case WK_KIND_DTYPE:
    if (expect(e, item->kind == WK_ITEM_DTYPE, "a dtype")) value.dtype = item->dtype;
    return value;
  case WK_KIND_FORMAT:
    if (expect(e, item->kind == WK_ITEM_FORMAT, "a memory format")) value.format = item->format;
    return value;
  case WK_KIND_STRING:
    if (expect(e, item->kind == WK_ITEM_TEXT, "a string")) value.string = item->text;
    return value;
  case WK_KIND_GENERATOR:
    expect(e, false, "None");
    return value;
  default:
    return list_of(e, kind, item);
  }
}

static void evaluate(evaluation *e, const wk_graph_node *node, wk_device *device,
                     wk_value *arguments) {
  for (int i = 0; i < node->parameter_count; i++) {
    const wk_argument *parameter = &node->parameters[i];
    const wk_item *item = &node->arguments[i];
    e->name = parameter->name;
    if (parameter->kind == WK_KIND_DEVICE)
      arguments[i].device = device;
    else if (item->kind == WK_ITEM_DEFAULT)
      arguments[i] = wk_default_of(parameter);
    else
      arguments[i] = value_of(e, parameter->kind, item);
  }
}

static void call_op(evaluation *e, const wk_graph_node *node, const wk_value *arguments,
                    wk_tensor **results) {
  wk_tensor *outs[WK_MAX_RESULTS];
  int out_count = node->argument_count - node->parameter_count;
  e->name = "out";
  for (int i = 0; i < out_count; i++)
    outs[i] = tensor_of(e, &node->arguments[node->parameter_count + i]);
  wk_op_call(e->s, node->op, arguments, out_count ? outs : NULL, results);
}

void wk_node_run(wk_scope *s, const wk_graph_node *node, wk_tensor **values, wk_device *device) {
  evaluation e = {s, values};
  int count = node->results.count;
  const char *caller = s->op;
  s->op = node->target;
  wk_value arguments[WK_MAX_ARGUMENTS];
  evaluate(&e, node, device, arguments);
  wk_tensor **results =
      (wk_tensor **)wk_pool_alloc(s, &e.lists, (size_t)count + WK_MAX_RESULTS, sizeof(wk_tensor *));
  if (results && node->op) call_op(&e, node, arguments, results);
  if (results && node->builtin)
    wk_builtin_call(s, &(wk_call){node->builtin, arguments, results, count, device});
  for (int i = 0; i < count; i++) {
    wk_tensor *x = results && wk_ok(s) ? results[i] : wk_poison;
    if (x && node->gives_numbers && !x->is_number) x = wk_tensor_number(s, wk_tensor_item(s, x));
    if (node->results.values[i] >= 0) values[node->results.values[i]] = x;
  }
  wk_pool_free(&e.lists);
  s->op = caller;
}
