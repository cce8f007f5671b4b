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

/* Layer normalization. All but `rows` have one dtype, and `weight` and `bias` may be absent. */
typedef struct wk_norm_command {
  wk_rows rows;
  wk_operand weight, bias, mean, scale;
  wk_bits epsilon;
} wk_norm_command;

/* Along `dim`. The result has the shape of `x`. */
wk_tensor *wk_prim_softmax(wk_scope *s, wk_tensor *x, int dim, wk_softmax_form form);

/* Normalizes each run of `length` elements into contiguous results: values, mean and scale. */
void wk_prim_norm(wk_scope *s, wk_triple out, wk_tensor *x, int64_t length, wk_tensor *weight,
                  wk_tensor *bias, double epsilon);
