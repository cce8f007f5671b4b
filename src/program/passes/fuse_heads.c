/* Between the projections of one row and its attention lie steps that take longer to launch than to
 * run: maps that mix the two halves of each head, as a rotary embedding does, and scatters to a
 * cache. The product takes them in. */
#include "program/passes/follow.h"
#include "program/passes/passes.h"

#include <string.h>

static wk_matrices heads_of(const wk_linear_command *linear, int which) {
  const wk_projection *projection = &linear->projections[which];
  return (wk_matrices){projection->out, projection->n / linear->heads.half / 2, 2,
                       linear->heads.half};
}

/* Keeps the heads that there are. Else it makes them, if every projection has whole ones. */
static bool cut_into_heads(wk_linear_command *linear, int64_t half) {
  if (linear->heads.half) return true;
  if (half < 1 || half > WK_MAX_HALF || half % WK_HALF_UNIT) return false;
  for (wk_projection *p = linear->projections; p < linear->projections + linear->count; p++) {
    if (p->n % (2 * half)) return false;
    p->out = (wk_matrix){p->out.at, 2 * half, half, 1};
    p->skips_epilogue = true;
  }
  linear->heads.half = half;
  return true;
}

/* The other half of a head is reached by a step backwards. */
static int64_t half_read_by(const wk_loop *loop, wk_operand results) {
  for (int i = 1; i < loop->count; i++)
    for (int d = 0; d < loop->rank; d++)
      if (loop->operands[i].buffer == results.buffer && loop->strides[i][d] < 0)
        return -loop->strides[i][d];
  return 0;
}

static bool is_same_epilogue(const wk_epilogue *a, const wk_epilogue *b) {
  bool is_same = memcmp(&a->expression, &b->expression, sizeof a->expression) == 0;
  for (int i = 0; i < a->expression.input_count; i++)
    is_same = is_same && wk_matrices_are((wk_matrices){a->inputs[i], 2, 2, 2}, b->inputs[i]) &&
              wk_bits_equal(a->constants[i], b->constants[i]);
  return is_same;
}

static bool take_map(wk_linear_command *linear, int which, const wk_map_command *map) {
  wk_projection *projection = &linear->projections[which];
  int64_t half = half_read_by(&map->loop, projection->out.at);
  if (!half || !cut_into_heads(linear, half)) return false;
  wk_matrices given[] = {heads_of(linear, which), heads_of(linear, which)};
  given[1].matrix = wk_matrix_from(projection->out, 0, 1, 0);
  given[1].matrix.row = -projection->out.row;
  wk_epilogue epilogue;
  if (!wk_follow_into_map(given, 2, map, &epilogue, &projection->out) ||
      (wk_has_epilogue(&linear->epilogue) && !is_same_epilogue(&linear->epilogue, &epilogue)))
    return false;
  linear->epilogue = epilogue;
  projection->skips_epilogue = false;
  return true;
}

static bool is_same_index(const wk_head_form *a, const wk_head_form *b) {
  return a->index.buffer == b->index.buffer && a->index.offset == b->index.offset &&
         a->least == b->least && a->size == b->size && a->fault == b->fault;
}

static bool take_scatter(wk_linear_command *linear, int which, const wk_index_command *scatter) {
  wk_projection *projection = &linear->projections[which];
  const wk_loop *loop = &scatter->loop;
  const wk_operand *operands = loop->operands;
  wk_axis axis = scatter->axes[0];
  if (scatter->form != WK_SCATTER || scatter->subject != WK_AN_INDEX || axis.stride == 0 ||
      loop->count != WK_INDEX_FIRST + 1 || operands[WK_INDEX_FIRST].dtype != WK_INT64 ||
      !operands[WK_INDEX_FIRST].buffer || wk_loop_distinct(loop, WK_INDEX_FIRST) != 1 ||
      operands[WK_INDEX_DENSE].buffer != projection->out.at.buffer ||
      operands[WK_INDEX_TABLE].buffer == projection->out.at.buffer ||
      operands[WK_INDEX_FIRST].buffer == projection->out.at.buffer ||
      !cut_into_heads(linear, loop->sizes[0] / 2))
    return false;
  wk_head_form heads = {linear->heads.half, operands[WK_INDEX_FIRST], axis.least,
                        axis.size,          scatter->fault,           scatter->op};
  wk_matrix matrices[WK_MAX_OPERANDS];
  if ((linear->heads.index.buffer && !is_same_index(&linear->heads, &heads)) ||
      !wk_follow(heads_of(linear, which), loop, matrices))
    return false;
  linear->heads = heads;
  projection->out = matrices[WK_INDEX_TABLE];
  projection->index_stride = axis.stride;
  return true;
}

/* Gives the product's step. That is its heir's if the heir cannot come earlier, as when the index
 * is computed between the two. */
static int take_heir(wk_scope *s, wk_tape *tape, int step, int which, wk_primitive primitive) {
  wk_command command = tape->steps[step].command;
  int heir = wk_slot_heir(wk_slot_of(command.linear.projections[which].out.at), step);
  const wk_command *reader = wk_tape_at(tape, heir, primitive);
  bool is_taken =
      reader && (primitive == WK_PRIM_map ? take_map(&command.linear, which, &reader->map)
                                          : take_scatter(&command.linear, which, &reader->index));
  if (!is_taken || wk_tape_merge(s, tape, step, heir, &command)) return step;
  return wk_tape_merge(s, tape, heir, step, &command) ? heir : step;
}

void wk_fuse_heads(wk_scope *s, wk_tape *tape, int step) {
  const wk_linear_command *linear = &tape->steps[step].command.linear;
  if (linear->m != 1 || linear->heads.half || wk_has_epilogue(&linear->epilogue)) return;
  int count = linear->count;
  for (int i = 0; i < count; i++)
    step = take_heir(s, tape, step, i, WK_PRIM_map);
  for (int i = 0; i < count; i++)
    step = take_heir(s, tape, step, i, WK_PRIM_index);
}
