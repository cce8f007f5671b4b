/* Small computations that between them reach every kernel file, and each way it is shaped. */
#pragma once

#include <wick/wick.h>

typedef struct workload {
  const char *name;
  wk_tensor *(*run)(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *sizes);
  wk_dtype dtype;
  int64_t sizes[5];
} workload;

/* The list ends with an entry that has no name. Inputs are the same on every device. */
extern const workload workloads[];
