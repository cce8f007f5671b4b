#include "cpu/product.h"
#include "cpu/product_loops.h"

#include "cpu/blas.h"

#include <string.h>

/* Blocks that are converted for the BLAS, or for our loops, stay within the second-level cache. */
enum { BLOCK_K = 256, BLOCK_N = 512, THIN_ELEMENTS = 32768, DOT_ROWS = 24, AXPY_ROWS = 8 };

bool wk_cpu_product_is_thin(int64_t m, wk_panel b) {
  return m <= (b.row == 1 ? DOT_ROWS : AXPY_ROWS);
}

int64_t wk_cpu_product_scratch_bytes(const wk_product_plan *plan) {
  int64_t a_elements = wk_lesser(plan->m * plan->k, wk_greater(THIN_ELEMENTS, plan->m * BLOCK_K));
  int64_t b_elements = wk_lesser(plan->k, BLOCK_K) * wk_lesser(plan->n, BLOCK_N);
  if (wk_cpu_product_is_thin(plan->m, plan->b)) b_elements = 0;
  return (a_elements + b_elements) * wk_width(wk_compute_dtype(plan->b.dtype));
}

static wk_panel panel_at(wk_panel panel, int64_t row, int64_t column) {
  panel.data += (row * panel.row + column * panel.column) * wk_width(panel.dtype);
  return panel;
}

/* A block of a panel in its compute type, row after row. */
static wk_panel pack_rows(wk_panel from, int64_t rows, int64_t columns, char *to) {
  wk_dtype compute = wk_compute_dtype(from.dtype);
  if (from.dtype == compute && from.column == 1 && from.row == columns) return from;
  for (int64_t row = 0; row < rows; row++)
    wk_cpu_simd->stored[from.dtype]->load(to + row * columns * wk_width(compute),
                                          panel_at(from, row, 0).data, from.column, columns);
  return (wk_panel){to, compute, columns, 1};
}

static wk_panel transposed(wk_panel panel) {
  return (wk_panel){panel.data, panel.dtype, panel.column, panel.row};
}

/* The same, in whichever order reads memory forwards. */
static wk_panel widen(wk_panel from, int64_t rows, int64_t columns, char *to) {
  if (from.dtype == wk_compute_dtype(from.dtype)) return from;
  if (from.column == 1) return pack_rows(from, rows, columns, to);
  return transposed(pack_rows(transposed(from), columns, rows, to));
}

static void own_product(const wk_product_plan *plan, void *out, char *scratch) {
  const wk_product_loops_of *loops = WK_LOOPS(wk_product_loops)->of[plan->b.dtype];
  bool by_dots = plan->b.row == 1;
  int64_t block = wk_greater(THIN_ELEMENTS / plan->m, BLOCK_K);
  for (int64_t start = 0; start < plan->k; start += block) {
    int64_t k = wk_lesser(block, plan->k - start);
    wk_thin_product product = {
        .out = out,
        .a = pack_rows(panel_at(plan->a, 0, start), plan->m, k, scratch).data,
        .b = panel_at(plan->b, start, 0).data,
        .m = plan->m,
        .n = plan->n,
        .k = k,
        .out_row = plan->n,
        .b_line = by_dots ? plan->b.column : plan->b.row,
    };
    (by_dots ? loops->dots : loops->axpys)(&product);
  }
}

static bool blas_product(const wk_product_plan *plan, char *out, char *scratch) {
  int64_t width = wk_width(wk_compute_dtype(plan->b.dtype));
  char *b_scratch = scratch + plan->m * wk_lesser(plan->k, BLOCK_K) * width;
  for (int64_t start = 0; start < plan->k; start += BLOCK_K) {
    wk_product_plan block = {.m = plan->m, .k = wk_lesser(BLOCK_K, plan->k - start)};
    block.a = widen(panel_at(plan->a, 0, start), block.m, block.k, scratch);
    for (int64_t column = 0; column < plan->n; column += BLOCK_N) {
      block.n = wk_lesser(BLOCK_N, plan->n - column);
      block.b = widen(panel_at(plan->b, start, column), block.k, block.n, b_scratch);
      if (!wk_blas_product(&block, out + column * width, plan->n)) return false;
    }
  }
  return true;
}

void wk_cpu_product(const wk_product_plan *plan, void *out, char *scratch) {
  wk_dtype compute = wk_compute_dtype(plan->b.dtype);
  size_t out_bytes = (size_t)(plan->m * plan->n * wk_width(compute));
  if (!wk_cpu_product_is_thin(plan->m, plan->b) && wk_blas_serves(compute)) {
    memset(out, 0, out_bytes);
    if (blas_product(plan, out, scratch)) return;
  }
  memset(out, 0, out_bytes);
  own_product(plan, out, scratch);
}
