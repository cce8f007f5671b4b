/* Showing a device's work to its tracer. With no tracer these do nothing. */
#pragma once

#include "core/device.h"

#include <wick/event.h>

static inline wk_event *wk_span_begin(wk_scope *s, wk_device *device) {
  s->launch_count = 0;
  return device->tracer ? wk_event_record(s, device) : NULL;
}

/* Takes over `start`. */
static inline void wk_span_end(wk_scope *s, wk_device *device, wk_event *start, const char *kind) {
  if (!start) return;
  const wk_tracer *tracer = device->tracer;
  wk_event *end = tracer ? wk_event_record(s, device) : NULL;
  int launch_count = (int)wk_greater(s->launch_count, 1);
  if (end)
    tracer->see(tracer->context, (wk_span){s->op ? s->op : "", kind, launch_count, start, end});
  else
    wk_event_destroy(start);
}
