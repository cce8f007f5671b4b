/* Few rows times weights. Each thread prepares the rows for itself, which is quicker than waiting
 * for another to, and then reads one stretch of the weights. */
#include "cpu/linear_loops.h"
#include "cpu/product.h"
#include "cpu/row_loops.h"

#include <string.h>

/* An item is a head, or ITEM_COLUMNS of one projection or of a pair. A patch is finished at once.
 */
enum { ITEM_COLUMNS = 16, PATCH_COLUMNS = 2 * WK_MAX_HALF };

typedef struct plan {
  const wk_linear_command *linear;
  const wk_linear_loops_of *quantized; /* NULL for plain weights */
  int64_t row;                         /* the stride of the rows in float32 */
  int64_t item_columns, index;
  int64_t rows_at, norm_at, prepared_at, sums_at, staged_at;
} plan;

static void read_parameter(float *to, wk_operand parameter, float neutral, int64_t k) {
  if (parameter.buffer)
    wk_cpu_read(to, WK_FLOAT32, wk_address(parameter, 0), parameter.dtype, 1, k);
  else
    wk_cpu_read(to, WK_FLOAT32, (const char *)&neutral, WK_FLOAT32, 0, k);
}

static void prepare_rows(const plan *job, char *scratch) {
  const wk_linear_command *linear = job->linear;
  const struct wk_prologue *prologue = &linear->prologue;
  const int64_t k = linear->k;
  float *raw = (float *)(scratch + job->norm_at);
  wk_norm_row norm = {.centers = prologue->centers, .epsilon = prologue->epsilon};
  if (prologue->is_present) {
    read_parameter(raw + k, prologue->weight, 1, k);
    read_parameter(raw + 2 * k, prologue->bias, 0, k);
    norm.weight = raw + k;
    norm.bias = raw + 2 * k;
  }
  for (int64_t r = 0; r < linear->m; r++) {
    float *row = (float *)(scratch + job->rows_at) + r * job->row;
    wk_cpu_read(prologue->is_present ? raw : row, WK_FLOAT32, wk_address(linear->in, r * k),
                linear->in.dtype, 1, k);
    if (prologue->is_present) WK_LOOPS(wk_row_loops)->of[WK_FLOAT32]->norm(row, raw, k, &norm);
    if (!job->quantized) continue;
    memset(row + k, 0, (size_t)(job->row - k) * sizeof *row);
    job->quantized->prepare(scratch + job->prepared_at + r * job->quantized->prepared_bytes(k), row,
                            k);
  }
}

/* One projection's part of a patch, with its bias. */
static void project(const plan *job, const wk_projection *projection, wk_patch patch, wk_array out,
                    char *scratch) {
  const wk_linear_command *linear = job->linear;
  const int64_t k = linear->k;
  wk_array sums = {scratch + job->sums_at, WK_FLOAT32, patch.columns, 1};
  char *values = wk_address(projection->values, patch.column * wk_value_count(linear->encoding, k));
  if (job->quantized) {
    job->quantized->multiply(&(wk_quantized_product){
        (float *)sums.data, scratch + job->prepared_at, values,
        wk_address(projection->scales, patch.column * wk_scale_count(linear->encoding, k)),
        patch.rows, patch.columns, k, sums.row});
  } else {
    memset(sums.data, 0, (size_t)(patch.rows * patch.columns) * sizeof(float));
    wk_cpu_multiply_thin(sums, (wk_array){scratch + job->rows_at, WK_FLOAT32, job->row, 1},
                         (wk_array){values, linear->in.dtype, 1, k}, patch.rows, patch.columns, k);
  }
  wk_matrix bias = wk_matrix_from((wk_matrix){projection->bias, .column = 1}, 0, 0, patch.column);
  wk_product_loops_for(linear->in.dtype)
      ->finish(out, sums, patch.rows, patch.columns, &(wk_ending){.addend = wk_array_of(bias)});
}

static void run_patch(const plan *job, const wk_projection *projection, wk_patch patch,
                      char *scratch) {
  const wk_linear_command *linear = job->linear;
  if (!wk_has_epilogue(&linear->epilogue)) {
    wk_array out = wk_array_of(wk_matrix_from(projection->out, 0, 0, patch.column));
    project(job, projection, patch, out, scratch);
    return;
  }
  wk_array staged = {scratch + job->staged_at, linear->in.dtype, patch.columns, 1};
  wk_array products[WK_MAX_JOINED];
  for (int i = 0; i < linear->count; i++) {
    products[i] = wk_array_at(staged, i * patch.rows, 0);
    project(job, &linear->projections[i], patch, products[i], scratch);
  }
  wk_cpu_epilogue(&linear->epilogue, projection->out, patch, products);
}

static void run_head(const plan *job, const wk_projection *projection, wk_patch patch,
                     char *scratch) {
  const wk_linear_command *linear = job->linear;
  const int64_t half = linear->heads.half;
  wk_array halves[2] = {{scratch + job->staged_at, linear->in.dtype, half, 1}};
  halves[1] = wk_array_at(halves[0], 1, 0);
  halves[1].row = -half;
  project(job, projection, patch, halves[0], scratch);

  const wk_epilogue copy = {{.input_count = 1, .inputs = {{WK_SOURCE_GIVEN, linear->in.dtype}}}};
  bool copies = projection->skips_epilogue || !wk_has_epilogue(&linear->epilogue);
  wk_matrix out = projection->out;
  out.at.offset += job->index * projection->index_stride;
  wk_cpu_epilogue(copies ? &copy : &linear->epilogue, out,
                  (wk_patch){patch.column / patch.columns, 0, 0, 1, 2, half}, halves);
}

static int result_count(const wk_linear_command *linear) {
  return wk_linear_is_paired(linear) ? 1 : linear->count;
}

static void run_items(const void *context, int64_t begin, int64_t end, char *scratch) {
  const plan *job = context;
  const wk_linear_command *linear = job->linear;
  const int64_t item = job->item_columns;
  const int64_t step = linear->heads.half ? item : PATCH_COLUMNS;
  prepare_rows(job, scratch);
  for (int i = 0; i < result_count(linear); i++) {
    const wk_projection *projection = &linear->projections[i];
    int64_t last = wk_lesser(end * item, projection->n);
    for (int64_t at = wk_greater(begin, 0) * item; at < last; at += step) {
      wk_patch patch = {0, 0, at, 1, linear->m, wk_lesser(step, last - at)};
      (linear->heads.half ? run_head : run_patch)(job, projection, patch, scratch);
    }
    begin -= wk_ceil_div(projection->n, item);
    end -= wk_ceil_div(projection->n, item);
  }
}

static int64_t index_of(wk_scope *s, const wk_head_form *heads) {
  if (!heads->index.buffer) return 0;
  int64_t index = *(const int64_t *)(const void *)wk_address(heads->index, 0);
  if (index < heads->least || index >= heads->size)
    wk_fail_index(s, heads->fault, heads->op, index, heads->size);
  return index < 0 ? index + heads->size : index;
}

static void by_slabs(wk_scope *s, const wk_linear_command *linear) {
  for (int64_t first = 0; first < linear->projections[0].n; first += linear->slab_columns) {
    wk_flat_command decoding;
    wk_matmul_command product;
    wk_linear_slab(linear, first, &decoding, &product);
    wk_cpu_flat(s, &decoding);
    wk_cpu_matmul(s, &product);
  }
}

void wk_cpu_linear(wk_scope *s, const wk_linear_command *command) {
  if (command->slab.buffer) {
    by_slabs(s, command);
    return;
  }
  const int64_t m = command->m;
  const int64_t k = command->k;
  plan job = {command, .row = wk_round_up(k, WK_LONGEST_STEP),
              .item_columns = command->heads.half ? 2 * command->heads.half : ITEM_COLUMNS,
              .index = index_of(s, &command->heads)};
  if (command->encoding == WK_INT8_WEIGHTS) job.quantized = &WK_LOOPS(wk_linear_loops)->int8;
  if (command->encoding == WK_INT4_WEIGHTS) job.quantized = &WK_LOOPS(wk_linear_loops)->int4;

  int64_t bytes = 0;
  job.rows_at = wk_reserve(&bytes, WK_FLOAT32, m * job.row);
  if (command->prologue.is_present) job.norm_at = wk_reserve(&bytes, WK_FLOAT32, 3 * k);
  if (job.quantized)
    job.prepared_at = wk_reserve(&bytes, WK_FLOAT32, m * job.quantized->prepared_bytes(k) / 4);
  job.sums_at = wk_reserve(&bytes, WK_FLOAT32, m * PATCH_COLUMNS);
  job.staged_at = wk_reserve(&bytes, WK_FLOAT32, command->count * m * PATCH_COLUMNS);

  int64_t items = 0;
  for (int i = 0; i < result_count(command); i++)
    items += wk_ceil_div(command->projections[i].n, job.item_columns);
  wk_cpu_run(s, (wk_job){run_items, &job, items, job.item_columns * k, bytes});
}
