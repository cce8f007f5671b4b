/* The inner loops of softmax and normalization. */
#pragma once

#include "cpu/isa.h"
#include "prim/rows.h"

/* The first three go in, and the statistics come out. Weight and bias are tiles or NULL. */
typedef struct wk_norm_row {
  const void *weight, *bias;
  wk_bits epsilon;
  wk_bits mean, scale;
} wk_norm_row;

typedef struct wk_row_loops_of {
  void (*softmax)(void *row, int64_t length, wk_softmax_form form);
  void (*norm)(void *row, int64_t length, wk_norm_row *norm);
} wk_row_loops_of;

/* By compute type, for the floats. */
typedef struct wk_row_loops {
  const wk_row_loops_of *of[WK_DTYPE_COUNT];
} wk_row_loops;
WK_DECLARE_LOOPS(wk_row_loops, wk_row_loops);
