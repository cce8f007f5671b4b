/* Kernels whose work items never meet, and which are written once for both backends. */
#pragma once

#include "prim/arguments.h"
#include "prim/loop.h"

/* The kernels of prim/kernels: those for floats, for integers and floats, and for every dtype. */
#define WK_FLAT_FLOAT_KERNELS(X) X(band) X(sample)
#define WK_FLAT_NUMBER_KERNELS(X)                                                                  \
  X(block_best)                                                                                    \
  X(dequantize)                                                                                    \
  X(dropout)                                                                                       \
  X(heads)                                                                                         \
  X(kept_weights)                                                                                  \
  X(key_range) X(merge_rows) X(number_groups) X(pack_keys) X(pool) X(random) X(search)
#define WK_FLAT_GENERAL_KERNELS(X) X(compact) X(repeat) X(segments)
#define WK_FLAT_INTEGER_KERNELS(X) WK_FLAT_GENERAL_KERNELS(X) WK_FLAT_NUMBER_KERNELS(X)
#define WK_FLAT_KERNELS(X) WK_FLAT_INTEGER_KERNELS(X) WK_FLAT_FLOAT_KERNELS(X)

#define WK_FLAT_ID(name) WK_FLAT_##name,
typedef enum wk_flat_kernel { WK_FLAT_KERNELS(WK_FLAT_ID) WK_FLAT_COUNT } wk_flat_kernel;

/* Runs a kernel once for each of `count` items. */
typedef struct wk_flat_command {
  wk_flat_kernel kernel;
  wk_dtype dtype; /* the kernel's S */
  int64_t count;
  wk_operand operands[WK_FLAT_OPERANDS];
  wk_flat_args args;
} wk_flat_command;

/* A bit for each operand that a kernel may write. The first is always one. */
unsigned wk_flat_written(wk_flat_kernel kernel);

/* A kernel sees where each operand starts, and no strides. All but the first may be NULL. */
void wk_prim_flat(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count,
                  wk_tensors operands, const wk_flat_args *args);

/* The elements that one item of compact, random or repeat takes on a device. */
int64_t wk_flat_span(const wk_device *device, wk_flat_kernel kernel);

/* The channels that one item of pool takes, of the `inner` that lie inside the axes of `x`. */
int64_t wk_pool_span(const wk_tensor *x, int64_t inner);

/* Whether pool gains more from having that many channels last than two copies cost. */
bool wk_pool_wants_channels_last(const wk_device *device, int64_t channels);

/* The elements that one item of band makes, of the `inner` that lie inside its dimension. */
int64_t wk_band_span(const wk_device *device, int64_t inner);
