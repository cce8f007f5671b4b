/* The inner loops of the cpu backend. simd/ is compiled once for each instruction set.
 *
 * A tile is a contiguous array in a dtype's compute type. */
#pragma once

#include "prim/command.h"

typedef void wk_formula_loop(void *out, const void *a, const void *b, const void *c, int64_t count);
typedef void wk_flat_loop(const wk_flat_args *args, char *const *operands, int64_t begin,
                          int64_t end);

/* out[m, n] += a[m, k] @ b, where `out` and `a` are tiles and `b` has the stored type. */
typedef struct wk_thin_product {
  void *out;
  const void *a, *b;
  int64_t m, n, k;
  int64_t out_row; /* the stride between rows of `out` */
  int64_t b_line;  /* the stride of `b` that is not 1 */
} wk_thin_product;

/* The first three go in, and the statistics come out. Weight and bias are tiles or NULL. */
typedef struct wk_norm_row {
  const void *weight, *bias;
  wk_bits epsilon;
  wk_bits mean, scale;
} wk_norm_row;

/* Loops over the stored elements of one dtype. */
typedef struct wk_stored_loops {
  void (*load)(void *tile, const void *from, int64_t stride, int64_t count);
  void (*store)(void *to, int64_t stride, const void *tile, int64_t count);
  void (*dots)(const wk_thin_product *product);  /* the columns of b are contiguous */
  void (*axpys)(const wk_thin_product *product); /* the rows of b are contiguous */
  wk_flat_loop *flat[WK_FLAT_COUNT];
} wk_stored_loops;

/* Loops over tiles of one compute type. What makes no sense for the type is NULL. */
typedef struct wk_tile_loops {
  void (*convert)(void *to, wk_dtype to_dtype, const void *tile, int64_t count);
  wk_formula_loop *const *formulas;

  /* In place. `carry` is the fold of what came before, in double precision for floats. */
  void (*scan)(void *tile, int64_t count, wk_formula formula, wk_bits *carry);
  void (*sort_keys)(uint64_t *keys, const void *tile, int64_t count);

  /* The first place that is better than `best`, and than all others, or -1. Updates `best`. */
  int64_t (*select)(const void *tile, int64_t count, bool greatest, wk_bits *best);
  void (*softmax)(void *row, int64_t length, wk_softmax_form form);
  void (*norm)(void *row, int64_t length, wk_norm_row *norm);
} wk_tile_loops;

typedef struct wk_simd {
  const wk_stored_loops *stored[WK_DTYPE_COUNT];
  const wk_tile_loops *tiles[WK_DTYPE_COUNT]; /* a dtype's entry is its compute type's */
} wk_simd;

extern const wk_simd wk_simd_baseline, wk_simd_avx2, wk_simd_avx512;
