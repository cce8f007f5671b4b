/* A file of tensors, read once from its start, so that it may be a pipe. Nothing in it is trusted:
 * what it claims is held against its length before any memory is asked for. */
#pragma once

#include "core/tensor.h"

#include <stdio.h>

typedef struct input_file {
  const char *path;
  FILE *stream;
  bool has_length; /* a pipe has none */
  uint64_t left_bytes;
} input_file;

input_file open_input(wk_scope *s, const char *path);

/* Fails if anything is left to read. */
void close_input(wk_scope *s, input_file *file);

/* Reads as much of `size_bytes` as there is, and counts it. */
size_t read_some(wk_scope *s, input_file *file, void *into, size_t size_bytes);

/* Reads it all or fails. */
bool read_all(wk_scope *s, input_file *file, void *into, size_t size_bytes);

/* A header, with a zero after it, for free(). NULL after a failure. */
char *read_header(wk_scope *s, input_file *file, uint64_t size_bytes, int most_bytes);

/* Appends a size to a shape. */
void add_size(wk_scope *s, const input_file *file, wk_shape *shape, int64_t size);

/* How long the elements of such a tensor are. Fails if there can be none. */
uint64_t measure_tensor(wk_scope *s, const input_file *file, wk_dtype dtype, wk_dims sizes);

/* Fails now unless the rest of the file is this long, so that no long read is wasted. */
bool check_rest(wk_scope *s, const input_file *file, uint64_t size_bytes);

/* Reads the elements of a measured tensor, straight into the memory of the cpu device. */
wk_tensor *read_tensor(wk_scope *s, input_file *file, wk_dtype dtype, wk_dims sizes,
                       bool is_big_endian);

static inline uint64_t little_endian(const char *data, size_t size_bytes) {
  uint64_t value = 0;
  while (size_bytes--)
    value = value << 8 | (unsigned char)data[size_bytes];
  return value;
}
