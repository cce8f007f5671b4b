/* Computing maps inside the reductions that read their results. */
#include "program/passes/inline_map.h"
#include "program/passes/passes.h"

/* A reduce as a map from its input to its result, whose first dimension is the run. */
static wk_map_command as_map(const wk_reduce_command *reduce) {
  const wk_loop *outer = &reduce->loop;
  wk_operand in = outer->operands[WK_REDUCE_IN];
  wk_map_command map = {
      .loop = {.rank = outer->rank + 1,
               .count = 2,
               .operands = {outer->operands[WK_REDUCE_OUT], in},
               .sizes = {reduce->length},
               .strides = {{0}, {reduce->step}}},
      .expression = {.input_count = 1, .inputs = {{WK_SOURCE_MEMORY, in.dtype}}},
  };
  for (int d = 0; d < outer->rank; d++) {
    map.loop.sizes[d + 1] = outer->sizes[d];
    map.loop.strides[0][d + 1] = outer->strides[WK_REDUCE_OUT][d];
    map.loop.strides[1][d + 1] = outer->strides[WK_REDUCE_IN][d];
  }
  return map;
}

static void take_operand(wk_loop *to, int operand, const wk_loop *from, int source) {
  to->operands[operand] = from->operands[source];
  for (int d = 0; d < to->rank; d++)
    to->strides[operand][d] = from->strides[source][d + 1];
}

/* The operand that has most elements, whose grain the reduce should follow. */
static int largest_input(const wk_loop *loop) {
  int largest = 1;
  for (int i = 2; i < loop->count; i++)
    if (loop->operands[i].buffer && (!loop->operands[largest].buffer ||
                                     wk_loop_distinct(loop, i) > wk_loop_distinct(loop, largest)))
      largest = i;
  return largest;
}

static void take_terms(wk_reduce_command *reduce, const wk_map_command *map) {
  const wk_loop *from = &map->loop;
  wk_dtype dtype = reduce->loop.operands[WK_REDUCE_IN].dtype;
  wk_loop *loop = &reduce->loop;
  *loop = (wk_loop){.rank = from->rank - 1, .count = WK_REDUCE_TERMS + from->count - 1};
  for (int d = 0; d < loop->rank; d++)
    loop->sizes[d] = from->sizes[d + 1];
  take_operand(loop, WK_REDUCE_OUT, from, 0);
  take_operand(loop, WK_REDUCE_IN, from, largest_input(from));
  loop->operands[WK_REDUCE_IN] = (wk_operand){.dtype = dtype};
  reduce->step = from->strides[largest_input(from)][0];
  reduce->terms.expression = map->expression;
  for (int i = 0; i < map->expression.input_count; i++) {
    take_operand(loop, WK_REDUCE_TERMS + i, from, i + 1);
    reduce->terms.constants[i] = map->constants[i];
    reduce->terms.steps[i] = from->strides[i + 1][0];
  }
}

/* The run must still be one dimension, and the result may not overwrite a term. */
static bool suits(const wk_reduce_command *reduce, const wk_loop *loop) {
  for (int i = 1; i < loop->count; i++)
    if (loop->operands[i].buffer == loop->operands[0].buffer) return false;
  return loop->sizes[0] == reduce->length && loop->count - 1 <= WK_MAX_TERMS;
}

static void absorb(wk_scope *s, wk_tape *tape, int step) {
  wk_command command = tape->steps[step].command;
  wk_reduce_command *reduce = &command.reduce;
  wk_operand in = reduce->loop.operands[WK_REDUCE_IN];
  int source = wk_reduces_terms(reduce) ? -1 : wk_tape_source(tape, step, in);
  if (source < 0 || wk_slot_heir(wk_slot_of(in), source) != step ||
      reduce->measure == WK_MEASURE_DEVIATION || reduce->loop.rank == WK_MAX_RANK)
    return;
  wk_map_command map = as_map(reduce);
  if (!wk_inlining_pays(tape, source, step, wk_loop_numel(&map.loop)) ||
      !wk_inline_map(&map, 0, &tape->steps[source].command.map) || !suits(reduce, &map.loop))
    return;
  take_terms(reduce, &map);
  wk_tape_replace(s, tape, step, &command);
  wk_tape_drop(tape, source);
}

void wk_fuse_reductions(wk_scope *s, wk_tape *tape) {
  for (int step = 0; step < tape->step_count && wk_ok(s); step++)
    if (wk_tape_at(tape, step, WK_PRIM_reduce)) absorb(s, tape, step);
}
