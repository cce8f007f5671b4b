/* Attention for a block of rows and a slice of keys at a time, with a running softmax, so that the
 * work space is the same for any length. The rows of one key head are its queries, each with its
 * group of heads, so decoding reads a shared key and value once. */
#include "cpu/attention.h"

#include <math.h>
#include <string.h>

enum { BLOCK_ROWS = 11 * WK_BAND_ROWS, SLICE_KEYS = 256 };

/* The scores of so many rows stay in the first-level cache. */
enum { STEP_ROWS = 2 * WK_STRIP_ROWS };

typedef struct blocking {
  const wk_attention_command *attention;
  wk_dtype compute;
  int64_t rows, blocks; /* rows in a block, and blocks of a key head */
  int64_t keys;         /* in a slice */
  bool is_thin;
  int64_t q_at, k_at, v_at, scores_at, scores_row, mixed_at, mixed_row;
} blocking;

typedef struct block {
  int64_t pair;        /* of a batch and a key head */
  int64_t first, rows; /* among the rows of that */
  wk_array q, k, v, scores, mixed;
  wk_packed packed_k, packed_v;
  wk_running_softmax softmaxes[BLOCK_ROWS];
} block;

static wk_row_place place_of(const wk_attention_command *attention, const block *mine,
                             int64_t row) {
  int64_t key_head = mine->pair % attention->key_heads;
  row += mine->first;
  return (wk_row_place){mine->pair / attention->key_heads,
                        key_head * attention->group + row % attention->group,
                        row / attention->group};
}

static int64_t keys_seen(const wk_attention_command *attention, const block *mine, int64_t row) {
  if (!attention->causal) return attention->keys;
  return wk_lesser(attention->keys, (mine->first + row) / attention->group + 1);
}

void wk_cpu_mask_scores(const wk_attention_command *a, char *scores, wk_row_place at, int64_t start,
                        int64_t count) {
  wk_heads mask = a->mask;
  if (!mask.at.buffer) return;
  wk_dtype compute = wk_compute_dtype(a->q.at.dtype);
  const char *row = wk_row_address(mask, at) + start * mask.feature * wk_width(mask.at.dtype);
  if (mask.at.dtype == WK_BOOL) {
    WK_LOOPS(wk_product_loops)->scores[compute]->hide(scores, row, mask.feature, count);
    return;
  }
  wk_tile tile;
  wk_cpu_read(&tile, compute, row, mask.at.dtype, mask.feature, count);
  wk_cpu_combine(WK_F_add, compute, scores, scores, &tile, count);
}
_Static_assert((int)SLICE_KEYS <= (int)WK_TILE, "a slice of a mask fits a tile");

/* Turns a row's scores for the `count` keys from `start` on into weights. */
static void weigh_row(const blocking *job, block *mine, int64_t row, char *scores, int64_t start,
                      int64_t count) {
  const wk_attention_command *attention = job->attention;
  int64_t width = wk_width(job->compute);
  int64_t seen = wk_greater(wk_lesser(count, keys_seen(attention, mine, row) - start), 0);
  const wk_score_loops *loops = WK_LOOPS(wk_product_loops)->scores[job->compute];
  if (attention->mask.at.buffer)
    wk_cpu_mask_scores(attention, scores, place_of(attention, mine, row), start, seen);
  loops->weigh(&mine->softmaxes[row], scores, seen, wk_array_at(mine->mixed, row, 0).data,
               attention->value_depth);
  if (attention->seed.buffer)
    loops->drop(scores, seen, wk_row_draws(attention, place_of(attention, mine, row), start));
  if (seen < count) memset(scores + seen * width, 0, (size_t)((count - seen) * width));
}

static void run_thin_slice(const blocking *job, block *mine, int64_t start, int64_t count) {
  const wk_attention_command *attention = job->attention;
  wk_array scores = mine->scores;
  memset(scores.data, 0, (size_t)(mine->rows * scores.row * wk_width(job->compute)));
  wk_cpu_multiply_thin(scores, mine->q, wk_array_at(mine->k, 0, start), mine->rows, count,
                       attention->depth);
  for (int64_t r = 0; r < mine->rows; r++)
    weigh_row(job, mine, r, wk_array_at(scores, r, 0).data, start, count);
  wk_cpu_multiply_thin(mine->mixed, scores, wk_array_at(mine->v, start, 0), mine->rows,
                       attention->value_depth, count);
}

static void run_packed_slice(const blocking *job, block *mine, int64_t start, int64_t count) {
  const wk_attention_command *attention = job->attention;
  const wk_product_loops_of *loops = wk_product_loops_for(mine->k.dtype);
  wk_packed k = mine->packed_k;
  wk_packed v = mine->packed_v;
  k.columns = v.depth = count;
  loops->pack(k, 0, wk_array_at(mine->k, 0, start), k.depth);
  loops->pack(v, 0, wk_array_at(mine->v, start, 0), v.depth);
  for (int64_t row = 0; row < mine->rows; row += STEP_ROWS) {
    int64_t rows = wk_lesser(STEP_ROWS, mine->rows - row);
    k.columns = wk_lesser(count, keys_seen(attention, mine, row + rows - 1) - start);
    if (k.columns <= 0) continue;
    wk_cpu_multiply(mine->scores, wk_array_at(mine->q, row, 0), rows, k.depth, k, false);
    for (int64_t r = 0; r < rows; r++)
      weigh_row(job, mine, row + r, wk_array_at(mine->scores, r, 0).data, start, k.columns);
    wk_cpu_multiply(wk_array_at(mine->mixed, row, 0), mine->scores, rows, k.columns, v, true);
  }
}

static void finish_row(const blocking *job, const block *mine, int64_t row) {
  const wk_attention_command *a = job->attention;
  wk_dtype dtype = a->q.at.dtype;
  wk_row_place at = place_of(a, mine, row);
  wk_running_softmax softmax = mine->softmaxes[row];
  double gain = wk_scalar_to_double(wk_scalar_load(&a->gain, job->compute));
  wk_bits scale = wk_bits_of(wk_scalar_float(softmax.total == 0 ? 0 : gain / softmax.total), dtype);
  wk_product_loops_for(dtype)->finish((wk_array){wk_row_address(a->out, at), dtype, 0, 1},
                                      wk_array_at(mine->mixed, row, 0), 1, a->value_depth,
                                      &(wk_ending){&scale});
  if (!a->statistics.buffer) return;
  const double terms[] = {softmax.peak, softmax.total == 0 ? 0 : log(softmax.total)};
  wk_cpu_write(wk_address(a->statistics, 2 * wk_row_number(a, at)), job->compute, 1, terms,
               WK_FLOAT64, 2);
}

static void run_block(const blocking *job, block *mine) {
  const wk_attention_command *a = job->attention;
  wk_dtype dtype = a->q.at.dtype;
  const wk_product_loops_of *loops = wk_product_loops_for(dtype);
  for (int64_t r = 0; r < mine->rows; r++) {
    wk_array q = wk_array_at(mine->q, r, 0);
    loops->widen(q, (wk_array){wk_row_address(a->q, place_of(a, mine, r)), dtype, 0, 1}, 1,
                 a->depth);
    mine->softmaxes[r] = (wk_running_softmax){-INFINITY, 0};
  }
  wk_cpu_combine_scalar(WK_F_mul, job->compute, mine->q.data, a->scale, mine->rows * a->depth);
  memset(mine->mixed.data, 0, (size_t)(mine->rows * job->mixed_row * wk_width(job->compute)));

  int64_t keys = keys_seen(a, mine, mine->rows - 1);
  for (int64_t start = 0; start < keys; start += job->keys)
    (job->is_thin ? run_thin_slice : run_packed_slice)(job, mine, start,
                                                       wk_lesser(job->keys, keys - start));

  for (int64_t r = 0; r < mine->rows; r++)
    finish_row(job, mine, r);
}

static void run_blocks(const void *context, int64_t begin, int64_t end, char *scratch) {
  const blocking *job = context;
  const wk_attention_command *a = job->attention;
  block mine;
  mine.q = (wk_array){scratch + job->q_at, job->compute, a->depth, 1};
  mine.scores = (wk_array){scratch + job->scores_at, job->compute, job->scores_row, 1};
  mine.mixed = (wk_array){scratch + job->mixed_at, job->compute, job->mixed_row, 1};
  mine.packed_k = (wk_packed){scratch + job->k_at, .depth = a->depth};
  mine.packed_v = (wk_packed){scratch + job->v_at, .columns = a->value_depth};
  for (int64_t item = begin; item < end; item++) {
    /* Under a causal mask late blocks cost more, so early and late ones alternate. */
    int64_t turn = item % job->blocks;
    mine.pair = item / job->blocks;
    mine.first = (turn % 2 ? job->blocks - 1 - turn / 2 : turn / 2) * job->rows;
    mine.rows = wk_lesser(job->rows, a->queries * a->group - mine.first);
    wk_row_place shared = {mine.pair / a->key_heads, mine.pair % a->key_heads, 0};
    mine.k = (wk_array){wk_row_address(a->k, shared), a->k.at.dtype, 1, a->k.position};
    mine.v = (wk_array){wk_row_address(a->v, shared), a->v.at.dtype, a->v.position, 1};
    run_block(job, &mine);
  }
}

/* As few blocks as give each thread the same number of them, or at least many. */
static int64_t block_rows(const wk_attention_command *a) {
  int64_t rows = a->queries * a->group;
  int64_t pairs = a->batch * a->key_heads;
  int64_t threads = wk_cpu_thread_count();
  int64_t blocks = wk_ceil_div(rows, BLOCK_ROWS);
  int64_t unit = threads * (a->causal && pairs % threads != 0 ? 2 : 1);
  while (pairs * blocks % unit != 0 && pairs * blocks < 4 * threads)
    blocks++;
  return wk_even_part(rows, wk_ceil_div(rows, blocks), rows > STEP_ROWS ? WK_STRIP_ROWS : 1);
}

void wk_cpu_attention(wk_scope *s, const wk_attention_command *given) {
  wk_attention_command trimmed = *given;
  const wk_attention_command *command = &trimmed;
  if (given->used.buffer) trimmed.keys = wk_greater(*(int32_t *)wk_address(given->used, 0), 1);
  wk_dtype dtype = command->q.at.dtype;
  blocking job = {command, wk_compute_dtype(dtype), block_rows(command)};
  job.blocks = wk_ceil_div(command->queries * command->group, job.rows);
  job.keys = wk_lesser(given->keys, SLICE_KEYS);
  job.is_thin = wk_cpu_is_thin(job.rows, (wk_array){.dtype = dtype, .column = 1});

  int64_t bytes = 0;
  job.q_at = wk_reserve(&bytes, dtype, job.rows * command->depth);
  job.scores_at = wk_reserve_sums(&bytes, dtype, STEP_ROWS, job.keys, &job.scores_row);
  job.mixed_at = wk_reserve_sums(&bytes, dtype, job.rows, command->value_depth, &job.mixed_row);
  if (!job.is_thin) {
    job.k_at = wk_reserve_packed(&bytes, dtype, command->depth, job.keys);
    job.v_at = wk_reserve_packed(&bytes, dtype, job.keys, command->value_depth);
  }
  int64_t cost = job.rows * command->keys * (command->depth + command->value_depth);
  wk_cpu_run(s, (wk_job){run_blocks, &job, command->batch * command->key_heads * job.blocks,
                         wk_greater(cost, 1), bytes});
}
