#include "program/passes/follow.h"

#include "program/passes/trace.h"

bool wk_matrices_are(wk_matrices stack, wk_matrix matrix) {
  wk_matrix own = stack.matrix;
  return own.at.buffer == matrix.at.buffer && own.at.dtype == matrix.at.dtype &&
         own.at.offset == matrix.at.offset && (stack.batch == 1 || own.batch == matrix.batch) &&
         (stack.rows == 1 || own.row == matrix.row) &&
         (stack.columns == 1 || own.column == matrix.column);
}

static int swapped(int operand, int first) {
  return operand == 0 ? first : operand == first ? 0 : operand;
}

/* The same loop, as if it wrote operand `first`, and so in the order of that one's memory. */
static wk_loop led_by(const wk_loop *loop, int first) {
  wk_loop led = {loop->rank, loop->count};
  const int64_t *strides = loop->strides[first];
  for (int d = 0; d < loop->rank; d++) {
    int place = 0;
    for (int e = 0; e < loop->rank; e++)
      place += strides[e] < strides[d] || (strides[e] == strides[d] && e < d);
    led.sizes[place] = loop->sizes[d];
    for (int i = 0; i < loop->count; i++)
      led.strides[swapped(i, first)][place] = loop->strides[i][d];
  }
  for (int i = 0; i < loop->count; i++)
    led.operands[swapped(i, first)] = loop->operands[i];
  wk_loop_merge(&led);
  return led;
}

bool wk_follow(wk_matrices stack, const wk_loop *loop, wk_matrix *operands) {
  if (wk_loop_numel(loop) != stack.batch * stack.rows * stack.columns) return false;
  wk_matrix own = stack.matrix;
  for (int first = 0; first < loop->count; first++) {
    if (loop->operands[first].buffer != own.at.buffer) continue;
    wk_loop led = led_by(loop, first);
    wk_loop each = {3,
                    1,
                    {own.at},
                    {stack.columns, stack.rows, stack.batch},
                    {{own.column, own.row, own.batch}}};
    wk_loop traced;
    if (!wk_trace_reads(&each, 0, &led, &traced) || traced.rank != 3) continue;
    for (int i = 0; i < loop->count; i++)
      operands[swapped(i, first)] = (wk_matrix){traced.operands[i], traced.strides[i][2],
                                                traced.strides[i][1], traced.strides[i][0]};
    return true;
  }
  return false;
}

/* What a map's input is to the epilogue, or -1. */
static int add_input(wk_epilogue *epilogue, const wk_matrices *given, int count,
                     const wk_map_command *map, int input, wk_matrix matrix) {
  for (int i = 0; i < count; i++)
    if (wk_matrices_are(given[i], matrix)) return i;
  for (int i = 0; i < count; i++)
    if (given[i].matrix.at.buffer == matrix.at.buffer) return -1;
  if (epilogue->expression.input_count == WK_MAX_INPUTS) return -1;
  int value = epilogue->expression.input_count++;
  epilogue->expression.inputs[value] = map->expression.inputs[input];
  epilogue->inputs[value] = matrix;
  if (map->expression.inputs[input].source == WK_SOURCE_CONSTANT)
    epilogue->constants[value] = map->constants[input];
  return value;
}

bool wk_follow_into_map(const wk_matrices *given, int count, const wk_map_command *map,
                        wk_epilogue *epilogue, wk_matrix *out) {
  wk_dtype dtype = given->matrix.at.dtype;
  wk_matrix operands[WK_MAX_OPERANDS];
  if (map->loop.operands[0].dtype != dtype || !wk_follow(*given, &map->loop, operands))
    return false;
  *out = operands[0];
  *epilogue = (wk_epilogue){{(uint8_t)count, map->expression.node_count}};
  wk_expression *expression = &epilogue->expression;
  for (int i = 0; i < count; i++)
    expression->inputs[i] = (struct wk_input){WK_SOURCE_GIVEN, dtype};

  uint8_t values[WK_MAX_INPUTS + WK_MAX_NODES] = {0};
  for (int i = 0; i < map->expression.input_count; i++) {
    int value = add_input(epilogue, given, count, map, i, operands[i + 1]);
    if (value < 0) return false;
    values[i] = (uint8_t)value;
  }
  for (int j = 0; j < expression->node_count; j++) {
    struct wk_node *node = &expression->nodes[j];
    *node = map->expression.nodes[j];
    for (int i = 0; i < wk_formulas[node->formula].arity; i++)
      node->operands[i] = values[node->operands[i]];
    values[WK_MAX_INPUTS + j] = (uint8_t)(WK_MAX_INPUTS + j);
  }
  expression->result = values[map->expression.result];
  return true;
}

/* One kernel's threads keep no order, so it must not touch a buffer that it also writes. */
static bool meets_itself(wk_command *command) {
  wk_accesses accesses = wk_accesses_of(command);
  for (const wk_access *a = accesses.each; a < accesses.each + accesses.count; a++)
    for (const wk_access *b = accesses.each; b < a; b++)
      if ((a->writes || b->writes) && a->operand->buffer == b->operand->buffer) return true;
  return false;
}

bool wk_tape_merge(wk_scope *s, wk_tape *tape, int step, int other, wk_command *command) {
  if (!wk_tape_may_move(tape, other, step) || meets_itself(command)) return false;
  if (other > step) tape->steps[step].op = tape->steps[other].op;
  wk_tape_drop(tape, other);
  wk_tape_replace(s, tape, step, command);
  return wk_ok(s);
}
