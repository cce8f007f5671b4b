/* Scans. Long rows take three steps: the total of each chunk, the scan of those, and the chunks
 * again. Where groups may wait for each other, they take one. */
#include "gpu/gpu.h"

#include "gpu/kernels/order_args.h"

/* A chained group idles while it waits, so it takes more at a time. */
enum { CREW = 32, ROUNDS = 4, CHAINED_ROUNDS = 8 };

static wk_operand total_chunks(wk_scope *s, wk_gpu *gpu, const wk_scan_command *scan,
                               const wk_variant *variant, wk_scan_args args) {
  wk_operand totals = wk_gpu_scratch(s, gpu, scan->fold.dtype, args.group_count);
  wk_operand carries = wk_gpu_scratch(s, gpu, scan->fold.dtype, args.group_count);
  args.totals_only = true;
  wk_gpu_launch(s, gpu, variant, WK_LAUNCH(args, scan->rows.in.buffer, NULL, totals.buffer),
                args.group_count);
  wk_gpu_scan(s, gpu,
              &(wk_scan_command){{carries, totals, args.rows.count, args.chunk_count}, scan->fold});
  wk_buffer_release(totals.buffer);
  return carries;
}

void wk_gpu_scan(wk_scope *s, wk_gpu *gpu, const wk_scan_command *command) {
  const wk_rows *rows = &command->rows;
  wk_fold fold = command->fold;
  int64_t width =
      16 / wk_greater(wk_width(rows->in.dtype), wk_greater(wk_width(rows->out.dtype), 2));
  int64_t threads = wk_ceil_div(rows->length, ROUNDS * width);
  int team = threads <= 4 ? 4 : threads <= CREW ? CREW : WK_THREADS;
  bool chained = threads > WK_THREADS && wk_gpu_may_chain(gpu);
  int rounds = chained ? CHAINED_ROUNDS : ROUNDS;
  int64_t chunk_count = wk_ceil_div(rows->length, team * width * rounds);
  wk_variant variant = {
      .kernel = &wk_text_scan,
      .parts = {&wk_text_order_args, &wk_text_scan_fold, chained ? &wk_text_scan_chain : NULL},
      .defines = {WK_FORMULA_OF("COMBINE", fold.formula, fold.dtype), WK_NUMBER_OF("TEAM", team),
                  WK_NUMBER_OF("ROUNDS", rounds), WK_NUMBER_OF("WIDTH", width),
                  WK_TAG_OF("IN", rows->in.dtype), WK_TAG_OF("OUT", rows->out.dtype),
                  WK_NUMBER_OF("CHAINED", chained)},
      .dtype = fold.dtype,
      .threads = WK_THREADS,
  };
  int64_t groups = wk_ceil_div(rows->count * chunk_count, WK_THREADS / team);
  int64_t starts = rows->in.offset | rows->out.offset | (rows->count > 1 ? rows->length : 0);
  wk_scan_args args = {{rows->out.offset, rows->in.offset, rows->count, rows->length},
                       fold.identity,
                       chunk_count,
                       (u32)groups,
                       starts % width == 0};

  wk_operand carries = {0};
  if (chained) {
    carries = wk_gpu_zeros(s, gpu, WK_INT32, 2 * groups * wk_ceil_div(wk_width(fold.dtype), 4));
    wk_device_took(&gpu->device, "chained");
  } else if (chunk_count > 1) {
    carries = total_chunks(s, gpu, command, &variant, args);
  }
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, rows->in.buffer, rows->out.buffer, carries.buffer), groups);
  wk_buffer_release(carries.buffer);
}
