#include "program/passes/inline_map.h"

#include <string.h>

/* A map under construction, in which nothing stands twice. */
typedef struct builder {
  wk_map_command map;
  bool is_full;
} builder;

/* Input `i` of `from`, which walks as operand i + 1 of `loop` does. */
static int add_input(builder *b, const wk_map_command *from, const wk_loop *loop, int i) {
  wk_expression *expression = &b->map.expression;
  struct wk_input input = from->expression.inputs[i];
  for (int value = 0; value < expression->input_count; value++) {
    if (memcmp(&expression->inputs[value], &input, sizeof input) != 0) continue;
    if (input.source == WK_SOURCE_CONSTANT
            ? wk_bits_equal(b->map.constants[value], from->constants[i])
            : wk_same_walk(&b->map.loop, value + 1, loop, i + 1))
      return value;
  }
  b->is_full |= expression->input_count == WK_MAX_INPUTS;
  if (b->is_full) return 0;
  int value = expression->input_count++;
  expression->inputs[value] = input;
  b->map.constants[value] = from->constants[i];
  b->map.loop.operands[b->map.loop.count] = loop->operands[i + 1];
  memcpy(b->map.loop.strides[b->map.loop.count++], loop->strides[i + 1], sizeof loop->strides[0]);
  return value;
}

static int add_node(builder *b, struct wk_node node) {
  wk_expression *expression = &b->map.expression;
  for (int j = 0; j < expression->node_count; j++)
    if (memcmp(&expression->nodes[j], &node, sizeof node) == 0) return WK_MAX_INPUTS + j;
  b->is_full |= expression->node_count == WK_MAX_NODES;
  if (b->is_full) return 0;
  expression->nodes[expression->node_count] = node;
  return WK_MAX_INPUTS + expression->node_count++;
}

/* `values` comes with what the inputs have become. Gives what the result has. */
static int add_nodes(builder *b, const wk_expression *from, int *values) {
  for (int j = 0; j < from->node_count; j++) {
    struct wk_node node = from->nodes[j];
    for (int i = 0; i < wk_formulas[node.formula].arity; i++)
      node.operands[i] = (uint8_t)values[node.operands[i]];
    values[WK_MAX_INPUTS + j] = add_node(b, node);
  }
  return values[from->result];
}

/* A value as it would read after a trip through memory of `dtype`. */
static int as_stored(builder *b, int value, wk_dtype dtype) {
  const wk_expression *expression = &b->map.expression;
  bool is_settled = value < WK_MAX_INPUTS
                        ? expression->inputs[value].source == WK_SOURCE_MEMORY
                        : expression->nodes[value - WK_MAX_INPUTS].formula == WK_F_narrow;
  if (wk_expression_dtype(expression, value) == dtype &&
      (is_settled || dtype == wk_compute_dtype(dtype)))
    return value;
  return add_node(b, (struct wk_node){WK_F_narrow, dtype, {(uint8_t)value}});
}

/* A map that writes a buffer may read it only at the same places. */
static bool reads_own_result(const wk_loop *reader, const wk_loop *traced) {
  for (int i = 1; i < traced->count; i++)
    if (traced->operands[i].buffer && traced->operands[i].buffer == reader->operands[0].buffer &&
        !wk_same_walk(reader, 0, traced, i))
      return true;
  return false;
}

bool wk_inline_map(wk_map_command *reader, int input, const wk_map_command *writer) {
  wk_loop loop = reader->loop;
  wk_loop traced;
  if (!wk_trace_reads(&loop, input + 1, &writer->loop, &traced) || reads_own_result(&loop, &traced))
    return false;
  builder b = {{.loop = loop}};
  b.map.loop.count = 1;
  int values[WK_MAX_INPUTS + WK_MAX_NODES] = {0};
  for (int i = 0; i < writer->expression.input_count; i++)
    values[i] = add_input(&b, writer, &traced, i);
  int computed =
      as_stored(&b, add_nodes(&b, &writer->expression, values), loop.operands[input + 1].dtype);
  for (int i = 0; i < reader->expression.input_count; i++)
    values[i] =
        wk_same_walk(&loop, i + 1, &loop, input + 1) ? computed : add_input(&b, reader, &loop, i);
  b.map.expression.result = (uint8_t)add_nodes(&b, &reader->expression, values);
  if (!b.is_full) *reader = b.map;
  return !b.is_full;
}

/* It only moves or converts one input. */
static bool is_light(const wk_expression *expression) {
  for (int j = 0; j < expression->node_count; j++)
    if (expression->nodes[j].formula != WK_F_narrow) return false;
  return expression->input_count == 1;
}

/* Work is done twice only if it is light, or so little that a launch costs more. */
bool wk_inlining_pays(const wk_tape *tape, int source, int step, int64_t places) {
  enum { FEW_PLACES = 2048 };
  const wk_map_command *writer = &tape->steps[source].command.map;
  if (is_light(&writer->expression)) return true;
  return wk_slot_heir(wk_slot_of(writer->loop.operands[0]), source) == step &&
         places <= wk_greater(wk_loop_numel(&writer->loop), FEW_PLACES);
}
