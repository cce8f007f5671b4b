/* Compiles with NVRTC, which needs no GPU. */
#include "drivers/cuda/cuda.h"

#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)                                                                               \
  X(int, version, "nvrtcVersion", (int *, int *))                                                  \
  X(int, create, "nvrtcCreateProgram",                                                             \
    (cu_handle *, const char *, const char *, int, const void *, const void *))                    \
  X(int, compile, "nvrtcCompileProgram", (cu_handle, int, const char *const *))                    \
  X(int, binary_size, "nvrtcGetCUBINSize", (cu_handle, size_t *))                                  \
  X(int, binary, "nvrtcGetCUBIN", (cu_handle, char *))                                             \
  X(int, log_size, "nvrtcGetProgramLogSize", (cu_handle, size_t *))                                \
  X(int, log, "nvrtcGetProgramLog", (cu_handle, char *))                                           \
  X(int, destroy, "nvrtcDestroyProgram", (cu_handle *))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } nvrtc;

int wk_nvrtc_start(wk_scope *s, int driver_major) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  static int version;
  if (version) return version;
  void *library = wk_cuda_open_library("nvrtc", driver_major);
  int major = 0;
  int minor = 0;
  if (!library || wk_library_bind(library, symbols, WK_COUNT(symbols), &nvrtc) ||
      nvrtc.version(&major, &minor) != 0)
    wk_fail(
        s, WK_ERROR_DEVICE,
        "the cuda driver cannot start: found no NVRTC for CUDA 12 to %d. Install the CUDA toolkit "
        "or a CUDA build of PyTorch, or set CUDA_HOME",
        driver_major);
  version = 100 * major + minor;
  return version;
}

/* The binary or the log. */
static wk_bytes fetch(wk_scope *s, cu_handle program, int (*measure)(cu_handle, size_t *),
                      int (*copy)(cu_handle, char *)) {
  wk_bytes bytes = {NULL, 0};
  measure(program, &bytes.size_bytes);
  bytes.data = wk_host_alloc(s, bytes.size_bytes + 1);
  if (bytes.data) copy(program, bytes.data);
  return bytes;
}

wk_bytes wk_nvrtc_compile(wk_scope *s, const char *source, const char *name, int architecture) {
  char target[32];
  /* Hopper has wgmma only under a target of its own. */
  snprintf(target, sizeof target, "-arch=sm_%d%s", architecture, architecture == 90 ? "a" : "");
  const char *options[] = {target, "-std=c++17", "-w"};
  wk_bytes binary = {NULL, 0};
  cu_handle program = NULL;
  if (nvrtc.create(&program, source, name, 0, NULL, NULL) != 0) {
    wk_fail(s, WK_ERROR_DEVICE, "NVRTC could not take the source of %s", name);
    return binary;
  }
  if (nvrtc.compile(program, WK_COUNT(options), options) == 0) {
    binary = fetch(s, program, nvrtc.binary_size, nvrtc.binary);
  } else {
    char *log = fetch(s, program, nvrtc.log_size, nvrtc.log).data;
    wk_fail(s, WK_ERROR_DEVICE, "NVRTC could not compile %s: %s", name, log ? log : "");
    free(log);
  }
  nvrtc.destroy(&program);
  return binary;
}
