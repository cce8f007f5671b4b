/* A crit-bit tree: each fork tests the first bit in which the names below it differ. A link is
 * twice the place of a name, and one more for that name's fork. */
#include "program/model/names.h"

#include <string.h>

static bool is_fork(int link) {
  return link & 1;
}

static int bit_of(const char *text, size_t bit) {
  return (unsigned char)text[bit / 8] >> (7 - bit % 8) & 1;
}

/* A name that starts with as many bits of `text` as any does. */
static wk_name *nearest(const wk_names *names, const char *text) {
  size_t bit_count = 8 * (strlen(text) + 1);
  int link = names->root;
  while (is_fork(link) && names->each[link / 2].bit < bit_count)
    link = names->each[link / 2].sides[bit_of(text, names->each[link / 2].bit)];
  return &names->each[link / 2];
}

int wk_names_get(const wk_names *names, const char *text) {
  const wk_name *name = text && names->count ? nearest(names, text) : NULL;
  return name && strcmp(name->text, text) == 0 ? name->number : -1;
}

static size_t first_different_bit(const char *a, const char *b) {
  size_t at = 0;
  while (a[at] == b[at])
    at++;
  return 8 * at + 8 - (size_t)wk_bit_count((unsigned char)(a[at] ^ b[at]));
}

static void add_fork(wk_names *names, int place, size_t bit) {
  wk_name *name = &names->each[place];
  int *link = &names->root;
  while (is_fork(*link) && names->each[*link / 2].bit < bit)
    link = &names->each[*link / 2].sides[bit_of(name->text, names->each[*link / 2].bit)];
  int side = bit_of(name->text, bit);
  name->bit = bit;
  name->sides[side] = 2 * place;
  name->sides[!side] = *link;
  *link = 2 * place + 1;
}

void wk_names_set(wk_scope *s, wk_pool *pool, wk_names *names, const char *text, int number) {
  wk_name *near = names->count ? nearest(names, text) : NULL;
  if (near && strcmp(near->text, text) == 0) {
    near->number = number;
    return;
  }
  size_t bit = near ? first_different_bit(near->text, text) : 0;
  names->each = wk_pool_grow(s, pool, names->each, names->count, sizeof(wk_name));
  if (!wk_ok(s)) return;
  names->each[names->count] = (wk_name){text, number};
  if (near) add_fork(names, names->count, bit);
  names->count++;
}

int wk_names_enter(wk_scope *s, wk_pool *pool, wk_names *names, const char *text) {
  int number = wk_names_get(names, text);
  if (number < 0) wk_names_set(s, pool, names, text, number = names->count);
  return number;
}
