/* Brings a package's code into the process. */
#pragma once

#include "package.h"

#include <limits.h>

typedef struct wk_linked {
  void *library;
  char folder[PATH_MAX]; /* a private one, with the package's GPU kernels; or "" */
} wk_linked;

/* Checks first that it can run here. The caller unlinks it, even after a failure. */
void wk_package_link(wk_scope *s, const wk_package *package, wk_linked *linked);

/* Once the model is made, its library needs its own file no longer. */
void wk_package_settle(wk_linked *linked);

void wk_package_unlink(wk_linked *linked);

/* Lets what is loaded later find the symbols of the library that holds this address. */
void wk_share_library_of(const void *address);
