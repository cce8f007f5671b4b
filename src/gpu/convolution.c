#include "gpu/gpu.h"

void wk_gpu_convolution(wk_scope *s, wk_gpu *gpu, const wk_convolution_command *command) {
  (void)gpu;
  wk_fail_dtype(s, command->out.dtype);
}
