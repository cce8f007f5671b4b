/* A file in memory, for reading. */
#pragma once

#include "core/scope.h"

typedef struct wk_mapping {
  const void *data; /* NULL for an empty file, and after a failure */
  size_t size_bytes;
} wk_mapping;

WK_SHARED wk_mapping wk_mapping_open(wk_scope *s, const char *path);
WK_SHARED void wk_mapping_close(wk_mapping mapping);

/* Advice on a part of a mapping: all of it is about to be read; it need not stay in memory. */
void wk_mapping_fetch(const void *data, size_t size_bytes);
void wk_mapping_forget(const void *data, size_t size_bytes);
