/* Maps and flat kernels. */
#include "gpu/gpu.h"

/* Below this, one element to a thread is as quick, and saves compiling a second kernel. */
enum { PACKED_FROM = 16384 };

/* Data that cannot be packed is spread instead: a run is cut into slabs, and a thread takes the
 * same place in each. That shares its index arithmetic and keeps several loads in flight. */
enum { SLABS = 4, SHORTEST_SLAB = 32 };

/* `width` places to a thread, of which the loop's innermost size is a multiple. */
static void launch_map(wk_scope *s, wk_gpu *gpu, const wk_map_command *map, wk_loop *loop,
                       int width, bool spread) {
  wk_variant variant = {
      .kernel = &wk_text_map,
      .defines = {WK_NUMBER_OF("WIDTH", width), WK_NUMBER_OF("SPREAD", spread),
                  WK_NUMBER_OF("OPERANDS", loop->count)},
      .dtype = loop->operands[0].dtype,
      .threads = WK_THREADS,
      .expression = map->expression,
  };
  wk_map_args args = {.loop.rank = 0};
  for (int i = 0; i < loop->count; i++)
    args.steps[i] = loop->strides[i][0] * (spread ? loop->sizes[0] / width : 1);
  if (spread)
    loop->sizes[0] /= width;
  else if (width > 1)
    wk_loop_pack(loop, width);

  wk_launch launch = WK_LAUNCH(args, loop->operands[0].buffer);
  for (int i = 0; i < map->expression.input_count; i++) {
    const wk_buffer *buffer = loop->operands[i + 1].buffer;
    args.constants[i] = map->constants[i];
    if (buffer) launch.buffers[launch.buffer_count++] = buffer;
    if (buffer && width > 1 && loop->strides[i + 1][0] == 0) variant.singles |= 1 << i;
  }
  wk_gpu_launch_loop(s, gpu, &variant, launch, loop, WK_THREADS, 1);
}

/* The widest operand moves 16 bytes at a time, if every operand in memory allows it. */
static int pack_width(const wk_loop *loop) {
  int width = 16;
  for (int i = 0; i < loop->count; i++)
    if (loop->operands[i].buffer)
      width = (int)wk_lesser(width, 16 / wk_width(loop->operands[i].dtype));
  for (int i = 0; i < loop->count; i++) {
    bool single = i > 0 && (!loop->operands[i].buffer || loop->strides[i][0] == 0);
    if (!single && !wk_loop_packs(loop, i, width)) return 1;
  }
  return loop->sizes[0] >= width ? width : 1;
}

void wk_gpu_map(wk_scope *s, wk_gpu *gpu, const wk_map_command *command) {
  const wk_loop *loop = &command->loop;
  bool large = wk_loop_numel(loop) >= PACKED_FROM;
  int width = large ? pack_width(loop) : 1;
  bool spread = large && width == 1 && loop->sizes[0] >= (int64_t)SLABS * SHORTEST_SLAB;
  if (spread) width = SLABS;

  int64_t left_over = loop->sizes[0] & (width - 1);
  wk_loop part = *loop;
  part.sizes[0] -= left_over;
  launch_map(s, gpu, command, &part, width, spread);
  if (left_over == 0) return;
  part = *loop;
  wk_loop_narrow(&part, 0, loop->sizes[0] - left_over, left_over);
  launch_map(s, gpu, command, &part, 1, false);
}

void wk_gpu_flat(wk_scope *s, wk_gpu *gpu, const wk_flat_command *command) {
#define TEXT_OF(name) &wk_text_##name,
  static const wk_text *const texts[] = {WK_FLAT_KERNELS(TEXT_OF)};
  wk_variant variant = {
      &wk_text_flat, {texts[command->kernel]}, .dtype = command->dtype, .threads = WK_THREADS};
  wk_flat_launch_args args = {command->args, command->count, {0}};
  const wk_operand *operands = command->operands;
  for (int i = 0; i < WK_FLAT_OPERANDS; i++)
    args.offsets_bytes[i] = operands[i].offset * wk_width(operands[i].dtype);
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, operands[0].buffer, operands[1].buffer, operands[2].buffer,
                          operands[3].buffer),
                wk_ceil_div(command->count, WK_THREADS));
}
