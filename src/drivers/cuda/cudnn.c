#include "drivers/cuda/cuda.h"

bool wk_cudnn_convolution(wk_scope *s, wk_context *context, const wk_convolution_command *command) {
  (void)s, (void)context, (void)command;
  return false;
}
