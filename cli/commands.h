/* The commands that have files of their own. */
#pragma once

#include "arguments.h"

enum { SUCCESS, FAILURE, MISUSE };

typedef struct subcommand {
  const char *name;
  const char *synopsis; /* its arguments. Without any, it takes none. */
  const char *summary;
  const char *details;
  const char *options[MAX_OPTIONS]; /* each takes a value */

  /* Gives the exit status. What is left in `s` is printed, and is never a success. */
  int (*run)(wk_scope *s, const arguments *given);
} subcommand;

extern const subcommand devices_command, ops_command, selftest_command, inspect_command,
    run_command, generate_command, bench_command;

#define DEVICE_HELP "  --device D       a driver, or one of its devices as in cuda:1\n"
#define OPTIONAL_INPUT_HELP                                                                        \
  "  INPUT            as for `wick run`. Without any, the smallest that fit are made up\n"

/* The status of a command that failed while it looked at its arguments. */
static inline int early_status(const wk_scope *s) {
  return s->status == WK_ERROR_VALUE ? MISUSE : FAILURE;
}
