/* Folds and selections. A fold is the formula's own vector loop, applied to tiles in a shallow
 * tree, so every dtype and formula is covered and long sums stay accurate. Contiguous floats are
 * summed in a loop of their own. */
#include "cpu/evaluator.h"
#include "cpu/row_loops.h"

#include <string.h>

/* A row is cut into chunks of a fixed length, so that results do not depend on the threads. */
enum { CHUNK = 64 * WK_TILE, BLOCK = 128, FEW = 16 };

typedef struct chunked {
  const wk_reduce_command *reduce;
  int64_t chunk_count;
  wk_operand partials; /* absent if a row is one chunk */
} chunked;

/* Where elements come from, and what is folded for each. A tile of them lies along one run, or
 * `across` the neighbouring ones. */
typedef struct source {
  const wk_reduce_command *reduce;
  const wk_cursor *cursor;
  bool across;
  wk_evaluator *evaluator; /* if the reduce has terms */
  wk_tile centers;
} source;

static int64_t scratch_bytes(const wk_reduce_command *reduce) {
  return wk_reduces_terms(reduce) ? sizeof(wk_evaluator) : 0;
}

static void open_source(source *in, const wk_reduce_command *reduce, const wk_cursor *cursor,
                        bool across, char *scratch) {
  in->reduce = reduce;
  in->cursor = cursor;
  in->across = across;
  in->evaluator = (wk_evaluator *)scratch;
  if (scratch)
    wk_evaluator_start(in->evaluator, &reduce->terms.expression, reduce->terms.constants, WK_TILE);
}

static int64_t stride_of(const source *in, int operand, int64_t step) {
  return in->across ? in->reduce->loop.strides[operand][0] : step;
}

/* Those of neighbouring results, or one over and over, if there are any. */
static void read_centers(source *in, int64_t count) {
  const wk_reduce_command *reduce = in->reduce;
  if (reduce->measure == WK_MEASURE_DEVIATION)
    wk_cpu_read(&in->centers, reduce->fold.dtype, wk_cursor_address(in->cursor, WK_REDUCE_CENTERS),
                reduce->loop.operands[WK_REDUCE_CENTERS].dtype, stride_of(in, WK_REDUCE_CENTERS, 0),
                count);
}

static const char *address_at(const source *in, int64_t place) {
  return wk_address(in->reduce->loop.operands[WK_REDUCE_IN],
                    in->cursor->at[WK_REDUCE_IN] + place * in->reduce->step);
}

static void read_terms(const source *in, wk_tile *to, int64_t place, int64_t count) {
  const wk_reduce_command *reduce = in->reduce;
  wk_dtype compute = reduce->fold.dtype;
  for (int i = 0; i < reduce->terms.expression.input_count; i++) {
    int operand = WK_REDUCE_TERMS + i;
    int64_t step = reduce->terms.steps[i];
    wk_evaluator_read(in->evaluator, i, reduce->loop.operands[operand],
                      in->cursor->at[operand] + place * step, stride_of(in, operand, step),
                      (wk_stretch){0, count, true});
  }
  const void *values = wk_evaluate(in->evaluator, count, compute, to);
  if (values != to) memcpy(to, values, (size_t)(count * wk_width(compute)));
}

/* The tile that begins at `place` of the cursor's run. */
static void read_measures(const source *in, wk_tile *to, int64_t place, int64_t count) {
  const wk_reduce_command *reduce = in->reduce;
  if (in->evaluator)
    read_terms(in, to, place, count);
  else
    wk_cpu_read(to, reduce->fold.dtype, address_at(in, place),
                reduce->loop.operands[WK_REDUCE_IN].dtype,
                stride_of(in, WK_REDUCE_IN, reduce->step), count);
  if (reduce->measure != WK_MEASURE_VALUE)
    wk_cpu_combine(wk_measure_formula(reduce->measure), reduce->fold.dtype, to, to,
                   reduce->measure == WK_MEASURE_DEVIATION ? &in->centers : to, count);
}

static wk_bits fold_run(const source *in, int64_t first, int64_t length) {
  wk_fold fold = in->reduce->fold;
  int64_t width = wk_width(fold.dtype);
  int64_t live = wk_lesser(length, WK_TILE);
  wk_tile sums;
  wk_tile next;
  read_measures(in, &sums, first, live);
  for (int64_t start = live; start < length; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, length - start);
    read_measures(in, &next, first + start, count);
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

static wk_bits fold_chunk(source *in, int64_t start) {
  const wk_reduce_command *reduce = in->reduce;
  wk_dtype dtype = reduce->loop.operands[WK_REDUCE_IN].dtype;
  int64_t length = wk_lesser(CHUNK, reduce->length - start);
  const wk_row_loops_of *loops = WK_LOOPS(wk_row_loops)->of[dtype];
  bool is_plain_sum = loops && !in->evaluator && reduce->step == 1 &&
                      reduce->fold.formula == WK_F_add &&
                      wk_real_dtype(reduce->fold.dtype) == wk_compute_dtype(dtype);
  read_centers(in, is_plain_sum ? 1 : wk_lesser(length, WK_TILE));
  if (!is_plain_sum) return fold_run(in, start, length);
  wk_bits center = {0, 0};
  if (reduce->measure == WK_MEASURE_DEVIATION)
    memcpy(&center, &in->centers, (size_t)wk_width(reduce->fold.dtype));
  return loops->sum(address_at(in, start), length, reduce->measure, center);
}

static void run_chunks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const chunked *job = context;
  const wk_reduce_command *reduce = job->reduce;
  wk_cursor cursor = {0};
  source in;
  open_source(&in, reduce, &cursor, false, scratch);
  for (int64_t item = begin; item < end; item++) {
    wk_cursor_seek(&cursor, &reduce->loop, item / job->chunk_count);
    wk_bits total = fold_chunk(&in, item % job->chunk_count * CHUNK);
    if (job->partials.buffer)
      memcpy(wk_address(job->partials, item), &total, (size_t)wk_width(reduce->fold.dtype));
    else
      finish(reduce, &cursor, &total, 1);
  }
}

static void reduce_rows(wk_scope *s, const wk_reduce_command *reduce) {
  chunked job = {reduce, wk_ceil_div(reduce->length, CHUNK), {.dtype = reduce->fold.dtype}};
  int64_t count = wk_loop_numel(&reduce->loop) * job.chunk_count;
  if (job.chunk_count > 1)
    job.partials.buffer =
        wk_buffer_create(s, &wk_cpu, (size_t)(count * wk_width(job.partials.dtype)));
  wk_cpu_run(s, (wk_job){run_chunks, &job, count, wk_lesser(CHUNK, reduce->length),
                         scratch_bytes(reduce)});
  if (!job.partials.buffer) return;
  wk_reduce_command rest = wk_reduce_of_partials(reduce, job.partials, job.chunk_count);
  reduce_rows(s, &rest);
  wk_buffer_release(job.partials.buffer);
}

/* Folds steps `first` to `last` of `count` neighbouring results at once. */
static void fold_across(const source *in, int64_t count, int64_t first, int64_t last,
                        wk_tile *sums) {
  wk_fold fold = in->reduce->fold;
  wk_tile next;
  if (last - first > BLOCK) {
    int64_t middle = first + (last - first) / 2;
    fold_across(in, count, first, middle, sums);
    fold_across(in, count, middle, last, &next);
    wk_cpu_combine(fold.formula, fold.dtype, sums, sums, &next, count);
    return;
  }
  for (int64_t i = first; i < last; i++) {
    read_measures(in, i == first ? sums : &next, i, count);
    if (i > first) wk_cpu_combine(fold.formula, fold.dtype, sums, sums, &next, count);
  }
}

static void run_across(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_reduce_command *reduce = context;
  wk_cursor cursor = {0};
  source in;
  open_source(&in, reduce, &cursor, true, scratch);
  wk_cursor_seek(&cursor, &reduce->loop, begin);
  while (begin < end) {
    int64_t count = wk_cursor_run(&cursor, wk_lesser(WK_TILE, end - begin));
    wk_tile sums;
    read_centers(&in, count);
    fold_across(&in, count, 0, reduce->length, &sums);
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
    wk_cpu_run(s, (wk_job){run_across, command, wk_loop_numel(loop), command->length,
                           scratch_bytes(command)});
}

static void run_select(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_reduce_command *select = context;
  wk_dtype dtype = select->loop.operands[WK_REDUCE_IN].dtype;
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  wk_cursor cursor = {0};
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
