/* Maps. */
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
      .first_slot = 2,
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

static void transpose(wk_scope *s, wk_gpu *gpu, wk_loop loop, int across) {
  wk_dtype dtype = wk_bits_dtype(loop.operands[0].dtype);
  wk_transpose_args args = {.rows = loop.sizes[across],
                            .columns = loop.sizes[0],
                            .out_row = loop.strides[0][across],
                            .in_column = loop.strides[1][0]};
  int side = wk_width(dtype) > 4 ? 32 : 64;
  int64_t multiples = args.rows | args.columns | loop.operands[0].offset | loop.operands[1].offset;
  loop.count = 4;
  loop.operands[2] = loop.operands[3] = (wk_operand){NULL};
  for (int d = 0; d < loop.rank; d++) {
    multiples |= (d == 0 ? 0 : loop.strides[0][d]) | (d == across ? 0 : loop.strides[1][d]);
    loop.strides[2][d] = d == 0;
    loop.strides[3][d] = d == across;
  }
  wk_loop_tile(&loop, 0, side);
  wk_loop_tile(&loop, across, side);
  wk_variant variant = {
      &wk_text_transpose,
      .defines = {WK_NUMBER_OF("SIDE", side),
                  WK_NUMBER_OF("WIDTH", wk_pack_width(dtype, WK_DIMS(multiples)))},
      .dtype = dtype, .threads = WK_THREADS};
  wk_gpu_launch_loop(s, gpu, &variant,
                     WK_LAUNCH(args, loop.operands[0].buffer, loop.operands[1].buffer), &loop, 1,
                     1);
}

void wk_gpu_map(wk_scope *s, wk_gpu *gpu, const wk_map_command *command) {
  const wk_loop *loop = &command->loop;
  int across = wk_map_is_copy(command) ? wk_loop_crossing(loop, 1) : 0;
  if (across) {
    transpose(s, gpu, *loop, across);
    return;
  }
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

wk_operand wk_gpu_zeros(wk_scope *s, wk_gpu *gpu, wk_dtype dtype, int64_t count) {
  wk_operand zeros = wk_gpu_scratch(s, gpu, dtype, count);
  wk_map_command fill = {
      .loop = {.rank = 1, .count = 2, .operands = {zeros}, .sizes = {count}, .strides = {{1}}},
      .expression = {.input_count = 1, .inputs = {{WK_SOURCE_CONSTANT, dtype}}}};
  wk_gpu_map(s, gpu, &fill);
  return zeros;
}
