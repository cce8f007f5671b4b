#include "program/sighting.h"

#include "program/summary.h"

#include <wick/event.h>

wk_event *wk_sighting_begin(wk_scope *s, const wk_program *program) {
  bool is_timed = program->watcher.see && !program->watcher.is_dry;
  return is_timed ? wk_event_record(s, program->device) : NULL;
}

static void show(wk_scope *s, const wk_program *program, wk_event *start, wk_sighting sighting) {
  wk_event *end = wk_sighting_begin(s, program);
  if (end) sighting.seconds = wk_event_seconds(s, start, end);
  wk_event_destroy(start);
  wk_event_destroy(end);
  if (wk_ok(s) && program->watcher.see) program->watcher.see(program->watcher.context, &sighting);
}

void wk_sighting_end(wk_scope *s, const wk_program *program, wk_event *start, const char *op,
                     const wk_command *command) {
  wk_summary out = wk_summary_of(command);
  const char *primitive = wk_primitive_name(command->primitive);
  show(s, program, start, (wk_sighting){primitive, out.text, op, (size_t)out.moved_bytes});
}

void wk_sighting_end_op(wk_scope *s, const wk_program *program, wk_event *start, const char *op) {
  show(s, program, start, (wk_sighting){"op", "", op});
}
