/* The inner loops of matrix products, which convolutions and attention are made of too.
 *
 * Sums are in the compute type. The second factor is first packed into panels a few registers wide.
 * The first is read where it lies, a strip of rows at a time, through a table of addresses, so its
 * rows can as well be the windows of an image. */
#pragma once

#include "cpu/isa.h"
#include "prim/arguments.h"

/* The rows whose sums are in registers together, and the most in one call. */
enum { WK_STRIP_ROWS = 6, WK_BAND_ROWS = 48 };

/* A matrix in host memory. */
typedef struct wk_array {
  char *data;
  wk_dtype dtype;
  int64_t row, column; /* strides */
} wk_array;

static inline wk_array wk_array_at(wk_array array, int64_t row, int64_t column) {
  array.data += (row * array.row + column * array.column) * wk_width(array.dtype);
  return array;
}

static inline wk_array wk_transposed(wk_array array) {
  return (wk_array){array.data, array.dtype, array.column, array.row};
}

/* A matrix of `depth` rows in the compute type, panel after panel. */
typedef struct wk_packed {
  char *data;
  int64_t depth, columns;
} wk_packed;

/* Where each row of a band has one run of its elements, up to a whole number of strips. */
typedef uintptr_t wk_run[WK_BAND_ROWS];

/* sums = a @ b, or the sums are added to. A row of `a` is `run_count` runs of `run_length` adjacent
 * elements, which start `skipped` elements after their addresses. Whole registers of sums are
 * written. */
typedef struct wk_band {
  wk_array sums;
  wk_run *runs;
  int64_t rows, run_count, run_length;
  wk_packed b;
  bool adds;
  int64_t skipped;
} wk_band;

/* out[m, n] += a[m, k] @ b, where `a` has adjacent columns in the compute type. */
typedef struct wk_thin_product {
  void *out;
  const void *a, *b;
  int64_t m, n, k;
  int64_t out_row, a_row; /* strides */
  int64_t b_line;         /* the stride of `b` that is not 1 */
} wk_thin_product;

/* alpha * sums + beta * addend. A scalar of 1 and an absent addend are NULL. */
typedef struct wk_ending {
  const wk_bits *alpha, *beta;
  wk_array addend;
} wk_ending;

/* The loops of one stored type. */
typedef struct wk_product_loops_of {
  int64_t lane_count, panel_columns; /* the elements in a register, and across a panel */

  /* Into adjacent columns of the compute type; into `b` from row `first` on; and out of adjacent
   * columns of sums, which it overwrites, and which may be `out` itself. */
  void (*widen)(wk_array to, wk_array from, int64_t rows, int64_t columns);
  void (*pack)(wk_packed b, int64_t first, wk_array from, int64_t rows);
  void (*finish)(wk_array out, wk_array sums, int64_t rows, int64_t columns,
                 const wk_ending *ending);

  void (*multiply)(const wk_band *band); /* the runs have the compute type */

  /* Each column is a product of its own, to which a run gives one element of the stored type.
   * Whole registers are read, of the runs and of `b`, which has a row for each run. */
  void (*multiply_columns)(const wk_band *band, wk_array b);

  /* out[i] = the sum of weights[t] * in[i + offsets[t]], in the compute type and whole panels. */
  void (*correlate)(void *out, const void *in, int64_t count, const void *weights,
                    const int64_t *offsets, int64_t taps);

  void (*dots)(const wk_thin_product *product);  /* the columns of b are contiguous */
  void (*axpys)(const wk_thin_product *product); /* the rows of b are contiguous */
} wk_product_loops_of;

/* A softmax over a row that comes in parts, for attention. `peak` is the greatest score so far, and
 * `total` the sum of the weights, which are relative to it. */
typedef struct wk_running_softmax {
  double peak, total;
} wk_running_softmax;

/* Dropout's, for the weights of a row from the key `start` on. */
typedef struct wk_draws {
  uint64_t seed;
  int64_t row, start;
  uint32_t threshold;
} wk_draws;

/* A row's log-sum-exp in its two terms, and the mean of its weights' gradients by the weights. */
typedef struct wk_row_note {
  double peak, logarithm, mean;
  wk_bits gain;
} wk_row_note;

typedef struct wk_score_loops {
  void (*hide)(void *scores, const char *is_seen, int64_t stride, int64_t count);

  /* Turns scores, which have room for whole registers, into weights, and scales the `mixed` values
   * of earlier parts to the new peak. */
  void (*weigh)(wk_running_softmax *softmax, void *scores, int64_t count, void *mixed,
                int64_t mixed_count);
  void (*drop)(void *weights, int64_t count, wk_draws draws);

  /* Turns scores into weights after dropout, and the gradients of those into the scores'. */
  void (*differentiate)(void *scores, void *gradients, int64_t count, wk_row_note note,
                        wk_draws draws);
} wk_score_loops;

typedef struct wk_product_loops {
  const wk_product_loops_of *of[WK_DTYPE_COUNT];
  const wk_score_loops *scores[WK_DTYPE_COUNT]; /* by compute type, for the floats */
} wk_product_loops;
WK_DECLARE_LOOPS(wk_product_loops, wk_product_loops);
