/* Softmax and normalization, which work on whole rows. */
#pragma once

#include "core/device.h"
#include "prim/arguments.h"
#include "prim/loop.h"

/* `count` contiguous rows of `length` elements, in and out. */
typedef struct wk_rows {
  wk_operand out, in;
  int64_t count, length;
} wk_rows;

wk_tensor *wk_swap_with_last(wk_scope *s, wk_tensor *x, int dim);

/* Completes `rows`, which lies inside `command`, with the rows of `x` along `dim` and a result of
 * `dtype`, and submits that. */
wk_tensor *wk_submit_rows(wk_scope *s, wk_command *command, wk_rows *rows, wk_tensor *x, int dim,
                          wk_dtype dtype);

typedef enum wk_softmax_form {
  WK_SOFTMAX_PLAIN,
  WK_SOFTMAX_LOG,
  WK_SOFTMAX_SAFE, /* a row of -inf gives zeros */
} wk_softmax_form;

typedef struct wk_softmax_command {
  wk_rows rows;
  wk_softmax_form form;
} wk_softmax_command;

typedef enum wk_norm_form {
  WK_NORM_LAYER,    /* by each row's mean and variance */
  WK_NORM_RMS,      /* by each row's mean square */
  WK_NORM_CHANNELS, /* by a given mean and variance for each channel */
} wk_norm_form;

/* out = (in - mean) / sqrt(variance + epsilon) * weight + bias. A row is a run of `run` elements
 * for each channel, and `weight` and `bias`, unless absent, have a value for each channel.
 *
 * By channels, `mean` and `spread` are read, and the second is the variance. In the other forms
 * `run` is 1, and each is absent, or is of the compute type and gets the rows' means or their
 * 1 / sqrt(variance + epsilon). */
typedef struct wk_norm_command {
  wk_rows rows;
  wk_norm_form form;
  int64_t run;
  wk_dtype parameter_dtype; /* of those that are read */
  wk_operand weight, bias, mean, spread;
  wk_bits epsilon;
} wk_norm_command;

/* The same in tensors. Parameters that are read may have any strides and any float dtype. */
typedef struct wk_normalization {
  wk_norm_form form;
  int64_t length, run;
  wk_dtype parameter_dtype;
  wk_tensor *weight, *bias, *mean, *spread;
  double epsilon;
} wk_normalization;

typedef enum wk_gradient_form {
  WK_OF_SOFTMAX,
  WK_OF_LOG_SOFTMAX,
  WK_OF_NORM, /* a layer norm if there are means, and else an RMS norm */
} wk_gradient_form;

/* The gradient of an input, from that of the result, which is `in`. `values` are rows of the same
 * dtype: a softmax's result, or a norm's input. A norm has its statistics in the compute type, and
 * may have a weight in that or the rows' own. */
typedef struct wk_row_gradient_command {
  wk_rows rows;
  wk_gradient_form form;
  wk_operand values, weight, mean, scale;
} wk_row_gradient_command;

/* Along `dim`. The result has the shape of `x`. */
wk_tensor *wk_prim_softmax(wk_scope *s, wk_tensor *x, int dim, wk_softmax_form form);

/* `out` and `x` are dense, with their elements in the same order. */
void wk_prim_norm(wk_scope *s, wk_tensor *out, wk_tensor *x, wk_normalization how);

/* As a new contiguous tensor. Of `how`, a softmax has only the length. */
wk_tensor *wk_prim_row_gradient(wk_scope *s, wk_tensor *gradient, wk_tensor *values,
                                wk_gradient_form form, wk_normalization how);
