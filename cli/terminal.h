/* Output for people. */
#pragma once

#include "core/tensor.h"
#include "text/utf8.h"

#include <stdio.h>
#include <wick/program.h>

/* Text that may come from a file. What could steer a terminal is written as \xNN, apart from the
 * characters in `kept`. */
void print_escaped(FILE *to, span text, const char *kept);

/* The same on one line, padded with spaces to `width`. */
void print_name(FILE *to, const char *name, int width);

void print_json_string(FILE *to, const char *text);

/* As in "2.47 GB" and "31.0 us". */
wk_shown show_bytes(size_t size_bytes);
wk_shown show_seconds(double seconds);

/* A line with what a program holds, and perhaps with the most that its device has held: for the cpu
 * device, the whole process. */
void print_memory(FILE *to, const wk_program *program, bool with_peak);

/* Fails if anything could not be written to standard output. */
void flush_output(wk_scope *s);

/* The time since the first call, which main() makes. */
double seconds_so_far(void);

/* wk_program_load(), with progress on standard error once it has taken a second. */
wk_program *load_with_progress(wk_scope *s, wk_device *device, const char *path);
