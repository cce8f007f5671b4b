#include "program/pool.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { ALIGNMENT = 8, SMALLEST_BLOCK = 1 << 12, LARGEST_BLOCK = 1 << 20 };

typedef struct wk_pool_block {
  _Alignas(ALIGNMENT) struct wk_pool_block *older;
} block;

static char *add_block(wk_scope *s, wk_pool *pool, size_t size_bytes) {
  block *added = wk_host_alloc(s, sizeof *added + size_bytes);
  if (!added) return NULL;
  added->older = pool->blocks;
  pool->blocks = added;
  pool->total_bytes += size_bytes;
  return (char *)(added + 1);
}

void *wk_pool_alloc(wk_scope *s, wk_pool *pool, size_t count, size_t item_bytes) {
  size_t size_bytes = 0;
  if (__builtin_mul_overflow(count, item_bytes, &size_bytes) || size_bytes > SIZE_MAX / 2)
    wk_fail(s, WK_ERROR_MEMORY, "out of host memory: asked for %zu items of %zu bytes", count,
            item_bytes);
  if (!wk_ok(s)) return NULL;
  size_bytes = (size_t)wk_round_up(wk_greater((int64_t)size_bytes, 1), ALIGNMENT);
  if (size_bytes > pool->left_bytes) {
    size_t block_bytes =
        (size_t)wk_lesser((int64_t)pool->total_bytes + SMALLEST_BLOCK, LARGEST_BLOCK);
    if (size_bytes > block_bytes / 4) return add_block(s, pool, size_bytes);
    char *fresh = add_block(s, pool, block_bytes);
    if (!fresh) return NULL;
    pool->next = fresh;
    pool->left_bytes = block_bytes;
  }
  pool->next += size_bytes;
  pool->left_bytes -= size_bytes;
  return pool->next - size_bytes;
}

void *wk_pool_copy(wk_scope *s, wk_pool *pool, const void *items, size_t count, size_t item_bytes) {
  void *copy = wk_pool_alloc(s, pool, count, item_bytes);
  if (copy && count) memcpy(copy, items, count * item_bytes);
  return copy;
}

void *wk_pool_grow(wk_scope *s, wk_pool *pool, void *items, int count, size_t item_bytes) {
  if (count & (count - 1)) return items;
  if (count >= INT_MAX / 2) wk_fail(s, WK_ERROR_MEMORY, "cannot hold more than %d items", count);
  void *grown = wk_pool_alloc(s, pool, count ? 2 * (size_t)count : 1, item_bytes);
  if (grown && count) memcpy(grown, items, (size_t)count * item_bytes);
  return grown ? grown : items;
}

const char *wk_pool_string(wk_scope *s, wk_pool *pool, const char *text, size_t length) {
  char *copy = wk_pool_alloc(s, pool, length + 1, 1);
  return copy ? memcpy(copy, text, length) : "";
}

const char *wk_pool_text(wk_scope *s, wk_pool *pool, const char *text) {
  return wk_pool_string(s, pool, text, strlen(text));
}

void wk_pool_free(wk_pool *pool) {
  while (pool->blocks) {
    block *older = pool->blocks->older;
    free(pool->blocks);
    pool->blocks = older;
  }
  *pool = (wk_pool){0};
}
