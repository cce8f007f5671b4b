/* Folds and selections. A fold is the formula's own vector loop, applied to tiles in a shallow
 * tree, so every dtype and formula is covered and long sums stay accurate. Contiguous floats are
 * summed in a loop of their own. */
#include "cpu/cpu.h"
#include "cpu/row_loops.h"

#include <stdlib.h>
#include <string.h>

/* A row is cut into chunks of a fixed length, so that results do not depend on the threads. */
enum { CHUNK = 64 * WK_TILE, BLOCK = 128, FEW = 16 };

typedef struct chunked {
  const wk_reduce_command *reduce;
  int64_t chunk_count;
  char *partials;
} chunked;

/* Where elements come from, and what is folded for each. */
typedef struct source {
  wk_fold fold;
  wk_dtype dtype;
  wk_measure measure;
  wk_tile centers;
} source;

/* Reads `count` centers, if there are any: those of neighbouring results, or one over and over. */
static void open_source(source *in, const wk_reduce_command *reduce, const wk_cursor *cursor,
                        bool across, int64_t count) {
  const wk_operand *operands = reduce->loop.operands;
  in->fold = reduce->fold;
  in->dtype = operands[WK_REDUCE_IN].dtype;
  in->measure = reduce->measure;
  if (in->measure == WK_MEASURE_DEVIATION)
    wk_cpu_read(&in->centers, in->fold.dtype, wk_cursor_address(cursor, WK_REDUCE_CENTERS),
                operands[WK_REDUCE_CENTERS].dtype,
                across ? reduce->loop.strides[WK_REDUCE_CENTERS][0] : 0, count);
}

static void read_measures(const source *in, wk_tile *to, const char *from, int64_t stride,
                          int64_t count) {
  wk_cpu_read(to, in->fold.dtype, from, in->dtype, stride, count);
  if (in->measure != WK_MEASURE_VALUE)
    wk_cpu_combine(wk_measure_formula(in->measure), in->fold.dtype, to, to,
                   in->measure == WK_MEASURE_DEVIATION ? &in->centers : to, count);
}

static wk_bits fold_run(const source *in, const char *from, int64_t step, int64_t length) {
  wk_fold fold = in->fold;
  int64_t width = wk_width(fold.dtype);
  int64_t live = wk_lesser(length, WK_TILE);
  wk_tile sums;
  wk_tile next;
  read_measures(in, &sums, from, step, live);
  for (int64_t start = live; start < length; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, length - start);
    read_measures(in, &next, from + start * step * wk_width(in->dtype), step, count);
    wk_cpu_combine(fold.formula, fold.dtype, &sums, &sums, &next, count);
  }
  for (; live > 1; live -= live / 2)
    wk_cpu_combine(fold.formula, fold.dtype, &sums, &sums, sums.bytes + (live - live / 2) * width,
                   live / 2);
  wk_bits total = {0, 0};
  memcpy(&total, &sums, (size_t)width);
  return total;
}

static void finish(const wk_reduce_command *reduce, const wk_cursor *cursor, void *totals,
                   int64_t count) {
  wk_dtype compute = reduce->fold.dtype;
  if (reduce->divisor)
    wk_cpu_combine_scalar(WK_F_div, compute, totals,
                          wk_bits_of(wk_scalar_int(reduce->divisor), compute), count);
  if (reduce->takes_root) wk_cpu_combine(WK_F_sqrt, compute, totals, totals, totals, count);
  wk_cpu_write(wk_cursor_address(cursor, WK_REDUCE_OUT), reduce->loop.operands[WK_REDUCE_OUT].dtype,
               reduce->loop.strides[WK_REDUCE_OUT][0], totals, compute, count);
}

static wk_bits fold_chunk(const wk_reduce_command *reduce, const wk_cursor *cursor, int64_t start) {
  wk_dtype dtype = reduce->loop.operands[WK_REDUCE_IN].dtype;
  const char *from =
      wk_cursor_address(cursor, WK_REDUCE_IN) + start * reduce->step * wk_width(dtype);
  int64_t length = wk_lesser(CHUNK, reduce->length - start);
  const wk_row_loops_of *loops = WK_LOOPS(wk_row_loops)->of[dtype];
  bool is_plain_sum = loops && reduce->step == 1 && reduce->fold.formula == WK_F_add &&
                      wk_real_dtype(reduce->fold.dtype) == wk_compute_dtype(dtype);
  source in;
  open_source(&in, reduce, cursor, false, is_plain_sum ? 1 : wk_lesser(length, WK_TILE));
  if (!is_plain_sum) return fold_run(&in, from, reduce->step, length);
  wk_bits center = {0, 0};
  if (in.measure == WK_MEASURE_DEVIATION)
    memcpy(&center, &in.centers, (size_t)wk_width(in.fold.dtype));
  return loops->sum(from, length, in.measure, center);
}

static void run_chunks(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const chunked *job = context;
  const wk_reduce_command *reduce = job->reduce;
  int64_t width = wk_width(reduce->fold.dtype);
  for (int64_t item = begin; item < end; item++) {
    wk_cursor cursor;
    wk_cursor_seek(&cursor, &reduce->loop, item / job->chunk_count);
    wk_bits total = fold_chunk(reduce, &cursor, item % job->chunk_count * CHUNK);
    if (job->partials)
      memcpy(job->partials + item * width, &total, (size_t)width);
    else
      finish(reduce, &cursor, &total, 1);
  }
}

static void reduce_rows(wk_scope *s, const wk_reduce_command *reduce) {
  int64_t rows = wk_loop_numel(&reduce->loop);
  chunked job = {reduce, wk_ceil_div(reduce->length, CHUNK), NULL};
  int64_t row_bytes = job.chunk_count * wk_width(reduce->fold.dtype);
  if (job.chunk_count > 1) job.partials = wk_host_alloc(s, (size_t)(rows * row_bytes));
  wk_cpu_run(s, (wk_job){run_chunks, &job, rows * job.chunk_count,
                         .cost = wk_lesser(CHUNK, reduce->length)});
  source partials;
  partials.fold = reduce->fold;
  partials.dtype = reduce->fold.dtype;
  partials.measure = WK_MEASURE_VALUE;
  for (int64_t row = 0; job.partials && row < rows; row++) {
    wk_cursor cursor;
    wk_cursor_seek(&cursor, &reduce->loop, row);
    wk_bits total = fold_run(&partials, job.partials + row * row_bytes, 1, job.chunk_count);
    finish(reduce, &cursor, &total, 1);
  }
  free(job.partials);
}

/* Folds steps `first` to `last` of `count` neighbouring results at once. */
static void fold_across(const wk_reduce_command *reduce, const source *in, const char *from,
                        int64_t count, int64_t first, int64_t last, wk_tile *sums) {
  wk_fold fold = reduce->fold;
  wk_tile next;
  if (last - first > BLOCK) {
    int64_t middle = first + (last - first) / 2;
    fold_across(reduce, in, from, count, first, middle, sums);
    fold_across(reduce, in, from, count, middle, last, &next);
    wk_cpu_combine(fold.formula, fold.dtype, sums, sums, &next, count);
    return;
  }
  for (int64_t i = first; i < last; i++) {
    read_measures(in, i == first ? sums : &next, from + i * reduce->step * wk_width(in->dtype),
                  reduce->loop.strides[WK_REDUCE_IN][0], count);
    if (i > first) wk_cpu_combine(fold.formula, fold.dtype, sums, sums, &next, count);
  }
}

static void run_across(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_reduce_command *reduce = context;
  wk_cursor cursor;
  wk_cursor_seek(&cursor, &reduce->loop, begin);
  while (begin < end) {
    int64_t count = wk_cursor_run(&cursor, wk_lesser(WK_TILE, end - begin));
    wk_tile sums;
    source in;
    open_source(&in, reduce, &cursor, true, count);
    fold_across(reduce, &in, wk_cursor_address(&cursor, WK_REDUCE_IN), count, 0, reduce->length,
                &sums);
    finish(reduce, &cursor, &sums, count);
    wk_cursor_advance(&cursor, count);
    begin += count;
  }
}

void wk_cpu_reduce(wk_scope *s, const wk_reduce_command *command) {
  const wk_loop *loop = &command->loop;
  bool rows_suit = command->length >= FEW && command->step <= loop->strides[WK_REDUCE_IN][0];
  if (rows_suit || loop->sizes[0] < FEW)
    reduce_rows(s, command);
  else
    wk_cpu_run(s, (wk_job){run_across, command, wk_loop_numel(loop), .cost = command->length});
}

static void run_select(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_reduce_command *select = context;
  wk_dtype dtype = select->loop.operands[WK_REDUCE_IN].dtype;
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  wk_cursor cursor;
  wk_cursor_seek(&cursor, &select->loop, begin);
  for (int64_t row = begin; row < end; row++, wk_cursor_advance(&cursor, 1)) {
    const char *from = wk_cursor_address(&cursor, WK_REDUCE_IN);
    wk_bits best = {0, 0};
    int64_t place = 0;
    stored->load(&best, from, 1, 1);
    for (int64_t start = 0; start < select->length; start += WK_TILE) {
      int64_t count = wk_lesser(WK_TILE, select->length - start);
      wk_tile tile;
      stored->load(&tile, from + start * select->step * wk_width(dtype), select->step, count);
      int64_t found =
          wk_cpu_simd->tiles[dtype]->select(&tile, count, select->fold.formula == WK_F_gt, &best);
      if (found >= 0) place = start + found;
    }
    stored->store(wk_cursor_address(&cursor, WK_REDUCE_OUT), 1, &best, 1);
    *(int64_t *)wk_cursor_address(&cursor, WK_REDUCE_PLACES) = place;
  }
}

void wk_cpu_select(wk_scope *s, const wk_reduce_command *command) {
  wk_cpu_run(s,
             (wk_job){run_select, command, wk_loop_numel(&command->loop), .cost = command->length});
}
