/* An AOTInductor package as data. Nothing here runs its code. */
#pragma once

#include "program/mapping.h"
#include "program/model/archive.h"

typedef struct wk_package_file {
  const char *name; /* has no slash */
  wk_member bytes;
} wk_package_file;

/* One model of a package. What the package does not say is "". */
typedef struct wk_package {
  const char *name;
  const char *device, *platform, *machine, *instructions, *capability;
  wk_member library;
  wk_member weights;        /* empty if they are in the library */
  wk_package_file *kernels; /* compiled for a GPU, and read from a folder by the library */
  int kernel_count;

  wk_mapping file;
  wk_pool pool;
} wk_package;

/* False too for what is no zip file, or cannot be read. */
bool wk_is_package(const char *path);

/* A NULL name means the only model. The caller closes the result, even after a failure. */
wk_package wk_package_open(wk_scope *s, const char *path, const char *name);
void wk_package_close(wk_package *package);

/* The names of the symbols and libraries that the library links by, each ending in a zero. Empty
 * unless it is ELF. */
wk_member wk_package_names(const wk_package *package);

/* The name after `name` in those, or the first if that is NULL. NULL after the last. */
const char *wk_package_next_name(wk_member names, const char *name);
