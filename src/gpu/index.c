/* Gathers and scatters. */
#include "gpu/gpu.h"

/* Moving needs no arithmetic, so dtypes of one width share a kernel. */
static wk_dtype bits_like(wk_dtype dtype) {
  static const wk_dtype by_width[] = {
      [1] = WK_UINT8, [2] = WK_INT16, [4] = WK_INT32, [8] = WK_INT64, [16] = WK_COMPLEX128};
  return by_width[wk_width(dtype)];
}

static int pack_width(const wk_index_command *index) {
  const wk_loop *loop = &index->loop;
  if (index->form == WK_SCATTER_ADD) return 1;
  int64_t multiples = loop->sizes[0];
  for (int i = WK_INDEX_FIRST; i < loop->count; i++) {
    if (loop->strides[i][0] != 0) return 1;
    multiples |= index->axes[i - WK_INDEX_FIRST].stride;
  }
  int width = wk_pack_width(loop->operands[WK_INDEX_DENSE].dtype, WK_DIMS(multiples));
  bool packs =
      wk_loop_packs(loop, WK_INDEX_DENSE, width) && wk_loop_packs(loop, WK_INDEX_TABLE, width);
  return packs ? width : 1;
}

void wk_gpu_index(wk_scope *s, wk_gpu *gpu, const wk_index_command *command) {
  wk_loop loop = command->loop;
  const wk_operand *operands = loop.operands;
  int count = loop.count - WK_INDEX_FIRST;
  int width = pack_width(command);
  wk_loop_pack(&loop, width);

  bool accumulates = command->form == WK_SCATTER_ADD;
  wk_dtype dtype = operands[WK_INDEX_DENSE].dtype;
  wk_variant variant = {
      .kernel = &wk_text_index,
      .parts = {accumulates ? &wk_text_accumulate : NULL},
      .defines = {WK_NUMBER_OF("ACCUMULATES", accumulates),
                  WK_NUMBER_OF("SCATTERS", command->form == WK_SCATTER),
                  WK_NUMBER_OF("WIDTH", width), WK_NUMBER_OF("INDICES", count),
                  WK_TAG_OF("INDEX", operands[WK_INDEX_FIRST].dtype)},
      .dtype = (int32_t)(accumulates ? dtype : bits_like(dtype)),
      .threads = WK_THREADS,
  };
  wk_index_args args = {
      .op = (uintptr_t)command->op, .status = (i32)command->fault, .wraps = command->wraps};
  wk_launch launch = WK_LAUNCH(args, operands[WK_INDEX_DENSE].buffer,
                               operands[WK_INDEX_TABLE].buffer, &gpu->fault);
  for (int i = 0; i < count; i++) {
    args.sizes[i] = command->axes[i].size;
    args.strides[i] = command->axes[i].stride;
    launch.buffers[launch.buffer_count + i] = operands[WK_INDEX_FIRST + i].buffer;
  }
  launch.buffer_count += WK_MAX_INDICES;
  gpu->may_have_faulted = true;
  wk_gpu_launch_loop(s, gpu, &variant, launch, &loop, WK_THREADS, 1);
}
