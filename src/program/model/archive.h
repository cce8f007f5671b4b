/* The members of a .pt2 file, by name. It is a zip file, as PyTorch or any other tool wrote it. */
#pragma once

#include "program/json.h"
#include "program/model/names.h"
#include "program/model/zip.h"

#define WK_CHECKPOINT                                                                              \
  "a checkpoint from torch.save, which holds no graph and is never unpickled. Save the model "     \
  "with torch.export.save(torch.export.export(model, inputs), path)"

typedef struct wk_archive {
  wk_names names;        /* without the folder that holds them all */
  wk_zip_entry *members; /* one for each name */
  size_t text_room_bytes;
} wk_archive;

/* The result lives in `pool`, and points into `data`. */
WK_SHARED wk_archive wk_archive_read(wk_scope *s, wk_pool *pool, const void *data,
                                     size_t size_bytes);

/* Gives the member's number, or -1 after a failure. `name` must live as long as the archive. */
int wk_archive_add(wk_scope *s, wk_pool *pool, wk_archive *archive, const char *name,
                   wk_zip_entry member);

/* The number of the member whose name is `folder` and then `name`, or -1. */
WK_SHARED int wk_archive_find(const wk_archive *archive, const char *folder, const char *name);

/* The rest of a member's name if that starts with `start`, and else NULL. */
WK_SHARED const char *wk_archive_name_after(const wk_archive *archive, int member,
                                            const char *start);

/* Whether some member's name starts so. */
bool wk_archive_has(const wk_archive *archive, const char *start);

/* wk_zip_open() for a member that is no tensor, within the limit on what those may inflate to. */
wk_member wk_archive_text(wk_scope *s, wk_pool *pool, wk_archive *archive, int member);

/* A member's JSON, which lives in `pool`. NULL for member -1, and after a failure. */
WK_SHARED const wk_json *wk_archive_json(wk_scope *s, wk_pool *pool, wk_archive *archive,
                                         int member);
