/* The kernels of one run, as `wick inspect` and `wick bench` show them. */
#pragma once

#include "program/pool.h"
#include "program/watch.h"

/* It lives in the pool that it was made with. */
typedef struct profile {
  wk_sighting *kernels;
  int count;
} profile;

/* A dry run computes nothing and has no times. After a failure the profile holds what came before.
 */
profile watch_run(wk_scope *s, wk_pool *pool, wk_program *program, wk_tensors inputs, bool is_dry);

/* A line for each set of alike kernels: in the order of the run, or with times, the slowest first.
 */
void print_kernels(wk_scope *s, wk_pool *pool, profile run, bool with_times);

/* The Trace Event Format, with the kernels end to end. */
void write_trace(wk_scope *s, const char *path, profile run);
