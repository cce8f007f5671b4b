/* What the fuzzing targets share. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A target defines this, and returns 0. One in C++ does so as extern "C". */
#ifndef __cplusplus
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes);
#endif

/* A broken promise is a finding too. */
static inline void fuzz_require(int holds, const char *promise) {
  if (holds) return;
  fprintf(stderr, "expected that %s\n", promise);
  abort();
}

/* The path of a file that holds the bytes until the next call. */
static inline const char *fuzz_file(const void *data, size_t size_bytes) {
  static FILE *file;
  static char path[32];
  if (!file) file = tmpfile();
  fuzz_require(file && ftruncate(fileno(file), (off_t)size_bytes) == 0 &&
                   pwrite(fileno(file), data, size_bytes, 0) == (ssize_t)size_bytes,
               "a temporary file can be written");
  snprintf(path, sizeof path, "/dev/fd/%d", fileno(file));
  return path;
}
