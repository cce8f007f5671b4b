/* Files that are written whole or not at all. */
#pragma once

#include "core/scope.h"

#include <stdio.h>

/* Fails now if write_file() surely would, so that no long run is wasted. */
bool check_writable(wk_scope *s, const char *path);

/* Replaces a file with what `fill` writes, or after any failure leaves it as it was. A device or a
 * pipe is written directly. */
typedef void file_filler(wk_scope *s, FILE *file, const void *context);
void write_file(wk_scope *s, const char *path, file_filler *fill, const void *context);

/* Fails if anything could not be written to standard output. */
void flush_output(wk_scope *s);
