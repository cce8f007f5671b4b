/* Plain copies: run by run, or in squares where the two sides are contiguous along different
 * dimensions. */
#include "cpu/cpu.h"

enum { BLOCK = 128 }; /* the side of a block of squares, whose pages all stay translated */
enum { SHORT_RUN = 12, FEWEST_RUNS = 24 };

static void run_copy(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_loop *loop = context;
  wk_cursor cursor;
  wk_cursor_seek(&cursor, loop, begin);
  while (begin < end) {
    int64_t run = wk_cursor_run(&cursor, end - begin);
    wk_cpu_move(wk_cursor_address(&cursor, 0), loop->strides[0][0], wk_cursor_address(&cursor, 1),
                loop->strides[1][0], run, wk_width(loop->operands[0].dtype));
    wk_cursor_advance(&cursor, run);
    begin += run;
  }
}

/* Short runs are taken across, a block of them at a time, so that a step is not paid for each. */
static void run_across(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_loop *loop = context;
  int64_t width = wk_width(loop->operands[0].dtype);
  while (begin < end) {
    wk_cursor cursor;
    wk_cursor_seek(&cursor, loop, begin * loop->sizes[0]);
    int64_t runs = wk_lesser(wk_lesser(end - begin, BLOCK), loop->sizes[1] - cursor.index[1]);
    for (int64_t i = 0; i < loop->sizes[0]; i++)
      wk_cpu_move(wk_cursor_address(&cursor, 0) + i * loop->strides[0][0] * width,
                  loop->strides[0][1],
                  wk_cursor_address(&cursor, 1) + i * loop->strides[1][0] * width,
                  loop->strides[1][1], runs, width);
    begin += runs;
  }
}

typedef struct turning {
  const wk_loop *elements;
  wk_loop blocks;
  int across;
} turning;

static void turn_block(const turning *job, char *to, const char *from, int64_t rows,
                       int64_t columns) {
  wk_dtype dtype = job->elements->operands[0].dtype;
  int64_t width = wk_width(dtype);
  int64_t side = WK_LINE_BYTES / width;
  int64_t to_row = job->elements->strides[0][job->across];
  int64_t from_column = job->elements->strides[1][0];
  int64_t turned_rows = rows / side * side;
  int64_t turned_columns = columns / side * side;
  for (int64_t r = 0; r < turned_rows; r += side)
    for (int64_t c = 0; c < turned_columns; c += side)
      wk_cpu_simd->stored[dtype]->turn(to + (r * to_row + c) * width, to_row,
                                       from + (c * from_column + r) * width, from_column);
  for (int64_t r = turned_columns == columns ? turned_rows : 0; r < rows; r++) {
    int64_t c = r < turned_rows ? turned_columns : 0;
    wk_cpu_move(to + (r * to_row + c) * width, 1, from + (c * from_column + r) * width, from_column,
                columns - c, width);
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const turning *job = context;
  const int64_t *sizes = job->elements->sizes;
  wk_cursor cursor;
  wk_cursor_seek(&cursor, &job->blocks, begin);
  for (; begin < end; begin++, wk_cursor_advance(&cursor, 1))
    turn_block(job, wk_cursor_address(&cursor, 0), wk_cursor_address(&cursor, 1),
               wk_lesser(sizes[job->across] - cursor.index[job->across] * BLOCK, BLOCK),
               wk_lesser(sizes[0] - cursor.index[0] * BLOCK, BLOCK));
}

void wk_cpu_copy(wk_scope *s, const wk_loop *loop) {
  if (loop->rank > 1 && loop->sizes[0] <= SHORT_RUN && loop->sizes[1] >= FEWEST_RUNS) {
    wk_cpu_run(s, (wk_job){run_across, loop, wk_loop_numel(loop) / loop->sizes[0],
                           .cost = loop->sizes[0]});
    return;
  }
  int across = wk_loop_crossing(loop, 1);
  if (!across) {
    wk_cpu_run(s, (wk_job){run_copy, loop, wk_loop_numel(loop), .cost = 1});
    return;
  }
  turning job = {loop, *loop, across};
  wk_loop_tile(&job.blocks, 0, BLOCK);
  wk_loop_tile(&job.blocks, across, BLOCK);
  int64_t count = wk_loop_numel(&job.blocks);
  wk_cpu_run(s, (wk_job){run_blocks, &job, count, .cost = wk_loop_numel(loop) / count});
}
