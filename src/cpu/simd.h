/* The loops that most of the cpu backend is made of.
 *
 * A tile is a contiguous array in a dtype's compute type. */
#pragma once

#include "cpu/isa.h"
#include "prim/index.h"

enum { WK_LINE_BYTES = 64 };

/* Loops over the stored elements of one dtype. */
typedef struct wk_stored_loops {
  void (*load)(void *tile, const void *from, int64_t stride, int64_t count);
  void (*store)(void *to, int64_t stride, const void *tile, int64_t count);

  /* table[places[i]] += values[i * stride], in turn. */
  void (*add_at)(void *table, const int64_t *places, const void *values, int64_t stride,
                 int64_t count);

  /* to[r * to_row + c] = from[c * from_column + r], for a square whose side is a cache line. */
  void (*turn)(void *to, int64_t to_row, const void *from, int64_t from_column);
} wk_stored_loops;

/* Loops over tiles of one compute type. What makes no sense for the type is NULL. */
typedef struct wk_tile_loops {
  void (*convert)(void *to, wk_dtype to_dtype, const void *tile, int64_t count);

  /* It may work in place. `carry` is the fold of what came before, in double precision
   * for floats. */
  void (*scan)(void *to, const void *tile, int64_t count, wk_formula formula, wk_bits *carry);
  void (*sort_keys)(uint64_t *keys, const void *tile, int64_t count);

  /* The first place that is better than `best`, and than all others, or -1. Updates `best`. */
  int64_t (*select)(const void *tile, int64_t count, bool greatest, wk_bits *best);
} wk_tile_loops;

typedef struct wk_simd {
  const wk_stored_loops *stored[WK_DTYPE_COUNT];
  const wk_tile_loops *tiles[WK_DTYPE_COUNT]; /* a dtype's entry is its compute type's */

  /* Moves each place along the axis by its index. Returns the first index that is bad, or -1. */
  int64_t (*follow)(int64_t *places, const int64_t *indices, wk_axis axis, int64_t count);
} wk_simd;

WK_DECLARE_LOOPS(wk_simd, wk_simd);
#define wk_cpu_simd WK_LOOPS(wk_simd)
