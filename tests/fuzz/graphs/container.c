/* Zips a graph that is given as text, and supplies its storages. */
#include "graphs.h"

#include <stdlib.h>
#include <string.h>

static const char *const paths[] = {"m/models/model.json",
                                    "m/data/weights/model_weights_config.json",
                                    "m/data/constants/model_constants_config.json"};
enum { PARTS = sizeof paths / sizeof *paths, RECORDS_BYTES = 1024 };

static uint8_t *put(uint8_t *to, const void *data, size_t size_bytes) {
  return (uint8_t *)memcpy(to, data, size_bytes) + size_bytes;
}

static void set(uint8_t *field, size_t value, size_t size_bytes) {
  for (size_t i = 0; i < size_bytes; i++)
    field[i] = (uint8_t)(value >> 8 * i);
}

/* The local headers say nothing that the directory does. Gives the end. */
static uint8_t *zip(uint8_t *start, const uint8_t *text, const uint8_t *end) {
  uint8_t entries[PARTS][46] = {{0}};
  uint8_t *to = start;
  for (int i = 0; i < PARTS; i++) {
    const uint8_t *line_end = memchr(text, '\n', (size_t)(end - text));
    size_t size_bytes = (size_t)((line_end ? line_end : end) - text);
    put(entries[i], "PK\1\2", 4);
    set(entries[i] + 20, size_bytes, 4);
    set(entries[i] + 24, size_bytes, 4);
    set(entries[i] + 28, strlen(paths[i]), 2);
    set(entries[i] + 42, (size_t)(to - start), 4);
    to = put(put(to, (char[30]){"PK\3\4"}, 30), text, size_bytes);
    text = line_end ? line_end + 1 : end;
  }
  uint8_t last[22] = "PK\5\6";
  set(last + 10, PARTS, 2);
  set(last + 16, (size_t)(to - start), 4);
  for (int i = 0; i < PARTS; i++)
    to = put(put(to, entries[i], sizeof entries[i]), paths[i], strlen(paths[i]));
  return put(to, last, sizeof last);
}

uint8_t *file_of(const uint8_t *data, size_t *size_bytes, const char *header, size_t header_bytes) {
  uint8_t *file = malloc(header_bytes + *size_bytes + RECORDS_BYTES);
  if (!file) abort();
  bool is_text = *size_bytes && *data == '{';
  uint8_t *end = is_text ? zip(put(file, header, header_bytes), data, data + *size_bytes)
                         : put(file, data, *size_bytes);
  *size_bytes = (size_t)(end - file);
  return realloc(file, *size_bytes ? *size_bytes : 1); /* so that ASan knows where it ends */
}

const void *any_storage(void *context, const char *name, size_t *size_bytes) {
  static const _Alignas(64) int64_t storage[2048] = {1, 0, 2, 1};
  (void)context;
  *size_bytes = sizeof storage;
  return *name ? storage : NULL;
}
