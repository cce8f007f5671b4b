/* Kernels with one work item for each output, which are written once for both backends. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

/* A kernel of prim/kernels, run once for each of `count` items on contiguous operands. */
#define WK_FLAT_KERNELS(X) X(pool) X(random) X(search)
#define WK_FLAT_ID(name) WK_FLAT_##name,
typedef enum wk_flat_kernel { WK_FLAT_KERNELS(WK_FLAT_ID) WK_FLAT_COUNT } wk_flat_kernel;

enum { WK_FLAT_OPERANDS = 4 };
typedef struct wk_flat_command {
  wk_flat_kernel kernel;
  wk_dtype dtype; /* the kernel's S: an integer or a float */
  int64_t count;
  wk_operand operands[WK_FLAT_OPERANDS];
  wk_flat_args args;
} wk_flat_command;

/* The operands must be contiguous. */
void wk_prim_flat(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count,
                  wk_tensors operands, const wk_flat_args *args);
