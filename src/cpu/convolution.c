#include "cpu/cpu.h"

void wk_cpu_convolution(wk_scope *s, const wk_convolution_command *command) {
  wk_fail_dtype(s, command->out.dtype);
}
