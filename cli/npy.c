/* A .npy file: the magic, a version, a length, a Python dict as text, and the elements. */
#include "tensor_files.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <wick/ops.h>

enum { NEWEST_VERSION = 3, MOST_HEADER_BYTES = 1 << 16 };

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

static bool parse_shape(wk_scope *s, const input_file *file, const char *text, wk_shape *shape) {
  if (*text++ != '(') return false;
  for (text += strspn(text, " "); isdigit((unsigned char)*text); text += strspn(text, "L, ")) {
    char *end = NULL;
    add_size(s, file, shape, strtoll(text, &end, 10));
    text = end;
  }
  return *text == ')';
}

static void refuse_dtype(wk_scope *s, const char *path, const char *described) {
  if (is_quote(*described) && strncmp(described + 1, "|O", 2) == 0)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "%s holds pickled objects, which wick never loads. Save an array of numbers", path);
  size_t length = *described == '[' ? strcspn(described, "]") + 1 : strcspn(described, ",}");
  wk_fail(s, WK_ERROR_UNSUPPORTED,
          "%s has the dtype %.*s, which wick lacks. Convert it with astype(), or use .safetensors "
          "for bfloat16",
          path, (int)wk_lesser((int64_t)length, 40), described);
}

typedef struct layout {
  wk_dtype dtype;
  wk_shape shape;
  bool is_big_endian;
  bool is_fortran; /* the first dimension is the innermost */
} layout;

static layout parse_header(wk_scope *s, const input_file *file, const char *header) {
  const char *described = value_of(header, "descr");
  const char *order = value_of(header, "fortran_order");
  layout l = {parse_dtype(described), .is_fortran = strncmp(order, "True", strlen("True")) == 0};
  l.is_big_endian = l.dtype && described[1] == '>';
  if (*described && !l.dtype) refuse_dtype(s, file->path, described);
  if (!l.dtype || (!l.is_fortran && strncmp(order, "False", strlen("False")) != 0) ||
      !parse_shape(s, file, value_of(header, "shape"), &l.shape))
    wk_fail(s, WK_ERROR_FILE, "%s is damaged: its header lacks a dtype, an order or a shape",
            file->path);
  return l;
}

static wk_tensor *read_elements(wk_scope *s, input_file *file, layout l) {
  if (!check_rest(s, file, measure_tensor(s, file, l.dtype, wk_shape_dims(&l.shape))))
    return wk_poison;
  wk_shape order = l.shape;
  wk_shape stored = l.shape;
  for (int d = 0; d < l.shape.rank; d++) {
    order.sizes[d] = l.is_fortran ? l.shape.rank - 1 - d : d;
    stored.sizes[d] = l.shape.sizes[order.sizes[d]];
  }
  wk_tensor *x = read_tensor(s, file, l.dtype, wk_shape_dims(&stored), l.is_big_endian);
  return wk_permute(s, x, wk_shape_dims(&order));
}

wk_tensor *read_npy(wk_scope *s, input_file *file, int version) {
  if (version < 1 || version > NEWEST_VERSION)
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "%s has version %d of .npy, and wick reads 1 to %d",
                   file->path, version, NEWEST_VERSION);
  char length[4] = "";
  read_all(s, file, length, version == 1 ? 2 : 4);
  char *header = read_header(s, file, little_endian(length, sizeof length), MOST_HEADER_BYTES);
  if (!header) return wk_poison;
  layout l = parse_header(s, file, header);
  free(header);
  return read_elements(s, file, l);
}
