/* Cuts a product into blocks of results, one thread to a block, and k into slices. */
#include "cpu/product.h"

#include <string.h>

enum { THIN_COLUMNS = 4096, THIN_ELEMENTS = 32768 };

typedef struct blocking {
  const wk_matmul_command *matmul;
  const wk_product_loops_of *loops;
  wk_dtype compute;
  wk_ending ending;
  bool is_thin;
  wk_blocks blocks;
  int64_t depth; /* of a slice */
  int64_t sums_at, sums_row, a_at, b_at, staged_at;
} blocking;

/* One block's part of each matrix, and of the work space. */
typedef struct block {
  int64_t batch, row, column, m, n;
  wk_array out, a, b, addend, sums;
  char *scratch;
} block;

static wk_array array_of(wk_matrix matrix, int64_t batch, int64_t row, int64_t column) {
  return wk_array_of(wk_matrix_from(matrix, batch, row, column));
}

static void finish(const blocking *job, const block *mine, wk_array sums, int64_t row,
                   int64_t rows) {
  wk_ending ending = job->ending;
  if (mine->addend.data) ending.addend = wk_array_at(mine->addend, row, 0);
  const wk_epilogue *epilogue = &job->matmul->epilogue;
  if (!wk_has_epilogue(epilogue)) {
    job->loops->finish(wk_array_at(mine->out, row, 0), sums, rows, mine->n, &ending);
    return;
  }
  wk_array staged = {mine->scratch + job->staged_at, mine->a.dtype, mine->n, 1};
  job->loops->finish(staged, sums, rows, mine->n, &ending);
  wk_cpu_epilogue(epilogue, job->matmul->out,
                  (wk_patch){mine->batch, mine->row + row, mine->column, 1, rows, mine->n},
                  &staged);
}

static wk_array widened(const blocking *job, const block *mine, wk_array a, int64_t rows,
                        int64_t depth) {
  wk_array copy = {mine->scratch + job->a_at, job->compute, depth, 1};
  job->loops->widen(copy, a, rows, depth);
  return copy;
}

static void run_thin(const blocking *job, const block *mine) {
  memset(mine->sums.data, 0, (size_t)(mine->m * mine->sums.row * wk_width(job->compute)));
  for (int64_t start = 0; start < job->matmul->k; start += job->depth) {
    int64_t depth = wk_lesser(job->depth, job->matmul->k - start);
    wk_array a = widened(job, mine, wk_array_at(mine->a, 0, start), mine->m, depth);
    wk_cpu_multiply_thin(mine->sums, a, wk_array_at(mine->b, start, 0), mine->m, mine->n, depth);
  }
  finish(job, mine, mine->sums, 0, mine->m);
}

static void run_packed(const blocking *job, const block *mine) {
  int64_t k = job->matmul->k;
  bool in_place = wk_holds_sums(mine->out, mine->n) && mine->addend.data != mine->out.data &&
                  !wk_has_epilogue(&job->matmul->epilogue);
  for (int64_t start = 0; start < k; start += job->depth) {
    wk_packed b = {mine->scratch + job->b_at, wk_lesser(job->depth, k - start), mine->n};
    job->loops->pack(b, 0, wk_array_at(mine->b, start, 0), b.depth);
    for (int64_t row = 0; row < mine->m; row += WK_BAND_ROWS) {
      int64_t rows = wk_lesser(WK_BAND_ROWS, mine->m - row);
      wk_array sums =
          wk_array_at(in_place ? mine->out : mine->sums, in_place || b.depth < k ? row : 0, 0);
      wk_array a = wk_array_at(mine->a, row, start);
      if (a.dtype != job->compute || a.column != 1) a = widened(job, mine, a, rows, b.depth);
      wk_cpu_multiply(sums, a, rows, b.depth, b, start > 0);
      if (start + b.depth == k) finish(job, mine, sums, row, rows);
    }
  }
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  const wk_matmul_command *matmul = job->matmul;
  wk_blocks blocks = job->blocks;
  for (int64_t item = begin; item < end; item++) {
    int64_t column = item % blocks.across * blocks.columns;
    int64_t row = item / blocks.across % blocks.down * blocks.rows;
    int64_t batch = item / blocks.across / blocks.down;
    block mine = {
        .batch = batch,
        .row = row,
        .column = column,
        .m = wk_lesser(blocks.rows, matmul->m - row),
        .n = wk_lesser(blocks.columns, matmul->n - column),
        .out = array_of(matmul->out, batch, row, column),
        .a = array_of(matmul->a, batch, row, 0),
        .b = array_of(matmul->b, batch, 0, column),
        .addend = array_of(matmul->addend, batch, row, column),
        .sums = {scratch + job->sums_at, job->compute, job->sums_row, 1},
        .scratch = scratch,
    };
    (job->is_thin ? run_thin : run_packed)(job, &mine);
  }
}

static wk_blocks thin_blocks(const wk_matmul_command *matmul) {
  int64_t ways = wk_ceil_div(wk_cpu_thread_count(), matmul->batch);
  int64_t parts = wk_round_up(wk_ceil_div(matmul->n, THIN_COLUMNS), ways);
  int64_t columns = wk_even_part(matmul->n, wk_ceil_div(matmul->n, parts), 16);
  return (wk_blocks){matmul->m, columns, 1, wk_ceil_div(matmul->n, columns)};
}

void wk_cpu_matmul(wk_scope *s, const wk_matmul_command *command) {
  wk_dtype dtype = command->out.at.dtype;
  blocking job = {command, wk_product_loops_for(dtype), wk_compute_dtype(dtype)};
  if (!wk_bits_are_one(command->alpha, dtype)) job.ending.alpha = &command->alpha;
  if (!wk_bits_are_one(command->beta, dtype)) job.ending.beta = &command->beta;
  job.is_thin = wk_cpu_is_thin(command->m, array_of(command->b, 0, 0, 0));
  job.blocks = job.is_thin ? thin_blocks(command)
                           : wk_cpu_blocks(dtype, command->batch, command->m, command->n);
  job.depth = wk_even_part(
      command->k, job.is_thin ? THIN_ELEMENTS / command->m : wk_cpu_slice_depth(dtype), 16);

  int64_t bytes = 0;
  int64_t band = wk_lesser(job.blocks.rows, WK_BAND_ROWS);
  job.sums_at = wk_reserve_sums(&bytes, dtype, job.depth < command->k ? job.blocks.rows : band,
                                job.blocks.columns, &job.sums_row);
  job.a_at = wk_reserve(&bytes, dtype, band * job.depth);
  if (!job.is_thin) job.b_at = wk_reserve_packed(&bytes, dtype, job.depth, job.blocks.columns);
  if (wk_has_epilogue(&command->epilogue))
    job.staged_at = wk_reserve(&bytes, dtype, band * job.blocks.columns);
  wk_cpu_run(s, (wk_job){run_blocks, &job, command->batch * job.blocks.down * job.blocks.across,
                         wk_ceil_div(job.blocks.rows, 8) * job.blocks.columns * command->k, bytes});
}
