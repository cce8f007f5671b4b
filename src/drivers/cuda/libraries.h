/* NVIDIA's libraries: finding them, and the fast paths that go through them. */
#pragma once

#include "gpu/driver.h"

/* Opens "lib<name>.so.<major>" from what is already loaded, from the system, from a toolkit, or
 * from NVIDIA's wheels near wick. The second takes any CUDA version that the system's driver can
 * run. */
void *wk_cuda_open_version(const char *name, int major);
WK_SHARED void *wk_cuda_open_library(const char *name, int driver_major);

static inline uintptr_t wk_cuda_address(wk_operand operand, int64_t offset) {
  return operand.buffer->address + (uintptr_t)((operand.offset + offset) * wk_width(operand.dtype));
}

bool wk_cublas_matmul(wk_scope *s, wk_context *context, const wk_matmul_command *command);
bool wk_cudnn_convolution(wk_scope *s, wk_context *context, const wk_convolution_command *command);
bool wk_cudnn_filter_gradient(wk_scope *s, wk_context *context,
                              const wk_convolution_command *command);
