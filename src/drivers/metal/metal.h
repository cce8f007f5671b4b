/* What the parts of the metal driver share. It has not run on Apple hardware: docs/devices.md says
 * what was checked instead. */
#pragma once

#include "drivers/drivers.h"
#include "drivers/metal/messages.h"

/* A wk_buffer's `memory`: shared storage, which the host reads and writes in place. */
typedef struct wk_metal_memory {
  wk_id buffer;
  char *contents;
  uint64_t last_batch; /* the latest that uses it */
} wk_metal_memory;

struct wk_compiled {
  wk_id pipeline;
  size_t max_threads;
};

/* Launches are gathered in batches, a command buffer each, which are numbered from 1. Those up to
 * `retired` are known to be over, those up to `committed` are the GPU's, and the next is open. */
enum { WK_BATCHES_IN_FLIGHT = 16 };
typedef struct wk_metal_queue {
  wk_id queue, event;
  uint64_t retired, committed;
  struct wk_batch {
    wk_id commands;
    wk_mark *mark; /* at its end, or NULL */
  } in_flight[WK_BATCHES_IN_FLIGHT];

  wk_id commands, encoder; /* of the open batch; NULL until they are needed */
  int launch_count;
  size_t touched_bytes;

  double end_time;  /* of the retired batches */
  wk_status status; /* with `reason`, the first failure that has not been reported */
  char reason[512];
} wk_metal_queue;

struct wk_context {
  wk_id device, options;
  bool has_simdgroups; /* shuffles and matrices, in groups of 32 lanes */
  wk_metal_queue queue;
};

/* queue.c: the wk_driver functions of these names. */
void wk_metal_upload(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                     const void *data, size_t size_bytes);
void wk_metal_download(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                       void *data, size_t size_bytes);
void wk_metal_launch(wk_scope *s, wk_context *context, wk_compiled *kernel,
                     const wk_launch *launch);
void wk_metal_launch_shader(wk_scope *s, wk_context *context, wk_compiled *kernel,
                            const wk_shader_grid *launch);
void wk_metal_wait(wk_scope *s, wk_context *context);
wk_mark *wk_metal_mark(wk_scope *s, wk_context *context);
bool wk_metal_reach(wk_scope *s, wk_context *context, wk_mark *mark, bool wait);
double wk_metal_seconds(wk_scope *s, wk_context *context, wk_mark *from, wk_mark *to);
void wk_metal_unmark(wk_context *context, wk_mark *mark);
