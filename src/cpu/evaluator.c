#include "cpu/evaluator.h"

#include "cpu/formula_loops.h"

void wk_evaluator_start(wk_evaluator *e, const wk_expression *expression, const wk_bits *constants,
                        int64_t most) {
  e->expression = expression;
  for (int i = 0; i < expression->input_count; i++) {
    e->values[i] = &e->tiles[i];
    if (expression->inputs[i].source == WK_SOURCE_CONSTANT)
      wk_cpu_simd->stored[wk_compute_dtype(expression->inputs[i].dtype)]->load(
          &e->tiles[i], &constants[i], 0, wk_lesser(WK_TILE, most));
  }
}

void wk_evaluator_read(wk_evaluator *e, int input, wk_operand operand, int64_t at, int64_t stride,
                       wk_stretch stretch) {
  struct wk_input kind = e->expression->inputs[input];
  wk_dtype compute = wk_compute_dtype(kind.dtype);
  char *tile = e->tiles[input].bytes + stretch.first * wk_width(compute);
  if (kind.source == WK_SOURCE_POSITION) {
    for (int64_t j = 0; j < stretch.count; j++)
      ((int64_t *)tile)[j] = operand.offset + at + j * stride;
  } else if (kind.source == WK_SOURCE_MEMORY) {
    const char *from = wk_address(operand, at);
    /* A bool in memory may be any byte, so it is always loaded. */
    bool is_tile = stretch.is_whole && stride == 1 && kind.dtype == compute && compute != WK_BOOL;
    e->values[input] = is_tile ? from : e->tiles[input].bytes;
    if (!is_tile) wk_cpu_simd->stored[kind.dtype]->load(tile, from, stride, stretch.count);
  }
}

static const void *value_as(wk_evaluator *e, int value, wk_dtype dtype, wk_tile *spare,
                            int64_t count) {
  wk_dtype own = wk_compute_dtype(wk_expression_dtype(e->expression, value));
  if (own == wk_compute_dtype(dtype)) return e->values[value];
  wk_cpu_simd->tiles[own]->convert(spare, wk_compute_dtype(dtype), e->values[value], count);
  return spare;
}

const void *wk_evaluate(wk_evaluator *e, int64_t count, wk_dtype dtype, void *direct) {
  const wk_expression *expression = e->expression;
  if (wk_expression_dtype(expression, expression->result) != dtype) direct = NULL;
  for (int j = 0; j < expression->node_count; j++) {
    const struct wk_node *node = &expression->nodes[j];
    int value = WK_MAX_INPUTS + j;
    void *out = direct && value == expression->result ? direct : &e->tiles[value];
    const void *operands[3];
    for (int i = 0; i < 3; i++)
      operands[i] = i == 0 || i < wk_formulas[node->formula].arity
                        ? value_as(e, node->operands[i], node->dtype, &e->converted[i], count)
                        : operands[0];
    if (node->formula == WK_F_narrow) {
      wk_cpu_simd->stored[node->dtype]->store(&e->converted[1], 1, operands[0], count);
      wk_cpu_simd->stored[node->dtype]->load(out, &e->converted[1], 1, count);
    } else {
      WK_LOOPS(wk_formula_loops)
          ->of[node->dtype][node->formula](out, operands[0], operands[1], operands[2], count);
    }
    e->values[value] = out;
  }
  return value_as(e, expression->result, dtype, &e->converted[0], count);
}
