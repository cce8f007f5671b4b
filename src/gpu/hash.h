/* A quick 64-bit hash, for table slots, file names and noticing damage. Nothing trusts it alone:
 * both caches compare whole keys. */
#pragma once

#include <stdint.h>
#include <string.h>

static inline uint64_t wk_hash(uint64_t hash, const void *data, size_t size_bytes) {
  for (size_t at = 0; at < size_bytes; at += 8) {
    uint64_t word = 0;
    memcpy(&word, (const char *)data + at, size_bytes - at < 8 ? size_bytes - at : 8);
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U + 1;
    hash ^= hash >> 29;
  }
  return hash;
}
