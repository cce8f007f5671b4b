/* Compiled kernels on disk, under WICK_CACHE_DIR. Any trouble here only costs a compile.
 *
 * A file holds its own key, which is the compiler's identity and the source, and a checksum. It
 * appears by renaming, so a reader sees all of it or none. */
#pragma once

#include "gpu/driver.h"

enum { WK_DISK_CACHE_BYTES = 512 << 20 };

/* The stored binary, or no data. */
wk_bytes wk_disk_cache_read(const char *compiler, const char *source);
void wk_disk_cache_write(const char *compiler, const char *source, wk_bytes binary);

/* Removes the files that were used longest ago, until the rest fit. Writing does this by itself. */
void wk_disk_cache_trim(size_t limit_bytes);
