/* The metal driver's queue. The open batch may be continued by any thread, so what it holds is
 * retained, and never left to one thread's pool. */
#include "drivers/metal/metal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A commit costs far more than a launch, but the GPU idles until it comes, and the system kills a
 * command buffer that runs for long. */
enum { BATCH_LAUNCHES = 32, BATCH_BYTES = 64 << 20 };

/* Metal numbers the threads of a dispatch in 32 bits. A longer launch takes several, and each is
 * told its first group in the last slot (metal_prelude.h). */
enum { DISPATCH_THREADS = 1 << 30, FIRST_GROUP_SLOT = 30 };
_Static_assert((int)WK_MAX_BUFFERS < FIRST_GROUP_SLOT, "the buffers take the slots from 1");

struct wk_mark {
  uint64_t batch;
  double time; /* once the batch is retired */
};

static struct wk_batch *batch_numbered(wk_metal_queue *queue, uint64_t number) {
  return &queue->in_flight[number % WK_BATCHES_IN_FLIGHT];
}

static bool has_failed(const struct wk_batch *batch) {
  return TELL(batch->commands, status) == CommandBufferStatusError;
}

/* Batches that share no buffer may finish in any order, so each is waited for. */
static void retire_through(wk_metal_queue *queue, uint64_t last) {
  while (queue->retired < last) {
    struct wk_batch *batch = batch_numbered(queue, ++queue->retired);
    TELL(batch->commands, wait);
    if (has_failed(batch) && queue->status == WK_OK) {
      wk_id error = TELL(batch->commands, error);
      bool memory = TELL(error, code) == CommandBufferErrorOutOfMemory;
      queue->status = memory ? WK_ERROR_MEMORY : WK_ERROR_DEVICE;
      snprintf(queue->reason, sizeof queue->reason, "%s", wk_apple_reason(error));
    }
    double end_time = TELL(batch->commands, end_time);
    if (end_time > queue->end_time) queue->end_time = end_time;
    if (batch->mark) batch->mark->time = queue->end_time;
    TELL(batch->commands, release);
  }
}

static void report_failure(wk_scope *s, wk_metal_queue *queue) {
  if (queue->status == WK_OK || !wk_ok(s)) return;
  wk_fail(s, queue->status,
          "metal could not finish its work, so results since the last wait may be wrong: %s",
          queue->reason);
  queue->status = WK_OK;
}

static bool open_batch(wk_scope *s, wk_metal_queue *queue) {
  if (queue->commands) return true;
  if (queue->committed - queue->retired == WK_BATCHES_IN_FLIGHT)
    retire_through(queue, queue->retired + 1);
  queue->commands = TELL(TELL(queue->queue, command_buffer), retain);
  if (!queue->commands) wk_fail(s, WK_ERROR_DEVICE, "metal could not make a command buffer");
  return queue->commands != NULL;
}

static void commit(wk_metal_queue *queue, wk_mark *mark) {
  if (!queue->commands) return;
  uint64_t number = ++queue->committed;
  TELL(queue->encoder, end_encoding);
  TELL(queue->encoder, release);
  if (mark) SEND(queue->commands, signal, queue->event, number);
  TELL(queue->commands, commit);
  *batch_numbered(queue, number) = (struct wk_batch){queue->commands, mark};
  queue->commands = queue->encoder = NULL;
  queue->launch_count = 0;
  queue->touched_bytes = 0;
}

/* The encoder is serial: each dispatch sees all that those before it wrote. */
static bool open_encoder(wk_scope *s, wk_metal_queue *queue) {
  if (!open_batch(s, queue)) return false;
  if (!queue->encoder) queue->encoder = TELL(TELL(queue->commands, encoder), retain);
  if (!queue->encoder) wk_fail(s, WK_ERROR_DEVICE, "metal could not make an encoder");
  return queue->encoder != NULL;
}

static void bind(wk_metal_queue *queue, const wk_buffer *buffer, size_t offset_bytes, int slot) {
  wk_metal_memory *memory = buffer->memory;
  SEND(queue->encoder, set_buffer, memory->buffer, offset_bytes, (size_t)slot);
  if (memory->last_batch <= queue->committed) queue->touched_bytes += buffer->capacity_bytes;
  memory->last_batch = queue->committed + 1;
}

static void count_launch(wk_metal_queue *queue) {
  if (++queue->launch_count == BATCH_LAUNCHES || queue->touched_bytes >= BATCH_BYTES)
    commit(queue, NULL);
}

static bool check_group(wk_scope *s, const wk_compiled *kernel, double threads) {
  if (threads < 1 || threads > (double)kernel->max_threads)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "metal allows this kernel %zu threads in a group, not %.0f",
            kernel->max_threads, threads);
  return wk_ok(s);
}

static void encode(wk_metal_queue *queue, const wk_compiled *kernel, const wk_launch *launch) {
  SEND(queue->encoder, set_pipeline, kernel->pipeline);
  SEND(queue->encoder, set_bytes, launch->args, launch->args_bytes, 0);
  for (int i = 0; i < launch->buffer_count; i++)
    bind(queue, launch->buffers[i], 0, i + 1);
  int64_t most = DISPATCH_THREADS / launch->threads;
  for (int64_t first = 0; first < launch->groups; first += most) {
    wk_grid groups = {(size_t)wk_lesser(most, launch->groups - first), 1, 1};
    wk_grid threads = {(size_t)launch->threads, 1, 1};
    SEND(queue->encoder, set_bytes, &(uint32_t){(uint32_t)first}, 4, FIRST_GROUP_SLOT);
    SEND(queue->encoder, dispatch, groups, threads);
  }
}

void wk_metal_launch(wk_scope *s, wk_context *context, wk_compiled *kernel,
                     const wk_launch *launch) {
  if (!check_group(s, kernel, launch->threads)) return;
  wk_metal_queue *queue = &context->queue;
  void *pool = wk_apple.open_pool();
  if (open_encoder(s, queue)) {
    encode(queue, kernel, launch);
    count_launch(queue);
  }
  wk_apple.close_pool(pool);
}

void wk_metal_launch_shader(wk_scope *s, wk_context *context, wk_compiled *kernel,
                            const wk_shader_grid *launch) {
  wk_grid threads = {launch->threads[0], launch->threads[1], launch->threads[2]};
  wk_grid group = {launch->group[0], launch->group[1], launch->group[2]};
  if ((threads.width | threads.height | threads.depth) > UINT32_MAX)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "metal allows a grid fewer than 2^32 threads along a side");
  if (!group.width)
    group.width = threads.width < kernel->max_threads ? threads.width : kernel->max_threads;
  if (!check_group(s, kernel, (double)group.width * (double)group.height * (double)group.depth))
    return;
  wk_metal_queue *queue = &context->queue;
  void *pool = wk_apple.open_pool();
  if (open_encoder(s, queue)) {
    SEND(queue->encoder, set_pipeline, kernel->pipeline);
    for (int i = 0; i < WK_SHADER_SLOTS; i++) {
      const wk_shader_argument *each = &launch->arguments[i];
      if (each->buffer)
        bind(queue, each->buffer, each->offset_bytes, i);
      else if (each->value_bytes)
        SEND(queue->encoder, set_bytes, &each->value, each->value_bytes, (size_t)i);
    }
    SEND(queue->encoder, dispatch_threads, threads, group);
    count_launch(queue);
  }
  wk_apple.close_pool(pool);
}

/* `last` may be the open batch. */
static void finish_through(wk_metal_queue *queue, uint64_t last) {
  if (last <= queue->retired) return;
  void *pool = wk_apple.open_pool();
  if (last > queue->committed) commit(queue, NULL);
  retire_through(queue, last < queue->committed ? last : queue->committed);
  wk_apple.close_pool(pool);
}

void wk_metal_wait(wk_scope *s, wk_context *context) {
  finish_through(&context->queue, context->queue.committed + 1);
  report_failure(s, &context->queue);
}

/* The host writes outside the queue, so it waits for the work that still uses the buffer, which may
 * be that of its previous owner. */
void wk_metal_upload(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                     const void *data, size_t size_bytes) {
  (void)s;
  const wk_metal_memory *memory = to->memory;
  finish_through(&context->queue, memory->last_batch);
  memcpy(memory->contents + offset_bytes, data, size_bytes);
}

void wk_metal_download(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                       void *data, size_t size_bytes) {
  const wk_metal_memory *memory = from->memory;
  wk_metal_wait(s, context);
  if (wk_ok(s)) memcpy(data, memory->contents + offset_bytes, size_bytes);
}

/* A mark ends its batch, which then signals its own number. */
wk_mark *wk_metal_mark(wk_scope *s, wk_context *context) {
  wk_metal_queue *queue = &context->queue;
  void *pool = wk_apple.open_pool();
  wk_mark *mark = open_batch(s, queue) ? wk_host_alloc(s, sizeof *mark) : NULL;
  if (mark) {
    commit(queue, mark);
    mark->batch = queue->committed;
  }
  wk_apple.close_pool(pool);
  return mark;
}

/* A batch that fails may never signal. */
static bool is_over(wk_metal_queue *queue, uint64_t number) {
  if (number <= queue->retired) return true;
  void *pool = wk_apple.open_pool();
  bool over = TELL(queue->event, signaled) >= number || has_failed(batch_numbered(queue, number));
  wk_apple.close_pool(pool);
  return over;
}

bool wk_metal_reach(wk_scope *s, wk_context *context, wk_mark *mark, bool wait) {
  if (!wait && !is_over(&context->queue, mark->batch)) return false;
  finish_through(&context->queue, mark->batch);
  report_failure(s, &context->queue);
  return wk_ok(s);
}

double wk_metal_seconds(wk_scope *s, wk_context *context, wk_mark *from, wk_mark *to) {
  (void)s, (void)context;
  return to->time - from->time;
}

void wk_metal_unmark(wk_context *context, wk_mark *mark) {
  if (mark->batch > context->queue.retired)
    batch_numbered(&context->queue, mark->batch)->mark = NULL;
  free(mark);
}
