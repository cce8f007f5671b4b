/* Finds NVIDIA's libraries. */
#include "drivers/cuda/cuda.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { OLDEST_MAJOR = 12 };

/* The folder of the library or program that holds this code. */
static void own_folder(char folder[PATH_MAX]) {
  static const char landmark = 0;
  Dl_info info;
  bool is_library = dladdr(&landmark, &info) && strstr(info.dli_fname, "libwick");
  if (!realpath(is_library ? info.dli_fname : "/proc/self/exe", folder)) folder[0] = '\0';
  char *slash = strrchr(folder, '/');
  if (slash) *slash = '\0';
}

void *wk_cuda_open_version(const char *name, int major) {
  char own[PATH_MAX];
  own_folder(own);
  const char *const places[][2] = {
      {"", ""},
      {getenv("CUDA_HOME"), "/lib64/"},
      {"/usr/local/cuda", "/lib64/"},
      {own, "/../../nvidia/*/lib/"},                         /* from the Python package */
      {own, "/../lib/python3*/site-packages/nvidia/*/lib/"}, /* from an environment's bin */
  };
  void *library = NULL;
  for (int i = 0; i < WK_COUNT(places) && !library; i++) {
    if (!places[i][0]) continue;
    char path[PATH_MAX + 128];
    snprintf(path, sizeof path, "%s%slib%s.so.%d", places[i][0], places[i][1], name, major);
    library = wk_library_open((const char *[]){path, NULL});
  }
  return library;
}

void *wk_cuda_open_library(const char *name, int driver_major) {
  void *library = NULL;
  for (int major = driver_major; major >= OLDEST_MAJOR && !library; major--)
    library = wk_cuda_open_version(name, major);
  return library;
}
