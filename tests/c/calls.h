/* Calls of every row and of a few programs, from the file that tests/support/calls.py writes. */
#pragma once

#include <wick/wick.h>

typedef struct call {
  const char *name;
  const wk_op *op; /* or NULL, if the name is the path of a program */
  int copies;      /* more than one go through wk_op_call_each() */
  const int64_t *arguments;
} call;

/* They live as long as the process. A name of NULL follows the last. */
const call *calls_read(const char *path);

enum { MOST_COPIES = 3, MOST_TENSORS = 256 };

/* One call's arguments on a device, and then its results. The tensors belong to the scope. */
typedef struct attempt {
  const call *call;
  wk_device *device;
  wk_program *program;
  wk_value values[MOST_COPIES * WK_MAX_ARGUMENTS];
  wk_tensor *results[MOST_COPIES * WK_MAX_RESULTS];
  wk_tensor *tensors[MOST_TENSORS];
  int tensor_count;
} attempt;

void attempt_prepare(wk_scope *s, attempt *a, const call *c, wk_device *device);

/* A program is loaded, unless it has been, and runs often enough to be recorded and replayed. The
 * caller destroys it. */
void attempt_run(wk_scope *s, attempt *a);

/* A hash of the elements of the results and the arguments, or 0 after a failure. */
uint64_t attempt_digest(wk_scope *s, const attempt *a);
