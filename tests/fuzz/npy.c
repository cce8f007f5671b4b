/* Reads a .npy file, and puts its elements in order. */
#include "read_tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  wk_scope *s = wk_scope_open();
  wk_pool pool = {0};
  named_tensors tensors = fuzz_read_tensors(s, &pool, data, size_bytes);
  if (tensors.count) {
    wk_tensor *x = tensors.items[0].tensor;
    size_t elements_bytes = (size_t)(wk_numel(x) * wk_width(x->dtype));
    wk_tensor_to_host(s, x, wk_pool_alloc(s, &pool, elements_bytes, 1), elements_bytes);
    fuzz_require(wk_ok(s), "what was read can be used");
  }
  wk_pool_free(&pool);
  wk_scope_close(s);
  return 0;
}
