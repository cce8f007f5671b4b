#include "tensor_files.h"

#include "files.h"
#include "ops/ops.h"

#include <stdlib.h>
#include <string.h>

wk_tensor *tensor_from_bytes(wk_scope *s, const char *path, wk_dtype dtype, wk_dims sizes,
                             span bytes) {
  size_t wanted_bytes = (size_t)wk_width(dtype);
  bool is_possible = true;
  for (int d = 0; d < sizes.count; d++)
    is_possible &= !__builtin_mul_overflow(wanted_bytes, sizes.values[d], &wanted_bytes);
  if (!is_possible || wanted_bytes != bytes.size)
    return wk_fail(s, WK_ERROR_FILE, "%s is damaged: %zu bytes are not a %s tensor of sizes %s",
                   path, bytes.size, wk_dtype_name(dtype), wk_show(sizes).text);

  /* A file's true may be any byte but zero. */
  wk_dtype stored = dtype == WK_BOOL ? WK_UINT8 : dtype;
  return wk_cast(s, wk_tensor_from_host(s, wk_device_get(s, "cpu", 0), stored, sizes, bytes.data),
                 dtype);
}

named_tensors read_tensors(wk_scope *s, wk_pool *pool, const char *path) {
  size_t size_bytes = 0;
  char *data = read_file(s, path, &size_bytes);
  if (!data) return (named_tensors){0};
  named_tensors tensors = {0};
  if (size_bytes >= strlen(NPY_MAGIC) && memcmp(data, NPY_MAGIC, strlen(NPY_MAGIC)) == 0) {
    named_tensor only = {NULL, parse_npy(s, path, data, size_bytes)};
    tensors = (named_tensors){wk_pool_copy(s, pool, &only, 1, sizeof only), 1};
  } else if (size_bytes > sizeof(uint64_t) && data[sizeof(uint64_t)] == '{') {
    tensors = parse_safetensors(s, pool, path, (span){data, size_bytes});
  } else {
    wk_fail(s, WK_ERROR_FILE,
            "%s is neither a .npy nor a .safetensors file. Write it with numpy.save or "
            "safetensors.torch.save_file",
            path);
  }
  free(data);
  return wk_ok(s) ? tensors : (named_tensors){0};
}
