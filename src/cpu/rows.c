/* Softmax and normalization: each row is read into work space, transformed, and written. */
#include "cpu/cpu.h"
#include "cpu/row_loops.h"

static int64_t row_bytes(const wk_rows *rows) {
  return rows->length * wk_width(wk_compute_dtype(rows->in.dtype));
}

static void read_row(const wk_rows *rows, int64_t row, void *to) {
  wk_cpu_simd->stored[rows->in.dtype]->load(to, wk_address(rows->in, row * rows->length), 1,
                                            rows->length);
}

static void write_row(const wk_rows *rows, int64_t row, const void *from) {
  wk_cpu_simd->stored[rows->out.dtype]->store(wk_address(rows->out, row * rows->length), 1, from,
                                              rows->length);
}

static void run_softmax(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_softmax_command *softmax = context;
  const wk_rows *rows = &softmax->rows;
  for (int64_t row = begin; row < end; row++) {
    read_row(rows, row, scratch);
    WK_LOOPS(wk_row_loops)
        ->of[wk_compute_dtype(rows->in.dtype)]
        ->softmax(scratch, rows->length, softmax->form);
    write_row(rows, row, scratch);
  }
}

void wk_cpu_softmax(wk_scope *s, const wk_softmax_command *command) {
  const wk_rows *rows = &command->rows;
  wk_cpu_run(s, (wk_job){run_softmax, command, rows->count, 4 * rows->length, row_bytes(rows)});
}

static const void *read_parameter(wk_operand parameter, int64_t length, void *to) {
  if (!parameter.buffer) return NULL;
  wk_cpu_simd->stored[parameter.dtype]->load(to, wk_address(parameter, 0), 1, length);
  return to;
}

static void run_norm(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_norm_command *norm = context;
  const wk_rows *rows = &norm->rows;
  wk_norm_row each = {
      .weight = read_parameter(norm->weight, rows->length, scratch + row_bytes(rows)),
      .bias = read_parameter(norm->bias, rows->length, scratch + 2 * row_bytes(rows)),
      .epsilon = norm->epsilon,
  };
  for (int64_t row = begin; row < end; row++) {
    read_row(rows, row, scratch);
    WK_LOOPS(wk_row_loops)
        ->of[wk_compute_dtype(rows->in.dtype)]
        ->norm(scratch, rows->length, &each);
    write_row(rows, row, scratch);
    wk_cpu_simd->stored[norm->mean.dtype]->store(wk_address(norm->mean, row), 1, &each.mean, 1);
    wk_cpu_simd->stored[norm->scale.dtype]->store(wk_address(norm->scale, row), 1, &each.scale, 1);
  }
}

void wk_cpu_norm(wk_scope *s, const wk_norm_command *command) {
  const wk_rows *rows = &command->rows;
  wk_cpu_run(s, (wk_job){run_norm, command, rows->count, 2 * rows->length, 3 * row_bytes(rows)});
}
