#include "core/trace.h"
#include "gpu/gpu.h"

static bool check_device(wk_scope *s, wk_device *device) {
  if (!device || device->is_host || !((wk_gpu *)device)->driver->compile_shader)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the %s driver takes no shaders", wk_device_driver(device));
  return device && wk_ok(s);
}

wk_shader *wk_shader_compile(wk_scope *s, wk_device *device, const char *source, const char *name) {
  if (!source || !name) wk_fail(s, WK_ERROR_VALUE, "expected a source and a name, got NULL");
  if (!check_device(s, device)) return NULL;
  wk_gpu *gpu = (wk_gpu *)device;
  pthread_mutex_lock(&gpu->lock);
  wk_compiled *kernel = gpu->driver->compile_shader(s, gpu->context, source, name);
  pthread_mutex_unlock(&gpu->lock);
  return (wk_shader *)kernel;
}

void wk_shader_destroy(wk_device *device, wk_shader *shader) {
  if (!device || !shader) return;
  wk_gpu *gpu = (wk_gpu *)device;
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->unload(gpu->context, (wk_compiled *)shader);
  pthread_mutex_unlock(&gpu->lock);
}

static void check_argument(wk_scope *s, wk_device *device, const wk_shader_argument *x, int slot) {
  if (x->buffer && x->buffer->device != device)
    wk_fail(s, WK_ERROR_VALUE, "a shader's argument %d is on another device", slot);
  if (x->buffer ? x->offset_bytes >= x->buffer->size_bytes : x->value_bytes > sizeof x->value)
    wk_fail(s, WK_ERROR_VALUE, "a shader's argument %d lies beyond its memory", slot);
}

void wk_shader_launch(wk_scope *s, wk_device *device, wk_shader *shader,
                      const wk_shader_grid *grid) {
  if (!shader || !grid || !grid->arguments) {
    wk_fail(s, WK_ERROR_VALUE, "expected a shader and its arguments, got NULL");
    return;
  }
  for (int i = 0; i < WK_SHADER_SLOTS; i++)
    check_argument(s, device, &grid->arguments[i], i);
  if (!check_device(s, device) || !grid->threads[0] || !grid->threads[1] || !grid->threads[2])
    return;
  wk_gpu *gpu = (wk_gpu *)device;
  wk_event *start = wk_span_begin(s, device);
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->launch_shader(s, gpu->context, (wk_compiled *)shader, grid);
  pthread_mutex_unlock(&gpu->lock);
  wk_span_end(s, device, start, "shader");
}
