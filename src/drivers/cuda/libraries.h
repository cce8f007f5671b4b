/* NVIDIA's libraries: finding them, and the fast paths that go through them. */
#pragma once

#include "gpu/driver.h"

/* Opens "lib<name>.so.<major>" for a CUDA version that the system's driver can run, from what is
 * already loaded, from the system, from a toolkit, or from NVIDIA's wheels near wick. */
void *wk_cuda_open_library(const char *name, int driver_major);

bool wk_cublas_matmul(wk_scope *s, wk_context *context, const wk_matmul_command *command);
bool wk_cudnn_convolution(wk_scope *s, wk_context *context, const wk_convolution_command *command);
