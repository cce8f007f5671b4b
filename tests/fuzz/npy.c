/* Reads a .npy file. */
#include "fuzz.h"
#include "tensor_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  wk_scope *s = wk_scope_open();
  wk_pool pool = {0};
  named_tensors tensors = read_tensors(s, &pool, fuzz_file(data, size_bytes));
  for (int i = 0; i < tensors.count; i++) {
    const wk_tensor *x = tensors.items[i].tensor;
    fuzz_require((size_t)(wk_numel(x) * wk_width(x->dtype)) < size_bytes,
                 "the elements came from the file");
  }
  wk_pool_free(&pool);
  wk_scope_close(s);
  return 0;
}
