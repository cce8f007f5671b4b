/* A .safetensors file: the length of a header, the header in JSON, and the elements. */
#include "escape.h"
#include "output_file.h"
#include "program/json.h"
#include "tensor_files.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LENGTH_BYTES = 8, WIDEST = 8, MOST_HEADER_BYTES = 1 << 24 };

static const char *const codes[WK_DTYPE_COUNT] = {
    [WK_BOOL] = "BOOL",   [WK_UINT8] = "U8",    [WK_INT8] = "I8",       [WK_INT16] = "I16",
    [WK_INT32] = "I32",   [WK_INT64] = "I64",   [WK_FLOAT16] = "F16",   [WK_BFLOAT16] = "BF16",
    [WK_FLOAT32] = "F32", [WK_FLOAT64] = "F64", [WK_COMPLEX64] = "C64",
};

typedef struct entry {
  const char *name;
  wk_dtype dtype;
  wk_shape shape;
  int64_t start, end;
} entry;

static wk_dtype parse_dtype(const wk_json *code) {
  for (int dtype = 0; dtype < WK_DTYPE_COUNT; dtype++)
    if (codes[dtype] && wk_json_equals(code, codes[dtype])) return (wk_dtype)dtype;
  return WK_DTYPE_NONE;
}

static entry parse_entry(wk_scope *s, const input_file *file, const char *name,
                         const wk_json *written) {
  const wk_json *code = wk_json_get(written, "dtype");
  const wk_json *sizes = wk_json_get(written, "shape");
  const wk_json *offsets = wk_json_get(written, "data_offsets");
  entry e = {name, parse_dtype(code), .start = wk_json_int(wk_json_at(offsets, 0), -1),
             .end = wk_json_int(wk_json_at(offsets, 1), -1)};
  if (!wk_json_is(code, WK_JSON_STRING) || !wk_json_is(sizes, WK_JSON_ARRAY) || e.start < 0 ||
      e.end < e.start)
    wk_fail(s, WK_ERROR_FILE, "%s is damaged: \"%.80s\" lacks a dtype, a shape or its offsets",
            file->path, name);
  if (!e.dtype)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "\"%.80s\" in %s has the dtype %.40s, which wick lacks", name,
            file->path, wk_json_text(code, ""));
  for (int d = 0; d < wk_json_count(sizes) && wk_ok(s); d++)
    add_size(s, file, &e.shape, wk_json_int(wk_json_at(sizes, d), -1));
  uint64_t size_bytes = measure_tensor(s, file, e.dtype, wk_shape_dims(&e.shape));
  if (wk_ok(s) && size_bytes != (uint64_t)(e.end - e.start))
    wk_fail(s, WK_ERROR_FILE, "%s is damaged: \"%.80s\" is %s %s, and has %" PRId64 " bytes",
            file->path, name, wk_dtype_name(e.dtype), wk_show(wk_shape_dims(&e.shape)).text,
            e.end - e.start);
  return e;
}

static int compare_places(const void *first, const void *second) {
  const entry *a = first;
  const entry *b = second;
  if (a->start != b->start) return a->start < b->start ? -1 : 1;
  return (a->end > b->end) - (a->end < b->end);
}

/* The format allows no gap and no overlap, so a small file cannot stand for much memory. */
static named_tensors read_entries(wk_scope *s, wk_pool *pool, input_file *file, entry *entries,
                                  int count) {
  if (count) qsort(entries, (size_t)count, sizeof *entries, compare_places);
  int64_t end = 0;
  for (int i = 0; i < count; end = entries[i++].end)
    if (entries[i].start != end)
      wk_fail(s, WK_ERROR_FILE,
              "%s is damaged: expected \"%.80s\" to start at byte %" PRId64 ", got %" PRId64,
              file->path, entries[i].name, end, entries[i].start);
  check_rest(s, file, (uint64_t)end);
  named_tensors tensors = {wk_pool_alloc(s, pool, (size_t)count, sizeof(named_tensor))};
  for (int i = 0; i < count && wk_ok(s); i++) {
    wk_tensor *x = read_tensor(s, file, entries[i].dtype, wk_shape_dims(&entries[i].shape), false);
    tensors.items[tensors.count++] = (named_tensor){entries[i].name, x};
  }
  return tensors;
}

/* A longer run of digits is a greater number. */
static int compare_names(const void *first, const void *second) {
  const char *a = ((const named_tensor *)first)->name;
  const char *b = ((const named_tensor *)second)->name;
  size_t same = 0;
  while (a[same] && a[same] == b[same])
    same++;
  size_t a_digits = strspn(a + same, "0123456789");
  size_t b_digits = strspn(b + same, "0123456789");
  bool are_numbers = (a_digits && b_digits) || (same && isdigit((unsigned char)a[same - 1]));
  if (are_numbers && a_digits != b_digits) return a_digits < b_digits ? -1 : 1;
  return (unsigned char)a[same] - (unsigned char)b[same];
}

static void sort_by_name(wk_scope *s, const char *path, named_tensors tensors) {
  if (!wk_ok(s)) return;
  qsort(tensors.items, (size_t)tensors.count, sizeof(named_tensor), compare_names);
  for (int i = 1; i < tensors.count; i++)
    if (strcmp(tensors.items[i - 1].name, tensors.items[i].name) == 0)
      wk_fail(s, WK_ERROR_FILE, "%s is damaged: it has \"%.80s\" twice", path,
              tensors.items[i].name);
}

named_tensors read_safetensors(wk_scope *s, wk_pool *pool, input_file *file,
                               uint64_t header_bytes) {
  char *text = read_header(s, file, header_bytes, MOST_HEADER_BYTES);
  if (!text) return (named_tensors){0};
  char what[PATH_MAX];
  snprintf(what, sizeof what, "the header of %s", file->path);
  const wk_json *header = wk_json_parse(s, pool, what, text, header_bytes);
  free(text);

  entry *entries = NULL;
  int count = 0;
  for (int i = 0; i < wk_json_count(header) && wk_ok(s); i++) {
    if (wk_json_equals(wk_json_key(header, i), "__metadata__")) continue;
    entry e = parse_entry(s, file, wk_json_key(header, i)->text, wk_json_at(header, i));
    entries = wk_host_grow(s, entries, count, sizeof e);
    if (wk_ok(s)) entries[count++] = e;
  }
  named_tensors tensors = read_entries(s, pool, file, entries, count);
  free(entries);
  sort_by_name(s, file->path, tensors);
  return tensors;
}

static size_t bytes_of(const wk_tensor *x) {
  return (size_t)(wk_numel(x) * wk_width(x->dtype));
}

static void print_header(FILE *to, const named_tensors *tensors) {
  fputc('{', to);
  size_t start = 0;
  for (int i = 0; i < tensors->count; i++) {
    const wk_tensor *x = tensors->items[i].tensor;
    if (i) fputc(',', to);
    print_json_string(to, tensors->items[i].name);
    fprintf(to, ":{\"dtype\":\"%s\",\"shape\":[", codes[x->dtype]);
    for (int d = 0; d < x->rank; d++)
      fprintf(to, "%s%" PRId64, d ? "," : "", x->sizes[d]);
    fprintf(to, "],\"data_offsets\":[%zu,%zu]}", start, start + bytes_of(x));
    start += bytes_of(x);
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
  for (int i = 0; i < tensors->count && wk_ok(s); i++)
    write_elements(s, file, tensors->items[i].tensor);
}

/* Wider dtypes come first, so that every tensor is aligned. */
static int compare_widths(const void *first, const void *second) {
  int64_t a = wk_width(((const named_tensor *)first)->tensor->dtype);
  int64_t b = wk_width(((const named_tensor *)second)->tensor->dtype);
  return a == b ? compare_names(first, second) : (int)(b - a);
}

void write_safetensors(wk_scope *s, const char *path, named_tensors tensors) {
  if (!wk_ok(s)) return;
  for (int i = 0; i < tensors.count; i++)
    if (!codes[tensors.items[i].tensor->dtype])
      wk_fail(s, WK_ERROR_UNSUPPORTED,
              "%s is %s, which .safetensors cannot hold. Let the model return view_as_real() of it",
              tensors.items[i].name, wk_dtype_name(tensors.items[i].tensor->dtype));
  qsort(tensors.items, (size_t)tensors.count, sizeof(named_tensor), compare_widths);
  write_file(s, path, fill, &tensors);
}
