/* A buffer's `memory` is its slot. */
#include "program/recorder.h"

#include <stdlib.h>
#include <string.h>

static wk_recorder *recorder_of(wk_device *device) {
  return (wk_recorder *)device;
}

/* Takes over one reference. */
static bool hold(wk_scope *s, wk_recorder *recorder, wk_buffer *buffer) {
  recorder->held =
      wk_host_grow(s, (void *)recorder->held, recorder->held_count, sizeof(wk_buffer *));
  if (wk_ok(s))
    recorder->held[recorder->held_count++] = buffer;
  else
    wk_buffer_release(buffer);
  return wk_ok(s);
}

wk_buffer *wk_recorder_buffer(wk_scope *s, wk_recorder *recorder, wk_slot *slot) {
  wk_buffer *buffer =
      slot ? wk_buffer_wrap(s, &recorder->device, slot, slot->buffer.size_bytes) : 0;
  return buffer && hold(s, recorder, buffer) ? buffer : NULL;
}

wk_slot *wk_recorder_slot(wk_scope *s, wk_recorder *recorder, wk_buffer *buffer) {
  if (!buffer->memory && hold(s, recorder, wk_buffer_retain(buffer)))
    buffer->memory = wk_tape_add_slot(s, recorder->tape, WK_TEMPORARY, buffer->size_bytes);
  return buffer->memory;
}

static bool alloc(wk_device *device, wk_buffer *buffer) {
  (void)device;
  buffer->address = 1; /* or it would use up pretend ones */
  return true;
}

static void release(wk_device *device, wk_buffer *buffer) {
  (void)device, (void)buffer;
}

static void meet_host(wk_scope *s, wk_device *device) {
  recorder_of(device)->meets_host = true;
  wk_fail(s, WK_ERROR_UNSUPPORTED, "a recording has no values");
}

static void upload(wk_scope *s, wk_buffer *to, size_t offset_bytes, const void *data,
                   size_t size_bytes) {
  (void)offset_bytes, (void)data, (void)size_bytes;
  meet_host(s, to->device);
}

static void download(wk_scope *s, wk_buffer *from, size_t offset_bytes, void *data,
                     size_t size_bytes) {
  upload(s, from, offset_bytes, data, size_bytes);
}

static void submit(wk_scope *s, wk_device *device, const wk_command *command) {
  wk_recorder *recorder = recorder_of(device);
  wk_command copy = *command;
  wk_accesses accesses = wk_accesses_of(&copy);
  for (int i = 0; i < accesses.count; i++) {
    wk_operand *operand = accesses.each[i].operand;
    operand->buffer = (wk_buffer *)wk_recorder_slot(s, recorder, operand->buffer);
  }
  if (wk_ok(s) && copy.primitive == WK_PRIM_attention && recorder->see_attention)
    recorder->see_attention(s, recorder, &copy.attention);
  if (wk_ok(s)) wk_tape_append(s, recorder->tape, &copy, recorder->op);
}

static const wk_backend backend = {alloc, release, upload, download, submit, meet_host};

wk_recorder *wk_recorder_open(wk_scope *s, wk_tape *tape) {
  wk_recorder *recorder = wk_ok(s) ? wk_host_alloc(s, sizeof *recorder) : NULL;
  if (!recorder) return NULL;
  const wk_device *real = tape->device;
  wk_device *device = &recorder->device;
  recorder->tape = tape;
  device->backend = &backend;
  device->driver = real->driver;
  device->index = real->index;
  device->is_host = real->is_host;
  device->has_float64 = real->has_float64;
  memcpy(device->name, real->name, sizeof device->name);
  wk_device_init(device, SIZE_MAX, real->allocator.max_buffer_bytes);

  recorder->random = wk_tape_add_slot(s, tape, WK_GIVEN, 2 * sizeof(int64_t));
  wk_buffer *state = wk_recorder_buffer(s, recorder, recorder->random);
  wk_frame frame = wk_frame_open(s);
  device->generator.state =
      wk_tensor_retain(wk_tensor_from_buffer(s, state, WK_INT64, 0, WK_DIMS(2), WK_DIMS(1)));
  wk_frame_close(s, frame, NULL);
  return recorder;
}

void wk_recorder_close(wk_recorder *recorder) {
  if (!recorder) return;
  wk_tensor_release(recorder->device.generator.state);
  for (int i = 0; i < recorder->held_count; i++)
    wk_buffer_release(recorder->held[i]);
  wk_memory_empty_cache(&recorder->device);
  pthread_mutex_destroy(&recorder->device.allocator.lock);
  pthread_mutex_destroy(&recorder->device.generator.lock);
  free((void *)recorder->held);
  free(recorder);
}
