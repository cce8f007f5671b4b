/* A .safetensors file: the length of a header, the header in JSON, and the elements. */
#include "files.h"
#include "program/json.h"
#include "tensor_files.h"
#include "terminal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, WIDEST = 8 };

static const char *const codes[WK_DTYPE_COUNT] = {
    [WK_BOOL] = "BOOL",   [WK_UINT8] = "U8",    [WK_INT8] = "I8",       [WK_INT16] = "I16",
    [WK_INT32] = "I32",   [WK_INT64] = "I64",   [WK_FLOAT16] = "F16",   [WK_BFLOAT16] = "BF16",
    [WK_FLOAT32] = "F32", [WK_FLOAT64] = "F64", [WK_COMPLEX64] = "C64",
};

static wk_tensor *parse_entry(wk_scope *s, const char *path, const char *name, const wk_json *entry,
                              span elements) {
  const wk_json *sizes = wk_json_get(entry, "shape");
  int64_t start = wk_json_int(wk_json_at(wk_json_get(entry, "data_offsets"), 0), -1);
  int64_t end = wk_json_int(wk_json_at(wk_json_get(entry, "data_offsets"), 1), -1);
  if (!wk_json_is(sizes, WK_JSON_ARRAY) || start < 0 || end < start || (size_t)end > elements.size)
    return wk_fail(s, WK_ERROR_FILE,
                   "%s is damaged: \"%s\" has no shape, or does not lie within the file", path,
                   name);
  wk_shape shape = {0};
  for (int d = 0; d < sizes->count; d++)
    wk_shape_push(s, &shape, wk_json_int(wk_json_at(sizes, d), -1));
  const char *code = wk_json_text(wk_json_get(entry, "dtype"), "none");
  for (int dtype = 0; dtype < WK_DTYPE_COUNT; dtype++)
    if (codes[dtype] && strcmp(codes[dtype], code) == 0)
      return tensor_from_bytes(s, path, (wk_dtype)dtype, wk_shape_dims(&shape),
                               span_part(elements, (size_t)start, (size_t)end));
  return wk_fail(s, WK_ERROR_UNSUPPORTED, "\"%s\" in %s has the dtype %s, which wick lacks", name,
                 path, code);
}

named_tensors parse_safetensors(wk_scope *s, wk_pool *pool, const char *path, span file) {
  uint64_t header_bytes = little_endian(file.data, LENGTH_BYTES);
  if (header_bytes > file.size - LENGTH_BYTES) {
    wk_fail(s, WK_ERROR_FILE, "%s is damaged: it ends within its header", path);
    return (named_tensors){0};
  }
  const wk_json *header = wk_json_parse(s, pool, path, file.data + LENGTH_BYTES, header_bytes);
  span elements = span_part(file, LENGTH_BYTES + header_bytes, file.size);
  int count = wk_json_count(header);
  named_tensors tensors = {wk_pool_alloc(s, pool, (size_t)count, sizeof(named_tensor))};
  for (int i = 0; i < count && wk_ok(s); i++) {
    const char *name = wk_json_text(wk_json_key(header, i), "");
    if (strcmp(name, "__metadata__") == 0) continue;
    tensors.items[tensors.count++] =
        (named_tensor){name, parse_entry(s, path, name, wk_json_at(header, i), elements)};
  }
  return tensors;
}

static size_t bytes_of(const wk_tensor *x) {
  return (size_t)(wk_numel(x) * wk_width(x->dtype));
}

/* Wider dtypes come first, so that every tensor is aligned. */
static size_t start_of(const named_tensors *tensors, int index) {
  int64_t width = wk_width(tensors->items[index].tensor->dtype);
  size_t start = 0;
  for (int i = 0; i < tensors->count; i++) {
    const wk_tensor *other = tensors->items[i].tensor;
    if (wk_width(other->dtype) + (i < index) > width) start += bytes_of(other);
  }
  return start;
}

static void print_header(FILE *to, const named_tensors *tensors) {
  fputc('{', to);
  for (int i = 0; i < tensors->count; i++) {
    const wk_tensor *x = tensors->items[i].tensor;
    if (i) fputc(',', to);
    print_json_string(to, tensors->items[i].name);
    fprintf(to, ":{\"dtype\":\"%s\",\"shape\":[", codes[x->dtype]);
    for (int d = 0; d < x->rank; d++)
      fprintf(to, "%s%" PRId64, d ? "," : "", x->sizes[d]);
    size_t start = start_of(tensors, i);
    fprintf(to, "],\"data_offsets\":[%zu,%zu]}", start, start + bytes_of(x));
  }
  fputc('}', to);
  fprintf(to, "%*s", (int)(-ftell(to) & (WIDEST - 1)), "");
}

static void write_header(wk_scope *s, FILE *file, const named_tensors *tensors) {
  char *header = NULL;
  size_t header_bytes = 0;
  FILE *text = open_memstream(&header, &header_bytes);
  if (text) print_header(text, tensors);
  if (!text || fclose(text) != 0) wk_fail(s, WK_ERROR_MEMORY, "out of host memory for a header");
  for (int i = 0; i < LENGTH_BYTES; i++)
    fputc((int)(header_bytes >> 8 * i & 0xff), file);
  if (wk_ok(s)) fwrite(header, 1, header_bytes, file);
  free(header);
}

static void write_elements(wk_scope *s, FILE *file, wk_tensor *x) {
  void *elements = wk_host_alloc(s, bytes_of(x));
  wk_tensor_to_host(s, x, elements, bytes_of(x));
  if (wk_ok(s)) fwrite(elements, 1, bytes_of(x), file);
  free(elements);
}

static void fill(wk_scope *s, FILE *file, const void *context) {
  const named_tensors *tensors = context;
  write_header(s, file, tensors);
  for (int width = WIDEST; width; width /= 2)
    for (int i = 0; i < tensors->count && wk_ok(s); i++)
      if (wk_width(tensors->items[i].tensor->dtype) == width)
        write_elements(s, file, tensors->items[i].tensor);
}

void write_safetensors(wk_scope *s, const char *path, named_tensors tensors) {
  for (int i = 0; i < tensors.count && wk_ok(s); i++)
    if (!codes[tensors.items[i].tensor->dtype])
      wk_fail(s, WK_ERROR_UNSUPPORTED,
              "%s is %s, which .safetensors cannot hold. Let the model return view_as_real() of it",
              tensors.items[i].name, wk_dtype_name(tensors.items[i].tensor->dtype));
  write_file(s, path, fill, &tensors);
}
