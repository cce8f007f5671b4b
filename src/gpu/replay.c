/* A driver may also be able to capture all of a batch's launches and make them at once. A capture
 * holds addresses, so there is one for each set of them. The allocator hands out the same few
 * buffers in turn, so a set that comes a second time is likely to keep coming. */
#include "gpu/replay.h"

#include <stdlib.h>
#include <string.h>

enum { CAPTURES = 8 };

/* A launch, or a command that has to be run again because a driver works from its addresses. */
typedef struct note {
  const wk_command *command;
  wk_compiled *kernel;
  wk_launch launch; /* which owns its arguments */
} note;

typedef struct capture {
  uintptr_t *addresses; /* of the batch's movables, or NULL while the place is free */
  wk_captured *work;    /* NULL until they come again */
} capture;

typedef struct wk_memo {
  note *notes;
  int count;
  wk_shelf work_space;
  uint64_t evictions; /* of the kernel cache. With another count, the kernels may be gone. */
  bool may_fault, declines_capture;
  capture captures[CAPTURES]; /* the latest used first */
} memo;

static void drop_notes(memo *m, int kept) {
  while (m->count > kept)
    free((void *)m->notes[--m->count].launch.args);
}

static void discard(wk_gpu *gpu, capture *c) {
  if (c->work) gpu->driver->capturing->discard(gpu->context, c->work);
  c->work = NULL;
}

void wk_gpu_forget(wk_gpu *gpu, wk_batch *batch) {
  memo *m = batch->memo;
  for (int i = 0; i < CAPTURES; i++) {
    discard(gpu, &m->captures[i]);
    free(m->captures[i].addresses);
  }
  drop_notes(m, 0);
  wk_shelf_clear(&m->work_space);
  free(m->notes);
  free(m);
  batch->memo = NULL;
}

static note *add_note(wk_scope *s, memo *m) {
  m->notes = wk_host_grow(s, m->notes, m->count, sizeof(note));
  return wk_ok(s) ? memset(&m->notes[m->count++], 0, sizeof(note)) : NULL;
}

void wk_gpu_note(wk_scope *s, wk_gpu *gpu, wk_compiled *kernel, const wk_launch *launch) {
  gpu->used_addresses |= launch->own_args != NULL;
  void *args = wk_host_alloc(s, launch->args_bytes);
  note *n = add_note(s, gpu->memo);
  if (!n || !args) {
    free(args);
    return;
  }
  *n = (note){NULL, kernel, *launch};
  n->launch.args = memcpy(args, launch->args, launch->args_bytes);
}

static void run_and_note(wk_scope *s, wk_gpu *gpu, const wk_batch *batch) {
  memo *m = gpu->memo = batch->memo;
  bool could_fault = gpu->may_have_faulted;
  gpu->may_have_faulted = false;
  m->evictions = gpu->kernels.evictions;
  for (int i = 0; i < batch->command_count && wk_ok(s); i++) {
    int first = m->count;
    gpu->used_addresses = false;
    wk_gpu_run(s, gpu, &batch->commands[i]);
    if (!gpu->used_addresses) continue;
    drop_notes(m, first);
    note *n = add_note(s, m);
    if (n) n->command = &batch->commands[i];
  }
  m->may_fault = gpu->may_have_faulted;
  gpu->may_have_faulted |= could_fault;
  gpu->memo = NULL;
}

static void launch_notes(wk_scope *s, wk_gpu *gpu, const memo *m) {
  for (const note *n = m->notes; n < m->notes + m->count && wk_ok(s); n++) {
    if (n->command)
      wk_gpu_run(s, gpu, n->command);
    else
      gpu->driver->launch(s, gpu->context, n->kernel, &n->launch);
  }
}

static bool has_addresses(const capture *c, const wk_batch *batch) {
  for (int i = 0; c->addresses && i < batch->movable_count; i++)
    if (c->addresses[i] != batch->movables[i]->address) return false;
  return c->addresses != NULL;
}

/* Moves the entry for the batch's present addresses to the front. False if it had to be made. */
static bool recall(wk_scope *s, wk_gpu *gpu, const wk_batch *batch) {
  capture *captures = batch->memo->captures;
  int place = 0;
  while (place < CAPTURES - 1 && !has_addresses(&captures[place], batch))
    place++;
  capture found = captures[place];
  memmove(captures + 1, captures, (size_t)place * sizeof found);
  captures[0] = found;
  if (has_addresses(captures, batch)) return true;

  discard(gpu, captures);
  if (!captures->addresses)
    captures->addresses = wk_host_alloc(s, (size_t)batch->movable_count * sizeof(uintptr_t));
  for (int i = 0; captures->addresses && i < batch->movable_count; i++)
    captures->addresses[i] = batch->movables[i]->address;
  return false;
}

/* Nothing runs while it is captured, so a failure only means that the launches are made singly. */
static wk_captured *try_capture(wk_scope *s, wk_gpu *gpu, memo *m) {
  const wk_capturing *capturing = gpu->driver->capturing;
  wk_captured *work = NULL;
  if (capturing->begin(gpu->context)) {
    launch_notes(s, gpu, m);
    work = capturing->end(gpu->context, wk_ok(s));
    wk_scope_clear(s);
  }
  m->declines_capture = !work;
  return work;
}

static bool launch_captured(wk_scope *s, wk_gpu *gpu, const wk_batch *batch) {
  memo *m = batch->memo;
  if (!gpu->driver->capturing || m->declines_capture || !recall(s, gpu, batch)) return false;
  capture *c = m->captures;
  if (!c->work) c->work = try_capture(s, gpu, m);
  if (c->work && gpu->driver->capturing->launch(s, gpu->context, c->work)) return true;
  discard(gpu, c);
  return false;
}

void wk_gpu_replay(wk_scope *s, wk_gpu *gpu, wk_batch *batch) {
  if (batch->memo && batch->memo->evictions != gpu->kernels.evictions) wk_gpu_forget(gpu, batch);
  bool is_first = !batch->memo;
  if (is_first) batch->memo = wk_host_alloc(s, sizeof(memo));
  if (!batch->memo) return;
  s->shelf = &batch->memo->work_space;
  gpu->is_replaying = true;
  if (is_first)
    run_and_note(s, gpu, batch);
  else if (!launch_captured(s, gpu, batch))
    launch_notes(s, gpu, batch->memo);
  gpu->is_replaying = false;
  s->shelf = NULL;
  gpu->may_have_faulted |= batch->memo->may_fault;
  if (!wk_ok(s)) wk_gpu_forget(gpu, batch);
}
