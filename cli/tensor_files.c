/* Tells the formats apart by their first bytes. */
#include "tensor_files.h"

#include <string.h>

enum { START_BYTES = 8, NPY_VERSION_AT = 6 };

static bool starts_with(const char *start, const char *magic) {
  return strncmp(start, magic, strlen(magic)) == 0;
}

static bool is_next(input_file *file, char c) {
  return ungetc(getc(file->stream), file->stream) == c;
}

static const char *what_else(const char *start, size_t size_bytes) {
  if (!size_bytes) return "empty";
  if (starts_with(start, "PK\3\4")) return "a zip archive, such as a .npz or a file of torch.save";
  if (starts_with(start, "\x80") && start[1] >= 2 && start[1] <= 5)
    return "a pickle, which wick never loads";
  return size_bytes <= START_BYTES ? "cut short, or of another kind" : "of another kind";
}

static named_tensors read_either(wk_scope *s, wk_pool *pool, input_file *file) {
  char start[START_BYTES] = "";
  size_t size_bytes = read_some(s, file, start, sizeof start);
  if (size_bytes == sizeof start && starts_with(start, "\x93NUMPY")) {
    named_tensor only = {NULL, read_npy(s, file, (unsigned char)start[NPY_VERSION_AT])};
    return (named_tensors){wk_pool_copy(s, pool, &only, 1, sizeof only), 1};
  }
  if (size_bytes == sizeof start && is_next(file, '{'))
    return read_safetensors(s, pool, file, little_endian(start, sizeof start));
  size_bytes += read_some(s, file, &(char){0}, 1);
  wk_fail(s, WK_ERROR_FILE,
          "%s is %s. Expected a .npy or a .safetensors file, from numpy.save or "
          "safetensors.torch.save_file",
          file->path, what_else(start, size_bytes));
  return (named_tensors){0};
}

named_tensors read_tensors(wk_scope *s, wk_pool *pool, const char *path) {
  input_file file = open_input(s, path);
  named_tensors tensors = read_either(s, pool, &file);
  close_input(s, &file);
  return wk_ok(s) ? tensors : (named_tensors){0};
}
