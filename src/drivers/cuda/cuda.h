/* What the parts of the cuda driver share. The vendor's interfaces are declared where they are
 * used, so that building needs no toolkit. */
#pragma once

#include "core/library.h"
#include "drivers/cuda/libraries.h"
#include "drivers/drivers.h"

typedef void *cu_handle;

struct wk_context {
  cu_handle context, stream;
  int architecture; /* 90 for compute capability 9.0 */
  struct wk_cublas *cublas;
  struct wk_cudnn *cudnn;
};

/* Makes the context the calling thread's. */
void wk_cuda_enter(const wk_context *context);

/* Device memory outside the allocator, or 0. */
uintptr_t wk_cuda_reserve(size_t size_bytes);

int wk_cuda_driver_major(void);

/* Opens NVRTC and returns its version, as in 1302. Then compiles source text to a binary. */
int wk_nvrtc_start(wk_scope *s, int driver_major);
wk_bytes wk_nvrtc_compile(wk_scope *s, const char *source, const char *name, int architecture);
