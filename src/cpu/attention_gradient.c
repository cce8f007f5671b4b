/* The gradients of attention, a key head to a thread. For each slice of keys it goes through the
 * queries a band at a time, and works out their weights again. The sums for keys and values are
 * kept transposed, so that the weights need only be packed, and not turned. */
#include "cpu/attention.h"

#include <string.h>

enum { SLICE_KEYS = WK_TILE, ROWS = WK_BAND_ROWS };

/* Work space, all of float32. Before there is any, addresses count from 0. */
typedef struct room {
  wk_array q, of_out, turned; /* a band of each, and either of them transposed */
  wk_array weights, of_scores;
  wk_array of_q, of_k, of_v;
  wk_packed k_columns, v_columns, k_rows, band;
  float *means; /* of the gradients of each row's weights, by those weights */
} room;

typedef struct layout {
  uintptr_t base;
  int64_t bytes;
} layout;

static wk_array reserve_array(layout *l, int64_t rows, int64_t columns) {
  wk_array array = {NULL, WK_FLOAT32, 0, 1};
  int64_t at = wk_reserve_sums(&l->bytes, WK_FLOAT32, rows, columns, &array.row);
  array.data = (char *)(l->base + (uintptr_t)at);
  return array;
}

static wk_packed reserve_packed(layout *l, int64_t depth, int64_t columns) {
  int64_t at = wk_reserve_packed(&l->bytes, WK_FLOAT32, depth, columns);
  return (wk_packed){(char *)(l->base + (uintptr_t)at), depth, columns};
}

static room lay_out(const wk_attention_command *a, layout *l) {
  int64_t keys = wk_lesser(a->keys, SLICE_KEYS);
  room r;
  r.q = reserve_array(l, ROWS, a->depth);
  r.of_out = reserve_array(l, ROWS, a->value_depth);
  r.turned = reserve_array(l, ROWS, ROWS);
  r.weights = reserve_array(l, ROWS, keys);
  r.of_scores = reserve_array(l, ROWS, keys);
  r.of_q = reserve_array(l, a->group * a->queries, a->depth);
  r.of_k = reserve_array(l, a->depth, keys);
  r.of_v = reserve_array(l, a->value_depth, keys);
  r.k_columns = reserve_packed(l, a->depth, keys);
  r.v_columns = reserve_packed(l, a->value_depth, keys);
  r.k_rows = reserve_packed(l, keys, a->depth);
  r.band = reserve_packed(l, ROWS, keys);
  r.means = (float *)reserve_array(l, 1, a->group * a->queries).data;
  return r;
}

static wk_array lines_of(wk_heads x, wk_row_place at) {
  return (wk_array){wk_row_address(x, at), x.at.dtype, x.position, 1};
}

static void clear(wk_array x, int64_t rows) {
  memset(x.data, 0, (size_t)(rows * x.row) * sizeof(float));
}

static void find_means(const wk_attention_gradient_command *c, const room *r, wk_row_place at,
                       float *means) {
  const wk_attention_command *a = &c->forward;
  const wk_product_loops_of *loops = wk_product_loops_for(a->q.at.dtype);
  wk_array out = wk_array_at(r->of_out, 1, 0);
  for (at.query = 0; at.query < a->queries; at.query++) {
    loops->widen(r->of_out, lines_of(c->of_out, at), 1, a->value_depth);
    loops->widen(out, lines_of(a->out, at), 1, a->value_depth);
    means[at.query] = 0;
    wk_cpu_multiply_thin((wk_array){(char *)&means[at.query], WK_FLOAT32, 1, 1}, r->of_out,
                         wk_transposed(out), 1, 1, a->value_depth);
  }
}

/* sums += a^T @ b, for `rows` of both. */
static void add_turned_product(const room *r, wk_array sums, wk_array a, int64_t depth, wk_array b,
                               int64_t rows, int64_t keys) {
  const wk_product_loops_of *loops = wk_product_loops_for(WK_FLOAT32);
  wk_packed band = {r->band.data, rows, keys};
  loops->pack(band, 0, b, rows);
  for (int64_t d = 0; d < depth; d += ROWS) {
    int64_t count = wk_lesser(ROWS, depth - d);
    loops->widen(r->turned, wk_array_at(wk_transposed(a), d, 0), count, rows);
    wk_cpu_multiply(wk_array_at(sums, d, 0), r->turned, count, rows, band, true);
  }
}

/* Turns the scores of a band's row into weights, and their gradients into those of the scores. */
static void differentiate_row(const wk_attention_command *a, const room *r, int64_t row,
                              wk_row_place at, int64_t start, int64_t keys) {
  float *weights = (float *)wk_array_at(r->weights, row, 0).data;
  float *of_scores = (float *)wk_array_at(r->of_scores, row, 0).data;
  int64_t seen = a->causal ? wk_lesser(keys, at.query + 1 - start) : keys;
  wk_cpu_mask_scores(a, (char *)weights, at, start, seen);
  const float *statistics = (float *)wk_address(a->statistics, 2 * wk_row_number(a, at));
  wk_row_note note = {statistics[0], statistics[1],
                      r->means[at.head % a->group * a->queries + at.query], a->gain};
  WK_LOOPS(wk_product_loops)
      ->scores[WK_FLOAT32]
      ->differentiate(weights, of_scores, seen, note, wk_row_draws(a, at, start));
  for (int64_t key = seen; key < keys; key++)
    weights[key] = of_scores[key] = 0;
}

static void add_band(const wk_attention_gradient_command *c, room r, wk_row_place at, int64_t start,
                     int64_t keys) {
  const wk_attention_command *a = &c->forward;
  const wk_product_loops_of *loops = wk_product_loops_for(a->q.at.dtype);
  int64_t rows = wk_lesser(ROWS, a->queries - at.query);
  if (a->causal) keys = wk_lesser(keys, at.query + rows - start);
  r.k_columns.columns = r.v_columns.columns = keys;
  loops->widen(r.q, lines_of(a->q, at), rows, a->depth);
  loops->widen(r.of_out, lines_of(c->of_out, at), rows, a->value_depth);
  for (int64_t row = 0; row < rows; row++)
    wk_cpu_combine_scalar(WK_F_mul, WK_FLOAT32, wk_array_at(r.q, row, 0).data, a->scale, a->depth);
  wk_cpu_multiply(r.weights, r.q, rows, a->depth, r.k_columns, false);
  wk_cpu_multiply(r.of_scores, r.of_out, rows, a->value_depth, r.v_columns, false);
  for (int64_t row = 0; row < rows; row++)
    differentiate_row(a, &r, row, (wk_row_place){at.batch, at.head, at.query + row}, start, keys);

  wk_cpu_multiply(wk_array_at(r.of_q, at.head % a->group * a->queries + at.query, 0), r.of_scores,
                  rows, keys, r.k_rows, true);
  add_turned_product(&r, r.of_k, r.q, a->depth, r.of_scores, rows, keys);
  add_turned_product(&r, r.of_v, r.of_out, a->value_depth, r.weights, rows, keys);
}

/* `slice` is the place of its first key. */
static void run_slice(const wk_attention_gradient_command *c, room r, wk_row_place slice) {
  const wk_attention_command *a = &c->forward;
  const wk_product_loops_of *loops = wk_product_loops_for(a->q.at.dtype);
  int64_t keys = wk_lesser(SLICE_KEYS, a->keys - slice.query);
  r.k_columns.columns = r.v_columns.columns = r.k_rows.depth = keys;
  loops->pack(r.k_columns, 0, wk_transposed(lines_of(a->k, slice)), a->depth);
  loops->pack(r.v_columns, 0, wk_transposed(lines_of(a->v, slice)), a->value_depth);
  loops->pack(r.k_rows, 0, lines_of(a->k, slice), keys);
  clear(r.of_k, a->depth);
  clear(r.of_v, a->value_depth);
  for (int64_t head = slice.head * a->group; head < (slice.head + 1) * a->group; head++)
    for (int64_t query = a->causal ? slice.query : 0; query < a->queries; query += ROWS)
      add_band(c, r, (wk_row_place){slice.batch, head, query}, slice.query, keys);
  loops->finish(wk_transposed(lines_of(c->of_k, slice)), r.of_k, a->depth, keys,
                &(wk_ending){NULL});
  loops->finish(wk_transposed(lines_of(c->of_v, slice)), r.of_v, a->value_depth, keys,
                &(wk_ending){NULL});
}

static void run_key_heads(const void *context, int64_t begin, int64_t end, char *scratch) {
  const wk_attention_gradient_command *c = context;
  const wk_attention_command *a = &c->forward;
  room r = lay_out(a, &(layout){(uintptr_t)scratch});
  for (int64_t pair = begin; pair < end; pair++) {
    int64_t batch = pair / a->key_heads;
    int64_t first_head = pair % a->key_heads * a->group;
    clear(r.of_q, a->group * a->queries);
    for (int64_t g = 0; g < a->group; g++)
      find_means(c, &r, (wk_row_place){batch, first_head + g}, r.means + g * a->queries);
    for (int64_t start = 0; start < a->keys; start += SLICE_KEYS)
      run_slice(c, r, (wk_row_place){batch, pair % a->key_heads, start});
    for (int64_t g = 0; g < a->group; g++)
      wk_product_loops_for(a->q.at.dtype)
          ->finish(lines_of(c->of_q, (wk_row_place){batch, first_head + g}),
                   wk_array_at(r.of_q, g * a->queries, 0), a->queries, a->depth,
                   &(wk_ending){&a->scale});
  }
}

void wk_cpu_attention_gradient(wk_scope *s, const wk_attention_gradient_command *command) {
  const wk_attention_command *a = &command->forward;
  layout needed = {0};
  lay_out(a, &needed);
  int64_t cost = a->group * a->queries * a->keys * (a->depth + a->value_depth);
  wk_cpu_run(s, (wk_job){run_key_heads, command, a->batch * a->key_heads, cost, needed.bytes});
}
