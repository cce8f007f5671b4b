#include "program/weights.h"

#include "core/tensor.h"

#include <stdlib.h>

/* Large enough for a transfer's full speed, and small beside any model that minds its memory. */
enum { PIECE_BYTES = 16 << 20 };

typedef struct progress {
  const wk_program_options *options;
  size_t done_bytes, total_bytes;
} progress;

static bool stays_in_place(const wk_device *device, const wk_payload *payload) {
  enum { WIDEST_ELEMENT_BYTES = 16 };
  return device->is_host && !payload->is_written &&
         (uintptr_t)payload->data % WIDEST_ELEMENT_BYTES == 0;
}

static void copy_payload(wk_scope *s, const wk_weights *weights, int index, progress *shown) {
  const wk_payload *payload = &weights->model->payloads[index];
  wk_buffer *buffer = weights->buffers[index];
  bool is_mapped =
      (uintptr_t)payload->data - (uintptr_t)weights->file.data < weights->file.size_bytes;
  for (size_t at = 0; at < payload->size_bytes && wk_ok(s); at += PIECE_BYTES) {
    const char *piece = (const char *)payload->data + at;
    size_t size_bytes = (size_t)wk_lesser(PIECE_BYTES, (int64_t)(payload->size_bytes - at));
    if (is_mapped) wk_mapping_fetch(piece, size_bytes);
    buffer->device->backend->upload(s, buffer, at, piece, size_bytes);
    if (is_mapped) wk_mapping_forget(piece, size_bytes);
    if (!shown || !shown->options->progress) continue;
    shown->done_bytes += size_bytes;
    shown->options->progress(shown->options->context, shown->done_bytes, shown->total_bytes);
  }
}

void wk_weights_load(wk_scope *s, wk_weights *weights, wk_device *device,
                     const wk_program_options *options) {
  const wk_model *model = weights->model;
  weights->buffers = wk_host_alloc(s, (size_t)model->payload_count * sizeof(wk_buffer *));
  progress shown = {options};
  for (int i = 0; i < model->payload_count; i++) {
    const wk_payload *payload = &model->payloads[i];
    *(payload->is_written ? &weights->state_bytes : &weights->constant_bytes) +=
        payload->size_bytes;
    if (!stays_in_place(device, payload)) shown.total_bytes += payload->size_bytes;
  }
  for (int i = 0; i < model->payload_count && wk_ok(s); i++) {
    const wk_payload *payload = &model->payloads[i];
    if (stays_in_place(device, payload)) {
      weights->buffers[i] = wk_buffer_wrap(s, device, (void *)payload->data, payload->size_bytes);
    } else {
      weights->buffers[i] = wk_buffer_create(s, device, payload->size_bytes);
      copy_payload(s, weights, i, &shown);
    }
    if (!payload->is_written) wk_buffer_table_enter(s, &weights->constants, weights->buffers[i], i);
  }
}

void wk_weights_reset(wk_scope *s, const wk_weights *weights) {
  for (int i = 0; i < weights->model->payload_count; i++)
    if (weights->model->payloads[i].is_written) copy_payload(s, weights, i, NULL);
}

void wk_weights_free(wk_weights *weights) {
  for (int i = 0; weights->buffers && i < weights->model->payload_count; i++)
    wk_buffer_release(weights->buffers[i]);
  free((void *)weights->buffers);
  wk_buffer_table_free(&weights->constants);
}

bool wk_weights_are_constant(const wk_weights *weights, const wk_buffer *buffer) {
  return wk_buffer_table_get(&weights->constants, buffer) >= 0;
}

bool wk_weights_check_write(wk_scope *s, const wk_weights *weights, const wk_tensor *x) {
  if (wk_weights_are_constant(weights, (wk_is_sparse(x) ? x->values : x)->buffer))
    wk_fail(s, WK_ERROR_VALUE, "the model writes a stored tensor that its file shows as constant");
  return wk_ok(s);
}
