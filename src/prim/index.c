/* Gathers and scatters. */
#include "prim/prim.h"

#include <inttypes.h>

void wk_fail_subject(wk_scope *s, wk_status fault, const char *op, wk_subject subject,
                     int64_t given, int64_t size) {
  static const char *const rules[] = {
      [WK_A_PROBABILITY] = "expected probabilities from 0 to 1",
      [WK_A_RATE] = "a rate must not be negative or NaN",
      [WK_AN_OFFSET] = "`offsets` must start at 0, never fall, and not pass the number of indices",
      [WK_A_ZERO_POINT] = "expected each `zero_point` among the levels",
  };
  if (!wk_ok(s)) return;
  const char *running = s->op;
  s->op = op;
  if (subject == WK_AN_INDEX)
    wk_fail(s, fault, "index %" PRId64 " is out of bounds for a dimension of size %" PRId64, given,
            size);
  else if (subject == WK_A_TOTAL)
    wk_fail(s, fault, "`output_size` is %" PRId64 ", but the counts add up to %" PRId64, size - 1,
            given);
  else if (subject == WK_A_CLASS)
    wk_fail(s, fault, "expected one of %" PRId64 " classes or -1, got %" PRId64, size, given);
  else if (subject == WK_A_LENGTH)
    wk_fail(s, fault, "expected `lengths` that add up to %" PRId64 ", got %" PRId64, size - 1,
            given);
  else if (subject != WK_A_COUNT)
    wk_fail(s, fault, "%s", rules[subject]);
  else if (given < 0)
    wk_fail(s, fault, "a count must not be negative, got %" PRId64, given);
  else
    wk_fail(s, fault, "a count of %" PRId64 " exceeds the result's greatest size, %" PRId64, given,
            size - 1);
  s->op = running;
}

void wk_fail_index(wk_scope *s, wk_status fault, const char *op, int64_t index, int64_t size) {
  wk_fail_subject(s, fault, op, WK_AN_INDEX, index, size);
}

wk_formula wk_index_formula(wk_index_form form) {
  static const wk_formula formulas[] = {WK_F_add, WK_F_mul, WK_F_maximum, WK_F_minimum};
  return formulas[form - WK_SCATTER_ADD];
}

/* With the first `count` indices, which a command must have room for. */
static void submit(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   const wk_indexing *indexing, int count) {
  wk_dtype dtype = WK_INT32;
  for (int i = 0; i < count; i++)
    dtype = wk_promote(dtype, indexing->indices[i]->dtype);
  wk_command command;
  command.primitive = WK_PRIM_index;
  wk_index_command *index = &command.index;
  wk_tensor *operands[WK_MAX_OPERANDS] = {dense, table};
  for (int i = 0; i < count; i++) {
    wk_tensor *x = indexing->indices[i];
    operands[WK_INDEX_FIRST + i] = x->dtype == dtype ? x : wk_prim_clone(s, x, dtype);
    index->axes[i] = indexing->axes[i];
  }
  wk_loop_init(&index->loop, wk_sizes(dense), (wk_tensors){operands, WK_INDEX_FIRST + count});
  index->form = form;
  index->fault = indexing->fault;
  index->subject = indexing->subject;
  index->op = s->op;
  wk_submit(s, dense->device, &command);
}

void wk_prim_check(wk_scope *s, wk_tensor *x, int64_t least, int64_t most, wk_subject subject) {
  wk_indexing indexing = {1, {x}, {{most + 1, 0, least}}, false, WK_ERROR_VALUE, subject};
  if (wk_numel(x) > 0) submit(s, WK_CHECK, x, x, &indexing, 1);
}

/* Replaces as many indices as a command takes by the offsets that they add up to. */
static void join_indices(wk_scope *s, const wk_tensor *dense, wk_indexing *indexing) {
  const int64_t no_strides[WK_MAX_RANK] = {0};
  wk_shape shape = wk_shape_of(dense);
  wk_axis joint = {1, 1, 0};
  for (int i = 0; i < WK_MAX_INDICES; i++)
    joint.size += (indexing->axes[i].size - 1) * indexing->axes[i].stride;
  for (int d = 0; d < dense->rank; d++) {
    int64_t moves = 0;
    for (int i = 0; i < WK_MAX_INDICES; i++)
      moves |= wk_broadcast_stride(indexing->indices[i], dense->rank, d);
    if (!moves) shape.sizes[d] = 1;
  }
  wk_tensor *offsets = wk_new(s, dense->device, WK_INT64, wk_shape_dims(&shape));
  submit(s, WK_LOCATE, offsets, wk_positions(s, 0, wk_sizes(offsets), no_strides), indexing,
         WK_MAX_INDICES);

  indexing->count -= WK_MAX_INDICES - 1;
  for (int i = 1; i < indexing->count; i++) {
    indexing->indices[i] = indexing->indices[i + WK_MAX_INDICES - 1];
    indexing->axes[i] = indexing->axes[i + WK_MAX_INDICES - 1];
  }
  indexing->indices[0] = offsets;
  indexing->axes[0] = joint;
}

void wk_prim_scatter_sorted(wk_scope *s, wk_index_form form, wk_tensor *table, wk_tensor *keys,
                            wk_tensor *order, wk_tensor *values) {
  static const int keeps[] = {[WK_SCATTER] = WK_KEEP_LAST,
                              [WK_SCATTER_ADD] = WK_KEEP_SUM,
                              [WK_SCATTER_MUL] = WK_KEEP_PRODUCT,
                              [WK_SCATTER_MAX] = WK_KEEP_GREATEST,
                              [WK_SCATTER_MIN] = WK_KEEP_LEAST};
  if (!wk_ok(s) || wk_numel(values) == 0) return;
  int64_t rows = values->sizes[0];
  int64_t columns = values->sizes[1];
  int64_t spans = wk_ceil_div(columns, WK_SEGMENT_SPAN(table->device->is_host));
  int64_t later_blocks = (rows - 1) / WK_SEGMENT_BLOCK;
  wk_tensor *partials = later_blocks ? wk_new(s, table->device, wk_compute_dtype(table->dtype),
                                              WK_DIMS(later_blocks, columns))
                                     : NULL;
  wk_tensors operands = WK_TENSORS(table, keys, order, values, partials);
  wk_flat_args args = {.segments = {rows, columns, spans, values->strides[0], values->strides[1],
                                    table->strides[0], table->strides[1], keeps[form], true}};
  wk_prim_flat(s, WK_FLAT_segments, table->dtype, later_blocks * spans, operands, &args);
  args.segments.continues = false;
  wk_prim_flat(s, WK_FLAT_segments, table->dtype, rows * spans, operands, &args);
}

/* The dimension along which whole runs meet or miss each other, or -1. Of those along which no
 * index changes, it is the longest. */
static int run_dim(const wk_tensor *table, const wk_indexing *indexing) {
  int best = -1;
  for (int d = 0; d < table->rank; d++) {
    bool is_run = table->strides[d] != 0;
    for (int i = 0; i < indexing->count; i++)
      is_run = is_run && wk_broadcast_stride(indexing->indices[i], table->rank, d) == 0;
    if (is_run && (best < 0 || table->sizes[d] >= table->sizes[best])) best = d;
  }
  return best;
}

/* `x` as a matrix whose rows run along `dim`, or have one element if that is -1. */
static wk_tensor *as_runs(wk_scope *s, wk_tensor *x, int dim) {
  int64_t columns = dim < 0 ? 1 : x->sizes[dim];
  wk_dims sizes = WK_DIMS(wk_numel(x) / columns, columns);
  x = wk_restride(s, x, x->offset, wk_sizes(x), x->strides);
  for (int d = dim; d >= 0 && d < x->rank - 1; d++) {
    int64_t stride = x->strides[d];
    x->sizes[d] = x->sizes[d + 1];
    x->strides[d] = x->strides[d + 1];
    x->sizes[d + 1] = columns;
    x->strides[d + 1] = stride;
  }
  int64_t strides[2] = {columns, 1};
  if (!wk_ok(s)) return wk_poison;
  if (wk_view_strides(x, sizes, strides)) return wk_restride(s, x, x->offset, sizes, strides);
  return wk_restride(s, wk_prim_clone(s, x, x->dtype), 0, sizes, (int64_t[]){columns, 1});
}

/* Sorts the runs by where they go, so that each place is written once and needs no atomics. */
static void scatter_in_order(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                             const wk_indexing *indexing) {
  int dim = run_dim(table, indexing);
  wk_shape shape = wk_shape_of(table);
  if (dim >= 0) shape.sizes[dim] = 1;
  wk_tensor *keys = wk_new(s, table->device, WK_INT64, wk_shape_dims(&shape));
  submit(s, WK_LOCATE, keys, wk_positions(s, 0, wk_sizes(keys), table->strides), indexing,
         indexing->count);

  int64_t reach = 0;
  int64_t strides = (int64_t)1 << 60;
  for (int i = 0; i < shape.rank + indexing->count; i++) {
    wk_axis axis = i < shape.rank ? (wk_axis){shape.sizes[i], table->strides[i]}
                                  : indexing->axes[i - shape.rank];
    reach += (axis.size - 1) * axis.stride;
    strides |= axis.size > 1 ? axis.stride : 0;
  }
  /* The bits reach one step beyond the last offset, so that -1 is unlike any. */
  int low_bit = __builtin_ctzll((uint64_t)strides);
  wk_pair sorted =
      wk_prim_sort_bits(s, wk_restride(s, keys, 0, WK_DIMS(wk_numel(keys)), (int64_t[]){1}),
                        low_bit, wk_bit_count((uint64_t)(reach + ((int64_t)1 << low_bit))));
  wk_tensor *values = as_runs(s, dense, dim);
  table = wk_restride(s, table, table->offset, WK_DIMS(reach + 1, wk_size(values, 1)),
                      (int64_t[]){1, dim < 0 ? 0 : table->strides[dim]});
  wk_prim_scatter_sorted(s, form, table, sorted.first, sorted.second, values);
}

/* The host folds in order as it is, but it shares plain writes among its threads. On a GPU only
 * sums are put together from 32-bit atomics. */
static bool needs_order(const wk_scope *s, wk_index_form form, const wk_tensor *table) {
  bool is_asked = s->options & WK_DETERMINISTIC;
  if (!wk_index_folds(form)) return form == WK_SCATTER && is_asked;
  if (form <= WK_SCATTER_MUL && wk_is_float(table->dtype) && wk_width(table->dtype) == 2)
    return true;
  if (table->device->is_host) return false;
  return (is_asked && !wk_is_integral(table->dtype)) ||
         (form != WK_SCATTER_ADD && wk_width(table->dtype) > 4);
}

void wk_prim_index(wk_scope *s, wk_index_form form, wk_tensor *dense, wk_tensor *table,
                   wk_indexing *indexing) {
  if (wk_index_folds(form)) wk_formula_check(s, wk_index_formula(form), table->dtype);
  if (!wk_ok(s) || wk_numel(dense) == 0) return;
  for (int i = 0; i < indexing->count; i++) {
    wk_axis *axis = &indexing->axes[i];
    if (indexing->wraps) axis->least = -axis->size;
    if (axis->size == 0)
      wk_fail(s, indexing->fault, "every index is out of bounds for a dimension of size 0");
  }
  while (indexing->count > WK_MAX_INDICES && wk_ok(s))
    join_indices(s, dense, indexing);
  if (!wk_ok(s)) return;
  if (needs_order(s, form, table))
    scatter_in_order(s, form, dense, table, indexing);
  else
    submit(s, form, dense, table, indexing, indexing->count);
}

int64_t wk_index_piece_elements(const wk_device *device) {
  enum { ON_HOST = 1 << 18, ON_GPU = 1 << 22 };
  return device->is_host ? ON_HOST : ON_GPU;
}
