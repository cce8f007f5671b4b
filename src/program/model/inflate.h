/* Deflate, the compression of zip files, as RFC 1951 defines it. */
#pragma once

#include "core/base.h"

/* At best, two bits stand for a match of 258 bytes. */
enum { WK_DEFLATE_BEST_RATIO = 1032 };

/* False unless `packed` starts with a valid stream of exactly `size_bytes`. */
bool wk_inflate(const void *packed, size_t packed_bytes, void *out, size_t size_bytes);
