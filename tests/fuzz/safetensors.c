/* Reads a .safetensors file, and writes what it held. */
#include "read_tensors.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  wk_scope *s = wk_scope_open();
  wk_pool pool = {0};
  named_tensors tensors = fuzz_read_tensors(s, &pool, data, size_bytes);
  if (tensors.count && tensors.items[0].name) {
    write_safetensors(s, "/dev/null", tensors);
    fuzz_require(wk_ok(s), "what was read can be written");
  }
  wk_pool_free(&pool);
  wk_scope_close(s);
  return 0;
}
