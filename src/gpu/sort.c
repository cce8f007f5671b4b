/* Sorts: a network for short rows, and a radix sort, lowest digit first, for the others. */
#include "gpu/gpu.h"

#include "gpu/kernels/order_args.h"

_Static_assert((int)WK_DIGITS == (int)WK_THREADS, "a thread looks after each digit");

enum { LONGEST_SHORT_ROW = 256, SHORT_TILE = 1024, TILE_BYTES = 24576, LONGEST_CHAINED = 1 << 29 };

static void sort_short(wk_scope *s, wk_gpu *gpu, const wk_sort_command *sort, wk_sort_args args) {
  const wk_rows *rows = &sort->rows;
  wk_variant variant = {
      &wk_text_sort_short,
      {&wk_text_order_args, &wk_text_sort_keys},
      {WK_NUMBER_OF("TILE", SHORT_TILE), WK_TAG_OF("BITS", wk_bits_dtype(rows->in.dtype))},
      .dtype = rows->in.dtype,
      .threads = WK_THREADS};
  args.run = (u32)wk_ceil_power(rows->length);
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, sort->places.buffer),
                wk_ceil_div(rows->count * args.run, SHORT_TILE));
}

/* A row of several tiles under way. */
typedef struct sorting {
  wk_sort_args args;
  wk_variant radix;
  wk_dtype place;
  int passes;
  int64_t groups;
} sorting;

static wk_variant sibling(const sorting *job, const wk_text *kernel) {
  wk_variant variant = job->radix;
  variant.kernel = kernel;
  return variant;
}

/* The guide for one pass. */
static wk_operand count_tiles(wk_scope *s, wk_gpu *gpu, const sorting *job, wk_operand keys) {
  wk_rows rows = {wk_gpu_scratch(s, gpu, job->place, job->groups * WK_DIGITS),
                  wk_gpu_scratch(s, gpu, job->place, job->groups * WK_DIGITS), job->args.rows.count,
                  (int64_t)job->args.tiles * WK_DIGITS};
  wk_variant variant = sibling(job, &wk_text_sort_count);
  wk_gpu_launch(s, gpu, &variant, WK_LAUNCH(job->args, keys.buffer, rows.in.buffer), job->groups);
  wk_gpu_scan(s, gpu, &(wk_scan_command){rows, wk_fold_of(WK_F_add, job->place)});
  wk_buffer_release(rows.in.buffer);
  return rows.out;
}

/* The guide for all the passes. */
static wk_operand total_rows(wk_scope *s, wk_gpu *gpu, sorting *job, wk_operand elements) {
  wk_sort_args *args = &job->args;
  args->guide_step = (args->rows.count + job->groups) * WK_DIGITS;
  args->run = (u32)wk_ceil_div(job->groups, wk_gpu_capacity(gpu) / WK_THREADS);
  wk_operand guide = wk_gpu_zeros(s, gpu, WK_INT32, job->passes * args->guide_step);
  wk_variant variant = sibling(job, &wk_text_sort_totals);
  wk_gpu_launch(s, gpu, &variant, WK_LAUNCH(*args, elements.buffer, guide.buffer),
                args->rows.count * wk_ceil_div(args->tiles, args->run));
  wk_device_took(&gpu->device, "chained");
  return guide;
}

/* The keys go back and forth between the result and a spare, so as to end in the result. */
static void sort_tiles(wk_scope *s, wk_gpu *gpu, const wk_sort_command *sort, sorting *job,
                       bool chained) {
  const wk_rows *rows = &sort->rows;
  wk_sort_args *args = &job->args;
  int64_t count = rows->count * rows->length;
  wk_operand keys[] = {rows->out, wk_gpu_scratch(s, gpu, rows->in.dtype, count)};
  wk_operand places[] = {wk_gpu_scratch(s, gpu, job->place, count),
                         wk_gpu_scratch(s, gpu, job->place, count)};
  wk_operand from = rows->in;
  wk_operand guide = chained ? total_rows(s, gpu, job, from) : (wk_operand){NULL};
  for (int pass = 0; pass < job->passes; pass++, args->low_bit += WK_DIGIT_BITS) {
    int side = (job->passes - 1 - pass) % 2;
    args->rows.in = from.offset;
    args->rows.out = keys[side].offset;
    args->guide = pass * args->guide_step;
    args->is_first = pass == 0;
    args->is_last = pass == job->passes - 1;
    if (!chained) {
      wk_buffer_release(guide.buffer);
      guide = count_tiles(s, gpu, job, from);
    }
    wk_gpu_launch(s, gpu, &job->radix,
                  WK_LAUNCH(*args, from.buffer, keys[side].buffer, places[!side].buffer,
                            places[side].buffer, sort->places.buffer, guide.buffer,
                            rows->in.buffer),
                  job->groups);
    from = keys[side];
  }
  wk_operand spent[] = {keys[1], places[0], places[1], guide};
  for (int i = 0; i < WK_COUNT(spent); i++)
    wk_buffer_release(spent[i].buffer);
}

void wk_gpu_sort(wk_scope *s, wk_gpu *gpu, const wk_sort_command *command) {
  const wk_rows *rows = &command->rows;
  wk_sort_args args = {.rows = {rows->out.offset, rows->in.offset, rows->count, rows->length},
                       .places = command->places.offset,
                       .original = rows->in.offset,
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
  if (rows->length < tile) tile = wk_lesser(tile, wk_ceil_power(rows->length));
  args.tiles = (u32)wk_ceil_div(rows->length, tile);
  bool chained = args.tiles > 1 && rows->length <= LONGEST_CHAINED && wk_gpu_may_chain(gpu);
  wk_variant radix = {
      &wk_text_sort_radix,
      {&wk_text_order_args, &wk_text_sort_keys, chained ? &wk_text_sort_chain : NULL},
      {WK_NUMBER_OF("EACH", tile / WK_THREADS), WK_TAG_OF("PLACE", place),
       WK_TAG_OF("BITS", wk_bits_dtype(rows->in.dtype)), WK_NUMBER_OF("RESIDENTS", 2),
       WK_NUMBER_OF("WHOLE_ROWS", args.tiles == 1), WK_NUMBER_OF("CHAINED", chained)},
      .dtype = rows->in.dtype,
      .threads = WK_THREADS};
  int passes = (int)wk_ceil_div(command->high_bit - command->low_bit, WK_DIGIT_BITS);
  if (args.tiles > 1)
    sort_tiles(s, gpu, command, &(sorting){args, radix, place, passes, rows->count * args.tiles},
               chained);
  else
    wk_gpu_launch(s, gpu, &radix,
                  WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, NULL, NULL,
                            command->places.buffer, NULL, NULL),
                  rows->count);
}
