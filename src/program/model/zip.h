/* The records of a zip file. */
#pragma once

#include "program/pool.h"

typedef struct wk_member {
  const void *data;
  size_t size_bytes;
} wk_member;

typedef struct wk_zip_entry {
  const char *path;
  wk_member bytes; /* has no data while it is compressed */
  wk_member packed;
  uint32_t checksum;
} wk_zip_entry;

typedef struct wk_zip {
  wk_zip_entry *entries;
  int count;
} wk_zip;

/* Whether a file starts as a zip file does. */
bool wk_is_zip(wk_member bytes);

/* The result lives in `pool`, and points into `bytes`. */
wk_zip wk_zip_read(wk_scope *s, wk_pool *pool, wk_member bytes);

/* An entry's bytes, which are empty after a failure. The first call inflates them into `pool` if
 * they are compressed, and checks them. Others stay unread, since they may be used in place. */
WK_SHARED wk_member wk_zip_open(wk_scope *s, wk_pool *pool, wk_zip_entry *entry);
