/* A model's signature, which says what each of its graph's inputs and outputs is. */
#include "program/model/reader.h"

#include <string.h>

typedef struct signing {
  wk_reader *r;
  wk_model *model;
  wk_listing listing;
  wk_store weights, constants;
  wk_names stored;    /* values, by the names that the module has for them */
  wk_names described; /* outputs, by their values' names */
} signing;

static const char *text_at(const wk_json *object, const char *key) {
  return wk_json_text(wk_json_get(object, key), NULL);
}

/* A number is described by a SymInt or the like, as a tensor's sizes are. */
static wk_port read_port(signing *g, const wk_json *argument, int input) {
  static const struct {
    const char *tag, *symbolic, *table;
    wk_dtype dtype;
  } numbers[] = {{"as_int", "as_sym_int", "sym_int_values", WK_INT64},
                 {"as_float", "as_sym_float", "sym_float_values", WK_FLOAT64},
                 {"as_bool", "as_sym_bool", "sym_bool_values", WK_BOOL}};
  wk_reader *r = g->r;
  const char *name = wk_argument_name(argument);
  const wk_json *meta = wk_listing_meta(&g->listing, name);
  wk_port port = {wk_pool_text(r->s, r->pool, name ? name : "constant"), .shape = "[]"};
  if (wk_json_get(argument, "as_tensor") &&
      wk_reader_check(r, meta, "it does not describe", port.name)) {
    port.dtype = wk_read_dtype(r, wk_json_get(meta, "dtype"));
    wk_demand_sizes(r->s, g->model->demands, &port, input, wk_read_dims(r, meta, "sizes"));
  }
  for (int i = 0; i < WK_COUNT(numbers); i++) {
    if (!wk_json_get(argument, numbers[i].tag) && !wk_json_get(argument, numbers[i].symbolic))
      continue;
    port.dtype = numbers[i].dtype;
    port.is_number = true;
    if (input >= 0 && port.dtype == WK_INT64)
      wk_demand_number(r->s, g->model->demands, input,
                       wk_json_get(wk_json_get(g->listing.json, numbers[i].table), port.name));
  }
  return port;
}

static void add_port(wk_reader *r, wk_port **ports, int count, wk_port port) {
  *ports = wk_pool_grow(r->s, r->pool, *ports, count, sizeof port);
  if (wk_ok(r->s)) (*ports)[count] = port;
}

static void read_user_input(signing *g, const wk_json *argument) {
  wk_ids *inputs = &g->model->graph->inputs;
  const char *name = wk_argument_name(argument);
  if (!name) return;
  wk_reader_check(g->r, wk_names_get(&g->listing.values, name) < 0, "it takes twice the input",
                  name);
  add_port(g->r, &g->model->inputs, inputs->count, read_port(g, argument, inputs->count));
  wk_ids_add(g->r, inputs, wk_listing_define(g->r, &g->listing, name));
}

static void read_stored_input(signing *g, const char *name, const char *value_name) {
  wk_reader *r = g->r;
  int value = wk_names_get(&g->stored, name);
  if (value >= 0 && value_name)
    wk_names_set(r->s, &r->scratch, &g->listing.values, value_name, value);
  if (value >= 0) return;
  value = wk_listing_define(r, &g->listing, value_name);
  bool is_weight = wk_json_get(g->weights.entries, name);
  wk_read_stored(r, g->model, is_weight ? &g->weights : &g->constants, name, value);
  wk_names_set(r->s, &r->scratch, &g->stored, name, value);
}

static void read_input(signing *g, const wk_json *spec) {
  wk_reader *r = g->r;
  const char *kind = NULL;
  const wk_json *json = wk_variant(spec, &kind);
  if (strcmp(kind, "constant_input") == 0) return;
  if (strcmp(kind, "user_input") == 0) {
    read_user_input(g, wk_json_get(json, "arg"));
    return;
  }
  const char *name = text_at(json, "parameter_name");
  if (!name) name = text_at(json, "buffer_name");
  if (!name) name = text_at(json, "tensor_constant_name");
  if (name)
    read_stored_input(g, name, text_at(wk_json_get(json, "arg"), "name"));
  else
    wk_fail(r->s, WK_ERROR_UNSUPPORTED, "the model has a kind of input that wick lacks: %s", kind);
}

/* A functional graph gives the new values of what the model changes. They are copied there after
 * all have been computed, since one may be a view of what another replaces. */
static void read_mutation(signing *g, const wk_json *spec, wk_item source, wk_ids *pairs) {
  wk_reader *r = g->r;
  const char *kind = NULL;
  const wk_json *json = wk_variant(spec, &kind);
  const char *name = text_at(json, "buffer_name");
  int target = wk_names_get(&g->stored, name ? name : text_at(json, "parameter_name"));
  if (target < 0) target = wk_names_get(&g->listing.values, text_at(json, "user_input_name"));
  if (target < 0 || !strstr(kind, "_mutation"))
    wk_fail(r->s, WK_ERROR_UNSUPPORTED, "the model has a kind of output that wick lacks: %s", kind);
  int value = wk_listing_value(r, &g->listing, source);
  if (!wk_ok(r->s) || value == target) return;
  if (!g->model->graph->facts[value].is_fresh)
    value = wk_listing_call(r, &g->listing, "clone", WK_ITEMS(wk_item_of(value)));
  wk_ids_add(r, pairs, target);
  wk_ids_add(r, pairs, value);
}

/* A value that is given many times is described once. */
static void read_user_output(signing *g, const wk_json *argument, wk_item item) {
  wk_reader *r = g->r;
  wk_ids *outputs = &g->model->graph->outputs;
  const char *name = wk_argument_name(argument);
  int same = wk_names_get(&g->described, name);
  add_port(r, &g->model->outputs, outputs->count,
           same < 0 ? read_port(g, argument, -1) : g->model->outputs[same]);
  if (name) wk_names_set(r->s, &r->scratch, &g->described, name, outputs->count);
  wk_ids_add(r, outputs, item.kind == WK_ITEM_NONE ? -1 : wk_listing_value(r, &g->listing, item));
}

static void read_outputs(signing *g, const wk_json *specs) {
  wk_reader *r = g->r;
  const wk_json *arguments = wk_json_get(g->listing.json, "outputs");
  wk_reader_check(r, wk_json_count(specs) == wk_json_count(arguments),
                  "its signature and its graph have other", "outputs");
  wk_ids pairs = {0};
  for (int i = 0; i < wk_json_count(specs) && wk_ok(r->s); i++) {
    const wk_json *spec = wk_json_at(specs, i);
    wk_item item = wk_read_item(r, &g->listing, wk_json_at(arguments, i));
    if (wk_json_get(spec, "user_output") || wk_json_get(spec, "loss_output"))
      read_user_output(g, wk_json_at(arguments, i), item);
    else
      read_mutation(g, spec, item, &pairs);
  }
  for (int i = 0; i + 1 < pairs.count; i += 2)
    wk_listing_call(r, &g->listing, "copy_",
                    WK_ITEMS(wk_item_of(pairs.values[i]), wk_item_of(pairs.values[i + 1])));
}

void wk_read_signed_graph(wk_reader *r, wk_model *model, const wk_json *description) {
  const wk_json *module = wk_json_get(description, "graph_module");
  const wk_json *signature = wk_json_get(module, "signature");
  const wk_json *inputs = wk_json_get(signature, "input_specs");
  signing g = {r, model, wk_listing_open(r, model->graph, wk_json_get(module, "graph"))};
  g.weights = wk_store_open(r, model, "data/weights/", "model_weights_config.json");
  g.constants = wk_store_open(r, model, "data/constants/", "model_constants_config.json");
  model->demands = wk_demands_create(r->s, r->pool, wk_json_get(description, "range_constraints"));
  for (int i = 0; i < wk_json_count(inputs) && wk_ok(r->s); i++)
    read_input(&g, wk_json_at(inputs, i));
  wk_read_nodes(r, &g.listing);
  read_outputs(&g, wk_json_get(signature, "output_specs"));
  if (wk_ok(r->s))
    wk_demand_guards(r->s, model->demands, model->inputs, model->graph->inputs.count,
                     wk_json_get(description, "guards_code"));
}
