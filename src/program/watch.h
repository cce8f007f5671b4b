/* Looking inside a program, for `wick inspect` and `wick bench`. */
#pragma once

#include "program/model/model.h"

/* One kernel of a run: a primitive, with all that was fused into it. */
typedef struct wk_sighting {
  const char *primitive; /* as in "matmul" */
  const char *details;   /* its dtype, sizes and formulas, for people */
  const char *op;        /* the last of the graph's ops that went into it */
  size_t moved_bytes;    /* of its operands, each once */
  double seconds;        /* on the device */
} wk_sighting;

typedef struct wk_watcher {
  void (*see)(void *context, const wk_sighting *sighting);
  void *context;

  /* Nothing is run or timed, so the outputs hold no values. Such a run fails as unsupported when
   * it gets to an op that must read a value. */
  bool is_dry;
} wk_watcher;

/* Later runs launch their kernels one by one, and show each to the watcher, in order. An op that
 * reads values on the host is shown whole, as the primitive "op". NULL ends that. */
void wk_program_watch(wk_program *program, const wk_watcher *watcher);

const wk_model *wk_program_model(const wk_program *program);
