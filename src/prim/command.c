#include "core/trace.h"
#include "prim/convoy.h"

#define NAME_OF(name, type) #name,
const char *wk_primitive_name(wk_primitive primitive) {
  static const char *const names[] = {WK_PRIMITIVES(NAME_OF)};
  return names[primitive];
}

void wk_submit(wk_scope *s, wk_device *device, const wk_command *command) {
  if (!wk_ok(s) || (s->convoy && wk_convoy_admit(s, device, command))) return;
  wk_event *start = wk_span_begin(s, device);
  if (wk_ok(s)) device->backend->submit(s, device, command);
  wk_span_end(s, device, start, wk_primitive_name(command->primitive));
}
