#include "core/allocator.h"

#include "core/device.h"

#include <stdlib.h>
#include <string.h>

enum { MIN_CAPACITY_BYTES = 256, FREE_CACHE_BYTES = 256 << 20 };

/* For buffers that have no address. These start above any that a process can map, and are never
 * reused, so that programs which find shared weights by address keep working. */
static atomic_uintptr_t next_pretend_address = (uintptr_t)1 << 58;

/* Capacities step by a sixteenth of a power of two, so at most that much is wasted. */
static size_t step_for(size_t size_bytes) {
  int64_t step = wk_ceil_power((int64_t)size_bytes) / 2 / WK_BINS_PER_DOUBLING;
  return (size_t)wk_greater(step, MIN_CAPACITY_BYTES);
}

static size_t capacity_for(size_t size_bytes) {
  return (size_t)wk_round_up((int64_t)size_bytes, (int64_t)step_for(size_bytes));
}

static wk_buffer **bin_for(wk_allocator *allocator, size_t capacity_bytes) {
  size_t doublings = 63 - (size_t)__builtin_clzll(capacity_bytes);
  size_t step = (capacity_bytes >> (doublings - 4)) - WK_BINS_PER_DOUBLING;
  return &allocator->bins[doublings * WK_BINS_PER_DOUBLING + step];
}

static void raise_to(size_t *peak, size_t value) {
  if (value > *peak) *peak = value;
}

void wk_allocator_init(wk_allocator *allocator, size_t total_bytes, size_t max_buffer_bytes) {
  pthread_mutex_init(&allocator->lock, NULL);
  allocator->bytes[WK_MEMORY_TOTAL] = total_bytes;
  allocator->bytes[WK_MEMORY_LIMIT] = total_bytes;
  /* The largest capacity that the device can give. */
  size_t most_bytes = max_buffer_bytes < total_bytes ? max_buffer_bytes : total_bytes;
  size_t step_bytes = step_for(most_bytes);
  allocator->max_buffer_bytes = most_bytes / step_bytes * step_bytes;
}

static void drop_cached(wk_device *device) {
  wk_allocator *allocator = &device->allocator;
  memset((void *)allocator->bins, 0, sizeof allocator->bins);
  for (wk_buffer **link = &allocator->reserved; *link;) {
    wk_buffer *buffer = *link;
    if (!buffer->is_cached) {
      link = &buffer->next_reserved;
      continue;
    }
    *link = buffer->next_reserved;
    allocator->bytes[WK_MEMORY_RESERVED] -= buffer->capacity_bytes;
    device->backend->release(device, buffer);
    free(buffer);
  }
}

static wk_buffer *reserve(wk_device *device, size_t capacity_bytes) {
  wk_allocator *allocator = &device->allocator;
  size_t reserved_bytes = allocator->bytes[WK_MEMORY_RESERVED] + capacity_bytes;
  bool is_allowed = reserved_bytes <= allocator->bytes[WK_MEMORY_LIMIT];
  wk_buffer *buffer = is_allowed ? calloc(1, sizeof *buffer) : NULL;
  if (!buffer) return NULL;
  buffer->device = device;
  buffer->capacity_bytes = capacity_bytes;
  if (!device->backend->alloc(device, buffer)) {
    free(buffer);
    return NULL;
  }
  if (!buffer->address) buffer->address = atomic_fetch_add(&next_pretend_address, capacity_bytes);
  buffer->next_reserved = allocator->reserved;
  allocator->reserved = buffer;
  allocator->bytes[WK_MEMORY_RESERVED] = reserved_bytes;
  raise_to(&allocator->bytes[WK_MEMORY_PEAK_RESERVED], reserved_bytes);
  return buffer;
}

static wk_buffer *take(wk_device *device, size_t capacity_bytes) {
  wk_allocator *allocator = &device->allocator;
  wk_buffer **bin = bin_for(allocator, capacity_bytes);
  wk_buffer *buffer = *bin;
  if (buffer) {
    *bin = buffer->next;
    buffer->is_cached = false;
    return buffer;
  }
  /* Shapes that keep growing leave bins behind that nobody asks for again. */
  size_t idle_bytes = allocator->bytes[WK_MEMORY_RESERVED] - allocator->bytes[WK_MEMORY_ALLOCATED];
  if (idle_bytes > FREE_CACHE_BYTES + 2 * allocator->high_water_bytes) drop_cached(device);
  buffer = reserve(device, capacity_bytes);
  if (buffer) return buffer;
  allocator->counts[WK_MEMORY_RETRIES]++;
  drop_cached(device);
  return reserve(device, capacity_bytes);
}

wk_buffer *wk_buffer_wrap(wk_scope *s, wk_device *device, void *memory, size_t size_bytes) {
  wk_buffer *buffer = wk_ok(s) ? wk_host_alloc(s, sizeof *buffer) : NULL;
  if (!buffer) return NULL;
  atomic_init(&buffer->references, 1);
  buffer->device = device;
  buffer->memory = memory;
  buffer->address = (uintptr_t)memory;
  buffer->size_bytes = size_bytes;
  return buffer;
}

static wk_buffer *allocate(wk_scope *s, wk_device *device, size_t size_bytes) {
  if (size_bytes == 0) return wk_buffer_wrap(s, device, NULL, 0);

  wk_allocator *allocator = &device->allocator;
  size_t *allocated_bytes = &allocator->bytes[WK_MEMORY_ALLOCATED];
  pthread_mutex_lock(&allocator->lock);
  bool possible = size_bytes <= allocator->max_buffer_bytes;
  wk_buffer *buffer = possible ? take(device, capacity_for(size_bytes)) : NULL;
  if (buffer) {
    atomic_init(&buffer->references, 1);
    buffer->size_bytes = size_bytes;
    *allocated_bytes += buffer->capacity_bytes;
    raise_to(&allocator->bytes[WK_MEMORY_PEAK_ALLOCATED], *allocated_bytes);
    raise_to(&allocator->high_water_bytes, *allocated_bytes);
  } else {
    allocator->counts[WK_MEMORY_FAILURES]++;
    wk_fail(s, WK_ERROR_MEMORY,
            "out of memory on %s:%d (%s): tried to allocate %.1f MiB, with %.1f MiB in use of "
            "%.1f MiB allowed, and at most %.1f MiB in one buffer",
            device->driver, device->index, device->name, (double)size_bytes / 0x1p20,
            (double)*allocated_bytes / 0x1p20, (double)allocator->bytes[WK_MEMORY_LIMIT] / 0x1p20,
            (double)allocator->max_buffer_bytes / 0x1p20);
  }
  pthread_mutex_unlock(&allocator->lock);
  return buffer;
}

static wk_buffer *lend(wk_scope *s, wk_shelf *shelf, wk_device *device, size_t size_bytes) {
  for (int i = 0; i < shelf->count; i++) {
    wk_buffer *buffer = shelf->buffers[i];
    if (buffer->references == 1 && buffer->size_bytes >= size_bytes)
      return wk_buffer_retain(buffer);
  }
  shelf->buffers = wk_host_grow(s, (void *)shelf->buffers, shelf->count, sizeof(wk_buffer *));
  wk_buffer *buffer = wk_ok(s) ? allocate(s, device, size_bytes) : NULL;
  if (buffer) shelf->buffers[shelf->count++] = wk_buffer_retain(buffer);
  return buffer;
}

void wk_shelf_clear(wk_shelf *shelf) {
  while (shelf->count)
    wk_buffer_release(shelf->buffers[--shelf->count]);
  free((void *)shelf->buffers);
  shelf->buffers = NULL;
}

wk_buffer *wk_buffer_create(wk_scope *s, wk_device *device, size_t size_bytes) {
  if (!device) wk_fail(s, WK_ERROR_VALUE, "expected a device, got NULL");
  if (!device || !wk_ok(s)) return NULL;
  return s->shelf ? lend(s, s->shelf, device, size_bytes) : allocate(s, device, size_bytes);
}

wk_buffer *wk_buffer_retain(wk_buffer *buffer) {
  if (buffer) atomic_fetch_add_explicit(&buffer->references, 1, memory_order_relaxed);
  return buffer;
}

void wk_buffer_release(wk_buffer *buffer) {
  if (!buffer || atomic_fetch_sub(&buffer->references, 1) > 1) return;
  if (buffer->capacity_bytes == 0) {
    if (buffer->notify) buffer->notify(buffer->context);
    free(buffer);
    return;
  }
  wk_allocator *allocator = &buffer->device->allocator;
  pthread_mutex_lock(&allocator->lock);
  wk_buffer **bin = bin_for(allocator, buffer->capacity_bytes);
  buffer->is_cached = true;
  buffer->next = *bin;
  *bin = buffer;
  allocator->bytes[WK_MEMORY_ALLOCATED] -= buffer->capacity_bytes;
  pthread_mutex_unlock(&allocator->lock);
}

void wk_buffer_on_release(wk_buffer *buffer, void (*notify)(void *context), void *context) {
  if (!buffer) return;
  buffer->notify = notify;
  buffer->context = context;
}

size_t wk_buffer_bytes(const wk_buffer *buffer) {
  return buffer ? buffer->size_bytes : 0;
}

uintptr_t wk_buffer_address(const wk_buffer *buffer) {
  return buffer ? buffer->address : 0;
}

wk_buffer *wk_buffer_find(wk_device *device, uintptr_t address) {
  if (!device) return NULL;
  pthread_mutex_lock(&device->allocator.lock);
  wk_buffer *buffer = device->allocator.reserved;
  while (buffer && (buffer->is_cached || address - buffer->address >= buffer->size_bytes))
    buffer = buffer->next_reserved;
  pthread_mutex_unlock(&device->allocator.lock);
  return buffer;
}

size_t wk_memory_bytes(wk_device *device, wk_memory_figure figure) {
  if (!device || (unsigned)figure > WK_MEMORY_LIMIT) return 0;
  pthread_mutex_lock(&device->allocator.lock);
  size_t size_bytes = device->allocator.bytes[figure];
  pthread_mutex_unlock(&device->allocator.lock);
  return size_bytes;
}

void wk_memory_reset_peaks(wk_device *device) {
  if (!device) return;
  size_t *bytes = device->allocator.bytes;
  pthread_mutex_lock(&device->allocator.lock);
  bytes[WK_MEMORY_PEAK_ALLOCATED] = bytes[WK_MEMORY_ALLOCATED];
  bytes[WK_MEMORY_PEAK_RESERVED] = bytes[WK_MEMORY_RESERVED];
  pthread_mutex_unlock(&device->allocator.lock);
}

int64_t wk_memory_count(wk_device *device, wk_memory_tally tally) {
  if (!device || (unsigned)tally > WK_MEMORY_FAILURES) return 0;
  pthread_mutex_lock(&device->allocator.lock);
  int64_t count = device->allocator.counts[tally];
  pthread_mutex_unlock(&device->allocator.lock);
  return count;
}

void wk_memory_reset_counts(wk_device *device) {
  if (!device) return;
  pthread_mutex_lock(&device->allocator.lock);
  memset(device->allocator.counts, 0, sizeof device->allocator.counts);
  pthread_mutex_unlock(&device->allocator.lock);
}

void wk_memory_empty_cache(wk_device *device) {
  if (!device) return;
  pthread_mutex_lock(&device->allocator.lock);
  drop_cached(device);
  pthread_mutex_unlock(&device->allocator.lock);
}

void wk_memory_set_limit(wk_device *device, size_t limit_bytes) {
  if (!device) return;
  pthread_mutex_lock(&device->allocator.lock);
  device->allocator.bytes[WK_MEMORY_LIMIT] = limit_bytes;
  drop_cached(device); /* or a cached buffer could be handed out beyond the limit */
  pthread_mutex_unlock(&device->allocator.lock);
}
