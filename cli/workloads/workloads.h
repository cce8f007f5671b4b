/* Small computations that between them reach every kernel, and each way that it is shaped. */
#pragma once

#include <wick/wick.h>

typedef struct workload {
  const char *subject; /* a primitive, or another thing that a driver must get right */
  const char *name;
  wk_tensor *(*run)(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *sizes);
  wk_dtype dtype;
  int64_t sizes[10];
} workload;

/* Fills in the Nth, or gives false past the last. Those of one subject are adjacent. Their inputs
 * are the same on every device. */
bool workload_at(int index, workload *work);
