/* Scans. Long rows take three steps: the total of each chunk, the scan of those, and the chunks
 * again. */
#include "gpu/gpu.h"

#include "gpu/kernels/order_args.h"

enum { ROUNDS = 4, CREW = 32 };

void wk_gpu_scan(wk_scope *s, wk_gpu *gpu, const wk_scan_command *command) {
  const wk_rows *rows = &command->rows;
  wk_fold fold = command->fold;
  int64_t width =
      16 / wk_greater(wk_width(rows->in.dtype), wk_greater(wk_width(rows->out.dtype), 2));
  int64_t threads = wk_ceil_div(rows->length, ROUNDS * width);
  int team = threads <= 4 ? 4 : threads <= CREW ? CREW : WK_THREADS;
  wk_variant variant = {
      .kernel = &wk_text_scan,
      .parts = {&wk_text_order_args},
      .defines = {WK_FORMULA_OF("COMBINE", fold.formula, fold.dtype), WK_NUMBER_OF("TEAM", team),
                  WK_NUMBER_OF("ROUNDS", ROUNDS), WK_NUMBER_OF("WIDTH", width),
                  WK_TAG_OF("IN", rows->in.dtype), WK_TAG_OF("OUT", rows->out.dtype)},
      .dtype = fold.dtype,
      .threads = WK_THREADS,
  };
  int64_t chunk_count = wk_ceil_div(threads, team);
  int64_t groups = wk_ceil_div(rows->count * chunk_count, WK_THREADS / team);
  int64_t starts = rows->in.offset | rows->out.offset | (rows->count > 1 ? rows->length : 0);
  wk_scan_args args = {{rows->out.offset, rows->in.offset, rows->count, rows->length},
                       fold.identity,
                       chunk_count,
                       (u32)groups,
                       starts % width == 0};

  wk_operand carries = {0};
  if (chunk_count > 1) {
    wk_operand totals = wk_gpu_scratch(s, gpu, fold.dtype, groups);
    carries = wk_gpu_scratch(s, gpu, fold.dtype, groups);
    args.totals_only = true;
    wk_gpu_launch(s, gpu, &variant,
                  WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, totals.buffer), groups);
    args.totals_only = false;
    wk_gpu_scan(s, gpu, &(wk_scan_command){{carries, totals, rows->count, chunk_count}, fold});
    wk_buffer_release(totals.buffer);
  }
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, carries.buffer), groups);
  wk_buffer_release(carries.buffer);
}
