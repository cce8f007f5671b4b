/* Queues, command buffers, encoders and events. Work runs as late as Metal could run it: when it is
 * waited for, or when an event has been asked about often enough. */
#include "stand_in.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { NOT_ENQUEUED = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5, PATIENCE = 3 };

typedef struct queue {
  object head;
  struct commands *first, *last; /* committed and not yet run */
  int open_count;                /* made and not yet completed */
  long run_count;
} queue;

typedef struct event {
  object head;
  uint64_t value;
  int asked;
  queue *signaller;
} event;

/* A command is a dispatch, a signal, or only something to keep alive. */
typedef struct command {
  dispatch *dispatch;
  event *event;
  uint64_t value;
  void *held, *bytes;
  struct command *next;
} command;

typedef struct commands {
  object head;
  queue *queue;
  size_t status;
  bool is_encoding;
  command *first, *last;
  void *error;
  double end_time;
  struct commands *next;
} commands;

typedef struct encoder {
  object head;
  commands *commands; /* NULL once it has ended */
  dispatch state;
} encoder;

static void *copy_of(const void *data, size_t size_bytes) {
  void *copy = malloc(size_bytes);
  if (!copy) fail("out of memory");
  return memcpy(copy, data, size_bytes);
}

static void append(commands *list, command added) {
  command *fresh = copy_of(&added, sizeof added);
  *(list->last ? &list->last->next : &list->first) = fresh;
  list->last = fresh;
}

static void forget_commands(commands *list) {
  while (list->first) {
    command *gone = list->first;
    list->first = gone->next;
    drop(gone->held);
    free(gone->dispatch);
    free(gone->bytes);
    free(gone);
  }
  list->queue->open_count--;
}

/* A command buffer that fails runs nothing and signals nothing. */
static void run_next(queue *line) {
  commands *list = line->first;
  line->first = list->next;
  bool fails = ++line->run_count == setting("STAND_IN_FAILING_BATCH", 0);
  if (fails) list->error = hold(new_error(setting("STAND_IN_FAILURE", 2), "a planted GPU failure"));
  for (const command *each = list->first; each && !fails; each = each->next) {
    if (each->dispatch) run_dispatch(each->dispatch);
    if (each->event) each->event->value = each->value;
  }
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  list->end_time = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
  list->status = fails ? FAILED : COMPLETED;
  forget_commands(list);
  drop(list);
}

METHOD(signaled_value) {
  event *asked = self;
  if (++asked->asked % PATIENCE == 0 && asked->signaller && asked->signaller->first)
    run_next(asked->signaller);
  return REPLY(asked->value);
}

static const kind event_kind = {"MTLSharedEvent", sizeof(event),
                                (const method[]){{"signaledValue", signaled_value}, {0}}, NULL,
                                always};

reply new_event(void *self, const message *m) {
  return REPLY(create(&event_kind));
}

static commands *commands_of(const encoder *coder) {
  if (!coder->commands) fail("use of an encoder after endEncoding");
  return coder->commands;
}

static binding *binding_at(encoder *coder, size_t index) {
  if (index >= SLOTS) fail("buffer index %zu is beyond the %d slots", index, SLOTS);
  return &coder->state.bindings[index];
}

METHOD(set_pipeline) {
  encoder *coder = self;
  coder->state.pipeline = argument(m->words[0], &pipeline_kind);
  append(commands_of(coder), (command){.held = hold(coder->state.pipeline)});
  return REPLY(0);
}

METHOD(set_bytes) {
  size_t size_bytes = m->words[1];
  if (size_bytes == 0 || size_bytes > MAX_INLINE_BYTES)
    fail("setBytes takes 1 to %d bytes, got %zu", MAX_INLINE_BYTES, size_bytes);
  char *bytes = copy_of((const void *)m->words[0], size_bytes);
  append(commands_of(self), (command){.bytes = bytes});
  *binding_at(self, m->words[2]) = (binding){bytes, size_bytes};
  return REPLY(0);
}

METHOD(set_buffer) {
  buffer *given = argument(m->words[0], &buffer_kind);
  size_t offset_bytes = m->words[1];
  if (offset_bytes % 4 || offset_bytes >= given->size_bytes)
    fail("offset %zu is misaligned or beyond its buffer", offset_bytes);
  append(commands_of(self), (command){.held = hold(given)});
  *binding_at(self, m->words[2]) =
      (binding){given->contents + offset_bytes, given->size_bytes - offset_bytes};
  return REPLY(0);
}

static void check_bindings(const dispatch *state) {
  const reflection *wanted = state->pipeline->reflection;
  for (long i = 0; i < wanted->parameter_count; i++) {
    const struct parameter *each = &wanted->parameters[i];
    if (each->slot < 0 || state->bindings[each->slot].size_bytes >= (size_t)each->size_bytes)
      continue;
    fail("%s needs %ld bytes at index %ld, and %zu are bound", state->pipeline->name,
         each->size_bytes, each->slot, state->bindings[each->slot].size_bytes);
  }
}

static reply add_dispatch(encoder *coder, size3 grid, size3 group) {
  dispatch *state = &coder->state;
  size_t threads = group.width * group.height * group.depth;
  if (!state->pipeline) fail("a dispatch with no pipeline");
  if (threads == 0 || threads > state->pipeline->max_threads)
    fail("a threadgroup has 1 to %zu threads, got %zu", state->pipeline->max_threads, threads);
  if (!grid.width || !grid.height || !grid.depth ||
      (grid.width | grid.height | grid.depth) > UINT32_MAX)
    fail("a grid has 1 to 2^32 - 1 threads along a side, got %zu by %zu by %zu", grid.width,
         grid.height, grid.depth);
  check_bindings(state);
  state->grid = grid;
  state->group = group;
  append(commands_of(coder), (command){.dispatch = copy_of(state, sizeof *state)});
  return REPLY(0);
}

METHOD(dispatch_groups) {
  size3 groups = m->sizes[0];
  size3 group = m->sizes[1];
  size3 grid = {groups.width * group.width, groups.height * group.height,
                groups.depth * group.depth};
  return add_dispatch(self, grid, group);
}

METHOD(dispatch_threads) {
  return add_dispatch(self, m->sizes[0], m->sizes[1]);
}

METHOD(end_encoding) {
  commands *list = commands_of(self);
  list->is_encoding = false;
  ((encoder *)self)->commands = NULL;
  drop(list);
  return REPLY(0);
}

static bool is_open(const void *self) {
  return ((const encoder *)self)->commands;
}

static void destroy_encoder(void *self) {
  if (is_open(self)) fail("an encoder was deallocated without endEncoding");
}

static const method encoder_methods[] = {
    {"setComputePipelineState:", set_pipeline},
    {"setBytes:length:atIndex:", set_bytes},
    {"setBuffer:offset:atIndex:", set_buffer},
    {"dispatchThreadgroups:threadsPerThreadgroup:", dispatch_groups},
    {"dispatchThreads:threadsPerThreadgroup:", dispatch_threads},
    {"endEncoding", end_encoding},
    {0},
};

static const kind encoder_kind = {"MTLComputeCommandEncoder", sizeof(encoder), encoder_methods,
                                  destroy_encoder, is_open};

static commands *ready_for(void *self, const char *action) {
  commands *list = self;
  if (list->status != NOT_ENQUEUED)
    fail("%s on a command buffer that is already committed", action);
  if (list->is_encoding) fail("%s with an open encoder", action);
  return list;
}

METHOD(new_encoder) {
  ready_for(self, "a new encoder")->is_encoding = true;
  encoder *made = create(&encoder_kind);
  made->commands = hold(self);
  return REPLY(autoreleased(made));
}

METHOD(signal_event) {
  commands *list = ready_for(self, "a signal");
  event *given = argument(m->words[0], &event_kind);
  given->signaller = list->queue;
  append(list, (command){.event = given, .value = m->words[1], .held = hold(given)});
  return REPLY(0);
}

METHOD(commit) {
  commands *list = ready_for(self, "commit");
  queue *line = list->queue;
  list->status = COMMITTED;
  *(line->first ? &line->last->next : &line->first) = hold(list);
  line->last = list;
  return REPLY(0);
}

METHOD(wait_until_completed) {
  commands *list = self;
  if (list->status == NOT_ENQUEUED) fail("a wait for a command buffer that is not committed");
  while (list->status == COMMITTED)
    run_next(list->queue);
  return REPLY(0);
}

METHOD(status) {
  return REPLY(((commands *)self)->status);
}

METHOD(error) {
  return REPLY(((commands *)self)->error);
}

METHOD(end_time) {
  return (reply){0, ((commands *)self)->end_time};
}

static bool is_unfinished(const void *self) {
  return ((const commands *)self)->status < COMPLETED;
}

static void destroy_commands(void *self) {
  commands *list = self;
  if (is_unfinished(list)) forget_commands(list);
  drop(list->error);
  drop(list->queue);
}

static const method commands_methods[] = {
    {"computeCommandEncoder", new_encoder},
    {"encodeSignalEvent:value:", signal_event},
    {"commit", commit},
    {"waitUntilCompleted", wait_until_completed},
    {"status", status},
    {"error", error},
    {"GPUEndTime", end_time},
    {0},
};

static const kind commands_kind = {"MTLCommandBuffer", sizeof(commands), commands_methods,
                                   destroy_commands, is_unfinished};

METHOD(new_commands) {
  if (++((queue *)self)->open_count > MAX_COMMAND_BUFFERS)
    fail("a queue has at most %d command buffers that are not completed", MAX_COMMAND_BUFFERS);
  commands *made = create(&commands_kind);
  made->queue = hold(self);
  return REPLY(autoreleased(made));
}

static const kind queue_kind = {"MTLCommandQueue", sizeof(queue),
                                (const method[]){{"commandBuffer", new_commands}, {0}}, NULL,
                                always};

reply new_queue(void *self, const message *m) {
  return REPLY(create(&queue_kind));
}
