#include "core/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <string.h>

static void *open_one(const char *name) {
  if (!strchr(name, '*')) return dlopen(name, RTLD_NOW | RTLD_LOCAL);
  glob_t matches;
  if (glob(name, 0, NULL, &matches) != 0) return NULL;
  void *library = NULL;
  for (size_t i = matches.gl_pathc; i > 0 && !library; i--)
    library = dlopen(matches.gl_pathv[i - 1], RTLD_NOW | RTLD_LOCAL);
  globfree(&matches);
  return library;
}

void *wk_library_open(const char *const *names) {
  void *library = NULL;
  for (; *names && !library; names++)
    library = open_one(*names);
  return library;
}

void *wk_library_providing(const char *symbol) {
  void *program = dlopen(NULL, RTLD_NOW);
  return program && dlsym(program, symbol) ? program : NULL;
}

const char *wk_library_bind(void *library, const char *const *symbols, int count, void *functions) {
  for (int i = 0; i < count; i++) {
    void *address = dlsym(library, symbols[i]);
    if (!address) return symbols[i];
    memcpy((char *)functions + (size_t)i * sizeof address, &address, sizeof address);
  }
  return NULL;
}
