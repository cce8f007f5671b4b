/* NumPy's .npy and Hugging Face's .safetensors. What is read lies on the cpu device, and belongs
 * to the scope. */
#pragma once

#include "input_file.h"
#include "program/pool.h"

typedef struct named_tensor {
  const char *name; /* NULL if the format has none */
  wk_tensor *tensor;
} named_tensor;

typedef struct named_tensors {
  named_tensor *items;
  int count;
} named_tensors;

/* Reads either format, whatever the file is called. The list and its names live in `pool`, and are
 * sorted by name so that x2 comes before x10. */
named_tensors read_tensors(wk_scope *s, wk_pool *pool, const char *path);

/* Writes the whole file or nothing. This rearranges the list. */
void write_safetensors(wk_scope *s, const char *path, named_tensors tensors);

/* The parts of read_tensors(), which has read the first eight bytes. */
wk_tensor *read_npy(wk_scope *s, input_file *file, int version);
named_tensors read_safetensors(wk_scope *s, wk_pool *pool, input_file *file, uint64_t header_bytes);
