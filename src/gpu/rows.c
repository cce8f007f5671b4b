/* Softmax and normalization. */
#include "gpu/gpu.h"

#include "gpu/kernels/rows_args.h"

static wk_rows_args rows_args(const wk_rows *rows) {
  return (wk_rows_args){rows->out.offset, rows->in.offset, rows->count, rows->length};
}

static int team_for(const wk_rows *rows) {
  return rows->length < 1024 ? 32 : WK_THREADS;
}

static wk_variant team_variant(const wk_text *kernel, const wk_rows *rows) {
  int width =
      wk_pack_width(rows->in.dtype, WK_DIMS(rows->in.offset, rows->out.offset, rows->length));
  return (wk_variant){
      kernel,
      {&wk_text_rows_args},
      .defines = {WK_NUMBER_OF("TEAM", team_for(rows)), WK_NUMBER_OF("WIDTH", width)},
      .dtype = rows->in.dtype,
      .threads = WK_THREADS};
}

void wk_gpu_softmax(wk_scope *s, wk_gpu *gpu, const wk_softmax_command *command) {
  const wk_rows *rows = &command->rows;
  wk_variant variant = team_variant(&wk_text_softmax, rows);
  wk_softmax_args args = {rows_args(rows), command->form == WK_SOFTMAX_LOG,
                          command->form == WK_SOFTMAX_SAFE};
  wk_gpu_launch(s, gpu, &variant, WK_LAUNCH(args, rows->in.buffer, rows->out.buffer),
                wk_ceil_div(rows->count, WK_THREADS / team_for(rows)));
}

void wk_gpu_norm(wk_scope *s, wk_gpu *gpu, const wk_norm_command *command) {
  const wk_rows *rows = &command->rows;
  wk_variant variant = team_variant(&wk_text_norm, rows);
  variant.defines[2] = WK_TAG_OF("P", command->mean.dtype);
  wk_norm_args args = {
      .rows = rows_args(rows),
      .epsilon = command->epsilon,
      .weight = command->weight.buffer ? command->weight.offset : -1,
      .bias = command->bias.buffer ? command->bias.offset : -1,
      .mean = command->mean.offset,
      .scale = command->scale.offset,
  };
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, command->weight.buffer,
                          command->bias.buffer, command->mean.buffer, command->scale.buffer),
                wk_ceil_div(rows->count, WK_THREADS / team_for(rows)));
}
