/* A model's payloads on a device. */
#pragma once

#include "core/device.h"
#include "program/model/model.h"

typedef struct wk_weights {
  const wk_model *model;
  wk_buffer **buffers; /* one for each payload */
  size_t constant_bytes, state_bytes;

  /* The payloads lie in a mapping of wick's own, whose pages can go once they are copied. */
  bool is_mapped;
} wk_weights;

/* Completes `weights`, which has its model. On the host, what is never written stays in place. */
void wk_weights_load(wk_scope *s, wk_weights *weights, wk_device *device,
                     const wk_program_options *options);
void wk_weights_reset(wk_scope *s, const wk_weights *weights);
void wk_weights_free(wk_weights *weights);

/* Whether this is one of the buffers, and no run writes it. */
bool wk_weights_are_constant(const wk_weights *weights, const wk_buffer *buffer);
