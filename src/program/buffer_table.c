#include "program/buffer_table.h"

#include <stdlib.h>
#include <string.h>

typedef struct wk_numbered_buffer place;

static place *place_of(const wk_buffer_table *table, const wk_buffer *buffer) {
  for (uint64_t at = (uintptr_t)buffer * 0x9E3779B97F4A7C15U >> 32;; at++) {
    place *found = &table->places[at & (uint64_t)(table->capacity - 1)];
    if (!found->buffer || found->buffer == buffer) return found;
  }
}

int wk_buffer_table_get(const wk_buffer_table *table, const wk_buffer *buffer) {
  const place *found = table->count ? place_of(table, buffer) : NULL;
  return found && found->buffer ? found->number : -1;
}

static bool grow(wk_scope *s, wk_buffer_table *table) {
  wk_buffer_table grown = {NULL, table->count, table->capacity ? 2 * table->capacity : 8};
  grown.places = wk_host_alloc(s, (size_t)grown.capacity * sizeof(place));
  if (!grown.places) return false;
  for (int i = 0; i < table->capacity; i++)
    if (table->places[i].buffer) *place_of(&grown, table->places[i].buffer) = table->places[i];
  free(table->places);
  *table = grown;
  return true;
}

int wk_buffer_table_enter(wk_scope *s, wk_buffer_table *table, const wk_buffer *buffer,
                          int number) {
  int known = wk_buffer_table_get(table, buffer);
  if (known >= 0) return known;
  if (!buffer || (table->count == table->capacity / 2 && !grow(s, table))) return number;
  *place_of(table, buffer) = (place){buffer, number};
  table->count++;
  return number;
}

void wk_buffer_table_clear(wk_buffer_table *table) {
  if (table->count) memset(table->places, 0, (size_t)table->capacity * sizeof(place));
  table->count = 0;
}

void wk_buffer_table_free(wk_buffer_table *table) {
  free(table->places);
}
