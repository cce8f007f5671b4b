/* Scan, sort, softmax and normalization. */
#include "gpu/gpu.h"

enum { SCAN_CHUNK = 8192, SORT_TILE = 1024 };

static wk_rows_args rows_args(const wk_rows *rows) {
  return (wk_rows_args){rows->out.offset, rows->in.offset, rows->count, rows->length};
}

static int team_for(const wk_rows *rows) {
  return rows->length < 1024 ? 32 : WK_THREADS;
}

/* Long rows take three steps: the total of each chunk, the scan of those, and the chunks again. */
void wk_gpu_scan(wk_scope *s, wk_gpu *gpu, const wk_scan_command *command) {
  const wk_rows *rows = &command->rows;
  wk_fold fold = command->fold;
  int team = rows->length <= 16 ? 1 : team_for(rows);
  wk_variant variant = {
      .kernel = &wk_text_scan,
      .defines = {WK_FORMULA_OF("COMBINE", fold.formula, fold.dtype), WK_NUMBER_OF("TEAM", team),
                  WK_TAG_OF("IN", rows->in.dtype), WK_TAG_OF("OUT", rows->out.dtype)},
      .dtype = fold.dtype,
      .threads = WK_THREADS,
  };
  wk_scan_args args = {rows_args(rows), fold.identity, wk_lesser(rows->length, SCAN_CHUNK),
                       wk_ceil_div(rows->length, SCAN_CHUNK), false};
  int64_t groups = wk_ceil_div(rows->count * args.chunk_count, WK_THREADS / team);
  wk_operand carries = {0};
  if (args.chunk_count > 1) {
    wk_operand totals = wk_gpu_scratch(s, gpu, fold.dtype, rows->count * args.chunk_count);
    carries = wk_gpu_scratch(s, gpu, fold.dtype, rows->count * args.chunk_count);
    args.totals_only = true;
    wk_gpu_launch(s, gpu, &variant,
                  WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, totals.buffer), groups);
    args.totals_only = false;
    wk_gpu_scan(s, gpu, &(wk_scan_command){{carries, totals, rows->count, args.chunk_count}, fold});
    wk_buffer_release(totals.buffer);
  }
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, carries.buffer), groups);
  wk_buffer_release(carries.buffer);
}

/* Sorts runs in group memory, then merges them, going back and forth between two sets of buffers.
 */
void wk_gpu_sort(wk_scope *s, wk_gpu *gpu, const wk_sort_command *command) {
  const wk_rows *rows = &command->rows;
  int64_t count = rows->count * rows->length;
  wk_sort_args args = {rows_args(rows), wk_lesser(wk_ceil_power(rows->length), SORT_TILE),
                       command->descending};
  int merges = __builtin_ctzll((uint64_t)(wk_ceil_power(rows->length) / args.run));
  int64_t spare_count = merges ? count : 0;
  wk_operand keys[2];
  wk_operand places[2] = {rows->out, wk_gpu_scratch(s, gpu, WK_INT64, spare_count)};
  keys[0] = wk_gpu_scratch(s, gpu, WK_INT64, count);
  keys[1] = wk_gpu_scratch(s, gpu, WK_INT64, spare_count);

  int side = merges % 2; /* so that the last step writes the result */
  wk_variant runs = {&wk_text_sort_runs, .defines = {WK_NUMBER_OF("TILE", SORT_TILE)},
                     .dtype = rows->in.dtype, .threads = WK_THREADS};
  args.rows.out = places[side].offset;
  wk_gpu_launch(s, gpu, &runs,
                WK_LAUNCH(args, rows->in.buffer, keys[side].buffer, places[side].buffer),
                wk_ceil_div(rows->count * wk_round_up(rows->length, args.run), SORT_TILE));

  wk_variant merge = {&wk_text_sort_merge, .dtype = WK_INT64, .threads = WK_THREADS};
  for (; merges > 0; merges--, args.run *= 2, side = !side) {
    args.rows.in = places[side].offset;
    args.rows.out = places[!side].offset;
    wk_gpu_launch(s, gpu, &merge,
                  WK_LAUNCH(args, keys[side].buffer, places[side].buffer, keys[!side].buffer,
                            places[!side].buffer),
                  wk_ceil_div(count, WK_THREADS));
  }
  wk_buffer_release(keys[0].buffer);
  wk_buffer_release(keys[1].buffer);
  wk_buffer_release(places[1].buffer);
}

static wk_variant team_variant(const wk_text *kernel, const wk_rows *rows) {
  int width =
      wk_pack_width(rows->in.dtype, WK_DIMS(rows->in.offset, rows->out.offset, rows->length));
  return (wk_variant){
      kernel, .defines = {WK_NUMBER_OF("TEAM", team_for(rows)), WK_NUMBER_OF("WIDTH", width)},
      .dtype = rows->in.dtype, .threads = WK_THREADS};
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
