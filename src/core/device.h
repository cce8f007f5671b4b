/* What the layers above need from a device, and what a backend must give them. */
#pragma once

#include "core/allocator.h"
#include "core/generator.h"

typedef struct wk_command wk_command;
typedef struct wk_batch wk_batch;
typedef struct wk_convoy wk_convoy;
typedef struct wk_mark wk_mark; /* an event, as its backend or driver likes to keep it */

/* Work runs in submission order. Failures go to `s`; late ones surface at `wait` or `download`. */
typedef struct wk_backend {
  /* Sets `memory`, and `address` if it has a true one. False means that memory is short. */
  bool (*alloc)(wk_device *device, wk_buffer *buffer);
  void (*release)(wk_device *device, wk_buffer *buffer); /* queued work stays valid */

  /* Both are done with `data` when they return. */
  void (*upload)(wk_scope *s, wk_buffer *to, size_t offset_bytes, const void *data,
                 size_t size_bytes);
  void (*download)(wk_scope *s, wk_buffer *from, size_t offset_bytes, void *data,
                   size_t size_bytes);

  void (*submit)(wk_scope *s, wk_device *device, const wk_command *command);
  void (*wait)(wk_scope *s, wk_device *device);

  /* Events. `reach` tells whether the work before a mark is done, and may wait for that. `seconds`
   * gets marks that were reached. */
  wk_mark *(*mark)(wk_scope *s, wk_device *device);
  bool (*reach)(wk_scope *s, wk_device *device, wk_mark *mark, bool wait);
  double (*seconds)(wk_scope *s, wk_device *device, wk_mark *from, wk_mark *to);
  void (*unmark)(wk_device *device, wk_mark *mark);

  /* Optional: a quicker way with a batch than submitting its commands. */
  void (*replay)(wk_scope *s, wk_device *device, wk_batch *batch);
  void (*forget)(wk_device *device, wk_batch *batch);

  /* Optional, and may give NULL. A device that has a stream to give also has true addresses. */
  void *(*stream)(wk_device *device);

  /* Optional: runs a convoy's members together. Without it no command ever waits in one. */
  void (*convey)(wk_scope *s, wk_device *device, const wk_convoy *convoy);
} wk_backend;

struct wk_device {
  const wk_backend *backend;
  const char *driver;
  int index;
  char name[128];
  bool is_host; /* a buffer's `memory` is a host pointer */
  bool has_float64;
  wk_allocator allocator;
  wk_generator generator;
  const struct wk_tracer *_Atomic tracer;

  /* So that `wick selftest` can hold each fast path against the portable code, and name it. */
  bool is_plain;                 /* every fast path is declined */
  const char *_Atomic fast_path; /* the latest that was taken; static text */
};

static inline void wk_device_took(wk_device *device, const char *fast_path) {
  atomic_store_explicit(&device->fast_path, fast_path, memory_order_relaxed);
}

/* Sets up the allocator and the generator. The backend fills in the rest. */
void wk_device_init(wk_device *device, size_t total_bytes, size_t max_buffer_bytes);

/* Fails, with the remedy, if the device cannot hold or compute `dtype`. */
bool wk_device_check_dtype(wk_scope *s, const wk_device *device, wk_dtype dtype);
