#include "user/shader.h"

#include "gpu/gpu.h"

wk_compiled *wk_shader_compile(wk_scope *s, wk_device *device, const char *source,
                               const char *name) {
  if (!wk_ok(s)) return NULL;
  wk_gpu *gpu = (wk_gpu *)device;
  if (device->is_host || !gpu->driver->compile_shader) {
    wk_fail(s, WK_ERROR_UNSUPPORTED, "the %s driver takes no shaders", device->driver);
    return NULL;
  }
  pthread_mutex_lock(&gpu->lock);
  wk_compiled *kernel = gpu->driver->compile_shader(s, gpu->context, source, name);
  pthread_mutex_unlock(&gpu->lock);
  return kernel;
}

void wk_shader_destroy(wk_device *device, wk_compiled *kernel) {
  if (!kernel) return;
  wk_gpu *gpu = (wk_gpu *)device;
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->unload(gpu->context, kernel);
  pthread_mutex_unlock(&gpu->lock);
}

void wk_shader_dispatch(wk_scope *s, wk_device *device, wk_compiled *kernel,
                        const wk_shader_launch *launch) {
  for (int i = 0; i < WK_SHADER_SLOTS; i++)
    if (launch->arguments[i].buffer && launch->arguments[i].buffer->device != device)
      wk_fail(s, WK_ERROR_VALUE, "a shader's argument %d is on another device", i);
  if (!wk_ok(s) || !launch->threads[0] || !launch->threads[1] || !launch->threads[2]) return;
  wk_gpu *gpu = (wk_gpu *)device;
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->launch_shader(s, gpu->context, kernel, launch);
  pthread_mutex_unlock(&gpu->lock);
}
