/* Rows are sorted as integers wherever they can be: each column takes only the bits that its range
 * needs, so one radix sort usually serves several. Wider rows are merged by comparing them. */
#include "ops/groups.h"

enum { MOST_COLUMNS = 128, MOST_KEYS = 4 };

/* The rows in order, and a matrix whose neighbouring rows are equal where theirs are, or NULL. */
typedef struct ordering {
  wk_tensor *order, *sorted;
  bool is_matrix; /* `sorted` holds the rows themselves */
} ordering;

typedef struct packing {
  int count; /* of keys, from the least significant on */
  int bits[MOST_KEYS];
  wk_group_args keys[MOST_KEYS];
} packing;

static wk_group_args args_for(const wk_tensor *matrix) {
  return (wk_group_args){wk_size(matrix, 0), wk_size(matrix, 1), wk_stride(matrix, 0),
                         wk_stride(matrix, 1)};
}

static void run(wk_scope *s, wk_flat_kernel kernel, int64_t count, wk_tensors operands,
                wk_group_args args) {
  wk_prim_flat(s, kernel, operands.values[1]->dtype, count, operands,
               &(wk_flat_args){.group = args});
}

static wk_tensor *key_ranges(wk_scope *s, wk_tensor *matrix) {
  wk_group_args args = args_for(matrix);
  int64_t blocks = wk_ceil_div(args.rows, WK_RANGE_ROWS);
  wk_tensor *ranges = wk_new(s, matrix->device, WK_INT64, WK_DIMS(blocks, args.columns, 2));
  run(s, WK_FLAT_key_range, blocks * args.columns, WK_TENSORS(ranges, matrix), args);
  return blocks == 1 ? ranges : wk_amin(s, ranges, WK_DIMS(0), false);
}

/* Shares the columns out among keys of 64 bits. False if that takes too many. */
static bool plan_keys(wk_scope *s, const wk_tensor *matrix, wk_tensor *ranges, packing *plan) {
  uint64_t ends[MOST_COLUMNS][2] = {{0}};
  int columns = (int)wk_size(matrix, 1);
  wk_tensor_to_host(s, ranges, ends, (size_t)columns * sizeof ends[0]);
  *plan = (packing){1, {0}, {args_for(matrix)}};
  for (int column = columns - 1; column >= 0 && wk_ok(s); column--) {
    int width = wk_bit_count(~ends[column][1] - ends[column][0]);
    if (width == 0) continue;
    wk_group_args *key = &plan->keys[plan->count - 1];
    if (plan->bits[plan->count - 1] + width > 64 || key->field_count == WK_KEY_FIELDS) {
      if (plan->count++ == MOST_KEYS) return false;
      *++key = args_for(matrix);
    }
    plan->bits[plan->count - 1] += width;
    key->fields[key->field_count] = (u8)column;
    key->widths[key->field_count++] = (u8)width;
  }
  return wk_ok(s);
}

static ordering sort_by_keys(wk_scope *s, wk_tensor *matrix, wk_tensor *ranges,
                             const packing *plan) {
  wk_tensor *order = NULL;
  wk_pair sorted = WK_FAILED_PAIR;
  for (int i = 0; i < plan->count; i++) {
    wk_group_args args = plan->keys[i];
    args.has_order = order != NULL;
    args.keys_are_narrow = plan->bits[i] <= 32;
    wk_tensor *keys =
        wk_new(s, matrix->device, args.keys_are_narrow ? WK_INT32 : WK_INT64, WK_DIMS(args.rows));
    run(s, WK_FLAT_pack_keys, args.rows, WK_TENSORS(keys, matrix, order, ranges), args);
    sorted = wk_prim_sort_bits(s, keys, 0, plan->bits[i]);
    order = order ? wk_index_select(s, order, 0, sorted.second) : sorted.second;
  }
  bool keys_tell = plan->count == 1 && wk_is_integral(matrix->dtype); /* NaN's keys are equal */
  return (ordering){order, keys_tell ? sorted.first : NULL};
}

static ordering sort_by_merging(wk_scope *s, wk_tensor *matrix) {
  wk_group_args args = args_for(matrix);
  wk_tensor *order = wk_counted(s, args.rows, WK_INT64, matrix->device);
  wk_tensor *spare = wk_new(s, matrix->device, WK_INT64, wk_sizes(order));
  for (args.run = 1; args.run < args.rows; args.run *= 2) {
    wk_tensor *merged = spare;
    run(s, WK_FLAT_merge_rows, args.rows, WK_TENSORS(merged, matrix, order), args);
    spare = order;
    order = merged;
  }
  return (ordering){order, NULL};
}

static ordering sort_rows(wk_scope *s, wk_tensor *matrix) {
  if (wk_size(matrix, 1) == 1 && matrix->dtype != WK_INT64) { /* too narrow to repay packing */
    wk_pair sorted = wk_prim_sort(s, wk_select(s, matrix, 1, 0), 0, false);
    return (ordering){sorted.second, wk_unsqueeze(s, sorted.first, 1), true};
  }
  if (wk_size(matrix, 1) > MOST_COLUMNS) return sort_by_merging(s, matrix);
  wk_tensor *ranges = key_ranges(s, matrix);
  packing plan;
  return plan_keys(s, matrix, ranges, &plan) ? sort_by_keys(s, matrix, ranges, &plan)
                                             : sort_by_merging(s, matrix);
}

/* The kernels know neither bool nor complex numbers, which are two columns each. */
static wk_tensor *as_numbers(wk_scope *s, wk_tensor *x) {
  if (x->dtype == WK_BOOL)
    return wk_tensor_from_buffer(s, x->buffer, WK_UINT8, x->offset, wk_sizes(x), wk_strides(x));
  if (!wk_is_complex(x->dtype)) return x;
  x = wk_prim_packed(s, x, x->dtype);
  int64_t columns = 2 * wk_size(x, 1);
  return wk_tensor_from_buffer(s, x->buffer, wk_real_dtype(x->dtype), 2 * x->offset,
                               WK_DIMS(wk_size(x, 0), columns), WK_DIMS(columns, 1));
}

wk_groups wk_group_rows(wk_scope *s, wk_tensor *matrix, bool sorts, bool wants_inverse) {
  if (!wk_ok(s)) return (wk_groups){1, wk_poison, wk_poison, wk_poison, wk_poison};
  wk_dtype dtype = matrix->dtype;
  matrix = as_numbers(s, matrix);
  wk_device *device = matrix->device;
  ordering rows = sorts ? sort_rows(s, matrix) : (ordering){NULL, matrix, true};

  wk_tensor *compared = rows.sorted ? rows.sorted : matrix;
  wk_group_args args = args_for(compared);
  args.has_order = !rows.sorted;
  wk_tensor *heads = wk_new(s, device, WK_BOOL, WK_DIMS(args.rows));
  run(s, WK_FLAT_heads, args.rows, WK_TENSORS(heads, compared, rows.order), args);

  wk_groups groups = {.order = rows.order,
                      .numbers = wk_prim_scan(s, heads, 0, WK_F_add, WK_INT64)};
  if (rows.is_matrix && matrix->dtype == dtype) groups.sorted = rows.sorted;
  groups.count = wk_tensor_item(s, wk_select(s, groups.numbers, 0, -1)).integer + 1;
  groups.bounds = wk_new(s, device, WK_INT64, WK_DIMS(groups.count + 1));
  groups.inverse = wants_inverse ? wk_new(s, device, WK_INT64, WK_DIMS(args.rows)) : NULL;
  args.has_order = sorts;
  args.has_inverse = wants_inverse;
  run(s, WK_FLAT_number_groups, args.rows,
      WK_TENSORS(groups.bounds, groups.numbers, groups.order, groups.inverse), args);
  return groups;
}

wk_tensor *wk_group_firsts(wk_scope *s, const wk_groups *groups) {
  wk_tensor *starts = wk_narrowed(s, groups->bounds, 0, 0, groups->count);
  return groups->order ? wk_index_select(s, groups->order, 0, starts) : starts;
}

wk_tensor *wk_group_sizes(wk_scope *s, const wk_groups *groups) {
  return wk_sub(s, wk_narrowed(s, groups->bounds, 0, 1, groups->count),
                wk_narrowed(s, groups->bounds, 0, 0, groups->count), WK_ONE);
}

wk_tensor *wk_group_sums(wk_scope *s, const wk_groups *groups, wk_tensor *values) {
  wk_tensor *sums =
      wk_zeros(s, WK_DIMS(groups->count, wk_size(values, 1)), values->dtype, values->device);
  wk_prim_scatter_sorted(s, WK_SCATTER_ADD, sums, groups->numbers, groups->order, values);
  return sums;
}
