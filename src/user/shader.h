/* Kernels in a driver's own language, which know nothing of the dialect. Only metal takes them. */
#pragma once

#include "gpu/driver.h"

/* NULL after a failure. Destroying takes that too, and leaves queued work valid. */
WK_SHARED wk_compiled *wk_shader_compile(wk_scope *s, wk_device *device, const char *source,
                                         const char *name);
WK_SHARED void wk_shader_destroy(wk_device *device, wk_compiled *kernel);

WK_SHARED void wk_shader_dispatch(wk_scope *s, wk_device *device, wk_compiled *kernel,
                                  const wk_shader_launch *launch);
