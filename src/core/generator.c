#include "core/generator.h"

#include "core/device.h"
#include "core/tensor.h"

#include <stdlib.h>

wk_generator *wk_generator_create(wk_scope *s, uint64_t seed) {
  wk_generator *generator = wk_ok(s) ? wk_host_alloc(s, sizeof *generator) : NULL;
  if (!generator) return NULL;
  pthread_mutex_init(&generator->lock, NULL);
  generator->seed = seed;
  return generator;
}

void wk_generator_destroy(wk_generator *generator) {
  if (!generator) return;
  wk_tensor_release(generator->state);
  pthread_mutex_destroy(&generator->lock);
  free(generator);
}

void wk_generator_set(wk_generator *generator, uint64_t seed, uint64_t offset) {
  if (!generator) return;
  pthread_mutex_lock(&generator->lock);
  wk_tensor_release(generator->state);
  generator->state = NULL;
  generator->seed = seed;
  generator->offset = offset;
  pthread_mutex_unlock(&generator->lock);
}

uint64_t wk_generator_seed(wk_generator *generator) {
  if (!generator) return 0;
  pthread_mutex_lock(&generator->lock);
  uint64_t seed = generator->seed;
  pthread_mutex_unlock(&generator->lock);
  return seed;
}

static void fetch_offset(wk_scope *s, wk_generator *generator) {
  const wk_tensor *state = generator->state;
  if (state && wk_ok(s))
    state->device->backend->download(s, state->buffer, sizeof(uint64_t), &generator->offset,
                                     sizeof(uint64_t));
}

uint64_t wk_generator_offset(wk_scope *s, wk_generator *generator) {
  if (!generator) return 0;
  pthread_mutex_lock(&generator->lock);
  fetch_offset(s, generator);
  uint64_t offset = generator->offset;
  pthread_mutex_unlock(&generator->lock);
  return offset;
}

wk_tensor *wk_generator_state(wk_scope *s, wk_generator *generator, wk_device *device) {
  if (generator->state && generator->state->device == device) return generator->state;
  fetch_offset(s, generator);
  uint64_t words[] = {generator->seed, generator->offset};
  wk_tensor *state = wk_new(s, device, WK_INT64, WK_DIMS(2));
  if (wk_ok(s)) device->backend->upload(s, state->buffer, 0, words, sizeof words);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor_release(generator->state);
  generator->state = wk_tensor_retain(state);
  return state;
}
