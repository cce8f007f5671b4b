/* Softmax and normalization. */
#include "gpu/gpu.h"

#include "gpu/kernels/rows_args.h"

/* What a thread holds of a row: enough loads to hide their wait, in few enough registers. */
enum { MOST_ELEMENTS = 32, MOST_PACKS = 8, USUAL_PACKS = 4 };

/* Small groups spread a few short rows over more processors. */
enum { SMALLEST_TEAM = 8, SMALLEST_GROUP = 128 };

enum { LONG_SHARE = 8 }; /* the packs of a long row that are worth another thread */
enum { SLABS = 4 };

static wk_rows_args rows_args(const wk_rows *rows) {
  return (wk_rows_args){rows->out.offset, rows->in.offset, rows->count, rows->length};
}

/* `multiples` has the bits of whatever else must be a multiple of a pack. */
static int pack_width(const wk_rows *rows, int64_t multiples) {
  return wk_pack_width(rows->in.dtype,
                       WK_DIMS(rows->in.offset, rows->out.offset, rows->length, multiples));
}

static int64_t most_packs(int width) {
  return wk_lesser(MOST_ELEMENTS / width, MOST_PACKS);
}

/* Gives each row the smallest team that can hold it. Teams are powers of two, so a row in between
 * gets smaller shares. `variant` comes with its kernel and two defines. */
static void launch_teams(wk_scope *s, wk_gpu *gpu, wk_variant variant, wk_launch launch,
                         const wk_rows *rows, int width) {
  int64_t needed = rows->length / width;
  bool is_long = needed > (int64_t)WK_THREADS * USUAL_PACKS;
  int64_t packs = is_long ? most_packs(width) : USUAL_PACKS;
  int64_t team = wk_ceil_power(wk_ceil_div(needed, packs));
  team = wk_lesser(wk_greater(team, SMALLEST_TEAM), WK_THREADS);
  if (needed <= team * packs / 4 * 3) packs = packs / 4 * 3;

  variant.parts[0] = &wk_text_rows_args;
  variant.parts[1] = &wk_text_row_shares;
  variant.defines[2] = WK_NUMBER_OF("TEAM", team);
  variant.defines[3] = WK_NUMBER_OF("PACKS", packs);
  variant.defines[4] = WK_NUMBER_OF("WIDTH", width);
  variant.defines[5] = WK_NUMBER_OF("FITS", needed <= team * packs);
  variant.dtype = rows->in.dtype;
  variant.threads = (int32_t)wk_greater(team, SMALLEST_GROUP);
  wk_gpu_launch(s, gpu, &variant, launch, wk_ceil_div(rows->count, variant.threads / team));
}

void wk_gpu_softmax(wk_scope *s, wk_gpu *gpu, const wk_softmax_command *command) {
  const wk_rows *rows = &command->rows;
  wk_variant variant = {&wk_text_softmax,
                        .defines = {WK_NUMBER_OF("LOGARITHM", command->form == WK_SOFTMAX_LOG),
                                    WK_NUMBER_OF("SAFE", command->form == WK_SOFTMAX_SAFE)}};
  wk_rows_args args = rows_args(rows);
  wk_launch launch = WK_LAUNCH(args, rows->in.buffer, rows->out.buffer);
  int width = pack_width(rows, 0);
  if (rows->length <= WK_THREADS * most_packs(width) * width) {
    launch_teams(s, gpu, variant, launch, rows, width);
    return;
  }
  /* Larger groups leave fewer rows under way, and those then stay in the cache. */
  width = wk_pack_width(rows->in.dtype, WK_DIMS(rows->in.offset - rows->out.offset));
  int64_t threads = wk_ceil_power(rows->length / width / LONG_SHARE);
  variant.kernel = &wk_text_softmax_long;
  variant.defines[2] = WK_NUMBER_OF("WIDTH", width);
  variant.dtype = rows->in.dtype;
  variant.threads = (int32_t)wk_greater(
      wk_lesser(threads, wk_greater(gpu->facts.max_threads, WK_THREADS)), SMALLEST_GROUP);
  wk_gpu_launch(s, gpu, &variant, launch, rows->count);
}

static void norm_channels(wk_scope *s, wk_gpu *gpu, const wk_norm_command *command,
                          wk_launch launch) {
  const wk_rows *rows = &command->rows;
  int64_t run = command->run;
  int64_t offsets =
      command->weight.offset | command->bias.offset | command->mean.offset | command->spread.offset;
  int width = pack_width(rows, run > 1 ? run : offsets);
  wk_norm_channels_args args = {.norm = *(const wk_norm_args *)launch.args,
                                .slab_rows = wk_ceil_div(rows->count, SLABS)};
  launch.args = &args;
  launch.args_bytes = sizeof args;

  wk_loop loop = {.rank = 3,
                  .count = 3,
                  .sizes = {run, rows->length / run, args.slab_rows},
                  .strides = {{1, run, rows->length}, {0, 1, 0}, {0, 0, 1}}};
  if (run == 1)
    loop = (wk_loop){.rank = 2,
                     .count = 3,
                     .sizes = {rows->length, args.slab_rows},
                     .strides = {{1, rows->length}, {1, 0}, {0, 1}}};
  wk_loop_pack(&loop, width);
  wk_variant variant = {&wk_text_norm_channels,
                        {&wk_text_rows_args},
                        {WK_TAG_OF("P", command->parameter_dtype), WK_NUMBER_OF("WIDTH", width),
                         WK_NUMBER_OF("CHANNELS", run > 1 ? 1 : width),
                         WK_NUMBER_OF("SLABS", SLABS)},
                        .dtype = rows->in.dtype,
                        .threads = WK_THREADS};
  wk_gpu_launch_loop(s, gpu, &variant, launch, &loop, WK_THREADS, 1);
}

void wk_gpu_norm(wk_scope *s, wk_gpu *gpu, const wk_norm_command *command) {
  const wk_rows *rows = &command->rows;
  wk_norm_args args = {rows_args(rows),
                       command->epsilon,
                       {wk_gpu_offset(command->weight), wk_gpu_offset(command->bias),
                        wk_gpu_offset(command->mean), wk_gpu_offset(command->spread)}};
  wk_launch launch = WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, command->weight.buffer,
                               command->bias.buffer, command->mean.buffer, command->spread.buffer);
  if (command->form == WK_NORM_CHANNELS) {
    norm_channels(s, gpu, command, launch);
    return;
  }
  wk_variant variant = {&wk_text_norm,
                        .defines = {WK_TAG_OF("P", command->parameter_dtype),
                                    WK_NUMBER_OF("CENTERS", command->form == WK_NORM_LAYER)}};
  launch_teams(s, gpu, variant, launch, rows,
               pack_width(rows, command->weight.offset | command->bias.offset));
}

void wk_gpu_row_gradient(wk_scope *s, wk_gpu *gpu, const wk_row_gradient_command *command) {
  const wk_rows *rows = &command->rows;
  wk_row_gradient_args args = {rows_args(rows), command->values.offset,
                               wk_gpu_offset(command->weight), wk_gpu_offset(command->mean),
                               wk_gpu_offset(command->scale)};
  wk_dtype parameters = command->weight.buffer ? command->weight.dtype : rows->in.dtype;
  static const char *const forms[] = {"OF_SOFTMAX", "OF_LOG_SOFTMAX", "OF_NORM"};
  wk_variant variant = {&wk_text_row_gradient,
                        .defines = {WK_TAG_OF("P", parameters), {"FORM", forms[command->form]}}};
  launch_teams(s, gpu, variant,
               WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, command->values.buffer,
                         command->weight.buffer, command->mean.buffer, command->scale.buffer),
               rows, pack_width(rows, command->values.offset | command->weight.offset));
}
