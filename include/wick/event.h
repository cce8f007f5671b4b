/* An event marks a place in a device's queue: the end of the work that was submitted before it. */
#ifndef WICK_EVENT_H
#define WICK_EVENT_H

#include <wick/types.h>

/* A new event, which the caller destroys, reached or not. NULL after a failure. */
WK_API wk_event *wk_event_record(wk_scope *s, wk_device *device);
WK_API void wk_event_destroy(wk_event *event);

/* Whether the device has got that far, and waiting until it has. Later work is not waited for, and
 * a bad index is left for wk_device_wait() or a read to report. */
WK_API bool wk_event_is_reached(wk_scope *s, wk_event *event);
WK_API void wk_event_wait(wk_scope *s, wk_event *event);

/* The time that the device took from one of its events to another. This waits for both. */
WK_API double wk_event_seconds(wk_scope *s, wk_event *from, wk_event *to);

/* A piece of a device's work: one primitive, with all that was fused or run together with it. */
typedef struct wk_span {
  const char *op;        /* that it came from, or "". The text lasts until `see` returns. */
  const char *kind;      /* as in "matmul" */
  int launch_count;      /* of kernels. Work on the CPU or in a vendor's library counts as one. */
  wk_event *start, *end; /* for the tracer to destroy */
} wk_span;

/* `see` runs on the thread that submits the work, as it does so, and must submit none itself. */
typedef struct wk_tracer {
  void (*see)(void *context, wk_span span);
  void *context;
} wk_tracer;

/* Shows all later work to `tracer`, but not copies to and from the host. Programs then launch their
 * kernels one by one. NULL ends that. A tracer must stay valid while any op that it saw is running.
 */
WK_API void wk_device_set_tracer(wk_device *device, const wk_tracer *tracer);

#endif
