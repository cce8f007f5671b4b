/* The members of a zip file, as PyTorch writes one: all in one folder, and not compressed. */
#pragma once

#include "program/model/names.h"

typedef struct wk_member {
  const void *data;
  size_t size_bytes;
} wk_member;

typedef struct wk_archive {
  wk_names names; /* without that folder */
  wk_member *members;
  int count;
} wk_archive;

/* The result lives in `pool`, and points into `data`. */
WK_SHARED wk_archive wk_archive_read(wk_scope *s, wk_pool *pool, const void *data,
                                     size_t size_bytes);

/* Gives the new member's number, or -1 after a failure. `name` must live as long as the archive. */
int wk_archive_add(wk_scope *s, wk_pool *pool, wk_archive *archive, const char *name,
                   wk_member member);

/* The number of the member whose name is `folder` and then `name`, or -1. */
WK_SHARED int wk_archive_find(const wk_archive *archive, const char *folder, const char *name);
