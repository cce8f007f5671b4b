/* The plain values of a tokenizer.json. */
#pragma once

#include "program/json.h"
#include "utf8.h"

/* Far above any vocabulary. It keeps a damaged id from asking for gigabytes. */
enum { MOST_IDS = 1 << 21 };

/* 0 after a failure. */
static inline int read_id(wk_scope *s, const wk_json *id) {
  int64_t value = wk_json_int(id, -1);
  if (value < 0 || value >= MOST_IDS)
    wk_fail(s, WK_ERROR_FILE, "tokenizer.json is damaged: an id is not from 0 to %d", MOST_IDS - 1);
  return wk_ok(s) ? (int)value : 0;
}

/* Empty for anything but a string. A zero follows it. */
static inline span json_span(const wk_json *json) {
  return wk_json_is(json, WK_JSON_STRING) ? (span){json->text, (size_t)json->count} : (span){""};
}

static inline bool json_flag(const wk_json *object, const char *name, bool otherwise) {
  return wk_json_bool(wk_json_get(object, name), otherwise);
}
