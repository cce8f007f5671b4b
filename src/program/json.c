#include "program/json.h"

#include "program/file_limits.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* No double needs more digits than MOST_DIGITS to round as it should. */
enum { MOST_DIGITS = 800, LARGEST_EXPONENT = 1000000 };

/* The items of an object with more members are followed by the addresses of its keys, in order. */
enum { FEW_MEMBERS = 16 };

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static const char *skip_digits(const char *at, const char *end) {
  while (at < end && is_digit(*at))
    at++;
  return at;
}

static bool to_integer(const char *at, const char *end, bool is_negative, int64_t *value) {
  *value = 0;
  for (; at < end; at++)
    if (__builtin_mul_overflow(*value, 10, value) ||
        __builtin_add_overflow(*value, is_negative ? '0' - *at : *at - '0', value))
      return false;
  return true;
}

/* strtod gets the digits without their point, which the locale may spell otherwise. */
static double to_real(const char *at, const char *end, int64_t exponent) {
  char text[MOST_DIGITS + 32];
  int length = 0;
  bool is_fraction = false;
  for (; at < end; at++) {
    if (*at == '.') {
      is_fraction = true;
      continue;
    }
    exponent += (length == MOST_DIGITS) - is_fraction;
    if (length == MOST_DIGITS && *at != '0') text[length - 1] = '1';
    if (length < MOST_DIGITS && (length || *at != '0')) text[length++] = *at;
  }
  snprintf(text + length, sizeof text - (size_t)length, "e%lld", (long long)exponent);
  return length ? strtod(text, NULL) : 0;
}

static const char *read_exponent(const char *at, const char *end, int64_t *exponent) {
  if (at == end || (*at != 'e' && *at != 'E')) return at;
  const char *digits = at + 1 + (at + 1 < end && (at[1] == '-' || at[1] == '+'));
  const char *after = skip_digits(digits, end);
  if (after == digits) return at;
  if (!to_integer(digits, after, false, exponent) || *exponent > LARGEST_EXPONENT)
    *exponent = LARGEST_EXPONENT;
  if (at[1] == '-') *exponent = -*exponent;
  return after;
}

size_t wk_json_read_number(const char *text, size_t size_bytes, wk_json *number) {
  const char *end = text + size_bytes;
  bool is_negative = size_bytes && *text == '-';
  const char *first = text + is_negative;
  const char *point = first < end && *first == '0' ? first + 1 : skip_digits(first, end);
  if (point == first) return 0;
  bool has_fraction = end - point > 1 && *point == '.' && is_digit(point[1]);
  const char *last = has_fraction ? skip_digits(point + 1, end) : point;
  int64_t exponent = 0;
  const char *after = read_exponent(last, end, &exponent);
  *number = (wk_json){WK_JSON_INT};
  if (after != point || !to_integer(first, point, is_negative, &number->integer)) {
    double magnitude = to_real(first, last, exponent);
    *number = (wk_json){WK_JSON_REAL, .real = is_negative ? -magnitude : magnitude};
  }
  return (size_t)(after - text);
}

typedef struct parser {
  wk_scope *s;
  wk_pool *pool;
  const char *name, *start, *at, *end;
  wk_json *stack; /* the items of the containers that are still open */
  int height, greatest_height;
} parser;

static bool expected(parser *p, const char *what) {
  wk_fail(p->s, WK_ERROR_FILE, "%s is not valid JSON: expected %s at byte %td%s", p->name, what,
          p->at - p->start, p->at == p->end ? ", where it ends" : "");
  return false;
}

static void skip_space(parser *p) {
  while (p->at < p->end && (*p->at == ' ' || *p->at == '\n' || *p->at == '\r' || *p->at == '\t'))
    p->at++;
}

static bool take(parser *p, char c) {
  skip_space(p);
  bool is_there = p->at < p->end && *p->at == c;
  p->at += is_there;
  return is_there;
}

static bool take_word(parser *p, const char *word) {
  size_t length = strlen(word);
  bool is_there = (size_t)(p->end - p->at) >= length && memcmp(p->at, word, length) == 0;
  if (is_there) p->at += length;
  return is_there;
}

/* The code unit of a \u escape, or -1. */
static int read_unit(parser *p) {
  if (!take_word(p, "\\u") || p->end - p->at < 4) return -1;
  int unit = 0;
  for (int i = 0; i < 4; i++, p->at++) {
    int letter = (*p->at | 0x20) - 'a';
    if (!is_digit(*p->at) && (letter < 0 || letter > 5)) return -1;
    unit = unit * 16 + (is_digit(*p->at) ? *p->at - '0' : letter + 10);
  }
  return unit;
}

static int read_escape(parser *p) {
  static const char spelled[] = "\"\\/bfnrt", meant[] = "\"\\/\b\f\n\r\t";
  const char *simple = memchr(spelled, p->at[1], sizeof spelled - 1);
  if (simple) {
    p->at += 2;
    return meant[simple - spelled];
  }
  int high = read_unit(p);
  if (high < 0xd800 || high > 0xdfff) return high;
  int low = high < 0xdc00 ? read_unit(p) : -1;
  return low >= 0xdc00 && low <= 0xdfff ? 0x10000 + (high - 0xd800) * 0x400 + (low - 0xdc00) : -1;
}

static char *write_utf8(char *to, int code) {
  int further = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  *to++ = (char)(further ? (0xff80 >> further) | (code >> 6 * further) : code);
  while (further--)
    *to++ = (char)(0x80 | ((code >> 6 * further) & 0x3f));
  return to;
}

static bool read_string(parser *p, wk_json *value) {
  const char *close = p->at;
  while (close < p->end && *close != '"')
    close += *close == '\\' && close + 1 < p->end ? 2 : 1;
  if (close == p->end) return expected(p, "a string with a closing quote");
  char *text = wk_pool_alloc(p->s, p->pool, (size_t)(close - p->at) + 1, 1);
  if (!text) return false;
  char *to = text;
  while (p->at < close) {
    if ((unsigned char)*p->at < ' ') return expected(p, "an escape for a control character");
    if (*p->at != '\\') {
      *to++ = *p->at++;
      continue;
    }
    int code = read_escape(p);
    if (code < 0) return expected(p, "the escape of a whole character");
    to = write_utf8(to, code);
  }
  p->at++;
  *value = (wk_json){WK_JSON_STRING, (int)(to - text), .text = text};
  return true;
}

static bool push(parser *p, wk_json value) {
  if (p->height == p->greatest_height)
    p->stack = wk_host_grow(p->s, p->stack, p->greatest_height++, sizeof *p->stack);
  if (wk_ok(p->s)) p->stack[p->height++] = value;
  return wk_ok(p->s);
}

static bool read_value(parser *p, int depth, wk_json *value);

static bool read_key(parser *p) {
  wk_json key;
  if (!take(p, '"')) return expected(p, "a key");
  return read_string(p, &key) && push(p, key) && (take(p, ':') || expected(p, "a colon"));
}

static const wk_json **index_of(const wk_json *object) {
  return (const wk_json **)(object->items + 2 * (size_t)object->count);
}

static int compare_texts(const wk_json *a, const char *text, size_t length) {
  if ((size_t)a->count != length) return (size_t)a->count < length ? -1 : 1;
  return memcmp(a->text, text, length);
}

static int by_key(const void *left, const void *right) {
  const wk_json *a = *(const wk_json *const *)left;
  const wk_json *b = *(const wk_json *const *)right;
  int order = compare_texts(a, b->text, (size_t)b->count);
  return order ? order : (a > b) - (a < b);
}

/* Moves the items above `base` from the stack to a container. */
static bool close_container(parser *p, int base, wk_json_kind kind, wk_json *value) {
  size_t count = (size_t)(p->height - base);
  *value = (wk_json){kind, (int)(kind == WK_JSON_OBJECT ? count / 2 : count)};
  p->height = base;
  if (count == 0) return true;
  size_t key_count = kind == WK_JSON_OBJECT && value->count > FEW_MEMBERS ? count / 2 : 0;
  wk_json *items =
      wk_pool_alloc(p->s, p->pool, count * sizeof(wk_json) + key_count * sizeof(wk_json *), 1);
  if (!items) return false;
  value->items = memcpy(items, p->stack + base, count * sizeof *items);
  for (size_t i = 0; i < key_count; i++)
    index_of(value)[i] = &items[2 * i];
  if (key_count) qsort((void *)index_of(value), key_count, sizeof(wk_json *), by_key);
  return true;
}

static bool read_container(parser *p, int depth, wk_json_kind kind, wk_json *value) {
  bool has_keys = kind == WK_JSON_OBJECT;
  char close = has_keys ? '}' : ']';
  int base = p->height;
  if (depth == WK_MOST_NESTING) {
    wk_fail(p->s, WK_ERROR_FILE, "%s has too much nesting: %d levels are the most", p->name,
            WK_MOST_NESTING);
    return false;
  }
  while (!take(p, close)) {
    wk_json item;
    if (p->height > base && !take(p, ',')) return expected(p, "a comma or a closing bracket");
    if ((has_keys && !read_key(p)) || !read_value(p, depth + 1, &item) || !push(p, item))
      return false;
  }
  return close_container(p, base, kind, value);
}

static bool read_value(parser *p, int depth, wk_json *value) {
  static const struct {
    const char *word;
    wk_json value;
  } words[] = {
      {"null", {WK_JSON_NULL}},
      {"false", {WK_JSON_BOOL}},
      {"true", {WK_JSON_BOOL, .integer = 1}},
      {"NaN", {WK_JSON_REAL, .real = NAN}},
      {"Infinity", {WK_JSON_REAL, .real = INFINITY}},
      {"-Infinity", {WK_JSON_REAL, .real = -INFINITY}},
  };
  if (take(p, '"')) return read_string(p, value);
  if (take(p, '{')) return read_container(p, depth, WK_JSON_OBJECT, value);
  if (take(p, '[')) return read_container(p, depth, WK_JSON_ARRAY, value);
  size_t length = wk_json_read_number(p->at, (size_t)(p->end - p->at), value);
  p->at += length;
  if (length) return true;
  for (int i = 0; i < WK_COUNT(words); i++) {
    *value = words[i].value;
    if (take_word(p, words[i].word)) return true;
  }
  return expected(p, "a value");
}

bool wk_json_check_size(wk_scope *s, const char *name, size_t size_bytes) {
  if (size_bytes > WK_MOST_JSON_BYTES)
    wk_fail(s, WK_ERROR_FILE, "%s has %zu bytes, but JSON may have %d", name, size_bytes,
            WK_MOST_JSON_BYTES);
  return wk_ok(s);
}

const wk_json *wk_json_parse(wk_scope *s, wk_pool *pool, const char *name, const void *text,
                             size_t size_bytes) {
  wk_json_check_size(s, name, size_bytes);
  wk_json *root = wk_pool_alloc(s, pool, 1, sizeof *root);
  if (!root) return NULL;
  const char *start = size_bytes ? text : "";
  parser p = {s, pool, name, start, start, start + size_bytes};
  read_value(&p, 0, root);
  skip_space(&p);
  if (p.at < p.end) expected(&p, "the end");
  free(p.stack);
  return wk_ok(s) ? root : NULL;
}

int wk_json_count(const wk_json *json) {
  return wk_json_is(json, WK_JSON_ARRAY) || wk_json_is(json, WK_JSON_OBJECT) ? json->count : 0;
}

const wk_json *wk_json_at(const wk_json *json, int index) {
  if (index < 0 || index >= wk_json_count(json)) return NULL;
  return &json->items[json->kind == WK_JSON_OBJECT ? 2 * index + 1 : index];
}

const wk_json *wk_json_key(const wk_json *object, int index) {
  const wk_json *value = wk_json_is(object, WK_JSON_OBJECT) ? wk_json_at(object, index) : NULL;
  return value ? value - 1 : NULL;
}

static const wk_json *search(const wk_json *object, const char *key) {
  const wk_json **keys = index_of(object);
  size_t length = strlen(key);
  int low = 0;
  for (int high = object->count - 1; low < high;) {
    int middle = low + (high - low) / 2;
    if (compare_texts(keys[middle], key, length) < 0)
      low = middle + 1;
    else
      high = middle;
  }
  return compare_texts(keys[low], key, length) == 0 ? keys[low] + 1 : NULL;
}

const wk_json *wk_json_get(const wk_json *object, const char *key) {
  if (!key || !wk_json_is(object, WK_JSON_OBJECT)) return NULL;
  if (object->count > FEW_MEMBERS) return search(object, key);
  for (int i = 0; i < wk_json_count(object); i++)
    if (wk_json_equals(wk_json_key(object, i), key)) return wk_json_at(object, i);
  return NULL;
}

const char *wk_json_text(const wk_json *json, const char *otherwise) {
  return wk_json_is(json, WK_JSON_STRING) ? json->text : otherwise;
}

bool wk_json_equals(const wk_json *json, const char *text) {
  return wk_json_is(json, WK_JSON_STRING) && strcmp(json->text, text) == 0 &&
         strlen(text) == (size_t)json->count;
}

bool wk_json_bool(const wk_json *json, bool otherwise) {
  return wk_json_is(json, WK_JSON_BOOL) ? json->integer != 0 : otherwise;
}

int64_t wk_json_int(const wk_json *json, int64_t otherwise) {
  return wk_json_is(json, WK_JSON_INT) ? json->integer : otherwise;
}

double wk_json_real(const wk_json *json, double otherwise) {
  if (wk_json_is(json, WK_JSON_INT)) return (double)json->integer;
  return wk_json_is(json, WK_JSON_REAL) ? json->real : otherwise;
}
