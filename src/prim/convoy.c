#include "prim/convoy.h"

#include "core/trace.h"

#include <string.h>

/* Fewer run one by one, which is as quick and needs no further kernel. */
enum { FEWEST_MEMBERS = 4 };

/* What a command would be in a convoy. */
typedef struct applicant {
  wk_member member;
  int operand_count;
  unsigned singles;
} applicant;

static void add_operand(applicant *a, wk_operand operand, int64_t count) {
  int64_t width = operand.buffer ? wk_width(operand.dtype) : 0;
  uintptr_t begin = wk_buffer_address(operand.buffer) + (uintptr_t)(operand.offset * width);
  a->member.extents[a->operand_count] =
      (struct wk_extent){begin, begin + (uintptr_t)(count * width)};
  a->member.operands[a->operand_count++] = operand;
}

static bool describe_map(const wk_map_command *map, applicant *a) {
  const wk_loop *loop = &map->loop;
  int64_t count = a->member.count = loop->sizes[0];
  if (loop->rank > 1 || (count > 1 && loop->strides[0][0] != 1)) return false;
  add_operand(a, loop->operands[0], count);
  for (int i = 0; i < map->expression.input_count; i++) {
    struct wk_input input = map->expression.inputs[i];
    int64_t stride = loop->strides[i + 1][0];
    if (input.source == WK_SOURCE_POSITION || input.dtype == WK_COMPLEX128) return false;
    if (stride != 0 && stride != 1) return false;
    if (input.source == WK_SOURCE_MEMORY && stride == 0 && count > 1) a->singles |= 1U << i;
    add_operand(a, loop->operands[i + 1], stride ? count : 1);
    a->member.constants[i] = map->constants[i];
  }
  return true;
}

static bool describe_reduce(const wk_reduce_command *reduce, applicant *a) {
  const wk_operand *operands = reduce->loop.operands;
  a->member.count = reduce->length;
  add_operand(a, operands[WK_REDUCE_OUT], 1);
  add_operand(a, operands[WK_REDUCE_IN], reduce->length);
  return wk_loop_numel(&reduce->loop) == 1 && (reduce->step == 1 || reduce->length == 1) &&
         wk_is_float(reduce->fold.dtype) && reduce->measure != WK_MEASURE_DEVIATION &&
         !reduce->divisor && !wk_reduces_terms(reduce);
}

static bool describe(const wk_command *command, applicant *a) {
  a->operand_count = 0;
  a->singles = 0;
  bool suits = command->primitive == WK_PRIM_map
                   ? describe_map(&command->map, a)
                   : command->primitive == WK_PRIM_reduce && describe_reduce(&command->reduce, a);
  return suits && a->member.count <= INT32_MAX;
}

static bool is_like(const wk_convoy *convoy, const wk_command *command, const applicant *a) {
  const wk_command *first = &convoy->first;
  const wk_operand *operands = convoy->members[0].operands;
  if (command->primitive != first->primitive || a->member.operands[0].dtype != operands[0].dtype)
    return false;
  if (command->primitive == WK_PRIM_map)
    return memcmp(&command->map.expression, &first->map.expression, sizeof(wk_expression)) == 0 &&
           (a->singles == convoy->singles || a->member.count == 1 || !convoy->has_runs);
  const wk_reduce_command *mine = &command->reduce;
  const wk_reduce_command *theirs = &first->reduce;
  return a->member.operands[1].dtype == operands[1].dtype &&
         mine->fold.formula == theirs->fold.formula && mine->fold.dtype == theirs->fold.dtype &&
         mine->measure == theirs->measure && mine->takes_root == theirs->takes_root;
}

static bool meet(struct wk_extent a, struct wk_extent b) {
  return a.begin < b.end && b.begin < a.end;
}

static bool is_independent(const wk_convoy *convoy, const applicant *a) {
  const struct wk_extent *new = a->member.extents;
  for (const wk_member *old = convoy->members; old < convoy->members + convoy->count; old++)
    for (int i = 0; i < a->operand_count; i++)
      if (meet(new[0], old->extents[i]) || meet(old->extents[0], new[i])) return false;
  return true;
}

bool wk_convoy_admit(wk_scope *s, wk_device *device, const wk_command *command) {
  wk_convoy *convoy = s->convoy;
  applicant a;
  bool suits = device->backend->convey && describe(command, &a);
  if (convoy->count && !(suits && convoy->count < WK_MAX_MEMBERS && convoy->device == device &&
                         is_like(convoy, command, &a) && is_independent(convoy, &a)))
    wk_convoy_send(s);
  if (!suits) return false;
  if (convoy->count == 0) {
    convoy->device = device;
    convoy->op = s->op;
    convoy->first = *command;
    convoy->operand_count = a.operand_count;
    convoy->has_runs = false;
  }
  if (!convoy->has_runs) convoy->singles = a.singles;
  convoy->has_runs |= a.member.count > 1;
  /* Or the allocator could lend a temporary's memory to a later member. */
  for (int i = 0; i < a.operand_count; i++)
    wk_buffer_retain(a.member.operands[i].buffer);
  convoy->members[convoy->count++] = a.member;
  return true;
}

wk_command wk_convoy_command(const wk_convoy *convoy, int member) {
  const wk_member *m = &convoy->members[member];
  wk_command command = convoy->first;
  if (command.primitive == WK_PRIM_reduce) {
    command.reduce.loop.operands[WK_REDUCE_OUT] = m->operands[0];
    command.reduce.loop.operands[WK_REDUCE_IN] = m->operands[1];
    command.reduce.length = m->count;
    command.reduce.step = 1;
    return command;
  }
  wk_loop *loop = &command.map.loop;
  loop->sizes[0] = m->count;
  for (int i = 0; i < loop->count; i++) {
    loop->operands[i] = m->operands[i];
    loop->strides[i][0] = m->operands[i].buffer && !(convoy->singles << 1 >> i & 1);
    if (i > 0) command.map.constants[i - 1] = m->constants[i - 1];
  }
  return command;
}

static void run(wk_scope *s, const wk_convoy *convoy) {
  wk_device *device = convoy->device;
  if (convoy->count < FEWEST_MEMBERS) {
    for (int i = 0; i < convoy->count; i++) {
      wk_command command = wk_convoy_command(convoy, i);
      wk_submit(s, device, &command);
    }
    return;
  }
  wk_event *start = wk_span_begin(s, device);
  if (wk_ok(s)) device->backend->convey(s, device, convoy);
  wk_span_end(s, device, start, wk_primitive_name(convoy->first.primitive));
}

void wk_convoy_send(wk_scope *s) {
  wk_convoy *convoy = s->convoy;
  if (!convoy || convoy->count == 0) return;
  const char *running = s->op;
  s->op = convoy->op;
  s->convoy = NULL;
  run(s, convoy);
  s->convoy = convoy;
  s->op = running;
  for (; convoy->count; convoy->count--)
    for (int i = 0; i < convoy->operand_count; i++)
      wk_buffer_release(convoy->members[convoy->count - 1].operands[i].buffer);
}

void wk_convoy_open(wk_scope *s, wk_convoy *convoy) {
  convoy->count = 0;
  if (wk_ok(s) && !s->convoy) s->convoy = convoy;
}

void wk_convoy_close(wk_scope *s, wk_convoy *convoy) {
  if (s->convoy != convoy) return;
  wk_convoy_send(s);
  s->convoy = NULL;
}
