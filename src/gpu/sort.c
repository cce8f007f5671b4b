/* Sorts: a network for short rows, and a radix sort, lowest digit first, for the others. */
#include "gpu/gpu.h"

#include "gpu/kernels/order_args.h"
#include <stdlib.h>

_Static_assert((int)WK_DIGITS == (int)WK_THREADS, "a thread looks after each digit");

enum { LONGEST_SHORT_ROW = 256, SHORT_TILE = 1024, TILE_BYTES = 16384 };

static void sort_short(wk_scope *s, wk_gpu *gpu, const wk_sort_command *sort, wk_sort_args args) {
  const wk_rows *rows = &sort->rows;
  wk_variant variant = {&wk_text_sort_short,
                        {&wk_text_order_args, &wk_text_sort_keys},
                        {WK_NUMBER_OF("TILE", SHORT_TILE)},
                        .dtype = rows->in.dtype,
                        .threads = WK_THREADS};
  args.run = (u32)wk_ceil_power(rows->length);
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, sort->places.buffer),
                wk_ceil_div(rows->count * args.run, SHORT_TILE));
}

/* The elements go back and forth between the result and a spare, so as to end in the result. */
static void sort_tiles(wk_scope *s, wk_gpu *gpu, const wk_sort_command *sort, wk_sort_args args,
                       const wk_variant *radix, wk_dtype place) {
  const wk_rows *rows = &sort->rows;
  int64_t count = rows->count * rows->length;
  int64_t groups = rows->count * args.tiles;
  int passes = (int)wk_ceil_div(sort->high_bit - sort->low_bit, WK_DIGIT_BITS);
  wk_operand elements[] = {rows->out,
                           wk_gpu_scratch(s, gpu, rows->in.dtype, passes > 1 ? count : 0)};
  wk_operand places[] = {wk_gpu_scratch(s, gpu, place, count),
                         wk_gpu_scratch(s, gpu, place, count)};
  wk_scan_command sum = {{wk_gpu_scratch(s, gpu, place, groups * WK_DIGITS),
                          wk_gpu_scratch(s, gpu, place, groups * WK_DIGITS), rows->count,
                          (int64_t)args.tiles * WK_DIGITS},
                         wk_fold_of(WK_F_add, place)};
  wk_variant counting = *radix;
  counting.kernel = &wk_text_sort_count;

  wk_operand from = rows->in;
  for (int pass = 0; pass < passes; pass++, args.low_bit += WK_DIGIT_BITS) {
    int side = (passes - 1 - pass) % 2;
    args.rows.in = from.offset;
    args.rows.out = elements[side].offset;
    args.is_first = pass == 0;
    args.is_last = pass == passes - 1;
    wk_gpu_launch(s, gpu, &counting, WK_LAUNCH(args, from.buffer, sum.rows.in.buffer), groups);
    wk_gpu_scan(s, gpu, &sum);
    wk_gpu_launch(s, gpu, radix,
                  WK_LAUNCH(args, from.buffer, elements[side].buffer, places[!side].buffer,
                            places[side].buffer, sort->places.buffer, sum.rows.out.buffer),
                  groups);
    from = elements[side];
  }
  wk_operand spent[] = {elements[1], places[0], places[1], sum.rows.in, sum.rows.out};
  for (int i = 0; i < WK_COUNT(spent); i++)
    wk_buffer_release(spent[i].buffer);
}

void wk_gpu_sort(wk_scope *s, wk_gpu *gpu, const wk_sort_command *command) {
  const wk_rows *rows = &command->rows;
  wk_sort_args args = {.rows = {rows->out.offset, rows->in.offset, rows->count, rows->length},
                       .places = command->places.offset,
                       .descending = command->descending,
                       .low_bit = command->low_bit,
                       .high_bit = command->high_bit,
                       .is_first = true,
                       .is_last = true};
  if (rows->length <= LONGEST_SHORT_ROW) {
    sort_short(s, gpu, command, args);
    return;
  }
  wk_dtype place = rows->length < INT32_MAX - TILE_BYTES ? WK_INT32 : WK_INT64;
  int64_t tile = TILE_BYTES / wk_greater(wk_width(rows->in.dtype), wk_width(place));
  if (getenv("TILE")) tile = tile * atoi(getenv("TILE")) / 16;
  args.tiles = (u32)wk_ceil_div(rows->length, tile);
  wk_variant radix = {&wk_text_sort_radix,
                      {&wk_text_order_args, &wk_text_sort_keys},
                      {WK_NUMBER_OF("EACH", tile / WK_THREADS), WK_TAG_OF("PLACE", place),
                       WK_NUMBER_OF("WHOLE_ROWS", args.tiles == 1),
                       WK_NUMBER_OF("ATOMIC_MATCH", getenv("ATOMIC") != NULL)},
                      .dtype = rows->in.dtype,
                      .threads = WK_THREADS};
  if (args.tiles > 1)
    sort_tiles(s, gpu, command, args, &radix, place);
  else
    wk_gpu_launch(s, gpu, &radix,
                  WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, NULL, NULL,
                            command->places.buffer, NULL),
                  rows->count);
}
