/* Gathers and scatters. Where the indices do not vary along a run, the run moves as one. */
#include "cpu/cpu.h"

typedef struct first_fault {
  atomic_flag taken;
  int64_t index, size;
} first_fault;

typedef struct indexing {
  const wk_index_command *index;
  first_fault *fault;
} indexing;

/* Finds how far the indices move the table's offset, `step` steps along the cursor's run. */
static bool locate(const indexing *job, const wk_cursor *cursor, int64_t step, int64_t *move) {
  const wk_loop *loop = cursor->loop;
  *move = 0;
  for (int i = WK_INDEX_FIRST; i < loop->count; i++) {
    wk_axis axis = job->index->axes[i - WK_INDEX_FIRST];
    const char *at = wk_address(loop->operands[i], cursor->at[i] + step * loop->strides[i][0]);
    int64_t given =
        loop->operands[i].dtype == WK_INT32 ? *(const int32_t *)at : *(const int64_t *)at;
    int64_t index = given < 0 && job->index->wraps ? given + axis.size : given;
    if (index < 0 || index >= axis.size) {
      if (atomic_flag_test_and_set(&job->fault->taken)) return false;
      job->fault->index = given;
      job->fault->size = axis.size;
      return false;
    }
    *move += index * axis.stride;
  }
  return true;
}

static void add_into(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                     int64_t count, wk_dtype dtype) {
  const wk_stored_loops *stored = wk_cpu_simd->stored[dtype];
  int64_t most = to_stride == 0 ? 1 : WK_TILE; /* additions to one place must take turns */
  for (int64_t start = 0; start < count; start += most) {
    int64_t length = wk_lesser(most, count - start);
    char *target = to + start * to_stride * wk_width(dtype);
    wk_tile sums;
    wk_tile parts;
    stored->load(&sums, target, to_stride, length);
    stored->load(&parts, from + start * from_stride * wk_width(dtype), from_stride, length);
    wk_cpu_combine(WK_F_add, wk_compute_dtype(dtype), &sums, &sums, &parts, length);
    stored->store(target, to_stride, &sums, length);
  }
}

static void move_run(const wk_index_command *index, char *dense, char *table, int64_t count) {
  wk_dtype dtype = index->loop.operands[WK_INDEX_DENSE].dtype;
  int64_t dense_stride = index->loop.strides[WK_INDEX_DENSE][0];
  int64_t table_stride = index->loop.strides[WK_INDEX_TABLE][0];
  if (index->form == WK_GATHER)
    wk_cpu_move(dense, dense_stride, table, table_stride, count, wk_width(dtype));
  else if (index->form == WK_SCATTER)
    wk_cpu_move(table, table_stride, dense, dense_stride, count, wk_width(dtype));
  else
    add_into(table, table_stride, dense, dense_stride, count, dtype);
}

static void run_index(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const indexing *job = context;
  const wk_loop *loop = &job->index->loop;
  int64_t width = wk_width(loop->operands[WK_INDEX_DENSE].dtype);
  bool varies = false;
  for (int i = WK_INDEX_FIRST; i < loop->count; i++)
    varies = varies || loop->strides[i][0] != 0;

  wk_cursor cursor;
  wk_cursor_seek(&cursor, loop, begin);
  while (begin < end) {
    int64_t run = wk_cursor_run(&cursor, end - begin);
    char *dense = wk_cursor_address(&cursor, WK_INDEX_DENSE);
    char *table = wk_cursor_address(&cursor, WK_INDEX_TABLE);
    for (int64_t step = 0, move = 0; step < (varies ? run : 1); step++)
      if (locate(job, &cursor, step, &move))
        move_run(job->index, dense + step * loop->strides[WK_INDEX_DENSE][0] * width,
                 table + (step * loop->strides[WK_INDEX_TABLE][0] + move) * width,
                 varies ? 1 : run);
    wk_cursor_advance(&cursor, run);
    begin += run;
  }
}

void wk_cpu_index(wk_scope *s, const wk_index_command *command) {
  first_fault fault = {ATOMIC_FLAG_INIT, 0, 0};
  indexing job = {command, &fault};
  int64_t count = wk_loop_numel(&command->loop);
  if (command->form == WK_SCATTER_ADD) /* indices may repeat, so one thread does it all */
    run_index(&job, 0, count, NULL);
  else
    wk_cpu_run(s, (wk_job){run_index, &job, count, .cost = 1});
  if (fault.size) wk_fail_index(s, command->fault, command->op, fault.index, fault.size);
}
