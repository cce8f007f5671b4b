/* Showing work to a program's watcher. Without one, these do nothing. */
#pragma once

#include "prim/command.h"
#include "program/program.h"

/* What `begin` gives is for an `end`, after the work is submitted. */
wk_event *wk_sighting_begin(wk_scope *s, const wk_program *program);
void wk_sighting_end(wk_scope *s, const wk_program *program, wk_event *start, const char *op,
                     const wk_command *command);
void wk_sighting_end_op(wk_scope *s, const wk_program *program, wk_event *start, const char *op);
