/* What a command reads and writes, for those who move commands or their memory. */
#pragma once

#include "prim/command.h"

/* A write may leave elements as they were, so whoever asks takes it to be a read as well. */
typedef struct wk_access {
  wk_operand *operand; /* inside the command */
  bool writes;
} wk_access;

enum { WK_MAX_ACCESSES = 24 };
typedef struct wk_accesses {
  wk_access each[WK_MAX_ACCESSES];
  int count;
} wk_accesses;

/* The operands that lie in memory. */
wk_accesses wk_accesses_of(wk_command *command);
