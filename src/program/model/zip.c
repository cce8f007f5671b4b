/* The offsets below are those of the zip specification's records. */
#include "program/model/zip.h"

#include "program/file_limits.h"
#include "program/model/inflate.h"

#include <inttypes.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

enum {
  LOCAL_HEADER = 0x04034B50,
  DIRECTORY_ENTRY = 0x02014B50,
  END = 0x06054B50,
  END_64 = 0x06064B50,
  END_64_LOCATOR = 0x07064B50,
};
enum { LOCAL_BYTES = 30, ENTRY_BYTES = 46, END_BYTES = 22, LOCATOR_BYTES = 20 };
enum { STORED = 0, DEFLATED = 8, ENCRYPTED_FLAG = 1 };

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
  wk_fail(f->s, WK_ERROR_VALUE, "the .pt2 file is cut short: it has no zip directory");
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

/* Gives whether the entry is deflated. */
static bool read_method(const file *f, uint64_t at, const char *path) {
  int method = (int)number_at(f, at + 10, 2);
  if (number_at(f, at + 8, 2) & ENCRYPTED_FLAG)
    wk_fail(f->s, WK_ERROR_UNSUPPORTED, "the .pt2 file holds %s encrypted", path);
  if (method != STORED && method != DEFLATED)
    wk_fail(f->s, WK_ERROR_UNSUPPORTED,
            "the .pt2 file holds %s compressed by zip's method %d, and wick reads only deflate",
            path, method);
  return method == DEFLATED;
}

/* Gives the offset of the next entry. */
static uint64_t read_entry(const file *f, wk_pool *pool, uint64_t at, wk_zip_entry *entry) {
  check(f, number_at(f, at, 4) == DIRECTORY_ENTRY);
  uint64_t path_bytes = number_at(f, at + 28, 2);
  uint64_t extras = at + ENTRY_BYTES + path_bytes;
  uint64_t end = extras + number_at(f, at + 30, 2);
  uint64_t fields[] = {number_at(f, at + 24, 4), number_at(f, at + 20, 4),
                       number_at(f, at + 42, 4)};
  widen(f, extras, end, fields);
  if (!check_span(f, at + ENTRY_BYTES, path_bytes)) return 0;
  entry->path = wk_pool_string(f->s, pool, (const char *)f->data + at + ENTRY_BYTES, path_bytes);
  entry->checksum = (uint32_t)number_at(f, at + 16, 4);
  bool is_deflated = read_method(f, at, entry->path);

  uint64_t header = fields[HEADER];
  check(f, number_at(f, header, 4) == LOCAL_HEADER);
  check(f, is_deflated ? fields[SIZE] / WK_DEFLATE_BEST_RATIO <= fields[PACKED_SIZE]
                       : fields[SIZE] == fields[PACKED_SIZE]);
  uint64_t start =
      header + LOCAL_BYTES + number_at(f, header + 26, 2) + number_at(f, header + 28, 2);
  if (!check_span(f, start, fields[PACKED_SIZE])) return 0;
  entry->packed = (wk_member){f->data + start, fields[PACKED_SIZE]};
  entry->bytes = (wk_member){is_deflated ? NULL : entry->packed.data, fields[SIZE]};
  return end + number_at(f, at + 32, 2);
}

/* Members that overlap would let a small file stand for any amount of data. */
static void check_totals(const file *f, wk_zip zip) {
  uint64_t packed_bytes = 0;
  uint64_t inflated_bytes = 0;
  for (int i = 0; i < zip.count && check(f, packed_bytes <= f->size_bytes); i++) {
    packed_bytes += zip.entries[i].packed.size_bytes;
    if (!zip.entries[i].bytes.data) inflated_bytes += zip.entries[i].bytes.size_bytes;
  }
  if (!check(f, packed_bytes <= f->size_bytes) || inflated_bytes == 0) return;
  uint64_t memory_bytes = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
  if (inflated_bytes > memory_bytes)
    wk_fail(f->s, WK_ERROR_MEMORY,
            "the .pt2 file inflates to %" PRIu64 " bytes, and this machine has %" PRIu64
            " of memory. Zip it without compression",
            inflated_bytes, memory_bytes);
}

bool wk_is_zip(wk_member bytes) {
  return bytes.size_bytes >= 2 && memcmp(bytes.data, "PK", 2) == 0;
}

wk_zip wk_zip_read(wk_scope *s, wk_pool *pool, wk_member bytes) {
  const file f = {s, bytes.data, bytes.size_bytes};
  uint64_t count = 0;
  uint64_t at = find_directory(&f, &count);
  if (check(&f, count <= f.size_bytes / ENTRY_BYTES) && count > WK_MOST_MEMBERS)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the .pt2 file has %" PRIu64 " members, and %d is the most",
            count, WK_MOST_MEMBERS);
  wk_zip zip = {wk_pool_alloc(s, pool, count, sizeof(wk_zip_entry))};
  while (wk_ok(s) && zip.count < (int)count)
    at = read_entry(&f, pool, at, &zip.entries[zip.count++]);
  check_totals(&f, zip);
  return wk_ok(s) ? zip : (wk_zip){0};
}

/* Of CRC-32, for a byte that has 0 to 7 zeros after it. */
static uint32_t remainders[8][256];

static void fill_remainders(void) {
  for (uint32_t byte = 0; byte < 256; byte++) {
    uint32_t rest = byte;
    for (int bit = 0; bit < 64; bit++) {
      rest = rest >> 1 ^ (rest & 1 ? 0xEDB88320 : 0);
      remainders[bit / 8][byte] = rest;
    }
  }
}

static uint32_t checksum_of(const uint8_t *data, size_t size_bytes) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, fill_remainders);
  uint32_t rest = UINT32_MAX;
  for (; size_bytes >= 8; size_bytes -= 8, data += 8) {
    uint64_t before = rest;
    rest = 0;
    for (int i = 0; i < 8; i++)
      rest ^= remainders[7 - i][(uint8_t)(data[i] ^ before >> 8 * i)];
  }
  while (size_bytes--)
    rest = rest >> 8 ^ remainders[0][(uint8_t)(rest ^ *data++)];
  return ~rest;
}

wk_member wk_zip_open(wk_scope *s, wk_pool *pool, wk_zip_entry *entry) {
  enum { ALIGNMENT_BYTES = 64 }; /* as PyTorch aligns what it stores */
  if (entry->bytes.data) return entry->bytes;
  size_t size_bytes = entry->bytes.size_bytes;
  uint8_t *data = wk_pool_alloc(s, pool, size_bytes + ALIGNMENT_BYTES, 1);
  if (!data) return (wk_member){NULL, 0};
  data += -(uintptr_t)data % ALIGNMENT_BYTES;
  if (!wk_inflate(entry->packed.data, entry->packed.size_bytes, data, size_bytes))
    wk_fail(s, WK_ERROR_VALUE, "the .pt2 file is damaged: %s does not inflate", entry->path);
  else if (checksum_of(data, size_bytes) != entry->checksum)
    wk_fail(s, WK_ERROR_VALUE, "the .pt2 file is damaged: %s fails its checksum", entry->path);
  if (!wk_ok(s)) return (wk_member){NULL, 0};
  entry->bytes.data = data;
  return entry->bytes;
}
