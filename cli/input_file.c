#include "input_file.h"

#include "core/allocator.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <wick/device.h>

static void fail_to_read(wk_scope *s, const char *path) {
  wk_fail(s, WK_ERROR_FILE, "cannot read %s: %s", path, strerror(errno));
}

static void fail_cut_short(wk_scope *s, const input_file *file, uint64_t wanted_bytes,
                           uint64_t found_bytes) {
  wk_fail(s, WK_ERROR_FILE, "%s is cut short: expected %" PRIu64 " more bytes, found %" PRIu64,
          file->path, wanted_bytes, found_bytes);
}

static void fail_too_long(wk_scope *s, const input_file *file) {
  wk_fail(s, WK_ERROR_FILE, "%s is damaged: it goes on after its last element", file->path);
}

input_file open_input(wk_scope *s, const char *path) {
  FILE *stream = wk_ok(s) ? fopen(path, "rb") : NULL;
  struct stat status = {0};
  if (!stream || fstat(fileno(stream), &status) != 0) fail_to_read(s, path);
  return (input_file){path, stream, S_ISREG(status.st_mode), (uint64_t)status.st_size};
}

void close_input(wk_scope *s, input_file *file) {
  if (read_some(s, file, &(char){0}, 1)) fail_too_long(s, file);
  if (file->stream) fclose(file->stream);
}

size_t read_some(wk_scope *s, input_file *file, void *into, size_t size_bytes) {
  if (!wk_ok(s) || !size_bytes) return 0;
  size_t found_bytes = fread(into, 1, size_bytes, file->stream);
  if (ferror(file->stream)) fail_to_read(s, file->path);
  file->left_bytes -= found_bytes;
  return found_bytes;
}

bool read_all(wk_scope *s, input_file *file, void *into, size_t size_bytes) {
  size_t found_bytes = read_some(s, file, into, size_bytes);
  if (found_bytes < size_bytes) fail_cut_short(s, file, size_bytes, found_bytes);
  return wk_ok(s);
}

char *read_header(wk_scope *s, input_file *file, uint64_t size_bytes, int most_bytes) {
  if (size_bytes > (uint64_t)most_bytes)
    wk_fail(s, WK_ERROR_FILE, "%s claims a header of %" PRIu64 " bytes, and the limit is %d",
            file->path, size_bytes, most_bytes);
  char *header = wk_ok(s) ? wk_host_alloc(s, size_bytes + 1) : NULL;
  if (read_all(s, file, header, size_bytes)) return header;
  free(header);
  return NULL;
}

void add_size(wk_scope *s, const input_file *file, wk_shape *shape, int64_t size) {
  if (shape->rank == WK_MAX_RANK)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "%s has a tensor of more than %d dimensions", file->path,
            WK_MAX_RANK);
  wk_shape_push(s, shape, size);
}

uint64_t measure_tensor(wk_scope *s, const input_file *file, wk_dtype dtype, wk_dims sizes) {
  if (!wk_ok(s)) return 0;
  if (wk_check_sizes(s, sizes)) return (uint64_t)(wk_product(sizes) * wk_width(dtype));
  wk_scope_clear(s);
  wk_fail(s, WK_ERROR_FILE, "%s is damaged: no tensor has the sizes %s", file->path,
          wk_show(sizes).text);
  return 0;
}

bool check_rest(wk_scope *s, const input_file *file, uint64_t size_bytes) {
  if (file->has_length && file->left_bytes < size_bytes)
    fail_cut_short(s, file, size_bytes, file->left_bytes);
  if (file->has_length && file->left_bytes > size_bytes) fail_too_long(s, file);
  return wk_ok(s);
}

static void reverse_each(char *data, size_t size_bytes, size_t width) {
  for (; size_bytes >= width; data += width, size_bytes -= width)
    for (size_t i = 0; i < width / 2; i++) {
      char byte = data[i];
      data[i] = data[width - 1 - i];
      data[width - 1 - i] = byte;
    }
}

wk_tensor *read_tensor(wk_scope *s, input_file *file, wk_dtype dtype, wk_dims sizes,
                       bool is_big_endian) {
  wk_tensor *x = wk_new(s, wk_device_get(s, "cpu", 0), dtype, sizes);
  if (!wk_ok(s)) return wk_poison;
  char *data = x->buffer->memory;
  size_t size_bytes = (size_t)(wk_numel(x) * wk_width(dtype));
  if (!read_all(s, file, data, size_bytes)) return wk_poison;
  if (is_big_endian) reverse_each(data, size_bytes, (size_t)wk_width(wk_real_dtype(dtype)));

  /* A file's true may be any byte but zero. */
  for (size_t i = 0; dtype == WK_BOOL && i < size_bytes; i++)
    data[i] = (char)(data[i] != 0);
  return x;
}
