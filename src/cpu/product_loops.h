/* The inner loops of matrix products. */
#pragma once

#include "core/dtype.h"
#include "cpu/isa.h"

/* out[m, n] += a[m, k] @ b, where `out` and `a` are tiles and `b` has the stored type. */
typedef struct wk_thin_product {
  void *out;
  const void *a, *b;
  int64_t m, n, k;
  int64_t out_row; /* the stride between rows of `out` */
  int64_t b_line;  /* the stride of `b` that is not 1 */
} wk_thin_product;

typedef struct wk_product_loops_of {
  void (*dots)(const wk_thin_product *product);  /* the columns of b are contiguous */
  void (*axpys)(const wk_thin_product *product); /* the rows of b are contiguous */
} wk_product_loops_of;

typedef struct wk_product_loops {
  const wk_product_loops_of *of[WK_DTYPE_COUNT];
} wk_product_loops;
WK_DECLARE_LOOPS(wk_product_loops, wk_product_loops);
