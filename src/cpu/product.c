#include "cpu/product.h"

enum { BLOCK_ROWS = 22 * WK_BAND_ROWS, BLOCK_PANELS = 4 };
enum { DOT_ROWS = 12, AXPY_ROWS = 4 };

int64_t wk_even_part(int64_t size, int64_t most, int64_t unit) {
  return wk_lesser(size, wk_round_up(wk_ceil_div(size, wk_ceil_div(size, most)), unit));
}

/* The time of the slowest thread. Fetching a column of the second factor costs as much as this many
 * rows of products with it, and likewise a row of the first. */
static int64_t cost_of(wk_blocks blocks, int64_t count, int64_t threads) {
  enum { COLUMN_COST = 24, ROW_COST = 6 };
  return wk_ceil_div(count * blocks.down * blocks.across, threads) * (blocks.rows + COLUMN_COST) *
         (blocks.columns + ROW_COST);
}

wk_blocks wk_cpu_blocks(wk_dtype dtype, int64_t count, int64_t m, int64_t n) {
  int64_t panel = wk_product_loops_for(dtype)->panel_columns;
  int64_t threads = wk_cpu_thread_count();
  int64_t fewest = wk_ceil_div(m, BLOCK_ROWS);
  int64_t most = wk_lesser(fewest + threads - 1, wk_ceil_div(m, WK_STRIP_ROWS));
  wk_blocks best = {0};
  for (int64_t panels = wk_lesser(BLOCK_PANELS, wk_ceil_div(n, panel)); panels > 0; panels--) {
    for (int64_t down = fewest; down <= most; down++) {
      wk_blocks blocks = {wk_even_part(m, wk_ceil_div(m, down), WK_STRIP_ROWS),
                          wk_lesser(n, panels * panel)};
      blocks.down = wk_ceil_div(m, blocks.rows);
      blocks.across = wk_ceil_div(n, blocks.columns);
      if (!best.rows || cost_of(blocks, count, threads) < cost_of(best, count, threads))
        best = blocks;
    }
  }
  return best;
}

int64_t wk_reserve(int64_t *bytes, wk_dtype dtype, int64_t count) {
  int64_t start = *bytes;
  *bytes += wk_round_up(count * wk_width(wk_compute_dtype(dtype)), WK_LINE_BYTES);
  return start;
}

int64_t wk_reserve_packed(int64_t *bytes, wk_dtype dtype, int64_t depth, int64_t columns) {
  int64_t parts = wk_is_complex(dtype) ? 2 : 1;
  columns = wk_round_up(columns, wk_product_loops_for(dtype)->panel_columns);
  return wk_reserve(bytes, dtype, parts * depth * columns);
}

/* A stride of a power of two would put all rows into the same sets of the cache. */
int64_t wk_reserve_sums(int64_t *bytes, wk_dtype dtype, int64_t rows, int64_t columns,
                        int64_t *row) {
  *row = wk_round_up(columns, wk_product_loops_for(dtype)->panel_columns) +
         WK_LINE_BYTES / wk_width(wk_compute_dtype(dtype));
  return wk_reserve(bytes, dtype, rows * *row);
}

bool wk_holds_sums(wk_array out, int64_t columns) {
  return out.dtype == wk_compute_dtype(out.dtype) && out.column == 1 &&
         columns * wk_width(out.dtype) % WK_LINE_BYTES == 0;
}

void wk_cpu_multiply(wk_array sums, wk_array a, int64_t rows, int64_t depth, wk_packed b,
                     bool adds) {
  wk_run run;
  for (int64_t r = 0; r < wk_round_up(rows, WK_STRIP_ROWS); r++)
    run[r] = (uintptr_t)wk_array_at(a, wk_lesser(r, rows - 1), 0).data;
  wk_product_loops_for(sums.dtype)->multiply(&(wk_band){sums, &run, rows, 1, depth, b, adds});
}

/* The thin loops have registers of several elements only for float32. */
bool wk_cpu_is_thin(int64_t m, wk_array b) {
  if (wk_compute_dtype(b.dtype) != WK_FLOAT32) return m <= 2;
  return m <= (b.row == 1 ? DOT_ROWS : AXPY_ROWS);
}

void wk_cpu_multiply_thin(wk_array sums, wk_array a, wk_array b, int64_t m, int64_t n, int64_t k) {
  const wk_product_loops_of *loops = wk_product_loops_for(b.dtype);
  bool by_dots = b.row == 1;
  wk_thin_product product = {
      sums.data, a.data, b.data, m, n, k, sums.row, a.row, by_dots ? b.column : b.row};
  (by_dots ? loops->dots : loops->axpys)(&product);
}

void wk_cpu_epilogue(const wk_epilogue *epilogue, wk_matrix out, wk_patch patch,
                     const wk_array *products) {
  wk_buffer buffers[2];
  wk_matrix given[2];
  for (int i = 0; i < 2 && epilogue->expression.inputs[i].source == WK_SOURCE_GIVEN; i++) {
    buffers[i].memory = products[i].data;
    given[i] =
        (wk_matrix){{&buffers[i], products[i].dtype}, 0, products[i].row, products[i].column};
  }
  wk_map_command map;
  wk_epilogue_as_map(epilogue, out, patch, given, &map);
  wk_cpu_map_here(&map);
}
