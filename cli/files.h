/* Whole files. */
#pragma once

#include "core/scope.h"
#include "text/utf8.h"

#include <stdio.h>

/* All that a file or a pipe holds, for free(). NULL after a failure. */
char *read_file(wk_scope *s, const char *path, size_t *size_bytes);

/* Fails now if write_file() surely would, so that no long run is wasted. */
bool check_writable(wk_scope *s, const char *path);

/* Replaces a file with what `fill` writes, or after any failure leaves it as it was. A device or a
 * pipe is written directly. */
typedef void file_filler(wk_scope *s, FILE *file, const void *context);
void write_file(wk_scope *s, const char *path, file_filler *fill, const void *context);
