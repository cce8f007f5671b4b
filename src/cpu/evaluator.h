/* Evaluates an expression a tile at a time: each node is one vector loop over data in cache. */
#pragma once

#include "cpu/cpu.h"

typedef struct wk_evaluator {
  const wk_expression *expression;

  /* Each value's tile, or its memory where that can serve as one. The caller sets those of the
   * inputs that are WK_SOURCE_GIVEN. */
  const void *values[WK_MAX_INPUTS + WK_MAX_NODES];
  wk_tile tiles[WK_MAX_INPUTS + WK_MAX_NODES];
  wk_tile converted[3];
} wk_evaluator;

/* For tiles of at most `most` places. */
void wk_evaluator_start(wk_evaluator *e, const wk_expression *expression, const wk_bits *constants,
                        int64_t most);

/* Part of a tile: `count` places from place `first` on. */
typedef struct wk_stretch {
  int64_t first, count;
  bool is_whole;
} wk_stretch;

/* Gives an input from memory or a position its elements, which lie `stride` apart from `at` past
 * the operand's offset. Other inputs are left alone. */
void wk_evaluator_read(wk_evaluator *e, int input, wk_operand operand, int64_t at, int64_t stride,
                       wk_stretch stretch);

/* The results in the compute type of `dtype`, valid until the next call. `direct` is NULL, or a
 * place for them that may be an input's own elements. It is returned if it was used. */
const void *wk_evaluate(wk_evaluator *e, int64_t count, wk_dtype dtype, void *direct);
