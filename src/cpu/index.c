/* Gathers and scatters. A batch of indices is checked and turned into offsets, and then its
 * elements move. Where the indices do not vary along the innermost run, each offset stands for a
 * whole run. */
#include "cpu/cpu.h"

#include <string.h>

enum { RUNS_AHEAD = 4, PREFETCH_BYTES = 512 };

/* A fold is shared among threads if its runs and its elements are this many. */
enum { SHARED_RUN = 16, SHARED_ELEMENTS = 65536 };

typedef struct first_fault {
  atomic_flag taken;
  bool is_raised;
  int64_t index, size;
} first_fault;

typedef struct indexing {
  const wk_index_command *index;
  wk_loop loop; /* over the runs */
  int64_t run, dense_step, table_step;
  int64_t owners; /* the threads that share out a fold by where it lands */
  first_fault *fault;
} indexing;

static void report(first_fault *fault, int64_t index, int64_t size) {
  if (atomic_flag_test_and_set(&fault->taken)) return;
  fault->is_raised = true;
  fault->index = index;
  fault->size = size;
}

/* The table's offsets for `count` steps from the cursor. Returns whether all the indices
 * are good. */
static bool locate(const indexing *job, const wk_cursor *cursor, int64_t count, int64_t *places) {
  const wk_loop *loop = &job->loop;
  int64_t first = cursor->at[WK_INDEX_TABLE];
  int64_t step = loop->strides[WK_INDEX_TABLE][0];
  for (int64_t j = 0; j < count; j++)
    places[j] = first + j * step;
  for (int i = WK_INDEX_FIRST; i < loop->count; i++) {
    wk_axis axis = job->index->axes[i - WK_INDEX_FIRST];
    int64_t given[WK_TILE];
    wk_cpu_read(given, WK_INT64, wk_cursor_address(cursor, i), loop->operands[i].dtype,
                loop->strides[i][0], count);
    int64_t bad = wk_cpu_simd->follow(places, given, axis, count);
    if (bad < 0) continue;
    report(job->fault, given[bad], axis.size);
    return false;
  }
  return true;
}

static void fold_run(const indexing *job, char *table, const char *dense) {
  wk_dtype dtype = job->loop.operands[WK_INDEX_DENSE].dtype;
  wk_formula formula = wk_index_formula(job->index->form);
  bool are_tiles = dtype == wk_compute_dtype(dtype) && dtype != WK_BOOL;
  if (are_tiles && (job->run == 1 || (job->dense_step == 1 && job->table_step == 1))) {
    wk_cpu_combine(formula, dtype, table, table, dense, job->run);
    return;
  }
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  for (int64_t start = 0; start < job->run; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, job->run - start);
    char *target = table + start * job->table_step * wk_width(dtype);
    wk_tile totals;
    wk_tile parts;
    stored->load(&totals, target, job->table_step, count);
    stored->load(&parts, dense + start * job->dense_step * wk_width(dtype), job->dense_step, count);
    wk_cpu_combine(formula, wk_compute_dtype(dtype), &totals, &totals, &parts, count);
    stored->store(target, job->table_step, &totals, count);
  }
}

static bool is_owned(const indexing *job, int64_t place, int64_t owner) {
  uint64_t mixed = (uint64_t)place * 0x9E3779B97F4A7C15U >> 32;
  return (int64_t)(mixed * (uint64_t)job->owners >> 32) == owner;
}

static void move_runs(const indexing *job, char *dense, char *table, const int64_t *places,
                      int64_t count, int64_t owner) {
  wk_index_form form = job->index->form;
  int64_t width = wk_width(job->loop.operands[WK_INDEX_DENSE].dtype);
  int64_t ahead_bytes = job->table_step == 1 ? wk_lesser(job->run * width, PREFETCH_BYTES) : 0;
  for (int64_t j = 0; j < count; j++, dense += job->loop.strides[WK_INDEX_DENSE][0] * width) {
    if (j + RUNS_AHEAD < count && is_owned(job, places[j + RUNS_AHEAD], owner))
      for (int64_t at = 0; at < ahead_bytes; at += WK_LINE_BYTES)
        __builtin_prefetch(table + places[j + RUNS_AHEAD] * width + at);
    char *entry = table + places[j] * width;
    if (form == WK_GATHER)
      wk_cpu_move(dense, job->dense_step, entry, job->table_step, job->run, width);
    else if (form == WK_SCATTER)
      wk_cpu_move(entry, job->table_step, dense, job->dense_step, job->run, width);
    else if (is_owned(job, places[j], owner))
      fold_run(job, entry, dense);
  }
}

static void move(const indexing *job, const wk_cursor *cursor, const int64_t *places, int64_t count,
                 int64_t owner) {
  wk_index_form form = job->index->form;
  wk_dtype dtype = job->loop.operands[WK_INDEX_DENSE].dtype;
  int64_t width = wk_width(dtype);
  int64_t stride = job->loop.strides[WK_INDEX_DENSE][0];
  char *dense = wk_cursor_address(cursor, WK_INDEX_DENSE);
  if (form == WK_LOCATE) wk_cpu_move(dense, stride, (const char *)places, 1, count, width);
  if (form >= WK_LOCATE) return;
  char *table = wk_address(job->loop.operands[WK_INDEX_TABLE], 0);
  if (job->run == 1 && form == WK_SCATTER_ADD)
    wk_cpu_simd->stored[dtype]->add_at(table, places, dense, stride, count);
  else if (job->run > 1 || wk_index_folds(form))
    move_runs(job, dense, table, places, count, owner);
  else if (form == WK_GATHER)
    wk_cpu_gather(dense, stride, table, places, count, width);
  else
    wk_cpu_scatter(table, places, dense, stride, count, width);
}

static void walk(const indexing *job, int64_t begin, int64_t end, int64_t owner) {
  wk_cursor cursor;
  wk_cursor_seek(&cursor, &job->loop, begin);
  while (begin < end) {
    int64_t count = wk_cursor_run(&cursor, wk_lesser(WK_TILE, end - begin));
    int64_t places[WK_TILE];
    if (!locate(job, &cursor, count, places)) return;
    move(job, &cursor, places, count, owner);
    wk_cursor_advance(&cursor, count);
    begin += count;
  }
}

static void run_range(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  walk(context, begin, end, 0);
}

/* Indices may repeat, so each thread goes through them all, and folds into the runs that
 * it owns. */
static void run_owners(const void *context, int64_t first, int64_t last, char *scratch) {
  (void)scratch;
  const indexing *job = context;
  for (int64_t owner = first; owner < last; owner++)
    walk(job, 0, wk_loop_numel(&job->loop), owner);
}

/* Takes the innermost dimension out of the loop as the run, if no index varies along it. */
static void split_off_run(indexing *job) {
  wk_loop *loop = &job->loop;
  bool is_run = job->index->form < WK_LOCATE && loop->strides[WK_INDEX_TABLE][0] != 0;
  for (int i = WK_INDEX_FIRST; i < loop->count; i++)
    is_run = is_run && loop->strides[i][0] == 0;
  if (!is_run) return;
  job->run = loop->sizes[0];
  job->dense_step = loop->strides[WK_INDEX_DENSE][0];
  job->table_step = loop->strides[WK_INDEX_TABLE][0];
  loop->sizes[0] = 1;
  if (loop->rank == 1) return;
  size_t rest_bytes = (size_t)--loop->rank * sizeof(int64_t);
  memmove(loop->sizes, loop->sizes + 1, rest_bytes);
  for (int i = 0; i < loop->count; i++)
    memmove(loop->strides[i], loop->strides[i] + 1, rest_bytes);
}

void wk_cpu_index(wk_scope *s, const wk_index_command *command) {
  first_fault fault = {ATOMIC_FLAG_INIT, false, 0, 0};
  indexing job = {command, command->loop, .run = 1, .owners = 1, .fault = &fault};
  split_off_run(&job);
  int64_t elements = wk_loop_numel(&command->loop);
  if (wk_index_folds(command->form)) {
    if (job.run >= SHARED_RUN && elements >= SHARED_ELEMENTS) job.owners = wk_cpu_thread_count();
    wk_cpu_run(s, (wk_job){run_owners, &job, job.owners, .cost = elements});
  } else {
    wk_cpu_run(s, (wk_job){run_range, &job, elements / job.run, .cost = job.run});
  }
  if (fault.is_raised)
    wk_fail_subject(s, command->fault, command->op, command->subject, fault.index, fault.size);
}
