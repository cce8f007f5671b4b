/* Mutates a graph as text so that it stays JSON, and often stays a graph. */
#include "core/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wick/call.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size_bytes, size_t room_bytes);

typedef struct span {
  size_t start, end;
} span;

typedef struct editor {
  char *text;
  size_t size_bytes, room_bytes;
  unsigned seed;
  char draft[4096]; /* what is to replace a span */
  size_t draft_bytes;
} editor;

static size_t pick(editor *e, size_t count) {
  return count ? (size_t)rand_r(&e->seed) % count : 0;
}

#define ONE_OF(e, ...) one_of(e, WK_LIST_(char *const, __VA_ARGS__))
static const char *one_of(editor *e, char *const *words, int count) {
  return words[pick(e, (size_t)count)];
}

static void say(editor *e, const char *format, ...) WK_PRINTF(2, 3);
static void say(editor *e, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(e->draft + e->draft_bytes, sizeof e->draft - e->draft_bytes, format, arguments);
  va_end(arguments);
  e->draft_bytes += strlen(e->draft + e->draft_bytes);
}

static void say_span(editor *e, span part) {
  say(e, "%.*s", (int)(part.end - part.start), e->text + part.start);
}

static bool replace(editor *e, span old) {
  size_t size_bytes = e->size_bytes - (old.end - old.start) + e->draft_bytes;
  if (!old.end || size_bytes > e->room_bytes || e->draft_bytes + 1 == sizeof e->draft) return false;
  memmove(e->text + old.start + e->draft_bytes, e->text + old.end, e->size_bytes - old.end);
  memcpy(e->text + old.start, e->draft, e->draft_bytes);
  e->size_bytes = size_bytes;
  return true;
}

static span value_at(const editor *e, size_t start) {
  bool is_quoted = false;
  size_t end = start;
  for (int depth = 0; end < e->size_bytes; end++) {
    char c = e->text[end];
    is_quoted ^= c == '"';
    if (is_quoted) continue;
    if (depth == 0 && (c == ',' || c == ']' || c == '}')) break;
    depth += (c == '[' || c == '{') - (c == ']' || c == '}');
  }
  return (span){start, end};
}

/* The value after one of the places, up to `end`, where `lead` stands. It ends at 0 if none does.
 */
static span value_after(editor *e, const char *lead, size_t end) {
  size_t start = 0;
  size_t count = 0;
  for (const char *at = e->text;
       (at = memmem(at, end - (size_t)(at - e->text), lead, strlen(lead)));) {
    at += strlen(lead);
    if (pick(e, ++count) == 0) start = (size_t)(at - e->text);
  }
  return count ? value_at(e, start) : (span){0, 0};
}

static const char *integer(editor *e) {
  if (pick(e, 6)) return ONE_OF(e, "0", "1", "1", "2", "2", "3", "4", "5", "8", "-1", "-2", "-3");
  return ONE_OF(e, "16", "17", "64", "255", "4096", "65537", "2147483647", "2147483648",
                "-2147483649", "4294967297", "1099511627776", "288230376151711743",
                "4611686018427387904", "9223372036854775807", "-9223372036854775808");
}

static const char *real(editor *e) {
  return ONE_OF(e, "0.0", "0.5", "1.0", "2.0", "-1.5", "1e-30", "1e30", "1e300", "NaN", "Infinity");
}

/* One that is named before `end`. */
static void say_tensor(editor *e, size_t end) {
  span name = value_after(e, "\"as_tensor\":", end);
  say(e, "{\"as_tensor\":");
  say_span(e, name.end ? name : value_after(e, "\"as_tensor\":", e->size_bytes));
  say(e, "}");
}

static void say_list(editor *e, wk_kind kind, size_t end) {
  say(e, "{\"as_%s\":[",
      kind == WK_KIND_DIMS      ? "ints"
      : kind == WK_KIND_SCALARS ? "floats"
                                : "optional_tensors");
  for (size_t left = pick(e, 16) ? pick(e, 5) : 17; left > 0; left--) {
    if (kind == WK_KIND_DIMS || kind == WK_KIND_SCALARS)
      say(e, "%s", kind == WK_KIND_DIMS ? integer(e) : real(e));
    else if (pick(e, 8))
      say_tensor(e, end);
    else
      say(e, "{\"as_none\":true}");
    if (left > 1) say(e, ",");
  }
  say(e, "]}");
}

static void say_argument(editor *e, wk_kind kind, size_t end) {
  if (kind == WK_KIND_SCALAR) kind = pick(e, 3) ? WK_KIND_INT : WK_KIND_FLOAT;
  if (kind == WK_KIND_DEVICE || kind == WK_KIND_GENERATOR || pick(e, 24) == 0)
    say(e, "{\"as_none\":true}");
  else if (kind == WK_KIND_TENSOR)
    say_tensor(e, end);
  else if (kind == WK_KIND_INT)
    say(e, "{\"as_int\":%s}", integer(e));
  else if (kind == WK_KIND_FLOAT)
    say(e, "{\"as_float\":%s}", real(e));
  else if (kind == WK_KIND_BOOL)
    say(e, "{\"as_bool\":%s}", ONE_OF(e, "true", "false"));
  else if (kind == WK_KIND_DTYPE)
    say(e, "{\"as_scalar_type\":%zu}", 1 + pick(e, 13));
  else if (kind == WK_KIND_FORMAT)
    say(e, "{\"as_memory_format\":%zu}", 1 + pick(e, 4));
  else if (kind == WK_KIND_STRING)
    say(e, "{\"as_string\":\"%s\"}",
        ONE_OF(e, "sum", "amax", "mean", "floor", "reflect", "same", "tanh", "ij,kj", "...i,i",
               "%n"));
  else
    say_list(e, kind, end);
}

/* Makes a node call any op of the table. Its outputs follow its inputs, and stay. */
static bool change_op(editor *e) {
  static int op_count;
  while (wk_op_at(op_count))
    op_count++;
  const wk_op *op = wk_op_at((int)pick(e, (size_t)op_count));
  span target = value_after(e, "\"target\":", e->size_bytes);
  if (!target.end || target.end == e->size_bytes) return false;
  say(e, "\"torch.ops.aten.%s\",\"inputs\":[", wk_op_name(op));
  int count = wk_op_argument_count(op);
  int out_count = wk_op_form(op) == WK_FORM_OUT ? wk_op_result_count(op) : 0;
  const char *comma = "";
  for (int i = 0; i < count + out_count; i++) {
    if (i < count && wk_op_argument_default(op, i, NULL) && pick(e, 2)) continue;
    say(e, "%s{\"name\":\"%s\",\"arg\":", comma, i < count ? wk_op_argument_name(op, i) : "out");
    say_argument(e, i < count ? wk_op_argument_kind(op, i) : WK_KIND_TENSOR, target.start);
    say(e, "}");
    comma = ",";
  }
  say(e, "]");
  return replace(e, (span){target.start, value_at(e, target.end + 1).end});
}

static bool change_argument(editor *e) {
  span old = value_after(e, "\"arg\":", e->size_bytes);
  say_argument(e, pick(e, 2) ? WK_KIND_TENSOR : (wk_kind)pick(e, WK_KIND_SCALARS + 1), old.start);
  return replace(e, old);
}

static bool change_number(editor *e) {
  span old = value_after(e, ONE_OF(e, "\"as_int\":", "\"dtype\":", "_val\":", "\"as_ints\":[", ","),
                         e->size_bytes);
  if (old.start == old.end || !strchr("-0123456789", e->text[old.start])) return false;
  say(e, "%s", integer(e));
  return replace(e, old);
}

/* Gives a key the value that it has somewhere else. */
static bool borrow_value(editor *e) {
  const char *lead =
      ONE_OF(e, "\"arg\":", "\"name\":", "\"as_tensor\":", "\"as_name\":", "\"target\":",
             "\"sizes\":", "\"strides\":", "\"dtype\":", "\"inputs\":", "\"outputs\":",
             "\"graph\":", "\"expr_str\":", "\"path_name\":");
  say_span(e, value_after(e, lead, e->size_bytes));
  return replace(e, value_after(e, lead, e->size_bytes));
}

/* Drops an item or a member, or repeats it. */
static bool change_count(editor *e) {
  span item = value_after(e, ONE_OF(e, "[", "{", ","), e->size_bytes);
  if (!item.end || item.end == e->size_bytes || e->text[item.end] != ',') return false;
  item.end++;
  for (size_t count = 2 * pick(e, 2); count > 0; count--)
    say_span(e, item);
  return replace(e, item);
}

static bool change_formula(editor *e) {
  span old = value_after(e, ONE_OF(e, "\"expr_str\":", "\"guards_code\":["), e->size_bytes);
  if (old.end < old.start + 3 || old.end - old.start > sizeof e->draft / 2) return false;
  old = (span){old.start + 1, old.end - 1};
  say_span(e, old);
  e->draft_bytes = LLVMFuzzerMutate((uint8_t *)e->draft, e->draft_bytes, sizeof e->draft / 2);
  return replace(e, old);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size_bytes, size_t room_bytes, unsigned seed) {
  static bool (*const changes[])(editor *) = {change_op,     change_argument, change_number,
                                              change_number, borrow_value,    change_count,
                                              change_formula};
  editor e = {(char *)data, size_bytes, room_bytes, seed};
  while (size_bytes && *data == '{' && pick(&e, 32)) {
    e.draft_bytes = 0;
    if (changes[pick(&e, WK_COUNT(changes))](&e)) return e.size_bytes;
  }
  return LLVMFuzzerMutate(data, size_bytes, room_bytes);
}
