/* Norms that are spelled out. A norm is first found bare, and then takes in the casts, the weight
 * and the bias around it, one node at a time. */
#include "program/model/patterns.h"

#include <math.h>

typedef struct norm {
  bool centers;
  int input, weight, bias;
  double epsilon;
} norm;

static bool put(wk_editor *e, wk_graph_node *node, norm n) {
  int64_t length = wk_known_size(e, n.input, -1);
  int result = wk_result_of(node);
  if (length <= 0 || isnan(n.epsilon) || !wk_have_same_sizes(e, n.input, result) ||
      wk_facts_of(e, n.input)->dtype != wk_facts_of(e, result)->dtype ||
      wk_facts_of(e, result)->is_written)
    return false;
  wk_item input = wk_item_of(n.input);
  wk_item sizes = wk_item_number(wk_scalar_int(length));
  wk_item weight = wk_item_of(n.weight);
  wk_item epsilon = wk_item_number(wk_scalar_float(n.epsilon));
  if (!n.centers) return wk_replace(e, node, "rms_norm", WK_ITEMS(input, sizes, weight, epsilon));
  return wk_replace(e, node, "layer_norm",
                    WK_ITEMS(input, sizes, weight, wk_item_of(n.bias), epsilon));
}

/* The norm over the last dimension that makes `value` for one use. Else its input is -1. */
static norm norm_making(const wk_editor *e, int value) {
  const wk_graph_node *node = wk_sole_maker(e, value, "rms_norm layer_norm");
  if (isnan(wk_constant_argument(node, "normalized_shape"))) return (norm){.input = -1};
  bool centers = wk_node_is(node, "layer_norm");
  return (norm){centers, wk_operand_of(node, 0), wk_operand_of(node, 2),
                centers ? wk_operand_of(node, 3) : -1, wk_constant_argument(node, "eps")};
}

/* The operand of a reduction over the last dimension that keeps it. */
static int reduced_by(const wk_editor *e, int value, const char *name) {
  const wk_graph_node *node = wk_maker(e, value, name);
  int x = wk_operand_of(node, 0);
  bool fits =
      wk_dim_argument(e, node, "dim", x) == -1 && wk_constant_argument(node, "keepdim") == 1;
  return fits && wk_facts_of(e, x)->dtype == wk_facts_of(e, value)->dtype ? x : -1;
}

static int squared_by(const wk_editor *e, int value) {
  const wk_graph_node *node = wk_maker(e, value, "pow mul square");
  int x = wk_operand_of(node, 0);
  bool squares = wk_node_is(node, "mul") ? wk_operand_of(node, 1) == x
                                         : wk_constant_argument(node, "exponent") == 2;
  return squares || wk_node_is(node, "square") ? x : -1;
}

/* The x of x - mean(x). */
static int centered_by(const wk_editor *e, int value) {
  const wk_graph_node *node = wk_maker(e, value, "sub");
  int x = wk_operand_of(node, 0);
  bool centers = wk_constant_argument(node, "alpha") == 1 &&
                 reduced_by(e, wk_operand_of(node, 1), "mean") == x;
  return centers ? x : -1;
}

/* Whether `node` is x / sqrt(`shifted`), where that is a moment of x plus a number. */
static bool match_bare(wk_editor *e, wk_graph_node *node, int x, int shifted) {
  const wk_graph_node *sum = wk_maker(e, shifted, "add");
  if (x < 0 || wk_constant_argument(sum, "alpha") != 1) return false;
  int moment = wk_operand_of(sum, 0);
  int squared = squared_by(e, reduced_by(e, moment, "mean"));
  int whole = centered_by(e, x);
  norm n = {whole >= 0, whole >= 0 ? whole : x, -1, -1, wk_constant_argument(sum, "other")};
  bool is_variance = reduced_by(e, moment, "var") == whole &&
                     wk_constant_argument(wk_maker(e, moment, "var"), "correction") == 0;
  if (squared == x || (n.centers && (is_variance || centered_by(e, squared) == whole)))
    return put(e, node, n);
  /* The moment may be taken of a wider copy. */
  return !n.centers && wk_cast_source(e, squared) == x &&
         wk_facts_of(e, squared)->dtype == wk_facts_of(e, wk_result_of(node))->dtype &&
         put(e, node, (norm){false, squared, -1, -1, n.epsilon});
}

/* The y of 1 / sqrt(y). */
static int inverse_root_of(const wk_editor *e, int value) {
  const wk_graph_node *node = wk_maker(e, value, "rsqrt pow");
  bool fits = wk_node_is(node, "rsqrt") || wk_constant_argument(node, "exponent") == -0.5;
  return fits ? wk_operand_of(node, 0) : -1;
}

static bool is_parameter(const wk_editor *e, int value, norm n) {
  const wk_facts *facts = wk_facts_of(e, value);
  return facts->dtype == wk_facts_of(e, n.input)->dtype && facts->sizes.count == 1 &&
         wk_known_size(e, value, -1) == wk_known_size(e, n.input, -1);
}

static bool match_product(wk_editor *e, wk_graph_node *node, int a, int b) {
  norm n = norm_making(e, a);
  if (n.input < 0 || n.weight >= 0 || n.bias >= 0 || !is_parameter(e, b, n))
    return match_bare(e, node, a, inverse_root_of(e, b));
  n.weight = b;
  return put(e, node, n);
}

static bool match_sum(wk_editor *e, wk_graph_node *node, int a, int b) {
  norm n = norm_making(e, a);
  if (n.input < 0 || !n.centers || n.bias >= 0 || !is_parameter(e, b, n) ||
      (n.weight >= 0 && !is_parameter(e, n.weight, n)))
    return false;
  n.bias = b;
  return put(e, node, n);
}

/* A norm computes in float32 by itself, and takes parameters of that. */
static bool match_cast(wk_editor *e, wk_graph_node *node) {
  norm n = norm_making(e, wk_node_value(node, 0));
  if (wk_facts_of(e, n.input)->dtype != WK_FLOAT32) return false;
  n.input = wk_cast_source(e, n.input);
  return wk_width(wk_facts_of(e, n.input)->dtype) == 2 && put(e, node, n);
}

static bool match_batch_norm(wk_editor *e, wk_graph_node *node) {
  const wk_item *a = node->arguments;
  if (wk_constant_argument(node, "training") != 0 || wk_node_value(node, 3) < 0 ||
      wk_node_value(node, 4) < 0 || wk_facts_of(e, wk_node_value(node, 0))->sizes.count < 2)
    return false;
  return wk_replace(e, node, "wick.scale_channels",
                    WK_ITEMS(a[0], a[1], a[2], a[3], a[4], *wk_node_argument(node, "eps")));
}

/* A sum lies as its first operand does, and a norm needs whole rows. So a stream of residuals that
 * starts out transposed would be turned before every norm, unless its sums follow their other side.
 */
static void follow_rows(const wk_editor *e, int input) {
  wk_graph_node *sum = wk_maker(e, input, "add");
  int other = wk_operand_of(sum, 1);
  if (!sum || wk_constant_argument(sum, "alpha") != 1 || wk_facts_of(e, input)->is_written ||
      wk_is_row_major(e, input) || !wk_is_row_major(e, other) ||
      wk_known_size(e, other, -2) != wk_known_size(e, input, -2))
    return;
  sum->arguments[1] = sum->arguments[0];
  sum->arguments[0] = wk_item_of(other);
}

bool wk_match_norm(wk_editor *e, wk_graph_node *node) {
  int a = wk_node_value(node, 0);
  int b = wk_node_value(node, 1);
  if (wk_node_is(node, "layer_norm native_layer_norm rms_norm")) follow_rows(e, a);
  if (wk_node_is(node, "mul")) return match_product(e, node, a, b) || match_product(e, node, b, a);
  if (wk_node_is(node, "div"))
    return match_bare(e, node, a, wk_operand_of(wk_maker(e, b, "sqrt"), 0));
  if (wk_node_is(node, "add") && wk_constant_argument(node, "alpha") == 1)
    return match_sum(e, node, a, b) || match_sum(e, node, b, a);
  if (wk_node_is(node, "to to_copy type_as")) return match_cast(e, node);
  return wk_node_is(node, "batch_norm native_batch_norm") && match_batch_norm(e, node);
}
