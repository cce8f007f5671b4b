/* Host memory that is handed out piece by piece and freed all at once. */
#pragma once

#include "core/scope.h"

/* A zeroed pool is empty. */
typedef struct wk_pool {
  struct wk_pool_block *blocks;
  char *next;
  size_t left_bytes, total_bytes;
} wk_pool;

/* Room for `count` zeroed items, aligned for a pointer, an int64 or a double. NULL once `s` has
 * failed, and never otherwise. */
void *wk_pool_alloc(wk_scope *s, wk_pool *pool, size_t count, size_t item_bytes);

/* The same, holding a copy of `items`. */
void *wk_pool_copy(wk_scope *s, wk_pool *pool, const void *items, size_t count, size_t item_bytes);

/* Leaves the pool empty. */
void wk_pool_free(wk_pool *pool);
