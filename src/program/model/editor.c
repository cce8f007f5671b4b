#include "program/model/editor.h"

#include "core/scalar.h"
#include "program/model/effects.h"

#include <math.h>

static bool is_written_since(const wk_editor *e, int value, int node) {
  return e->values[e->graph->facts[value].family].last_write > node;
}

wk_graph_node *wk_maker(const wk_editor *e, int value, const char *names) {
  enum { MOST_USES = 2 * WK_MAX_RANK }; /* no part of a pattern has more */
  int at = value < 0 ? -1 : e->values[value].maker;
  wk_graph_node *node = at < 0 ? NULL : &e->graph->nodes[at];
  if (!node || node->uses.count > MOST_USES || !wk_node_is(node, names) ||
      wk_result_of(node) != value || is_written_since(e, value, at))
    return NULL;
  for (int i = 0; i < node->uses.count; i++)
    if (is_written_since(e, node->uses.values[i], at) || wk_node_writes(node, i)) return NULL;
  return node;
}

wk_graph_node *wk_sole_maker(const wk_editor *e, int value, const char *names) {
  return value >= 0 && e->values[value].uses == 1 ? wk_maker(e, value, names) : NULL;
}

const wk_facts *wk_facts_of(const wk_editor *e, int value) {
  static const wk_facts nothing = {WK_DTYPE_NONE};
  return value < 0 ? &nothing : &e->graph->facts[value];
}

int64_t wk_known_size(const wk_editor *e, int value, int dim) {
  wk_dims sizes = wk_facts_of(e, value)->sizes;
  return sizes.values && sizes.count + dim >= 0 ? sizes.values[sizes.count + dim] : 0;
}

bool wk_is_row_major(const wk_editor *e, int value) {
  wk_dims strides = wk_facts_of(e, value)->strides;
  return strides.count > 0 && strides.values[strides.count - 1] == 1 &&
         wk_known_size(e, value, -1) != 1;
}

bool wk_have_same_sizes(const wk_editor *e, int a, int b) {
  return wk_facts_of(e, a)->dtype && wk_facts_of(e, b)->dtype &&
         wk_same_dims(wk_facts_of(e, a)->sizes, wk_facts_of(e, b)->sizes);
}

static double real_in(const wk_item *item) {
  bool is_real = item->kind == WK_ITEM_NUMBER && !wk_is_complex(item->number.dtype);
  return is_real ? wk_scalar_to_double(item->number) : NAN;
}

double wk_constant_argument(const wk_graph_node *node, const char *name) {
  const wk_item *item = node ? wk_node_argument(node, name) : NULL;
  if (!item) return NAN;
  if (item->kind == WK_ITEM_LIST) return item->count == 1 ? real_in(item->items) : NAN;
  if (item->kind != WK_ITEM_DEFAULT) return real_in(item);
  const wk_argument *parameter = &node->parameters[item - node->arguments];
  wk_value value = wk_default_of(parameter);
  if (parameter->kind == WK_KIND_SCALAR && value.scalar.dtype)
    return wk_scalar_to_double(value.scalar);
  if (parameter->kind == WK_KIND_BOOL) return value.boolean;
  return parameter->kind == WK_KIND_INT ? (double)value.integer : NAN;
}

int wk_dim_argument(const wk_editor *e, const wk_graph_node *node, const char *name, int value) {
  double dim = wk_constant_argument(node, name);
  int rank = wk_facts_of(e, value)->sizes.count;
  return dim >= -rank && dim < rank ? (int)dim - (dim >= 0 ? rank : 0) : 0;
}

double wk_filling(const wk_editor *e, const wk_item *item) {
  if (item->kind != WK_ITEM_VALUE) return real_in(item);
  if (!wk_is_float(wk_facts_of(e, item->value)->dtype)) return NAN;
  if (wk_maker(e, item->value, "zeros zeros_like new_zeros")) return 0;
  const wk_graph_node *node = wk_maker(e, item->value, "scalar_tensor full full_like new_full");
  return wk_constant_argument(node, wk_node_is(node, "scalar_tensor") ? "s" : "fill_value");
}

int wk_cast_source(const wk_editor *e, int value) {
  int source = wk_operand_of(wk_maker(e, value, "to to_copy type_as"), 0);
  bool are_floats =
      wk_is_float(wk_facts_of(e, value)->dtype) && wk_is_float(wk_facts_of(e, source)->dtype);
  return are_floats ? source : -1;
}

void wk_count_uses(wk_editor *e, wk_ids uses, int change) {
  for (int i = 0; i < uses.count; i++)
    if (uses.values[i] >= 0) e->values[uses.values[i]].uses += change;
}

/* The ops that patterns are made of. Any other may draw random numbers, or check something. */
static const char parts[] =
    "to to_copy type_as contiguous view reshape expand permute transpose mT unsqueeze slice "
    "add sub mul div neg pow square sqrt rsqrt reciprocal mean var where masked_fill eq any "
    "logical_not "
    "full_like zeros_like scalar_tensor softmax softmax_int safe_softmax matmul bmm rms_norm "
    "layer_norm";

static void release(wk_editor *e, wk_ids uses, int depth) {
  enum { MOST_DEPTH = 64 };
  wk_count_uses(e, uses, -1);
  for (int i = 0; i < uses.count && depth < MOST_DEPTH; i++) {
    wk_graph_node *node =
        e->values[uses.values[i]].uses ? NULL : wk_maker(e, uses.values[i], parts);
    if (!node || node->results.count != 1) continue;
    node->target = NULL;
    release(e, node->uses, depth + 1);
  }
}

bool wk_replace(wk_editor *e, wk_graph_node *node, const char *target, const wk_item *arguments,
                int count) {
  wk_graph_node old = *node;
  wk_graph_node made = wk_node_of(e->s, e->pool, target, arguments, count);
  if (!wk_ok(e->s)) return true;
  *node = made;
  node->results = (wk_ids){old.results.values, 1};
  wk_count_uses(e, node->uses, 1);
  release(e, old.uses, 0);
  return true;
}
