/* Gathers and scatters. */
#include "gpu/gpu.h"

static int pack_width(const wk_index_command *index) {
  const wk_loop *loop = &index->loop;
  bool adds_floats = index->form == WK_SCATTER_ADD && loop->operands[0].dtype == WK_FLOAT32;
  if (index->form > WK_SCATTER && !adds_floats) return 1;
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

static wk_variant variant_for(const wk_index_command *index, int width) {
  static const char *const forms[] = {[WK_GATHER] = "GATHERS",
                                      [WK_SCATTER] = "SCATTERS",
                                      [WK_LOCATE] = "LOCATES",
                                      [WK_CHECK] = "CHECKS"};
  const wk_loop *loop = &index->loop;
  wk_dtype dtype = loop->operands[WK_INDEX_DENSE].dtype;
  wk_variant variant = {
      .kernel = &wk_text_index,
      .defines = {{"FORM", forms[index->form]},
                  WK_NUMBER_OF("WIDTH", width),
                  WK_NUMBER_OF("INDICES", loop->count - WK_INDEX_FIRST),
                  WK_TAG_OF("INDEX", loop->operands[WK_INDEX_FIRST].dtype)},
      .dtype = wk_bits_dtype(dtype),
      .threads = WK_THREADS,
  };
  if (!wk_index_folds(index->form)) return variant;
  variant.parts[0] = &wk_text_accumulate;
  variant.defines[0].text = "FOLDS";
  variant.defines[4] = WK_FORMULA_OF("COMBINE", wk_index_formula(index->form), dtype);
  variant.defines[5] = WK_NUMBER_OF("ADDS", index->form == WK_SCATTER_ADD);
  variant.dtype = dtype;
  return variant;
}

void wk_gpu_index(wk_scope *s, wk_gpu *gpu, const wk_index_command *command) {
  wk_loop loop = command->loop;
  const wk_operand *operands = loop.operands;
  int count = loop.count - WK_INDEX_FIRST;
  int width = pack_width(command);
  wk_loop_pack(&loop, width);

  wk_variant variant = variant_for(command, width);
  wk_index_args args = {.op = (uintptr_t)command->op,
                        .status = (i32)command->fault,
                        .subject = (i32)command->subject};
  wk_launch launch = WK_LAUNCH(args, operands[WK_INDEX_DENSE].buffer,
                               operands[WK_INDEX_TABLE].buffer, &gpu->fault);
  for (int i = 0; i < count; i++) {
    args.sizes[i] = command->axes[i].size;
    args.least[i] = command->axes[i].least;
    args.strides[i] = command->axes[i].stride;
    launch.buffers[launch.buffer_count + i] = operands[WK_INDEX_FIRST + i].buffer;
  }
  launch.buffer_count += WK_MAX_INDICES;
  gpu->may_have_faulted = true;
  wk_gpu_launch_loop(s, gpu, &variant, launch, &loop, WK_THREADS, 1);
}
