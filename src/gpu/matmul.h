/* What convolutions take from matrix products. */
#pragma once

#include "gpu/gpu.h"

/* A variant of the driver's tiled kernel, or of the portable one, for a product of these sizes and
 * dtype. The caller sets every part but the third, and any defines after the first. Each group
 * makes `tile` by `tile` results. */
wk_variant wk_gpu_tiled_variant(wk_gpu *gpu, const wk_matmul_command *matmul, int *tile);
