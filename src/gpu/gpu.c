/* The device: transfers, dispatch, events, and reporting what kernels ran into. */
#include "gpu/replay.h"

#include <stdio.h>
#include <stdlib.h>

static wk_gpu *gpu_of(wk_device *device) {
  return (wk_gpu *)device;
}

static bool alloc(wk_device *device, wk_buffer *buffer) {
  return gpu_of(device)->driver->alloc(gpu_of(device)->context, buffer);
}

static void release(wk_device *device, wk_buffer *buffer) {
  gpu_of(device)->driver->release(gpu_of(device)->context, buffer);
}

static void clear_fault(wk_scope *s, wk_gpu *gpu) {
  const wk_fault none = {0};
  gpu->driver->upload(s, gpu->context, &gpu->fault, 0, &none, sizeof none);
}

static void report_fault(wk_scope *s, wk_gpu *gpu) {
  if (!gpu->may_have_faulted || !wk_ok(s)) return;
  wk_fault fault = {0};
  gpu->driver->download(s, gpu->context, &gpu->fault, 0, &fault, sizeof fault);
  gpu->may_have_faulted = !wk_ok(s);
  if (!fault.raised) return;
  clear_fault(s, gpu);
  wk_fail_subject(s, (wk_status)fault.status, (const char *)(uintptr_t)fault.op,
                  (wk_subject)fault.subject, fault.index, fault.size);
}

static void upload(wk_scope *s, wk_buffer *to, size_t offset_bytes, const void *data,
                   size_t size_bytes) {
  wk_gpu *gpu = gpu_of(to->device);
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->upload(s, gpu->context, to, offset_bytes, data, size_bytes);
  pthread_mutex_unlock(&gpu->lock);
}

static void download(wk_scope *s, wk_buffer *from, size_t offset_bytes, void *data,
                     size_t size_bytes) {
  wk_gpu *gpu = gpu_of(from->device);
  pthread_mutex_lock(&gpu->lock);
  report_fault(s, gpu);
  if (wk_ok(s)) gpu->driver->download(s, gpu->context, from, offset_bytes, data, size_bytes);
  pthread_mutex_unlock(&gpu->lock);
}

void wk_gpu_run(wk_scope *s, wk_gpu *gpu, const wk_command *command) {
#define RUN(name, type)                                                                            \
  if (command->primitive == WK_PRIM_##name) wk_gpu_##name(s, gpu, &command->name);
  WK_PRIMITIVES(RUN)
}

static void submit(wk_scope *s, wk_device *device, const wk_command *command) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  wk_gpu_run(s, gpu, command);
  pthread_mutex_unlock(&gpu->lock);
}

static void convey(wk_scope *s, wk_device *device, const wk_convoy *convoy) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  wk_gpu_convey(s, gpu, convoy);
  pthread_mutex_unlock(&gpu->lock);
}

static void replay(wk_scope *s, wk_device *device, wk_batch *batch) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  wk_gpu_replay(s, gpu, batch);
  pthread_mutex_unlock(&gpu->lock);
}

static void forget(wk_device *device, wk_batch *batch) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  wk_gpu_forget(gpu, batch);
  pthread_mutex_unlock(&gpu->lock);
}

static void wait_for_queue(wk_scope *s, wk_device *device) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->wait(s, gpu->context);
  report_fault(s, gpu);
  pthread_mutex_unlock(&gpu->lock);
}

static wk_mark *mark_queue(wk_scope *s, wk_device *device) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  wk_mark *mark = gpu->driver->mark(s, gpu->context);
  pthread_mutex_unlock(&gpu->lock);
  return mark;
}

static bool reach(wk_scope *s, wk_device *device, wk_mark *mark, bool wait) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  bool reached = gpu->driver->reach(s, gpu->context, mark, wait);
  pthread_mutex_unlock(&gpu->lock);
  return reached;
}

static double seconds(wk_scope *s, wk_device *device, wk_mark *from, wk_mark *to) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  double between = gpu->driver->seconds(s, gpu->context, from, to);
  pthread_mutex_unlock(&gpu->lock);
  return between;
}

static void unmark(wk_device *device, wk_mark *mark) {
  wk_gpu *gpu = gpu_of(device);
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->unmark(gpu->context, mark);
  pthread_mutex_unlock(&gpu->lock);
}

static void *stream_of(wk_device *device) {
  const wk_gpu *gpu = gpu_of(device);
  return gpu->driver->stream ? gpu->driver->stream(gpu->context) : NULL;
}

static const wk_backend backend = {alloc,          release,    upload,    download, submit,
                                   wait_for_queue, mark_queue, reach,     seconds,  unmark,
                                   replay,         forget,     stream_of, convey};

wk_device *wk_gpu_open(wk_scope *s, const wk_driver *driver, int index) {
  wk_gpu *gpu = wk_host_alloc(s, sizeof *gpu);
  if (!gpu) return NULL;
  gpu->driver = driver;
  gpu->context = driver->open(s, index, &gpu->facts);
  gpu->kernels.capacity = WK_KERNEL_CAPACITY;
  gpu->fault.capacity_bytes = sizeof(wk_fault);
  if (wk_ok(s) && !driver->alloc(gpu->context, &gpu->fault))
    wk_fail(s, WK_ERROR_MEMORY, "out of memory on %s before the first tensor", gpu->facts.name);
  if (wk_ok(s)) clear_fault(s, gpu);
  if (!wk_ok(s)) {
    free(gpu);
    return NULL;
  }

  wk_device *device = &gpu->device;
  device->backend = &backend;
  device->driver = driver->name;
  device->index = index;
  device->has_float64 = gpu->facts.has_float64;
  snprintf(device->name, sizeof device->name, "%s", gpu->facts.name);
  wk_device_init(device, gpu->facts.memory_bytes, gpu->facts.max_buffer_bytes);
  pthread_mutex_init(&gpu->lock, NULL);
  return device;
}
