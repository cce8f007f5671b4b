/* The inner loops of products with quantized weights.
 *
 * Converting each weight to a float would take longer than reading it. So a row of inputs is first
 * turned into 16-bit integers, with a scale for every four or eight, and multiplied as such. */
#pragma once

#include "cpu/isa.h"
#include "prim/arguments.h"

/* out[m, n] = the prepared rows @ weights^T. */
typedef struct wk_quantized_product {
  float *out;
  const char *prepared, *values, *scales;
  int64_t m, n, k;
  int64_t out_row; /* a stride */
} wk_quantized_product;

/* A row is prepared in whole steps, and is read that far, so it must end in zeros. */
enum { WK_LONGEST_STEP = 128 };

typedef struct wk_linear_loops_of {
  int64_t (*prepared_bytes)(int64_t k);
  void (*prepare)(char *to, const float *row, int64_t k);
  void (*multiply)(const wk_quantized_product *product);
} wk_linear_loops_of;

typedef struct wk_linear_loops {
  wk_linear_loops_of int8, int4;
} wk_linear_loops;
WK_DECLARE_LOOPS(wk_linear_loops, wk_linear_loops);
