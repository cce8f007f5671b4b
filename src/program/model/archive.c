/* The offsets below are those of the zip specification's records. */
#include "program/model/archive.h"

#include <stdio.h>
#include <string.h>

enum {
  LOCAL_HEADER = 0x04034B50,
  DIRECTORY_ENTRY = 0x02014B50,
  END = 0x06054B50,
  END_64 = 0x06064B50,
  END_64_LOCATOR = 0x07064B50,
};
enum { LOCAL_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, LOCATOR_BYTES = 20 };

typedef struct file {
  wk_scope *s;
  const uint8_t *data;
  uint64_t size_bytes;
} file;

static bool check(const file *f, bool holds) {
  if (!holds) wk_fail(f->s, WK_ERROR_VALUE, "the .pt2 file is damaged: its zip records disagree");
  return wk_ok(f->s);
}

static bool check_span(const file *f, uint64_t at, uint64_t size_bytes) {
  return check(f, at <= f->size_bytes && size_bytes <= f->size_bytes - at);
}

static uint64_t number_at(const file *f, uint64_t at, int size_bytes) {
  uint64_t number = 0;
  if (!check_span(f, at, (uint64_t)size_bytes)) return 0;
  while (size_bytes--)
    number = number << 8 | f->data[at + (uint64_t)size_bytes];
  return number;
}

/* The last record may be followed by a comment. */
static uint64_t find_end(const file *f) {
  for (uint64_t back = END_BYTES; back <= f->size_bytes && back <= END_BYTES + UINT16_MAX; back++)
    if (number_at(f, f->size_bytes - back, 4) == END &&
        number_at(f, f->size_bytes - back + 20, 2) == back - END_BYTES)
      return f->size_bytes - back;
  bool starts_well = f->size_bytes >= 4 && number_at(f, 0, 4) == LOCAL_HEADER;
  wk_fail(f->s, WK_ERROR_VALUE,
          starts_well ? "the .pt2 file is cut short: it has no zip directory"
                      : "expected a .pt2 file from torch.export.save, got one that is no zip file");
  return 0;
}

/* Gives its offset. */
static uint64_t find_directory(const file *f, uint64_t *count) {
  uint64_t end = find_end(f);
  if (end < LOCATOR_BYTES || number_at(f, end - LOCATOR_BYTES, 4) != END_64_LOCATOR) {
    *count = number_at(f, end + 10, 2);
    return number_at(f, end + 16, 4);
  }
  end = number_at(f, end - LOCATOR_BYTES + 8, 8);
  check(f, number_at(f, end, 4) == END_64);
  *count = number_at(f, end + 32, 8);
  return number_at(f, end + 48, 8);
}

enum { SIZE, PACKED_SIZE, HEADER, FIELDS };

/* A field that overflows has all its bits set, and its value among the entry's extras. */
static void widen(const file *f, uint64_t extras, uint64_t end, uint64_t *fields) {
  enum { ZIP_64 = 1 };
  while (extras < end && wk_ok(f->s) && number_at(f, extras, 2) != ZIP_64)
    extras += 4 + number_at(f, extras + 2, 2);
  for (int i = 0; i < FIELDS; i++) {
    if (fields[i] != UINT32_MAX || !check(f, extras < end)) continue;
    fields[i] = number_at(f, extras + 4, 8);
    extras += 8;
  }
}

int wk_archive_add(wk_scope *s, wk_pool *pool, wk_archive *archive, const char *name,
                   wk_member member) {
  archive->members = wk_pool_grow(s, pool, archive->members, archive->count, sizeof member);
  wk_names_set(s, pool, &archive->names, name, archive->count);
  if (!wk_ok(s)) return -1;
  archive->members[archive->count] = member;
  return archive->count++;
}

/* Gives the offset of the next entry. */
static uint64_t read_entry(const file *f, wk_pool *pool, wk_archive *archive, uint64_t at) {
  check(f, number_at(f, at, 4) == DIRECTORY_ENTRY);
  uint64_t name_bytes = number_at(f, at + 28, 2);
  uint64_t extras = at + ENTRY_BYTES + name_bytes;
  uint64_t end = extras + number_at(f, at + 30, 2);
  uint64_t fields[] = {number_at(f, at + 24, 4), number_at(f, at + 20, 4),
                       number_at(f, at + 42, 4)};
  widen(f, extras, end, fields);
  if (!check_span(f, at + ENTRY_BYTES, name_bytes)) return 0;
  const char *name =
      wk_pool_string(f->s, pool, (const char *)f->data + at + ENTRY_BYTES, name_bytes);
  if (number_at(f, at + 10, 2) != 0)
    wk_fail(f->s, WK_ERROR_UNSUPPORTED,
            "the .pt2 file holds %s compressed. Use the file as torch.export.save wrote it", name);

  uint64_t header = fields[HEADER];
  check(f, number_at(f, header, 4) == LOCAL_HEADER && fields[SIZE] == fields[PACKED_SIZE]);
  uint64_t start =
      header + LOCAL_BYTES + number_at(f, header + 26, 2) + number_at(f, header + 28, 2);
  if (!check_span(f, start, fields[SIZE])) return 0;
  const char *slash = strchr(name, '/');
  wk_archive_add(f->s, pool, archive, slash ? slash + 1 : name,
                 (wk_member){f->data + start, fields[SIZE]});
  return end + number_at(f, at + 32, 2);
}

wk_archive wk_archive_read(wk_scope *s, wk_pool *pool, const void *data, size_t size_bytes) {
  const file f = {s, data, size_bytes};
  uint64_t count = 0;
  uint64_t at = find_directory(&f, &count);
  check(&f, count <= size_bytes / ENTRY_BYTES && count < INT32_MAX / 4);
  wk_archive archive = {0};
  for (uint64_t i = 0; i < count && wk_ok(s); i++)
    at = read_entry(&f, pool, &archive, at);
  return archive;
}

int wk_archive_find(const wk_archive *archive, const char *folder, const char *name) {
  char path[1024];
  bool fits = (size_t)snprintf(path, sizeof path, "%s%s", folder, name) < sizeof path;
  return fits ? wk_names_get(&archive->names, path) : -1;
}
