/* Replaying a plan. */
#include "program/plan.h"

#include "core/layout.h"
#include "program/sighting.h"

#include <stdlib.h>
#include <string.h>

void wk_plan_destroy(wk_plan *plan) {
  wk_batch_forget(plan->tape.device, &plan->batch);
  for (int i = 0; plan->buffers && i < plan->tape.slot_count; i++)
    wk_buffer_release(plan->buffers[i]);
  plan->runner->program->folded_bytes -= plan->folded_bytes;
  wk_tape_free(&plan->tape);
  free((void *)plan->buffers);
  free(plan->batch.commands);
  free((void *)plan->batch.movables);
  free((void *)plan->ops);
  wk_buffer_table_free(&plan->firsts);
  free(plan->givens);
  free(plan->results);
  free(plan);
}

static wk_tensor *tensor_for(const wk_plan *plan, const wk_binding *given) {
  return plan->runner->values[given->value];
}

static bool same_number(const wk_tensor *a, const wk_tensor *b) {
  return a->is_number == b->is_number && a->value.dtype == b->value.dtype &&
         a->value.integer == b->value.integer &&
         wk_bits_equal(wk_bits_of(a->value, WK_COMPLEX128), wk_bits_of(b->value, WK_COMPLEX128));
}

static bool is_shifted(const wk_binding *given, const wk_tensor *x) {
  return given->may_shift && x->offset != given->like.offset;
}

static bool binding_fits(const wk_plan *plan, const wk_binding *given) {
  const wk_tensor *x = tensor_for(plan, given);
  const wk_tensor *like = &given->like;
  if (!x || given->is_none) return !x && given->is_none;
  if (x->source != like->source || x->dtype != like->dtype ||
      !wk_same_dims(wk_sizes(x), wk_sizes(like)) || !wk_same_dims(wk_strides(x), wk_strides(like)))
    return false;
  if (!given->slot) return same_number(x, like);
  if (given->may_shift) return true;
  if (given->slot->role == WK_CONSTANT && x->buffer != plan->buffers[given->slot->number])
    return false;
  return x->offset == like->offset && x->buffer->size_bytes >= given->slot->buffer.size_bytes &&
         x->buffer == tensor_for(plan, &plan->givens[given->first])->buffer;
}

/* The tape holds what it writes to be apart from every other slot. */
static bool writes_apart(wk_scope *s, wk_plan *plan) {
  wk_buffer_table_clear(&plan->firsts);
  for (int i = 0; i < plan->given_count; i++) {
    const wk_binding *given = &plan->givens[i];
    if (!given->is_written || given->first != i) continue;
    if (wk_buffer_table_enter(s, &plan->firsts, tensor_for(plan, given)->buffer, i) != i)
      return false;
  }
  for (int i = 0; i < plan->given_count && plan->firsts.count; i++) {
    const wk_binding *given = &plan->givens[i];
    if (given->slot && !given->is_written &&
        wk_buffer_table_get(&plan->firsts, tensor_for(plan, given)->buffer) >= 0)
      return false;
  }
  return true;
}

bool wk_plan_fits(wk_scope *s, wk_plan *plan) {
  if (plan->options != s->options || plan->default_dtype != s->default_dtype) return false;
  for (int i = 0; i < plan->given_count; i++)
    if (!binding_fits(plan, &plan->givens[i])) return false;
  return writes_apart(s, plan);
}

static wk_tensor *view_like(wk_scope *s, wk_buffer *buffer, const wk_tensor *like) {
  return wk_tensor_from_buffer(s, buffer, like->dtype, like->offset, wk_sizes(like),
                               wk_strides(like));
}

/* A buffer that has the elements of `x` where the tape expects them. */
static wk_buffer *shifted_back(wk_scope *s, const wk_binding *given, wk_tensor *x) {
  int64_t width = wk_width(x->dtype);
  int64_t reach_bytes = wk_reach_bytes(&given->like);
  wk_buffer *buffer = wk_buffer_create(s, x->device, (size_t)reach_bytes);
  wk_dims span = WK_DIMS(wk_numel(x) ? reach_bytes / width - given->like.offset : 0);
  wk_prim_copy(s, wk_tensor_from_buffer(s, buffer, x->dtype, given->like.offset, span, WK_DIMS(1)),
               wk_restride(s, x, x->offset, span, (int64_t[]){1}));
  return buffer;
}

static void bind_slots(wk_scope *s, wk_plan *plan) {
  wk_program *program = plan->runner->program;
  size_t arena_bytes = plan->arena->buffer.size_bytes;
  if (arena_bytes > wk_buffer_bytes(program->arena)) {
    wk_buffer_release(program->arena);
    program->arena = wk_buffer_create(s, program->device, arena_bytes);
  }
  wk_slot_bind(plan->buffers, plan->arena, wk_buffer_retain(program->arena));
  for (int i = 0; i < plan->given_count; i++) {
    const wk_binding *given = &plan->givens[i];
    if (!given->slot || plan->buffers[given->slot->number]) continue;
    wk_tensor *x = tensor_for(plan, given);
    wk_slot_bind(plan->buffers, given->slot,
                 is_shifted(given, x) ? shifted_back(s, given, x) : wk_buffer_retain(x->buffer));
  }
  for (int i = 0; i < plan->result_count; i++) {
    wk_slot *slot = plan->results[i].slot;
    if (slot && !plan->buffers[slot->number])
      wk_slot_bind(plan->buffers, slot,
                   wk_buffer_create(s, program->device, slot->buffer.size_bytes));
  }
}

static void unbind(wk_plan *plan, const wk_slot *slot) {
  if (!slot || slot->role == WK_CONSTANT) return;
  wk_buffer_release(plan->buffers[slot->number]);
  plan->buffers[slot->number] = NULL;
}

static void unbind_slots(wk_plan *plan) {
  unbind(plan, plan->arena);
  unbind(plan, plan->random);
  for (int i = 0; i < plan->given_count; i++)
    unbind(plan, plan->givens[i].slot);
  for (int i = 0; i < plan->result_count; i++)
    unbind(plan, plan->results[i].slot);
}

static void run_batch(wk_scope *s, wk_plan *plan) {
  wk_program *program = plan->runner->program;
  wk_batch *batch = &plan->batch;
  program->kernels += (size_t)batch->command_count;
  if (!program->watcher.see) {
    wk_batch_run(s, program->device, batch);
    return;
  }
  for (int i = 0; i < batch->command_count && wk_ok(s); i++) {
    wk_event *start = wk_sighting_begin(s, program);
    if (!program->watcher.is_dry) wk_submit(s, program->device, &batch->commands[i]);
    wk_sighting_end(s, program, start, plan->ops[i], &batch->commands[i]);
  }
}

static void run_drawing(wk_scope *s, wk_plan *plan) {
  wk_device *device = plan->tape.device;
  pthread_mutex_lock(&device->generator.lock);
  const wk_tensor *state = wk_generator_state(s, &device->generator, device);
  wk_slot_bind(plan->buffers, plan->random, wk_buffer_retain(state->buffer));
  run_batch(s, plan);
  pthread_mutex_unlock(&device->generator.lock);
}

static wk_tensor *result_for(wk_scope *s, const wk_plan *plan, const wk_binding *result) {
  const wk_tensor *like = &result->like;
  if (result->is_none) return NULL;
  if (result->slot) return view_like(s, plan->buffers[result->slot->number], like);
  return like->is_number ? wk_tensor_number(s, like->value)
                         : wk_tensor_constant(s, like->value, like->dtype);
}

void wk_plan_run(wk_scope *s, wk_plan *plan) {
  wk_frame frame = wk_frame_open(s);
  bind_slots(s, plan);
  if (wk_ok(s)) (plan->random->touches.count ? run_drawing : run_batch)(s, plan);
  for (int i = 0; i < plan->result_count && wk_ok(s); i++)
    plan->runner->values[plan->results[i].value] =
        wk_tensor_retain(result_for(s, plan, &plan->results[i]));
  unbind_slots(plan);
  wk_frame_close(s, frame, NULL);
}
