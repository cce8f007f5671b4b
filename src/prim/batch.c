#include "prim/batch.h"

void wk_batch_run(wk_scope *s, wk_device *device, wk_batch *batch) {
  if (!wk_ok(s) || batch->command_count == 0) return;
  if (device->backend->replay && !device->tracer) {
    device->backend->replay(s, device, batch);
    return;
  }
  for (int i = 0; i < batch->command_count; i++)
    wk_submit(s, device, &batch->commands[i]);
}

void wk_batch_forget(wk_device *device, wk_batch *batch) {
  if (batch->memo) device->backend->forget(device, batch);
}
