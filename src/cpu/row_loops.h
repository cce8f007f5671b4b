/* The inner loops of sums, softmax and normalization, on contiguous floats as they are stored. */
#pragma once

#include "cpu/isa.h"
#include "prim/reduce.h"
#include "prim/rows.h"

/* out = (in - mean) * scale + bias, on a run of `run` elements for each channel in turn. The arrays
 * are of the compute type. */
typedef struct wk_affine {
  int64_t channels, run;
  const void *mean, *scale, *bias;
} wk_affine;

/* The weight and the bias are arrays of the compute type. The statistics come out. */
typedef struct wk_norm_row {
  const void *weight, *bias;
  bool centers;
  wk_bits epsilon;
  wk_bits mean, scale;
} wk_norm_row;

/* For a norm, `weight` is an array of the compute type, and the statistics are this row's. */
typedef struct wk_gradient_row {
  wk_gradient_form form;
  const void *values, *weight;
  const void *mean, *scale; /* the first may be NULL */
} wk_gradient_row;

typedef struct wk_row_loops_of {
  /* The sum of the measures. Only a deviation reads `center`. */
  wk_bits (*sum)(const void *in, int64_t length, wk_measure measure, wk_bits center);

  /* `scratch` holds a row of the compute type. */
  void (*softmax)(void *out, const void *in, int64_t length, wk_softmax_form form, void *scratch);
  void (*norm)(void *out, const void *in, int64_t length, wk_norm_row *norm);
  void (*gradient)(void *out, const void *in, int64_t length, const wk_gradient_row *row);

  /* Runs `begin` to `end` of the whole. */
  void (*affine)(void *out, const void *in, int64_t begin, int64_t end, const wk_affine *by);
} wk_row_loops_of;

/* By dtype, and NULL for all but the floats. */
typedef struct wk_row_loops {
  const wk_row_loops_of *of[WK_DTYPE_COUNT];
} wk_row_loops;
WK_DECLARE_LOOPS(wk_row_loops, wk_row_loops);
