#include "shadow.h"

#include "cpu/cpu.h"
#include "prim/batch.h"
#include "recorder.h"

#include <string.h>

static wk_device *shadow;
static wk_backend gpu_backend;

static void submit(wk_scope *s, wk_device *device, const wk_command *command) {
  gpu_backend.submit(s, device, command);
  if (wk_ok(s)) wk_cpu.backend->submit(s, &wk_cpu, command);
}

static void replay(wk_scope *s, wk_device *device, wk_batch *batch) {
  gpu_backend.replay(s, device, batch);
  for (int i = 0; i < batch->command_count && wk_ok(s); i++)
    wk_cpu.backend->submit(s, &wk_cpu, &batch->commands[i]);
}

static void convey(wk_scope *s, wk_device *device, const wk_convoy *convoy) {
  gpu_backend.convey(s, device, convoy);
  if (wk_ok(s)) wk_cpu.backend->convey(s, &wk_cpu, convoy);
}

static void open_shadow(void) {
  static wk_backend backend;
  wk_scope *s = wk_scope_open();
  shadow = wk_cpu_open(s) ? recorder_open(s, &wk_text_cuda_prelude, true) : NULL;
  wk_scope_close(s);
  if (!shadow) return;
  gpu_backend = *shadow->backend;
  backend = *wk_cpu.backend;
  backend.alloc = gpu_backend.alloc;
  backend.release = gpu_backend.release;
  backend.forget = gpu_backend.forget;
  backend.submit = submit;
  backend.replay = replay;
  backend.convey = convey;
  shadow->backend = &backend;
  shadow->is_host = true; /* flat kernels then share out their work as the cpu's expect */
}

wk_device *device_named(wk_scope *s, const char *driver) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  if (strcmp(driver, "shadow") != 0) return wk_device_get(s, driver, 0);
  pthread_once(&once, open_shadow);
  return shadow;
}
