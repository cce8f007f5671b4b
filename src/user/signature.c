#include "user/signature.h"

#include <stdio.h>
#include <string.h>

/* The current token: a word, one other character, or a whole preprocessor line. */
typedef struct reader {
  wk_scope *s;
  const char *source, *at;
  int length; /* 0 at the end */
} reader;

static const char word_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

/* A backslash joins the next line on. */
static const char *line_end(const char *at) {
  for (; *at && *at != '\n'; at++)
    if (*at == '\\' && at[1 + (at[1] == '\r')] == '\n') at += 1 + (at[1] == '\r');
  return at;
}

static const char *skip_blanks(const char *at) {
  for (;;) {
    at += strspn(at, " \t\r\n\f\v");
    if (strncmp(at, "//", 2) == 0) {
      at = line_end(at);
    } else if (strncmp(at, "/*", 2) == 0) {
      const char *end = strstr(at + 2, "*/");
      at = end ? end + 2 : at + strlen(at);
    } else {
      return at;
    }
  }
}

static void advance(reader *r) {
  r->at = skip_blanks(r->at + r->length);
  r->length = (int)(*r->at == '#' ? line_end(r->at) - r->at : (long)strspn(r->at, word_characters));
  if (r->length == 0 && *r->at) r->length = 1;
  while ((r->at[r->length] & 0xc0) == 0x80) /* the rest of a character in UTF-8 */
    r->length++;
}

static reader start(wk_scope *s, const char *source) {
  reader r = {s, source, source, 0};
  advance(&r);
  return r;
}

static bool is(const reader *r, const char *text) {
  return strlen(text) == (size_t)r->length && strncmp(r->at, text, strlen(text)) == 0;
}

static bool take(reader *r, const char *text) {
  bool found = wk_ok(r->s) && is(r, text);
  if (found) advance(r);
  return found;
}

static void fail_expecting(const reader *r, const char *expected) {
  int line = 1;
  for (const char *at = r->source; at < r->at; at++)
    line += *at == '\n';
  wk_fail(r->s, WK_ERROR_VALUE, "source:%d: expected %s, got `%.*s`%s", line, expected, r->length,
          r->at, *r->at & 0x80 ? ", which is not ASCII" : "");
}

static void expect(reader *r, const char *text) {
  char quoted[WK_NAME_BYTES];
  snprintf(quoted, sizeof quoted, "`%s`", text);
  if (!take(r, text)) fail_expecting(r, quoted);
}

static void read_name(reader *r, char name[WK_NAME_BYTES]) {
  if (!r->length || !strchr(word_characters, *r->at) || r->length >= WK_NAME_BYTES)
    fail_expecting(r, "a name of up to 63 characters");
  if (!wk_ok(r->s)) return;
  snprintf(name, WK_NAME_BYTES, "%.*s", r->length, r->at);
  advance(r);
}

static bool take_tag(reader *r, wk_parameter *parameter) {
  static const char *const unsigned_tags[WK_DTYPE_COUNT] = {
      [WK_INT16] = "u16", [WK_INT32] = "u32", [WK_INT64] = "u64"};
  for (wk_dtype dtype = WK_BOOL; dtype <= WK_COMPLEX128; dtype++) {
    const char *tags[] = {wk_dtypes[dtype].tag, unsigned_tags[dtype]};
    for (int i = 0; i < WK_COUNT(tags); i++) {
      if (!tags[i] || !take(r, tags[i])) continue;
      parameter->tag = tags[i];
      parameter->dtype = dtype;
      return true;
    }
  }
  return false;
}

/* Slots must count up, because Metal goes by them and the others go by position. */
static void read_buffer(reader *r, wk_signature *signature) {
  if (signature->buffer_count == WK_MAX_BUFFERS) fail_expecting(r, "at most 24 buffers");
  if (!wk_ok(r->s)) return;
  wk_parameter *buffer = &signature->buffers[signature->buffer_count++];
  char slot[16];
  snprintf(slot, sizeof slot, "%d", signature->buffer_count);
  expect(r, "BUFFER");
  expect(r, "(");
  expect(r, slot);
  expect(r, ",");
  buffer->is_const = take(r, "const");
  if (!take_tag(r, buffer)) fail_expecting(r, "an element type such as f32, bf16, i64 or b8");
  buffer->is_const |= take(r, "const");
  expect(r, ",");
  read_name(r, buffer->name);
  expect(r, ")");
}

/* Each language aligns a field to its size, and a struct to its widest field. */
static void read_fields(reader *r, wk_signature *signature) {
  int64_t end_bytes = 0;
  int64_t widest_bytes = 4;
  while (wk_ok(r->s) && !is(r, "}")) {
    wk_parameter field = {.dtype = WK_INT32};
    reader type = *r;
    if (!take_tag(r, &field) || wk_width(field.dtype) < 4 || wk_is_complex(field.dtype))
      fail_expecting(&type, "a field of i32, u32, i64, u64, f32 or f64");
    do {
      if (signature->field_count == WK_MAX_FIELDS) fail_expecting(r, "at most 64 fields");
      read_name(r, field.name);
      if (!wk_ok(r->s)) return;
      field.offset_bytes = (size_t)wk_round_up(end_bytes, wk_width(field.dtype));
      end_bytes = (int64_t)field.offset_bytes + wk_width(field.dtype);
      widest_bytes = wk_greater(widest_bytes, wk_width(field.dtype));
      signature->fields[signature->field_count++] = field;
    } while (take(r, ","));
    expect(r, ";");
  }
  if (end_bytes == 0) fail_expecting(r, "a field, or ARGS(no_args)");
  signature->args_bytes = (size_t)wk_round_up(end_bytes, widest_bytes);
}

/* Finds `typedef struct [tag] { ... } type`, which must occur once. */
static void read_args(const reader *use, const char *type, wk_signature *signature) {
  int found = 0;
  reader fields = *use;
  for (reader r = start(use->s, use->source); r.length; advance(&r)) {
    reader ahead = r;
    if (!take(&ahead, "typedef") || !take(&ahead, "struct")) continue;
    if (!is(&ahead, "{")) advance(&ahead);
    if (!take(&ahead, "{")) continue;
    reader body = ahead;
    while (ahead.length && !take(&ahead, "}"))
      advance(&ahead);
    if (!is(&ahead, type)) continue;
    fields = body;
    found++;
  }
  if (found != 1) fail_expecting(use, "no_args, or a type with one `typedef struct { ... }`");
  read_fields(&fields, signature);
}

/* The reader at the name of the kernel. */
static reader find_kernel(wk_scope *s, const char *source, const char *name) {
  int found = 0;
  reader kernel = start(s, source);
  for (reader r = kernel; r.length; advance(&r)) {
    reader ahead = r;
    if (!take(&ahead, "KERNEL") || !take(&ahead, "void") || (name && !is(&ahead, name))) continue;
    kernel = ahead;
    found++;
  }
  if (found != 1)
    wk_fail(s, WK_ERROR_VALUE, "expected one `KERNEL void %s(...)` in the source, found %d%s",
            name ? name : "name", found, found > 1 && !name ? ": say which by its name" : "");
  return kernel;
}

void wk_signature_read(wk_scope *s, const char *source, const char *name, wk_signature *signature) {
  reader r = find_kernel(s, source, name);
  signature->name_offset_bytes = (size_t)(r.at - source);
  read_name(&r, signature->name);
  expect(&r, "(");
  expect(&r, "ARGS");
  expect(&r, "(");
  reader use = r;
  char type[WK_NAME_BYTES] = "";
  read_name(&r, type);
  expect(&r, ")");
  expect(&r, ",");
  do {
    read_buffer(&r, signature);
  } while (take(&r, ","));
  expect(&r, ")");

  signature->args_bytes = sizeof(int32_t);
  if (wk_ok(s) && strcmp(type, "no_args") != 0) read_args(&use, type, signature);
}

bool wk_source_mentions(const char *source, const char *word) {
  reader r = start(NULL, source);
  while (r.length && !is(&r, word))
    advance(&r);
  return r.length > 0;
}
