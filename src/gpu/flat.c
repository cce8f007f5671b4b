/* Flat kernels. */
#include "gpu/gpu.h"

void wk_gpu_flat(wk_scope *s, wk_gpu *gpu, const wk_flat_command *command) {
#define TEXT_OF(name) &wk_text_##name,
  static const wk_text *const texts[] = {WK_FLAT_KERNELS(TEXT_OF)};
  static const wk_text *const helpers[WK_FLAT_COUNT] = {
      [WK_FLAT_dropout] = &wk_text_philox,
      [WK_FLAT_kept_weights] = &wk_text_weight_draws,
      [WK_FLAT_random] = &wk_text_philox,
      [WK_FLAT_sample] = &wk_text_philox,
  };
  wk_variant variant = {&wk_text_flat,
                        {&wk_text_spans, helpers[command->kernel], texts[command->kernel]},
                        .dtype = command->dtype,
                        .threads = WK_THREADS};
  wk_flat_launch_args args = {command->args, command->count, {0}};
  const wk_operand *operands = command->operands;
  for (int i = 0; i < WK_FLAT_OPERANDS; i++)
    args.offsets_bytes[i] = operands[i].offset * wk_width(operands[i].dtype);
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, operands[0].buffer, operands[1].buffer, operands[2].buffer,
                          operands[3].buffer, operands[4].buffer),
                wk_ceil_div(command->count, WK_THREADS));
}
