/* One matrix product on one thread, which matmul and attention are built from. */
#pragma once

#include "cpu/cpu.h"

/* A matrix in host memory. One of its strides is 1. */
typedef struct wk_panel {
  const char *data;
  wk_dtype dtype;
  int64_t row, column;
} wk_panel;

/* out[m, n] = a[m, k] @ b[k, n]. `out` is contiguous, in the compute type of `a` and `b`. */
typedef struct wk_product_plan {
  int64_t m, n, k;
  wk_panel a, b;
} wk_product_plan;

/* Enough work space for this product, and for any smaller one of the same dtypes. */
int64_t wk_cpu_product_scratch_bytes(const wk_product_plan *plan);
void wk_cpu_product(const wk_product_plan *plan, void *out, char *scratch);

/* Whether a product with so few rows is bound by reading `b`, and so goes to our own loops. */
bool wk_cpu_product_is_thin(int64_t m, wk_panel b);
