/* Evaluates an expression a tile at a time: each node is one vector loop over data in cache. */
#include "cpu/cpu.h"
#include "cpu/formula_loops.h"

enum { VALUE_COUNT = WK_MAX_INPUTS + WK_MAX_NODES };

typedef struct evaluator {
  const wk_map_command *map;
  const void *values[VALUE_COUNT]; /* a value's tile, or its memory where that can serve as one */
  wk_tile tiles[VALUE_COUNT];
  wk_tile converted[3];
} evaluator;

static bool is_tile(const wk_loop *loop, int operand) {
  wk_dtype dtype = loop->operands[operand].dtype;
  return loop->strides[operand][0] == 1 && dtype == wk_compute_dtype(dtype);
}

/* Reads one run of every input into its tile, from element `filled` on. */
static void read_run(evaluator *e, const wk_cursor *cursor, int64_t filled, int64_t run,
                     bool whole) {
  const wk_loop *loop = cursor->loop;
  for (int i = 0; i < e->map->expression.input_count; i++) {
    struct wk_input input = e->map->expression.inputs[i];
    int64_t stride = loop->strides[i + 1][0];
    char *tile = e->tiles[i].bytes + filled * wk_width(wk_compute_dtype(input.dtype));
    e->values[i] = &e->tiles[i];
    if (input.source == WK_SOURCE_POSITION) {
      int64_t first = loop->operands[i + 1].offset + cursor->at[i + 1];
      for (int64_t j = 0; j < run; j++)
        ((int64_t *)tile)[j] = first + j * stride;
    } else if (input.source == WK_SOURCE_MEMORY) {
      const char *from = wk_cursor_address(cursor, i + 1);
      /* A bool in memory may be any byte, so it is always loaded. */
      if (whole && is_tile(loop, i + 1) && input.dtype != WK_BOOL)
        e->values[i] = from;
      else
        wk_cpu_simd->stored[input.dtype]->load(tile, from, stride, run);
    }
  }
}

static const void *value_as(evaluator *e, int value, wk_dtype dtype, wk_tile *spare,
                            int64_t count) {
  wk_dtype own = wk_compute_dtype(wk_expression_dtype(&e->map->expression, value));
  if (own == wk_compute_dtype(dtype)) return e->values[value];
  wk_cpu_simd->tiles[own]->convert(spare, wk_compute_dtype(dtype), e->values[value], count);
  return spare;
}

/* `direct`, unless NULL, is where the result's node should write. */
static void evaluate(evaluator *e, int64_t count, void *direct) {
  const wk_expression *expression = &e->map->expression;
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
}

/* One tile, which may gather many short runs. */
static void run_tile(evaluator *e, wk_cursor *cursor, int64_t count) {
  const wk_loop *loop = cursor->loop;
  const wk_expression *expression = &e->map->expression;
  wk_dtype dtype = loop->operands[0].dtype;
  char *outs[WK_TILE];
  int64_t runs[WK_TILE];
  int run_count = 0;
  for (int64_t filled = 0; filled < count; filled += runs[run_count++]) {
    runs[run_count] = wk_cursor_run(cursor, count - filled);
    outs[run_count] = wk_cursor_address(cursor, 0);
    read_run(e, cursor, filled, runs[run_count], runs[run_count] == count);
    wk_cursor_advance(cursor, runs[run_count]);
  }

  bool direct = run_count == 1 && is_tile(loop, 0) && expression->result >= WK_MAX_INPUTS &&
                wk_expression_dtype(expression, expression->result) == dtype;
  evaluate(e, count, direct ? outs[0] : NULL);
  if (direct) return;
  const char *results = value_as(e, expression->result, dtype, &e->converted[0], count);
  for (int i = 0; i < run_count; i++) {
    wk_cpu_simd->stored[dtype]->store(outs[i], loop->strides[0][0], results, runs[i]);
    results += runs[i] * wk_width(wk_compute_dtype(dtype));
  }
}

static void run_map(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  evaluator e;
  e.map = context;
  const wk_expression *expression = &e.map->expression;
  for (int i = 0; i < expression->input_count; i++)
    if (expression->inputs[i].source == WK_SOURCE_CONSTANT)
      wk_cpu_simd->stored[wk_compute_dtype(expression->inputs[i].dtype)]->load(
          &e.tiles[i], &e.map->constants[i], 0, wk_lesser(WK_TILE, end - begin));

  wk_cursor cursor;
  wk_cursor_seek(&cursor, &e.map->loop, begin);
  bool long_runs = e.map->loop.sizes[0] >= WK_TILE;
  while (begin < end) {
    int64_t count = wk_lesser(WK_TILE, end - begin);
    if (long_runs) count = wk_cursor_run(&cursor, count);
    run_tile(&e, &cursor, count);
    begin += count;
  }
}

void wk_cpu_map(wk_scope *s, const wk_map_command *command) {
  if (wk_map_is_copy(command))
    wk_cpu_copy(s, &command->loop);
  else
    wk_cpu_run(s, (wk_job){run_map, command, wk_loop_numel(&command->loop), .cost = 1});
}
