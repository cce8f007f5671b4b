#include "core/device.h"

#include <stdlib.h>
#include <wick/event.h>

struct wk_event {
  wk_device *device;
  wk_mark *mark;
};

wk_event *wk_event_record(wk_scope *s, wk_device *device) {
  if (!device) wk_fail(s, WK_ERROR_VALUE, "expected a device, got NULL");
  wk_event *event = device && wk_ok(s) ? wk_host_alloc(s, sizeof *event) : NULL;
  if (!event) return NULL;
  *event = (wk_event){device, device->backend->mark(s, device)};
  if (event->mark) return event;
  free(event);
  return NULL;
}

void wk_event_destroy(wk_event *event) {
  if (event) event->device->backend->unmark(event->device, event->mark);
  free(event);
}

static bool reach(wk_scope *s, wk_event *event, bool wait) {
  if (!event) wk_fail(s, WK_ERROR_VALUE, "expected an event, got NULL");
  return event && wk_ok(s) && event->device->backend->reach(s, event->device, event->mark, wait);
}

bool wk_event_is_reached(wk_scope *s, wk_event *event) {
  return reach(s, event, false);
}

void wk_event_wait(wk_scope *s, wk_event *event) {
  reach(s, event, true);
}

double wk_event_seconds(wk_scope *s, wk_event *from, wk_event *to) {
  if (!reach(s, from, true) || !reach(s, to, true)) return 0;
  if (from->device != to->device)
    wk_fail(s, WK_ERROR_VALUE, "expected events of one device, got %s:%d and %s:%d",
            from->device->driver, from->device->index, to->device->driver, to->device->index);
  return wk_ok(s) ? to->device->backend->seconds(s, to->device, from->mark, to->mark) : 0;
}

void wk_device_set_tracer(wk_device *device, const wk_tracer *tracer) {
  if (device) device->tracer = tracer;
}
