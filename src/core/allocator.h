/* Buffers, and the cache that recycles them.
 *
 * A device has one in-order queue, so a released buffer can be handed out again at once: whoever
 * gets it can only submit work behind that of its last owner. */
#pragma once

#include "core/scope.h"

#include <pthread.h>
#include <stdatomic.h>
#include <wick/device.h>

struct wk_buffer {
  atomic_int references;
  wk_device *device;
  void *memory; /* the backend's handle */
  uintptr_t address;
  size_t size_bytes;     /* as asked for */
  size_t capacity_bytes; /* as held; 0 if the buffer is empty or borrowed */
  wk_buffer *next;       /* in its bin, while cached */
  wk_buffer *next_reserved;
  bool is_cached;
  void (*notify)(void *context); /* of the release of memory that is someone else's, or NULL */
  void *context;
};

enum { WK_BINS_PER_DOUBLING = 16, WK_BIN_COUNT = 64 * WK_BINS_PER_DOUBLING };

typedef struct wk_allocator {
  pthread_mutex_t lock;
  size_t bytes[WK_MEMORY_LIMIT + 1];      /* by wk_memory_figure */
  int64_t counts[WK_MEMORY_FAILURES + 1]; /* by wk_memory_tally */
  size_t max_buffer_bytes;
  size_t high_water_bytes; /* the peak that is never reset, which bounds the cache */
  wk_buffer *bins[WK_BIN_COUNT];
  wk_buffer *reserved; /* every buffer, live or cached */
} wk_allocator;

void wk_allocator_init(wk_allocator *allocator, size_t total_bytes, size_t max_buffer_bytes);

/* A buffer over memory that belongs to someone else. */
wk_buffer *wk_buffer_wrap(wk_scope *s, wk_device *device, void *memory, size_t size_bytes);

/* Work space that recorded launches point at, and that must therefore stay. While a scope has a
 * shelf, the buffers that it asks for are kept there, and lent again once they are released. */
typedef struct wk_shelf {
  wk_buffer **buffers; /* of one device */
  int count;
} wk_shelf;

void wk_shelf_clear(wk_shelf *shelf);
