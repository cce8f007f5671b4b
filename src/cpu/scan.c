/* Scans. */
#include "cpu/cpu.h"

static void run_scan(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_scan_command *scan = context;
  const wk_rows *rows = &scan->rows;
  wk_dtype compute = scan->fold.dtype;
  wk_dtype wide = wk_is_integral(compute) ? compute : wk_promote(compute, WK_FLOAT64);
  wk_bits identity = wk_bits_of(wk_scalar_load(&scan->fold.identity, compute), wide);
  for (int64_t row = begin; row < end; row++) {
    wk_bits carry = identity;
    for (int64_t start = 0; start < rows->length; start += WK_TILE) {
      int64_t count = wk_lesser(WK_TILE, rows->length - start);
      int64_t at = row * rows->length + start;
      wk_tile tile;
      char *in = wk_address(rows->in, at);
      char *out = wk_address(rows->out, at);
      bool reads = rows->in.dtype != compute || compute == WK_BOOL;
      bool writes = rows->out.dtype != compute;
      if (reads) wk_cpu_read(&tile, compute, in, rows->in.dtype, 1, count);
      wk_cpu_simd->tiles[compute]->scan(writes ? tile.bytes : out, reads ? tile.bytes : in, count,
                                        scan->fold.formula, &carry);
      if (writes) wk_cpu_write(out, rows->out.dtype, 1, &tile, compute, count);
    }
  }
}

void wk_cpu_scan(wk_scope *s, const wk_scan_command *command) {
  wk_cpu_run(s, (wk_job){run_scan, command, command->rows.count, .cost = command->rows.length});
}
