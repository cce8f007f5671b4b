/* A .npy file: the magic, a version, a length, a Python dict as text, and the elements. */
#include "tensor_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wick/ops.h>

static const char *const codes[WK_DTYPE_COUNT] = {
    [WK_BOOL] = "b1",    [WK_UINT8] = "u1",     [WK_INT8] = "i1",        [WK_INT16] = "i2",
    [WK_INT32] = "i4",   [WK_INT64] = "i8",     [WK_FLOAT16] = "f2",     [WK_FLOAT32] = "f4",
    [WK_FLOAT64] = "f8", [WK_COMPLEX64] = "c8", [WK_COMPLEX128] = "c16",
};

static bool is_quote(char c) {
  return c == '\'' || c == '"';
}

/* Where the value of a key starts, or "". */
static const char *value_of(const char *header, const char *key) {
  const char *at = strstr(header, key);
  if (!at || !is_quote(at[strlen(key)])) return "";
  at += strlen(key) + 1;
  return at + strspn(at, " :");
}

/* From as in '<f4'. */
static wk_dtype parse_dtype(const char *text) {
  if (!is_quote(text[0]) || !text[1] || !strchr("<>|=", text[1])) return WK_DTYPE_NONE;
  for (int dtype = 0; dtype < WK_DTYPE_COUNT; dtype++) {
    size_t length = codes[dtype] ? strlen(codes[dtype]) : 0;
    if (length && strncmp(text + 2, codes[dtype], length) == 0 && is_quote(text[2 + length]))
      return (wk_dtype)dtype;
  }
  return WK_DTYPE_NONE;
}

static bool parse_shape(wk_scope *s, const char *text, wk_shape *shape) {
  if (*text++ != '(') return false;
  for (text += strspn(text, " "); isdigit((unsigned char)*text); text += strspn(text, "L, ")) {
    char *end = NULL;
    wk_shape_push(s, shape, strtoll(text, &end, 10));
    text = end;
  }
  return *text == ')';
}

static void reverse_each(char *data, size_t size_bytes, size_t width) {
  for (; size_bytes >= width; data += width, size_bytes -= width)
    for (size_t i = 0; i < width / 2; i++) {
      char byte = data[i];
      data[i] = data[width - 1 - i];
      data[width - 1 - i] = byte;
    }
}

/* The first dimension is the innermost. */
static wk_tensor *from_fortran_order(wk_scope *s, const char *path, wk_dtype dtype,
                                     const wk_shape *shape, span elements) {
  wk_shape reversed = *shape;
  wk_shape order = *shape;
  for (int d = 0; d < shape->rank; d++) {
    order.sizes[d] = shape->rank - 1 - d;
    reversed.sizes[d] = shape->sizes[order.sizes[d]];
  }
  wk_tensor *stored = tensor_from_bytes(s, path, dtype, wk_shape_dims(&reversed), elements);
  return wk_permute(s, stored, wk_shape_dims(&order));
}

static wk_tensor *parse_elements(wk_scope *s, const char *path, const char *header, char *data,
                                 size_t size_bytes) {
  const char *described = value_of(header, "descr");
  const char *order = value_of(header, "fortran_order");
  bool is_fortran = strncmp(order, "True", strlen("True")) == 0;
  wk_shape shape = {0};
  if (!*described || (!is_fortran && strncmp(order, "False", strlen("False")) != 0) ||
      !parse_shape(s, value_of(header, "shape"), &shape))
    return wk_fail(s, WK_ERROR_FILE, "%s is damaged: its header lacks a dtype, an order or a shape",
                   path);
  wk_dtype dtype = parse_dtype(described);
  if (!dtype)
    return wk_fail(s, WK_ERROR_UNSUPPORTED,
                   "%s has the dtype %.*s, which wick lacks. Convert it with astype(), or use "
                   ".safetensors for bfloat16",
                   path, (int)wk_lesser((int64_t)strcspn(described, ",}"), 40), described);
  if (described[1] == '>') reverse_each(data, size_bytes, (size_t)wk_width(wk_real_dtype(dtype)));
  span elements = {data, size_bytes};
  return is_fortran ? from_fortran_order(s, path, dtype, &shape, elements)
                    : tensor_from_bytes(s, path, dtype, wk_shape_dims(&shape), elements);
}

wk_tensor *parse_npy(wk_scope *s, const char *path, char *data, size_t size_bytes) {
  enum { VERSION_AT = 6, LENGTH_AT = 8, NEWEST = 3 };
  int version = size_bytes > VERSION_AT ? (unsigned char)data[VERSION_AT] : 1;
  if (version < 1 || version > NEWEST)
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "%s has version %d of .npy, and wick reads 1 to %d",
                   path, version, NEWEST);
  size_t start = LENGTH_AT + (version == 1 ? 2 : 4);
  size_t end = size_bytes < start ? 0 : start + little_endian(data + LENGTH_AT, start - LENGTH_AT);
  if (end <= start || end > size_bytes)
    return wk_fail(s, WK_ERROR_FILE, "%s is damaged: it ends within its header", path);
  data[end - 1] = '\0'; /* in place of a newline */
  return parse_elements(s, path, data + start, data + end, size_bytes - end);
}
