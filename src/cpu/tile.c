/* Walking a loop, and moving elements between memory and tiles. */
#include "cpu/cpu.h"
#include "cpu/formula_loops.h"

#include <string.h>

void wk_cursor_seek(wk_cursor *cursor, const wk_loop *loop, int64_t place) {
  cursor->loop = loop;
  memset(cursor->at, 0, sizeof cursor->at);
  for (int d = 0; d < loop->rank; d++) {
    cursor->index[d] = place ? place % loop->sizes[d] : 0;
    place = place ? place / loop->sizes[d] : 0;
    for (int i = 0; i < loop->count; i++)
      cursor->at[i] += cursor->index[d] * loop->strides[i][d];
  }
}

void wk_cursor_advance(wk_cursor *cursor, int64_t steps) {
  const wk_loop *loop = cursor->loop;
  for (int d = 0; d < loop->rank; d++) {
    bool carries = cursor->index[d] + steps == loop->sizes[d];
    if (carries) steps = -cursor->index[d];
    cursor->index[d] += steps;
    for (int i = 0; i < loop->count; i++)
      cursor->at[i] += steps * loop->strides[i][d];
    if (!carries) return;
    steps = 1;
  }
}

void wk_cpu_read(void *to, wk_dtype compute, const char *from, wk_dtype dtype, int64_t stride,
                 int64_t count) {
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  if (wk_compute_dtype(dtype) == compute) {
    stored->load(to, from, stride, count);
    return;
  }
  wk_tile tile;
  for (int64_t start = 0; start < count; start += WK_TILE) {
    int64_t length = wk_lesser(WK_TILE, count - start);
    stored->load(&tile, from + start * stride * wk_width(dtype), stride, length);
    wk_cpu_simd->tiles[dtype]->convert((char *)to + start * wk_width(compute), compute, &tile,
                                       length);
  }
}

void wk_cpu_write(char *to, wk_dtype dtype, int64_t stride, const void *from, wk_dtype compute,
                  int64_t count) {
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  if (wk_compute_dtype(dtype) == compute) {
    stored->store(to, stride, from, count);
    return;
  }
  wk_tile tile;
  for (int64_t start = 0; start < count; start += WK_TILE) {
    int64_t length = wk_lesser(WK_TILE, count - start);
    const char *values = (const char *)from + start * wk_width(compute);
    wk_cpu_simd->tiles[compute]->convert(&tile, wk_compute_dtype(dtype), values, length);
    stored->store(to + start * stride * wk_width(dtype), stride, &tile, length);
  }
}

void wk_cpu_combine(wk_formula formula, wk_dtype compute, void *out, const void *a, const void *b,
                    int64_t count) {
  WK_LOOPS(wk_formula_loops)->of[compute][formula](out, a, b, b, count);
}

void wk_cpu_combine_scalar(wk_formula formula, wk_dtype compute, void *values, wk_bits scalar,
                           int64_t count) {
  wk_tile tile;
  wk_cpu_simd->stored[compute]->load(&tile, &scalar, 0, wk_lesser(WK_TILE, count));
  for (int64_t start = 0; start < count; start += WK_TILE) {
    char *part = (char *)values + start * wk_width(compute);
    wk_cpu_combine(formula, compute, part, part, &tile, wk_lesser(WK_TILE, count - start));
  }
}
