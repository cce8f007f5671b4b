/* A command in a line, for people. */
#pragma once

#include "prim/command.h"

typedef struct wk_summary {
  char text[256];      /* its dtype, sizes and formulas */
  int64_t moved_bytes; /* of its operands, each once */
} wk_summary;

wk_summary wk_summary_of(const wk_command *command);
