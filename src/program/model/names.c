#include "program/model/names.h"

#include "gpu/hash.h"

static struct wk_name *slot_of(const wk_names *names, const char *text) {
  for (uint64_t at = wk_hash(0, text, strlen(text));; at++) {
    struct wk_name *slot = &names->slots[at % (uint64_t)names->capacity];
    if (!slot->text || strcmp(slot->text, text) == 0) return slot;
  }
}

int wk_names_get(const wk_names *names, const char *text) {
  const struct wk_name *slot = text && names->count ? slot_of(names, text) : NULL;
  return slot && slot->text ? slot->number : -1;
}

static void grow(wk_scope *s, wk_pool *pool, wk_names *names) {
  wk_names grown = {NULL, names->count, 2 * names->capacity + 31};
  grown.slots = wk_pool_alloc(s, pool, (size_t)grown.capacity, sizeof *grown.slots);
  if (!grown.slots) return;
  for (int i = 0; i < names->capacity; i++)
    if (names->slots[i].text) *slot_of(&grown, names->slots[i].text) = names->slots[i];
  *names = grown;
}

void wk_names_set(wk_scope *s, wk_pool *pool, wk_names *names, const char *text, int number) {
  if (names->count >= names->capacity / 2) grow(s, pool, names);
  if (!wk_ok(s)) return;
  struct wk_name *slot = slot_of(names, text);
  names->count += !slot->text;
  *slot = (struct wk_name){text, number};
}

int wk_names_enter(wk_scope *s, wk_pool *pool, wk_names *names, const char *text) {
  int number = wk_names_get(names, text);
  if (number < 0) wk_names_set(s, pool, names, text, number = names->count);
  return number;
}
