/* AOTInductor packages, for `wick run` and `wick inspect`. */
#pragma once

#include "package.h"
#include "tensor_files.h"

/* Runs it once. A NULL device means the first that it was compiled for. The list lives in `pool`.
 */
wk_tensors run_package(wk_scope *s, wk_pool *pool, wk_device *device, const char *path,
                       named_tensors inputs);

/* Says what is in it, and runs none of its code. */
void print_package(wk_scope *s, const char *path);
