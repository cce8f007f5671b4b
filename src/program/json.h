/* A reader of JSON. Beyond the standard it takes only Python's NaN, Infinity and -Infinity. */
#pragma once

#include "program/pool.h"

typedef enum wk_json_kind {
  WK_JSON_NULL,
  WK_JSON_BOOL,
  WK_JSON_INT,  /* has no point and no exponent, and fits an int64 */
  WK_JSON_REAL, /* any other number */
  WK_JSON_STRING,
  WK_JSON_ARRAY,
  WK_JSON_OBJECT,
} wk_json_kind;

typedef struct wk_json {
  wk_json_kind kind;
  int count; /* of a string's bytes, an array's items or an object's members */
  union {
    int64_t integer; /* also of a bool */
    double real;
    const char *text;            /* is followed by a zero, and may hold zeros too */
    const struct wk_json *items; /* an object has twice `count`: each key, then its value */
  };
} wk_json;

/* Fails if a text is too long to be parsed, for those who can tell before they have it. */
bool wk_json_check_size(wk_scope *s, const char *name, size_t size_bytes);

/* The result lives in `pool`, and needs `text` no longer. NULL after a failure, whose message calls
 * the text `name`. Bytes above ASCII pass unchecked. */
const wk_json *wk_json_parse(wk_scope *s, wk_pool *pool, const char *name, const void *text,
                             size_t size_bytes);

/* Reads the number that `text` starts with, and gives its length: 0 if there is none. */
size_t wk_json_read_number(const char *text, size_t size_bytes, wk_json *number);

/* Those below take NULL and any kind. Where there is no answer they give NULL, 0 or `otherwise`. */

static inline bool wk_json_is(const wk_json *json, wk_json_kind kind) {
  return json && json->kind == kind;
}

/* Whether there is a value other than null. */
static inline bool wk_json_is_set(const wk_json *json) {
  return json && json->kind != WK_JSON_NULL;
}

/* How many items an array has, or members an object. */
int wk_json_count(const wk_json *json);

/* An array's Nth item, or the value of an object's Nth member; and that member's key. */
const wk_json *wk_json_at(const wk_json *json, int index);
const wk_json *wk_json_key(const wk_json *object, int index);

/* The first member with this key. A large object is searched by halves. */
WK_SHARED const wk_json *wk_json_get(const wk_json *object, const char *key);

WK_SHARED const char *wk_json_text(const wk_json *json, const char *otherwise);
bool wk_json_equals(const wk_json *json, const char *text);
bool wk_json_bool(const wk_json *json, bool otherwise);
int64_t wk_json_int(const wk_json *json, int64_t otherwise);
double wk_json_real(const wk_json *json, double otherwise); /* takes an integer too */
