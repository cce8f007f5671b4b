/* What convolutions and products with weights take from matrix products. */
#pragma once

#include "gpu/gpu.h"

#include "gpu/kernels/matmul_args.h"

/* Groups with fewer outputs than this would leave most of a tile idle. */
enum { WK_TILED_FROM_CHANNELS = 12 };

/* A kernel is done with so little before a library has been called, and needs no plan. */
enum { WK_SMALL_PRODUCTS = 1 << 19 };

static inline wk_matrix_args wk_gpu_matrix_args(wk_matrix matrix) {
  return (wk_matrix_args){matrix.at.offset, matrix.batch, matrix.row, matrix.column};
}

/* A variant of the driver's tiled kernel, or of the portable one, for a product of these sizes and
 * dtype. The caller sets every part but `parts[4]`, and any defines after the first. Each
 * group makes `tile` by `tile` results. */
wk_variant wk_gpu_tiled_variant(wk_gpu *gpu, const wk_matmul_command *matmul, int *tile);

/* Makes kernels/matmul_args.h and epilogue.h a variant's first two parts, and appends the buffers
 * of the epilogue, which may be empty, to those of the launch. */
void wk_gpu_add_epilogue(const wk_epilogue *epilogue, wk_variant *variant, wk_launch *launch,
                         wk_epilogue_args *args);

/* The driver's `matmul`, which may decline. */
bool wk_gpu_library_matmul(wk_scope *s, wk_gpu *gpu, const wk_matmul_command *matmul);
