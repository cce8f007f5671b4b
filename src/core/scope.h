/* The inside of a scope, and how the library reports a failure. */
#pragma once

#include "core/base.h"

#include <wick/scope.h>

struct wk_scope {
  wk_status status;
  wk_dtype default_dtype;
  unsigned options;
  wk_tensor **held; /* a stack of references */
  size_t held_count, held_capacity;
  const char *op;           /* the op that the user called, for messages; static text or NULL */
  wk_tensor *target;        /* where the running op's caller wants its first result, or NULL */
  struct wk_shelf *shelf;   /* where new buffers come from and stay, or NULL */
  struct wk_convoy *convoy; /* where like commands wait for each other, or NULL */
  int64_t launch_count;     /* since the latest command began */
  char message[2048];
};

#define wk_ok(s) ((s)->status == WK_OK)

/* Records the error unless there already is one. Returns the poison tensor, so that an op can
 * fail and return in one statement. */
WK_SHARED wk_tensor *wk_fail(wk_scope *s, wk_status status, const char *format, ...)
    WK_PRINTF(3, 4);

/* Hands one reference to the scope. Returns `x`, or poison if there was no room. */
wk_tensor *wk_scope_hold(wk_scope *s, wk_tensor *x);

/* wk_frame_close() for several tensors. One that cannot be kept becomes poison. */
void wk_frame_close_keeping(wk_scope *s, wk_frame frame, wk_tensor **keep, int count);

/* Zeroed host memory for free(), or NULL and a failed scope. */
WK_SHARED void *wk_host_alloc(wk_scope *s, size_t size_bytes);

/* Makes room for one more item in an array that has `count`, starts as NULL, and grows only here.
 * Gives the array, which may have moved. After a failure it is as it was. */
void *wk_host_grow(wk_scope *s, void *items, int count, size_t item_bytes);
