/* Times and amounts of memory, measured and shown. */
#pragma once

#include "core/tensor.h"

#include <stdio.h>
#include <wick/program.h>

/* As in "2.47 GB" and "31.0 us". */
wk_shown show_bytes(size_t size_bytes);
wk_shown show_seconds(double seconds);

/* A line with what a program holds, and perhaps with the most that its device has held: for the cpu
 * device, the whole process. */
void print_memory(FILE *to, const wk_program *program, bool with_peak);

/* The time since the first call, which main() makes. */
double seconds_so_far(void);
