/* Batches on a GPU. The first run notes its launches, and later ones only make them again. */
#pragma once

#include "gpu/gpu.h"
#include "prim/batch.h"

/* These need the lock. */
void wk_gpu_replay(wk_scope *s, wk_gpu *gpu, wk_batch *batch);
void wk_gpu_forget(wk_gpu *gpu, wk_batch *batch);

/* For a launch that is being made while `gpu->memo` is set. */
void wk_gpu_note(wk_scope *s, wk_gpu *gpu, wk_compiled *kernel, const wk_launch *launch);
