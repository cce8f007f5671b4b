/* Commands that run together, again and again, so that a backend can remember how it did it. */
#pragma once

#include "prim/command.h"

struct wk_batch {
  wk_command *commands; /* these never change */
  int command_count;

  /* Those of their buffers that may be pointed at other memory between runs. */
  wk_buffer **movables;
  int movable_count;

  struct wk_memo *memo; /* the backend's, and NULL at first */
};

/* A batch runs on one device, and on one thread at a time. Forgetting leaves queued work valid. */
void wk_batch_run(wk_scope *s, wk_device *device, wk_batch *batch);
void wk_batch_forget(wk_device *device, wk_batch *batch);
