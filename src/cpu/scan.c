/* Scans. */
#include "cpu/cpu.h"

#include <string.h>

/* Any fold, by passes that each double how far back an element has looked. */
static void scan_by_doubling(const wk_fold *fold, char *to, const char *from, int64_t count,
                             wk_bits *carry) {
  int64_t width = wk_width(fold->dtype);
  wk_tile before;
  memmove(to, from, (size_t)(count * width));
  wk_cpu_combine(fold->formula, fold->dtype, to, carry, to, 1);
  for (int64_t reach = 1; reach < count; reach *= 2) {
    char *later = to + reach * width;
    memcpy(before.bytes, to, (size_t)((count - reach) * width));
    wk_cpu_combine(fold->formula, fold->dtype, later, before.bytes, later, count - reach);
  }
  memcpy(carry, to + (count - 1) * width, (size_t)width);
}

static void run_scan(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_scan_command *scan = context;
  const wk_rows *rows = &scan->rows;
  wk_dtype compute = scan->fold.dtype;
  bool is_arithmetic = scan->fold.formula == WK_F_add || scan->fold.formula == WK_F_mul;
  wk_dtype wide =
      wk_is_integral(compute) || !is_arithmetic ? compute : wk_promote(compute, WK_FLOAT64);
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
      char *to = writes ? tile.bytes : out;
      const char *from = reads ? tile.bytes : in;
      if (is_arithmetic)
        wk_cpu_simd->tiles[compute]->scan(to, from, count, scan->fold.formula, &carry);
      else
        scan_by_doubling(&scan->fold, to, from, count, &carry);
      if (writes) wk_cpu_write(out, rows->out.dtype, 1, &tile, compute, count);
    }
  }
}

void wk_cpu_scan(wk_scope *s, const wk_scan_command *command) {
  wk_cpu_run(s, (wk_job){run_scan, command, command->rows.count, .cost = command->rows.length});
}
