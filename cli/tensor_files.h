/* NumPy's .npy and Hugging Face's .safetensors. What is read lies on the cpu device, and belongs
 * to the scope. */
#pragma once

#include "core/tensor.h"
#include "program/pool.h"
#include "text/utf8.h"

typedef struct named_tensor {
  const char *name; /* NULL if the format has none */
  wk_tensor *tensor;
} named_tensor;

typedef struct named_tensors {
  named_tensor *items;
  int count;
} named_tensors;

/* Reads either format, whatever the file is called. The list and its names live in `pool`. */
named_tensors read_tensors(wk_scope *s, wk_pool *pool, const char *path);

/* Writes the whole file or nothing. */
void write_safetensors(wk_scope *s, const char *path, named_tensors tensors);

/* The parts of read_tensors(). A .npy file's bytes may be changed. */
#define NPY_MAGIC "\x93NUMPY"
wk_tensor *parse_npy(wk_scope *s, const char *path, char *data, size_t size_bytes);
named_tensors parse_safetensors(wk_scope *s, wk_pool *pool, const char *path, span file);

/* Fails unless `bytes` are exactly the elements. */
wk_tensor *tensor_from_bytes(wk_scope *s, const char *path, wk_dtype dtype, wk_dims sizes,
                             span bytes);

static inline uint64_t little_endian(const char *data, size_t size_bytes) {
  uint64_t value = 0;
  while (size_bytes--)
    value = value << 8 | (unsigned char)data[size_bytes];
  return value;
}
