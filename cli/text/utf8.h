/* UTF-8, strictly: no overlong form, no surrogate, and nothing beyond U+10FFFF. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes, which need not end in a zero. */
typedef struct span {
  const char *data;
  size_t size;
} span;

static inline span span_of(const char *text) {
  return (span){text, strlen(text)};
}

static inline span span_part(span text, size_t start, size_t end) {
  return (span){text.data + start, end - start};
}

enum { UTF8_INVALID = -1, UTF8_UNFINISHED = -2 };
#define UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The character at `*at`, which moves past it. Where there is none, `*at` moves past as many bytes
 * as could start one, and at least one. */
static inline int32_t utf8_next(span text, size_t *at) {
  int first = (unsigned char)text.data[(*at)++];
  if (first < 0x80) return first;
  if (first < 0xc2 || first > 0xf4) return UTF8_INVALID;
  int further = 1 + (first >= 0xe0) + (first >= 0xf0);
  int least = first == 0xe0 ? 0xa0 : first == 0xf0 ? 0x90 : 0x80;
  int most = first == 0xed ? 0x9f : first == 0xf4 ? 0x8f : 0xbf;
  int32_t code = first & (0x3f >> further);
  for (; further; further--, least = 0x80, most = 0xbf) {
    if (*at == text.size) return UTF8_UNFINISHED;
    int byte = (unsigned char)text.data[*at];
    if (byte < least || byte > most) return UTF8_INVALID;
    code = code << 6 | (byte & 0x3f);
    ++*at;
  }
  return code;
}

/* Where the character before `at` starts, in valid text. */
static inline size_t utf8_previous(span text, size_t at) {
  do
    at--;
  while (at && (text.data[at] & 0xc0) == 0x80);
  return at;
}

/* How many bytes at the start are valid. */
static inline size_t utf8_valid_bytes(span text) {
  size_t valid = 0;
  for (size_t at = 0; at < text.size && utf8_next(text, &at) >= 0;)
    valid = at;
  return valid;
}
