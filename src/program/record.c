/* Making a plan: the nodes run on a recorder, and the passes then work on its tape. */
#include "core/layout.h"
#include "program/passes/passes.h"
#include "program/plan.h"
#include "program/used_keys.h"

#include <stdlib.h>
#include <string.h>

typedef struct recording {
  wk_plan *plan;
  wk_recorder *recorder;
  wk_tensor **values; /* on the recorder */
  bool *is_known;
  bool sees_storage; /* an op may reach beyond its input, or count from the start of its buffer */
} recording;

static wk_binding *add_binding(wk_scope *s, wk_binding **list, int *count, int value,
                               const wk_tensor *x) {
  *list = wk_host_grow(s, *list, *count, sizeof **list);
  if (!wk_ok(s)) return NULL;
  wk_binding *binding = &(*list)[*count];
  *binding = (wk_binding){value, x == NULL, .first = (*count)++};
  if (x) memcpy(&binding->like, x, sizeof *x);
  return binding;
}

/* Makes a value of the runner known to the recording. Views of one buffer share a slot. */
static void admit(wk_scope *s, recording *r, int value) {
  wk_plan *plan = r->plan;
  wk_tensor *x = plan->runner->values[value];
  wk_binding *given = add_binding(s, &plan->givens, &plan->given_count, value, x);
  r->is_known[value] = true;
  r->values[value] = x;
  if (!given || !x || !x->buffer) return;

  given->first = wk_buffer_table_enter(s, &plan->firsts, x->buffer, given->first);
  const wk_binding *first = &plan->givens[given->first];
  wk_buffer *buffer = NULL;
  if (first == given) {
    bool is_constant = wk_weights_are_constant(&plan->runner->program->weights, x->buffer);
    given->slot = wk_tape_add_slot(s, &plan->tape, is_constant ? WK_CONSTANT : WK_GIVEN,
                                   x->buffer->size_bytes);
    buffer = wk_recorder_buffer(s, r->recorder, given->slot);
  } else {
    given->slot = first->slot;
    buffer = r->values[first->value]->buffer;
  }
  r->values[value] =
      wk_tensor_from_buffer(s, buffer, x->dtype, x->offset, wk_sizes(x), wk_strides(x));
}

static bool any_is_sparse(wk_tensor *const *values, wk_ids ids) {
  for (int i = 0; i < ids.count; i++)
    if (ids.values[i] >= 0 && values[ids.values[i]] && wk_is_sparse(values[ids.values[i]]))
      return true;
  return false;
}

static void set_known(recording *r, wk_ids values, bool is_known) {
  for (int i = 0; i < values.count; i++)
    if (values.values[i] >= 0) r->is_known[values.values[i]] = is_known;
}

/* False, with the tape as it was, if the node has to run directly. */
static bool record_node(wk_scope *s, recording *r, const wk_graph_node *node) {
  wk_plan *plan = r->plan;
  if (any_is_sparse(plan->runner->values, node->uses)) return false;
  int given_count = plan->given_count;
  int step_count = plan->tape.step_count;
  for (int i = 0; i < node->uses.count && wk_ok(s); i++)
    if (!r->is_known[node->uses.values[i]]) admit(s, r, node->uses.values[i]);
  r->recorder->op = node->target;
  if (wk_ok(s)) wk_node_run(s, node, r->values, &r->recorder->device);
  set_known(r, node->results, true);
  r->sees_storage |= strstr(node->target, "as_strided") || strstr(node->target, "storage_offset");

  if (r->recorder->meets_host)
    wk_scope_clear(s);
  else if (!wk_ok(s) || !any_is_sparse(r->values, node->results))
    return true;
  plan->given_count = given_count;
  while (plan->tape.step_count > step_count)
    wk_tape_drop(&plan->tape, --plan->tape.step_count);
  return false;
}

static void bind_results(wk_scope *s, recording *r, wk_ids values) {
  wk_plan *plan = r->plan;
  for (int i = 0; i < values.count && wk_ok(s); i++) {
    int value = values.values[i];
    if (value < 0 || plan->runner->last_uses[value] < plan->end) continue;
    const wk_tensor *x = r->values[value];
    wk_binding *result = add_binding(s, &plan->results, &plan->result_count, value, x);
    if (!result || !x || !x->buffer) continue;
    result->slot = wk_recorder_slot(s, r->recorder, x->buffer);
    if (!result->slot) return;
    result->slot->is_handed_on = true;
    if (result->slot->role == WK_TEMPORARY) result->slot->role = WK_RESULT;
  }
}

/* Programs often take one slice after another of a small tensor, such as its positions. */
static bool may_shift(const recording *r, const wk_binding *given) {
  enum { MOST_BYTES = 1 << 20 };
  return !r->sees_storage && !given->is_written && given->slot->role == WK_GIVEN &&
         !given->slot->is_handed_on && wk_reach_bytes(&given->like) <= MOST_BYTES;
}

static void describe_givens(wk_scope *s, const recording *r) {
  wk_plan *plan = r->plan;
  for (int i = 0; i < plan->given_count; i++) {
    wk_binding *given = &plan->givens[i];
    if (!given->slot) continue;
    given->is_written = given->slot->writes.count > 0;
    if (given->is_written) wk_weights_check_write(s, &plan->runner->program->weights, &given->like);
    given->may_shift = given->first == i && may_shift(r, given);
    plan->givens[given->first].may_shift &= given->first == i;
  }
}

static void record_nodes(wk_scope *s, wk_plan *plan, int start) {
  wk_runner *runner = plan->runner;
  const wk_graph *graph = runner->graph;
  recording r = {plan, wk_recorder_open(s, &plan->tape), runner->recorded, runner->is_known};
  if (!r.recorder) return;
  wk_frame frame = wk_frame_open(s);
  plan->end = start;
  if (wk_program_does(runner->program, WK_PASS_PRUNE))
    r.recorder->see_attention = wk_count_used_keys;
  while (wk_ok(s) && plan->end < graph->node_count && !runner->stations[plan->end].is_direct) {
    if (record_node(s, &r, &graph->nodes[plan->end]))
      plan->end++;
    else
      runner->stations[plan->end].is_direct = true;
  }
  for (int i = start; i < plan->end; i++)
    bind_results(s, &r, graph->nodes[i].results);
  if (wk_ok(s)) {
    describe_givens(s, &r);
    plan->random = r.recorder->random;
  }
  wk_frame_close(s, frame, NULL);
  wk_recorder_close(r.recorder);
  for (int i = start; i <= plan->end && i < graph->node_count; i++) {
    set_known(&r, graph->nodes[i].uses, false);
    set_known(&r, graph->nodes[i].results, false);
  }
}

static void optimize(wk_scope *s, wk_plan *plan) {
  const wk_program *program = plan->runner->program;
  wk_tape *tape = &plan->tape;
  bool prunes = wk_program_does(program, WK_PASS_PRUNE);
  if (prunes) wk_prune(tape);
  if (wk_program_does(program, WK_PASS_IN_PLACE)) wk_drop_copies(s, tape);
  if (wk_program_does(program, WK_PASS_RECOGNIZE)) wk_share_heads(s, tape);
  if (wk_program_does(program, WK_PASS_FUSE)) {
    wk_fuse_maps(s, tape);
    wk_fuse_reductions(s, tape);
    if (wk_program_does(program, WK_PASS_IN_PLACE))
      wk_drop_copies(s, tape); /* two may have become one */
  }
  if (prunes && wk_ok(s)) wk_prune(tape);
  wk_find_linears(s, tape);
  if (wk_program_does(program, WK_PASS_JOIN)) wk_join_products(s, tape);
  if (wk_program_does(program, WK_PASS_FUSE)) wk_fuse_products(s, tape);
}

/* What is folded stays in memory for as long as its plan, so all of a program's plans together get
 * only a small share of what its weights take. */
static void fold(wk_scope *s, wk_plan *plan) {
  enum { FREE_BYTES = 16 << 20, SHARE_OF_WEIGHTS = 32 };
  wk_program *program = plan->runner->program;
  size_t room_bytes =
      FREE_BYTES + program->weights.constant_bytes / SHARE_OF_WEIGHTS - program->folded_bytes;
  plan->folded_bytes = wk_fold_constants(s, &plan->tape, plan->buffers, room_bytes);
  program->folded_bytes += plan->folded_bytes;
}

/* From here on the tape gets no new slot. */
static void settle_memory(wk_scope *s, wk_plan *plan) {
  wk_program *program = plan->runner->program;
  wk_tape *tape = &plan->tape;
  plan->arena = wk_tape_add_slot(s, tape, WK_GIVEN, 0);
  plan->buffers = wk_host_alloc(s, (size_t)tape->slot_count * sizeof(wk_buffer *));
  for (int i = 0; i < plan->given_count && wk_ok(s); i++) {
    const wk_binding *given = &plan->givens[i];
    if (given->first == i && given->slot && given->slot->role == WK_CONSTANT)
      wk_slot_bind(plan->buffers, given->slot, wk_buffer_retain(given->like.buffer));
  }
  if (wk_ok(s) && wk_program_does(program, WK_PASS_FOLD)) fold(s, plan);
  if (wk_ok(s)) wk_mark_fixed_weights(tape);
  if (wk_ok(s)) wk_lay_out_arena(s, tape, plan->arena, wk_program_does(program, WK_PASS_ARENA));
}

/* The steps become the batch, and of the tape only the slots remain. */
static void make_batch(wk_scope *s, wk_plan *plan) {
  wk_tape *tape = &plan->tape;
  size_t count = 0;
  for (int i = 0; i < tape->step_count; i++)
    count += !tape->steps[i].is_dropped;
  wk_batch *batch = &plan->batch;
  batch->commands = wk_host_alloc(s, count * sizeof(wk_command));
  batch->movables = wk_host_alloc(s, (size_t)tape->slot_count * sizeof(wk_buffer *));
  plan->ops = wk_host_alloc(s, count * sizeof(char *));
  if (!wk_ok(s)) return;
  for (int i = 0; i < tape->step_count; i++) {
    if (tape->steps[i].is_dropped) continue;
    plan->ops[batch->command_count] = tape->steps[i].op;
    batch->commands[batch->command_count++] = tape->steps[i].command;
  }
  for (int i = 0; i < tape->slot_count; i++) {
    wk_slot *slot = tape->slots[i];
    if (slot->role != WK_CONSTANT && (slot->touches.count || slot == plan->arena))
      batch->movables[batch->movable_count++] = &slot->buffer;
  }
  free(tape->steps);
  tape->steps = NULL;
}

wk_plan *wk_plan_record(wk_scope *s, wk_runner *runner, int start) {
  wk_plan *plan = wk_host_alloc(s, sizeof *plan);
  if (!plan) return NULL;
  plan->runner = runner;
  plan->default_dtype = s->default_dtype;
  plan->options = s->options;
  plan->tape.device = runner->program->device;
  record_nodes(s, plan, start);
  if (wk_ok(s) && plan->end > start) {
    runner->program->recordings++;
    optimize(s, plan);
    settle_memory(s, plan);
    make_batch(s, plan);
    if (wk_ok(s)) return plan;
  }
  wk_plan_destroy(plan);
  return NULL;
}
