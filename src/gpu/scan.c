/* Scans. */
#include "gpu/gpu.h"

enum { SCAN_CHUNK = 8192 };

static wk_rows_args rows_args(const wk_rows *rows) {
  return (wk_rows_args){rows->out.offset, rows->in.offset, rows->count, rows->length};
}

/* Long rows take three steps: the total of each chunk, the scan of those, and the chunks again. */
void wk_gpu_scan(wk_scope *s, wk_gpu *gpu, const wk_scan_command *command) {
  const wk_rows *rows = &command->rows;
  wk_fold fold = command->fold;
  int team = rows->length <= 16 ? 1 : rows->length < 1024 ? 32 : WK_THREADS;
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
