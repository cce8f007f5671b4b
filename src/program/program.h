/* The inside of a program. */
#pragma once

#include "program/mapping.h"
#include "program/watch.h"
#include "program/weights.h"

typedef struct wk_runner wk_runner;

struct wk_program {
  wk_device *device;
  unsigned skipped_passes;
  wk_mapping file;
  wk_model *model;
  wk_weights weights;
  wk_runner *runner;
  int input_count, output_count;

  wk_buffer *arena; /* for the temporaries of whichever plan runs */
  size_t folded_bytes;
  size_t recordings, kernels;
  wk_watcher watcher; /* `see` is NULL unless there is one */
};

static inline bool wk_program_does(const wk_program *program, wk_pass pass) {
  return !(program->skipped_passes & pass);
}
