/* Sorts. */
#include "gpu/gpu.h"

enum { SORT_TILE = 1024 };

static wk_rows_args rows_args(const wk_rows *rows) {
  return (wk_rows_args){rows->out.offset, rows->in.offset, rows->count, rows->length};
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
