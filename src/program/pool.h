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

/* Makes room for one more item in an array that has `count`, starts as NULL, and grows only here.
 * Gives the array, which may have moved. After a failure it is as it was. */
WK_SHARED void *wk_pool_grow(wk_scope *s, wk_pool *pool, void *items, int count, size_t item_bytes);

/* A copy that ends in a zero, of `length` bytes or of all. "" after a failure. */
WK_SHARED const char *wk_pool_string(wk_scope *s, wk_pool *pool, const char *text, size_t length);
const char *wk_pool_text(wk_scope *s, wk_pool *pool, const char *text);

/* Leaves the pool empty. */
WK_SHARED void wk_pool_free(wk_pool *pool);
