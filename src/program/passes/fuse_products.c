/* Computing a norm inside the product after it, and a map inside the product before it. */
#include "program/passes/follow.h"
#include "program/passes/passes.h"

static bool is_unused(const wk_tape *tape, int step, wk_operand result) {
  const wk_slot *slot = wk_slot_of(result);
  return !slot || (slot->role == WK_TEMPORARY && !wk_slot_is_touched(slot, step, tape->step_count));
}

/* The product may take only some of the rows, as the head of a language model takes the last. */
static bool feeds(const wk_norm_command *norm, const wk_linear_command *linear) {
  const wk_rows *rows = &norm->rows;
  int64_t skipped = linear->in.offset - rows->out.offset;
  return linear->in.buffer == rows->out.buffer && linear->in.dtype == rows->out.dtype &&
         linear->k == rows->length && skipped >= 0 && skipped % linear->k == 0 &&
         skipped / linear->k + linear->m <= rows->count;
}

static bool may_be_prologue(const wk_tape *tape, int step, const wk_norm_command *norm) {
  return norm->form != WK_NORM_CHANNELS && norm->rows.in.dtype == norm->rows.out.dtype &&
         wk_width(norm->parameter_dtype) >= wk_width(norm->rows.in.dtype) &&
         wk_compute_dtype(norm->parameter_dtype) == WK_FLOAT32 && wk_starts_pack(norm->rows.in) &&
         wk_starts_pack(norm->weight) && wk_starts_pack(norm->bias) &&
         (norm->form == WK_NORM_LAYER || !norm->bias.buffer) && is_unused(tape, step, norm->mean) &&
         is_unused(tape, step, norm->spread);
}

static void take_norm(wk_scope *s, wk_tape *tape, int step) {
  wk_command command = tape->steps[step].command;
  wk_linear_command *linear = &command.linear;
  const wk_slot *rows = wk_slot_of(linear->in);
  int source = wk_slot_writer(rows, step);
  const wk_command *writer = wk_tape_at(tape, source, WK_PRIM_norm);
  if (!writer || linear->slab.buffer || wk_slot_heir(rows, source) != step) return;
  const wk_norm_command *norm = &writer->norm;
  if (!feeds(norm, linear) || !may_be_prologue(tape, source, norm)) return;

  linear->in.buffer = norm->rows.in.buffer;
  linear->in.offset += norm->rows.in.offset - norm->rows.out.offset;
  linear->prologue = (struct wk_prologue){
      true,         norm->form == WK_NORM_LAYER, norm->parameter_dtype, norm->weight, norm->bias,
      norm->epsilon};
  wk_accesses accesses = wk_accesses_of(&command);
  for (int i = 0; i < accesses.count; i++)
    if (accesses.each[i].operand->buffer == norm->rows.out.buffer) return;
  wk_tape_merge(s, tape, step, source, &command);
}

/* Gives the product at `step` the one map that reads its results. It then runs in the map's place,
 * where the other inputs are ready. The result must lie as the product's did. */
static bool take_map(wk_scope *s, wk_tape *tape, int step, wk_command *command,
                     const wk_matrices *given, int count) {
  bool is_matmul = command->primitive == WK_PRIM_matmul;
  wk_epilogue *epilogue = is_matmul ? &command->matmul.epilogue : &command->linear.epilogue;
  wk_matrix *out = is_matmul ? &command->matmul.out : &command->linear.projections[0].out;
  int heir = wk_slot_heir(wk_slot_of(given[0].matrix.at), step);
  const wk_command *reader = wk_tape_at(tape, heir, WK_PRIM_map);
  wk_matrix result;
  if (!reader || wk_has_epilogue(epilogue) ||
      wk_slot_heir(wk_slot_of(given[count - 1].matrix.at), step) != heir ||
      !wk_follow_into_map(given, count, &reader->map, epilogue, &result))
    return false;
  out->at = result.at;
  if (!wk_matrices_are((wk_matrices){*out, given->batch, given->rows, given->columns}, result))
    return false;
  if (is_matmul)
    wk_matmul_simplify(&command->matmul);
  else if (count == 2)
    command->linear.projections[1].out = (wk_matrix){0};
  return wk_tape_merge(s, tape, heir, step, command);
}

static void end_matmul(wk_scope *s, wk_tape *tape, int step) {
  wk_command command = tape->steps[step].command;
  const wk_matmul_command *c = &command.matmul;
  if (wk_is_float(c->out.at.dtype))
    take_map(s, tape, step, &command, &(wk_matrices){c->out, c->batch, c->m, c->n}, 1);
}

static bool end_linear(wk_scope *s, wk_tape *tape, int step) {
  wk_command command = tape->steps[step].command;
  const wk_linear_command *c = &command.linear;
  const wk_projection *first = c->projections;
  const wk_projection *last = &c->projections[c->count - 1];
  const wk_matrices given[] = {{first->out, 1, c->m, first->n}, {last->out, 1, c->m, last->n}};
  return !c->heads.half && c->count <= 2 && first->n == last->n &&
         take_map(s, tape, step, &command, given, c->count);
}

void wk_fuse_products(wk_scope *s, wk_tape *tape) {
  for (int step = 0; step < tape->step_count && wk_ok(s); step++)
    if (wk_tape_at(tape, step, WK_PRIM_linear)) take_norm(s, tape, step);
  for (int step = 0; step < tape->step_count && wk_ok(s); step++) {
    if (wk_tape_at(tape, step, WK_PRIM_matmul))
      end_matmul(s, tape, step);
    else if (wk_tape_at(tape, step, WK_PRIM_linear) && !end_linear(s, tape, step))
      wk_fuse_heads(s, tape, step);
  }
}
