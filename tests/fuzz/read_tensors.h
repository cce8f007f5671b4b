/* What the targets for .npy and .safetensors share. */
#pragma once

#include "fuzz.h"
#include "tensor_files.h"

#include <string.h>

static inline named_tensors fuzz_read_tensors(wk_scope *s, wk_pool *pool, const uint8_t *data,
                                              size_t size_bytes) {
  named_tensors tensors = read_tensors(s, pool, fuzz_file(data, size_bytes));
  size_t total_bytes = 0;
  for (int i = 0; i < tensors.count; i++) {
    const wk_tensor *x = tensors.items[i].tensor;
    total_bytes += (size_t)(wk_numel(x) * wk_width(x->dtype));
  }
  fuzz_require(total_bytes <= size_bytes, "the tensors are no larger than their file");
  fuzz_require(wk_ok(s) || strstr(s->message, "/dev/fd/"), "an error names the file");
  return tensors;
}
