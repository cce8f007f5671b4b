/* Cuts a product into blocks of results, one thread to a block. */
#include "cpu/product.h"

enum { BLOCK = 512, THIN_BLOCK = 4096, MIN_BLOCK = 16 };

typedef struct blocking {
  const wk_matmul_command *matmul;
  int64_t rows, columns; /* of a block */
  int64_t sums_bytes;
  bool scales, scales_addend;
} blocking;

static wk_panel panel_of(wk_matrix matrix, int64_t batch, int64_t row, int64_t column) {
  int64_t offset = batch * matrix.batch + row * matrix.row + column * matrix.column;
  return (wk_panel){wk_address(matrix.at, offset), matrix.at.dtype, matrix.row, matrix.column};
}

static void finish_row(const blocking *job, char *sums, int64_t count, int64_t batch, int64_t row,
                       int64_t column) {
  const wk_matmul_command *matmul = job->matmul;
  wk_dtype dtype = matmul->out.at.dtype;
  wk_dtype compute = wk_compute_dtype(dtype);
  if (job->scales) wk_cpu_combine_scalar(WK_F_mul, compute, sums, matmul->alpha, count);
  for (int64_t start = 0; matmul->addend.at.buffer && start < count; start += WK_TILE) {
    int64_t length = wk_lesser(WK_TILE, count - start);
    char *part = sums + start * wk_width(compute);
    wk_panel addend = panel_of(matmul->addend, batch, row, column + start);
    wk_tile tile;
    wk_cpu_read(&tile, compute, addend.data, dtype, addend.column, length);
    if (job->scales_addend) wk_cpu_combine_scalar(WK_F_mul, compute, &tile, matmul->beta, length);
    wk_cpu_combine(WK_F_add, compute, part, part, &tile, length);
  }
  char *out = wk_address(matmul->out.at, (batch * matmul->m + row) * matmul->n + column);
  wk_cpu_write(out, dtype, 1, sums, compute, count);
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  const wk_matmul_command *matmul = job->matmul;
  int64_t width = wk_width(wk_compute_dtype(matmul->out.at.dtype));
  int64_t down = wk_ceil_div(matmul->m, job->rows);
  int64_t across = wk_ceil_div(matmul->n, job->columns);
  for (int64_t item = begin; item < end; item++) {
    int64_t column = item % across * job->columns;
    int64_t row = item / across % down * job->rows;
    int64_t batch = item / across / down;
    wk_product_plan plan = {
        wk_lesser(job->rows, matmul->m - row), wk_lesser(job->columns, matmul->n - column),
        matmul->k, panel_of(matmul->a, batch, row, 0), panel_of(matmul->b, batch, 0, column)};
    wk_cpu_product(&plan, scratch, scratch + job->sums_bytes);
    for (int64_t r = 0; r < plan.m; r++)
      finish_row(job, scratch + r * plan.n * width, plan.n, batch, row + r, column);
  }
}

/* Equal parts of at most `most`, as many as a multiple of `ways`. */
static int64_t even_part(int64_t size, int64_t most, int64_t ways) {
  int64_t parts = wk_round_up(wk_ceil_div(size, most), ways);
  return wk_lesser(size, wk_round_up(wk_ceil_div(size, parts), MIN_BLOCK));
}

void wk_cpu_matmul(wk_scope *s, const wk_matmul_command *command) {
  wk_dtype dtype = command->out.at.dtype;
  wk_product_plan plan = {.k = command->k, .b = panel_of(command->b, 0, 0, 0)};
  int64_t ways = wk_ceil_div(wk_cpu_thread_count(), command->batch);
  bool thin = wk_cpu_product_is_thin(command->m, plan.b);
  plan.m = even_part(command->m, BLOCK, !thin && command->m > 4 * command->n ? ways : 1);
  ways = wk_ceil_div(ways, wk_ceil_div(command->m, plan.m));
  plan.n = even_part(command->n, thin ? THIN_BLOCK : BLOCK, ways);

  blocking job = {command,
                  plan.m,
                  plan.n,
                  plan.m * plan.n * wk_width(wk_compute_dtype(dtype)),
                  !wk_bits_are_one(command->alpha, dtype),
                  !wk_bits_are_one(command->beta, dtype)};
  int64_t count =
      command->batch * wk_ceil_div(command->m, plan.m) * wk_ceil_div(command->n, plan.n);
  wk_cpu_run(s, (wk_job){run_blocks, &job, count, wk_ceil_div(plan.m, 4) * plan.n * plan.k,
                         job.sums_bytes + wk_cpu_product_scratch_bytes(&plan)});
}
