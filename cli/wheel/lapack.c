/* For the command that pip installs: offers the LAPACK of the PyTorch in the same environment. That
 * is opened only by a model that factorizes. */
#include <wick/lapack.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define FROM_BIN "/../lib*/python3*/*-packages/torch/lib/libtorch_cpu.so"

__attribute__((constructor)) static void offer_pytorchs_lapack(void) {
  static char pattern[PATH_MAX + sizeof FROM_BIN];
  if (!realpath("/proc/self/exe", pattern)) return;
  memcpy(strrchr(pattern, '/'), FROM_BIN, sizeof FROM_BIN);
  wk_lapack_offer(pattern);
}
