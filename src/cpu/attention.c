/* Attention for a block of rows at a time, so work space grows with the keys and not with their
 * product with the queries. The rows of one key head are its queries, each with its group of
 * heads, so decoding reads a shared key and value once. */
#include "cpu/product.h"
#include "cpu/row_loops.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 96 };

typedef struct blocking {
  const wk_attention_command *attention;
  wk_dtype compute;
  int64_t rows, blocks; /* rows in a block, and blocks of a key head */
  int64_t q_bytes, scores_bytes, out_bytes;
} blocking;

typedef struct row_place {
  int64_t batch, head, query;
} row_place;

static row_place place_of(const wk_attention_command *attention, int64_t pair, int64_t row) {
  int64_t key_head = pair % attention->key_heads;
  return (row_place){pair / attention->key_heads,
                     key_head * attention->group + row % attention->group, row / attention->group};
}

static char *address_of(wk_heads x, row_place at) {
  return wk_address(x.at, at.batch * x.batch + at.head * x.head + at.query * x.position);
}

static void apply_mask(const blocking *job, char *scores, int64_t keys, row_place at) {
  wk_heads mask = job->attention->mask;
  int64_t width = wk_width(job->compute);
  const char *row = address_of(mask, at);
  if (mask.at.dtype == WK_BOOL) {
    wk_bits hidden = wk_bits_of(wk_scalar_float(-INFINITY), job->compute);
    for (int64_t key = 0; key < keys; key++)
      if (!row[key * mask.feature]) memcpy(scores + key * width, &hidden, width == 4 ? 4 : 8);
    return;
  }
  for (int64_t start = 0; start < keys; start += WK_TILE) {
    int64_t count = wk_lesser(WK_TILE, keys - start);
    char *part = scores + start * width;
    wk_tile tile;
    wk_cpu_read(&tile, job->compute, row + start * mask.feature * wk_width(mask.at.dtype),
                mask.at.dtype, mask.feature, count);
    wk_cpu_combine(WK_F_add, job->compute, part, part, &tile, count);
  }
}

static void weigh_row(const blocking *job, char *scores, int64_t keys, row_place at) {
  const wk_attention_command *attention = job->attention;
  int64_t width = wk_width(job->compute);
  int64_t seen = attention->causal ? wk_lesser(keys, at.query + 1) : keys;
  wk_cpu_combine_scalar(WK_F_mul, job->compute, scores, attention->scale, seen);
  if (attention->mask.at.buffer) apply_mask(job, scores, seen, at);
  WK_LOOPS(wk_row_loops)
      ->of[wk_compute_dtype(job->compute)]
      ->softmax(scores, seen, WK_SOFTMAX_SAFE);
  memset(scores + seen * width, 0, (size_t)((keys - seen) * width));
}

static void run_block(const blocking *job, int64_t pair, int64_t first, char *scratch) {
  const wk_attention_command *a = job->attention;
  const wk_stored_loops *stored = wk_cpu_simd->stored[a->q.at.dtype];
  int64_t width = wk_width(job->compute);
  int64_t rows = wk_lesser(job->rows, a->queries * a->group - first);
  int64_t keys = a->causal ? wk_lesser(a->keys, (first + rows - 1) / a->group + 1) : a->keys;
  row_place shared = {pair / a->key_heads, pair % a->key_heads, 0};
  char *q = scratch;
  char *scores = q + job->q_bytes;
  char *out = scores + job->scores_bytes;

  for (int64_t r = 0; r < rows; r++)
    stored->load(q + r * a->depth * width, address_of(a->q, place_of(a, pair, first + r)), 1,
                 a->depth);
  wk_panel k = {address_of(a->k, shared), a->k.at.dtype, 1, a->k.position};
  wk_product_plan scoring = {rows, keys, a->depth, {q, job->compute, a->depth, 1}, k};
  wk_cpu_product(&scoring, scores, out + job->out_bytes);

  for (int64_t r = 0; r < rows; r++)
    weigh_row(job, scores + r * keys * width, keys, place_of(a, pair, first + r));

  wk_panel v = {address_of(a->v, shared), a->v.at.dtype, a->v.position, 1};
  wk_product_plan mixing = {rows, a->value_depth, keys, {scores, job->compute, keys, 1}, v};
  wk_cpu_product(&mixing, out, out + job->out_bytes);
  for (int64_t r = 0; r < rows; r++)
    stored->store(address_of(a->out, place_of(a, pair, first + r)), 1,
                  out + r * a->value_depth * width, a->value_depth);
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  for (int64_t item = begin; item < end; item++) {
    /* Under a causal mask late blocks cost more, so early and late ones alternate. */
    int64_t turn = item % job->blocks;
    int64_t block = turn % 2 ? job->blocks - 1 - turn / 2 : turn / 2;
    run_block(job, item / job->blocks, block * job->rows, scratch);
  }
}

void wk_cpu_attention(wk_scope *s, const wk_attention_command *command) {
  blocking job = {.attention = command, .compute = wk_compute_dtype(command->q.at.dtype)};
  job.rows = wk_lesser(BLOCK_ROWS, command->queries * command->group);
  job.blocks = wk_ceil_div(command->queries * command->group, job.rows);
  int64_t column_bytes = job.rows * wk_width(job.compute);
  job.q_bytes = column_bytes * command->depth;
  job.scores_bytes = column_bytes * command->keys;
  job.out_bytes = column_bytes * command->value_depth;

  wk_panel k = {NULL, command->k.at.dtype, 1, command->k.position};
  wk_panel v = {NULL, command->v.at.dtype, command->v.position, 1};
  wk_product_plan scoring = {job.rows, command->keys, command->depth, .b = k};
  wk_product_plan mixing = {job.rows, command->value_depth, command->keys, .b = v};
  int64_t product_bytes =
      wk_greater(wk_cpu_product_scratch_bytes(&scoring), wk_cpu_product_scratch_bytes(&mixing));
  wk_cpu_run(s, (wk_job){run_blocks, &job, command->batch * command->key_heads * job.blocks,
                         job.rows * command->keys * (command->depth + command->value_depth),
                         job.q_bytes + job.scores_bytes + job.out_bytes + product_bytes});
}
