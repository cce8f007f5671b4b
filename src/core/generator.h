/* Random state. It lives on the device, so that recorded work draws new numbers at each replay. */
#pragma once

#include "core/scope.h"

#include <pthread.h>
#include <wick/device.h>

struct wk_generator {
  pthread_mutex_t lock;
  uint64_t seed;
  uint64_t offset;  /* out of date while there is a `state` */
  wk_tensor *state; /* int64 [seed, offset] on the device that drew last, or NULL */
};

/* The state on `device`, borrowed. Hold the lock until the draw and its advance are submitted. */
wk_tensor *wk_generator_state(wk_scope *s, wk_generator *generator, wk_device *device);
