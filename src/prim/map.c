/* Building expressions, and the primitives that are nothing more: maps and copies. */
#include "prim/prim.h"

#include <assert.h>

wk_dtype wk_expression_dtype(const wk_expression *expression, int value) {
  if (value < WK_MAX_INPUTS) return expression->inputs[value].dtype;
  const struct wk_node *node = &expression->nodes[value - WK_MAX_INPUTS];
  return wk_formula_result(node->formula, node->dtype);
}

static int add_node(wk_expression *expression, struct wk_node node) {
  assert(expression->node_count < WK_MAX_NODES);
  expression->nodes[expression->node_count] = node;
  return WK_MAX_INPUTS + expression->node_count++;
}

static int narrow(wk_expression *expression, int value, wk_dtype dtype) {
  if (dtype == wk_compute_dtype(dtype)) return value;
  return add_node(expression, (struct wk_node){WK_F_narrow, dtype, {(uint8_t)value}});
}

/* A formula's result may lie outside its dtype until it is stored. That is welcome while halves
 * stay halves, but integers must wrap, and a conversion must start from the stored value. */
static int settle(wk_expression *expression, int value, wk_dtype next) {
  if (value < WK_MAX_INPUTS) return value;
  wk_dtype dtype = wk_expression_dtype(expression, value);
  if (expression->nodes[value - WK_MAX_INPUTS].formula == WK_F_narrow) return value;
  return dtype == next && wk_is_float(dtype) ? value : narrow(expression, value, dtype);
}

static int add_input(wk_terms *terms, wk_tensor *x, wk_dtype dtype, bool rounds) {
  wk_expression *expression = &terms->expression;
  assert(expression->input_count < WK_MAX_INPUTS);
  int value = expression->input_count++;
  terms->inputs[value] = x;
  rounds = rounds || wk_is_integral(dtype);
  if (x->source == WK_SOURCE_CONSTANT) {
    expression->inputs[value] = (struct wk_input){x->source, dtype};
    terms->constants[value] =
        wk_bits_of(rounds ? wk_scalar_round(x->value, dtype) : x->value, dtype);
    return value;
  }
  expression->inputs[value] = (struct wk_input){x->source, x->dtype};
  bool fits = x->dtype == dtype || x->dtype == WK_BOOL;
  return rounds && !fits ? narrow(expression, value, dtype) : value;
}

int wk_term(wk_terms *terms, wk_tensor *x, wk_dtype dtype) {
  return add_input(terms, x, dtype, x->rank > 0 && x->source != WK_SOURCE_CONSTANT);
}

int wk_term_exactly(wk_terms *terms, wk_tensor *x, wk_dtype dtype) {
  return add_input(terms, x, dtype, true);
}

int wk_apply(wk_scope *s, wk_terms *terms, wk_formula formula, wk_dtype dtype, int a, int b,
             int c) {
  wk_formula_check(s, formula, dtype);
  const int operands[] = {a, b, c};
  struct wk_node node = {formula, dtype, {0}};
  for (int i = 0; i < wk_formulas[formula].arity && i < WK_COUNT(operands); i++)
    node.operands[i] = (uint8_t)settle(&terms->expression, operands[i], dtype);
  return add_node(&terms->expression, node);
}

bool wk_map_reads_across(const wk_map_command *map, int operand) {
  enum { FEWEST_ELEMENTS = 1 << 21 };
  const wk_loop *loop = &map->loop;
  return wk_loop_crossing(loop, operand) && !wk_map_is_copy(map) &&
         wk_loop_distinct(loop, operand) >= wk_greater(wk_loop_numel(loop), FEWEST_ELEMENTS);
}

static void turn_inputs(wk_scope *s, wk_map_command *map, wk_tensor **operands) {
  wk_tensor *out = operands[0];
  bool has_turned = false;
  for (int i = 1; i < map->loop.count; i++) {
    if (!wk_map_reads_across(map, i) || !wk_is_dense(out)) continue;
    has_turned = true;
    wk_tensor *turned =
        wk_new_strided(s, out->device, operands[i]->dtype, wk_sizes(out), wk_strides(out));
    wk_prim_copy(s, turned, operands[i]);
    operands[i] = turned;
  }
  if (has_turned) wk_loop_init(&map->loop, wk_sizes(out), (wk_tensors){operands, map->loop.count});
}

void wk_prim_map(wk_scope *s, wk_tensor *out, wk_terms *terms, int result) {
  if (!wk_ok(s) || wk_numel(out) == 0) return;
  wk_expression *expression = &terms->expression;
  if (wk_expression_dtype(expression, result) != out->dtype)
    result = settle(expression, result, out->dtype);
  expression->result = (uint8_t)result;
  for (int j = 0; j < expression->node_count; j++)
    if (!wk_device_check_dtype(s, out->device, expression->nodes[j].dtype)) return;

  wk_command command;
  command.primitive = WK_PRIM_map;
  command.map.expression = *expression;
  wk_tensor *operands[WK_MAX_OPERANDS] = {out};
  for (int i = 0; i < expression->input_count; i++) {
    wk_tensor *x = terms->inputs[i];
    bool safe = wk_overlap_of(out, x) <= WK_OVERLAP_SAME;
    operands[i + 1] = safe ? x : wk_prim_clone(s, x, x->dtype);
    command.map.constants[i] = terms->constants[i];
  }
  wk_loop_init(&command.map.loop, wk_sizes(out),
               (wk_tensors){operands, expression->input_count + 1});
  turn_inputs(s, &command.map, operands);
  wk_submit(s, out->device, &command);
}

void wk_prim_copy(wk_scope *s, wk_tensor *to, wk_tensor *from) {
  if (to->dtype == from->dtype && wk_overlap_of(to, from) == WK_OVERLAP_SAME) return;
  wk_terms terms = {0};
  bool is_constant = from->source == WK_SOURCE_CONSTANT;
  wk_prim_map(s, to, &terms, wk_term(&terms, from, is_constant ? to->dtype : from->dtype));
}

wk_tensor *wk_prim_clone(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  wk_tensor *copy = wk_new(s, x->device, dtype, wk_sizes(x));
  wk_prim_copy(s, copy, x);
  return copy;
}

wk_tensor *wk_prim_packed(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  return x->dtype == dtype && wk_is_contiguous(x) ? x : wk_prim_clone(s, x, dtype);
}
