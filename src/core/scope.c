#include "core/scope.h"

#include "core/tensor.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Shared by all who could not get a scope of their own, so it is never written. */
static wk_scope exhausted = {
    .status = WK_ERROR_MEMORY,
    .default_dtype = WK_FLOAT32,
    .message = "out of host memory: cannot open a scope",
};

const char *wk_version(void) {
  return WK_VERSION;
}

wk_scope *wk_scope_open(void) {
  wk_scope *s = calloc(1, sizeof *s);
  if (!s) return &exhausted;
  s->default_dtype = WK_FLOAT32;
  return s;
}

void wk_scope_close(wk_scope *s) {
  if (!s || s == &exhausted) return;
  wk_frame_close(s, 0, NULL);
  free((void *)s->held);
  free(s);
}

bool(wk_ok)(const wk_scope *s) {
  return wk_ok(s);
}

wk_status wk_scope_status(const wk_scope *s) {
  return s->status;
}

const char *wk_scope_message(const wk_scope *s) {
  return s->message;
}

void wk_scope_clear(wk_scope *s) {
  if (s == &exhausted) return;
  s->status = WK_OK;
  s->message[0] = '\0';
}

void wk_scope_set_options(wk_scope *s, unsigned options) {
  if (options >= 2 * WK_DETERMINISTIC_CONVOLUTION)
    wk_fail(s, WK_ERROR_VALUE, "%#x holds a bit that is no option", options);
  if (wk_ok(s)) s->options = options;
}

void wk_scope_set_default_dtype(wk_scope *s, wk_dtype dtype) {
  if (!wk_is_dtype(dtype) || !wk_is_float(dtype))
    wk_fail(s, WK_ERROR_TYPE, "the default dtype must be a float, got %s", wk_dtype_name(dtype));
  if (wk_ok(s)) s->default_dtype = dtype;
}

/* A text that was cut short must not end in half a character of UTF-8. */
static void end_in_ascii(char *text) {
  for (size_t length = strlen(text); length && text[length - 1] & 0x80; length--)
    text[length - 1] = '\0';
}

wk_tensor *wk_fail(wk_scope *s, wk_status status, const char *format, ...) {
  if (!wk_ok(s)) return wk_poison;
  s->status = status;
  int used = s->op ? snprintf(s->message, sizeof s->message, "%s: ", s->op) : 0;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(s->message + used, sizeof s->message - (size_t)used, format, arguments);
  va_end(arguments);
  if (strlen(s->message) == sizeof s->message - 1) end_in_ascii(s->message);
  return wk_poison;
}

void *wk_host_alloc(wk_scope *s, size_t size_bytes) {
  void *memory = calloc(1, size_bytes ? size_bytes : 1);
  if (!memory) wk_fail(s, WK_ERROR_MEMORY, "out of host memory: asked for %zu bytes", size_bytes);
  return memory;
}

void *wk_host_grow(wk_scope *s, void *items, int count, size_t item_bytes) {
  enum { FEWEST = 4, MOST = 1 << 30 };
  if (items && (count < FEWEST || count != wk_ceil_power(count))) return items;
  size_t size_bytes = (size_t)wk_greater(2 * (int64_t)count, FEWEST) * item_bytes;
  void *grown = count < MOST ? realloc(items, size_bytes) : NULL;
  if (!grown) wk_fail(s, WK_ERROR_MEMORY, "out of host memory: asked for %zu bytes", size_bytes);
  return grown ? grown : items;
}

wk_tensor *wk_scope_hold(wk_scope *s, wk_tensor *x) {
  if (s->held_count == s->held_capacity) {
    size_t capacity = 2 * s->held_capacity + 32;
    void *held = s == &exhausted ? NULL : realloc((void *)s->held, capacity * sizeof(void *));
    if (!held) {
      wk_tensor_release(x);
      return wk_fail(s, WK_ERROR_MEMORY, "out of host memory: cannot hold another tensor");
    }
    s->held = held;
    s->held_capacity = capacity;
  }
  s->held[s->held_count++] = x;
  return x;
}

wk_frame wk_frame_open(wk_scope *s) {
  return s->held_count;
}

void wk_frame_close_keeping(wk_scope *s, wk_frame frame, wk_tensor **keep, int count) {
  for (int i = 0; i < count; i++)
    wk_tensor_retain(keep[i]);
  while (s->held_count > frame)
    wk_tensor_release(s->held[--s->held_count]);
  for (int i = 0; i < count; i++)
    if (keep[i] != wk_poison) keep[i] = wk_scope_hold(s, keep[i]);
}

wk_tensor *wk_frame_close(wk_scope *s, wk_frame frame, wk_tensor *keep) {
  wk_frame_close_keeping(s, frame, &keep, keep != NULL);
  return keep;
}
