/* A model's payloads on a device. */
#pragma once

#include "core/device.h"
#include "program/buffer_table.h"
#include "program/mapping.h"
#include "program/model/model.h"

typedef struct wk_weights {
  const wk_model *model;
  wk_mapping file;           /* if it is wick's own, its pages can go once they are copied */
  wk_buffer **buffers;       /* one for each payload */
  wk_buffer_table constants; /* those that no run writes */
  size_t constant_bytes, state_bytes;
} wk_weights;

/* Completes `weights`, which has its model and file. On the host, what is never written stays in
 * place. */
void wk_weights_load(wk_scope *s, wk_weights *weights, wk_device *device,
                     const wk_program_options *options);
void wk_weights_reset(wk_scope *s, const wk_weights *weights);
void wk_weights_free(wk_weights *weights);

/* Whether this is one of the buffers, and no run writes it. */
bool wk_weights_are_constant(const wk_weights *weights, const wk_buffer *buffer);

/* Fails if `x` is a view of such a buffer. Which are written was worked out from what the file says
 * of its values, and that may be false. */
bool wk_weights_check_write(wk_scope *s, const wk_weights *weights, const wk_tensor *x);
