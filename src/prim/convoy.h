/* Like commands on many tensors, which a backend runs together: in few launches, or in one parallel
 * loop. While a scope has a convoy open, such commands wait in it, until one comes that is unlike
 * them or that depends on one of them. So results are those of running each in its turn. */
#pragma once

#include "prim/command.h"

/* A map over `count` adjacent elements, with the operands of its loop. Or a fold of that many
 * floats, from operand 1 into one element of operand 0. */
typedef struct wk_member {
  int64_t count;
  wk_operand operands[WK_MAX_OPERANDS];
  wk_bits constants[WK_MAX_INPUTS];
  struct wk_extent {
    uintptr_t begin, end;
  } extents[WK_MAX_OPERANDS];
} wk_member;

/* No member writes what another reads or writes. */
enum { WK_MAX_MEMBERS = 96 };
struct wk_convoy {
  wk_device *device;
  const char *op;
  wk_command first; /* all but its places and constants hold for every member */
  int operand_count;
  unsigned singles; /* a bit for each input of a map that is one element, read at every place */
  bool has_runs;    /* some member has several places, so that `singles` is settled */
  int count;
  wk_member members[WK_MAX_MEMBERS];
};

/* `convoy` need not be initialized. Inside another, these do nothing. In between, the host may
 * reach memory only through the transfers of map.h and <wick/tensor.h>. */
void wk_convoy_open(wk_scope *s, wk_convoy *convoy);
void wk_convoy_close(wk_scope *s, wk_convoy *convoy);

/* Runs what waits in the scope's convoy, if it has one. */
void wk_convoy_send(wk_scope *s);

/* False if the command cannot wait. What came before it has then been sent. */
bool wk_convoy_admit(wk_scope *s, wk_device *device, const wk_command *command);

/* A member as a command of its own. */
wk_command wk_convoy_command(const wk_convoy *convoy, int member);
