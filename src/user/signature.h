/* What a user's kernel takes, read from its text, so that every launch can be checked. */
#pragma once

#include "gpu/driver.h"

enum { WK_MAX_FIELDS = 64, WK_NAME_BYTES = 64 };

typedef struct wk_parameter {
  char name[WK_NAME_BYTES];
  const char *tag;
  wk_dtype dtype; /* the signed one, for an unsigned tag that is no dtype */
  bool is_const;
  size_t offset_bytes; /* of a field */
} wk_parameter;

typedef struct wk_signature {
  char name[WK_NAME_BYTES];
  size_t name_offset_bytes; /* in the source */
  int buffer_count, field_count;
  wk_parameter buffers[WK_MAX_BUFFERS], fields[WK_MAX_FIELDS];
  size_t args_bytes;
} wk_signature;

/* Reads the kernel called `name`, or the only one if that is NULL, into a zeroed signature. Macros
 * are not expanded, so a declaration that depends on the preprocessor is refused. */
void wk_signature_read(wk_scope *s, const char *source, const char *name, wk_signature *signature);

/* Whether `word` occurs outside comments and preprocessor lines. */
bool wk_source_mentions(const char *source, const char *word);
