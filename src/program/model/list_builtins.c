/* The builtins that give more tensors than a row can. */
#include "ops/ops.h"
#include "program/model/builtins.h"

#include <string.h>

enum { VIEWS, COPIES };

static bool check_count(wk_scope *s, const wk_call *call, int64_t count) {
  if (count != call->result_count)
    wk_fail(s, WK_ERROR_VALUE, "was exported with %d results, but these sizes give %" PRId64,
            call->result_count, count);
  return wk_ok(s);
}

static void give(wk_scope *s, const wk_call *call, int index, wk_tensor *view) {
  bool copies = call->builtin->variant == COPIES;
  call->results[index] = copies ? wk_prim_clone(s, view, view->dtype) : view;
}

/* The arguments are the tensor, how to cut it, and the dimension. */
static int64_t length_of(wk_scope *s, const wk_call *call) {
  const wk_tensor *x = call->arguments[0].tensor;
  if (x->rank == 0) wk_fail(s, WK_ERROR_VALUE, "cannot be applied to a 0-dim tensor");
  return wk_size(x, wk_wrap_dim(s, call->arguments[2].integer, x->rank));
}

static void give_part(wk_scope *s, const wk_call *call, int index, int64_t start, int64_t end) {
  give(s, call, index,
       wk_slice(s, call->arguments[0].tensor, call->arguments[2].integer, wk_scalar_int(start),
                wk_scalar_int(end), 1));
}

static bool check_positive(wk_scope *s, const wk_call *call) {
  if (call->arguments[1].integer <= 0)
    wk_fail(s, WK_ERROR_VALUE, "`%s` must be positive, got %" PRId64,
            call->builtin->parameters[1].name, call->arguments[1].integer);
  return wk_ok(s);
}

static void give_parts_of(wk_scope *s, const wk_call *call, int64_t size, int64_t count) {
  for (int i = 0; check_count(s, call, count) && i < count; i++)
    give_part(s, call, i, i * size, (i + 1) * size);
}

static void split(wk_scope *s, const wk_call *call) {
  int64_t length = length_of(s, call);
  int64_t size = wk_lesser(call->arguments[1].integer, length);
  if (length == 0 || check_positive(s, call))
    give_parts_of(s, call, size, length ? wk_ceil_div(length, size) : 1);
}

static void chunk(wk_scope *s, const wk_call *call) {
  int64_t length = length_of(s, call);
  if (!check_positive(s, call)) return;
  int64_t size = wk_ceil_div(length, call->arguments[1].integer);
  give_parts_of(s, call, size, length ? wk_ceil_div(length, size) : call->arguments[1].integer);
}

static void split_with_sizes(wk_scope *s, const wk_call *call) {
  int64_t length = length_of(s, call);
  wk_dims sizes = call->arguments[1].dims;
  int64_t start = 0;
  int i = 0;
  for (; check_count(s, call, sizes.count) && i < sizes.count; start += sizes.values[i++]) {
    if (sizes.values[i] < 0 || sizes.values[i] > length - start) break;
    give_part(s, call, i, start, start + sizes.values[i]);
  }
  if (i < sizes.count || start != length)
    wk_fail(s, WK_ERROR_VALUE, "expected sizes that add up to %" PRId64 ", got %s", length,
            wk_show(sizes).text);
}

static void split_evenly(wk_scope *s, const wk_call *call) {
  int64_t length = length_of(s, call);
  int64_t count = call->arguments[1].integer;
  if (!check_positive(s, call) || !check_count(s, call, count)) return;
  for (int i = 0; i < count; i++)
    give_part(s, call, i, i * (length / count) + wk_lesser(i, length % count),
              (i + 1) * (length / count) + wk_lesser(i + 1, length % count));
}

static void split_at(wk_scope *s, const wk_call *call) {
  int64_t length = length_of(s, call);
  wk_dims places = call->arguments[1].dims;
  for (int i = 0; check_count(s, call, places.count + 1) && i <= places.count; i++)
    give_part(s, call, i, i ? places.values[i - 1] : 0,
              i < places.count ? places.values[i] : length);
}

static void unbind(wk_scope *s, const wk_call *call) {
  wk_tensor *x = call->arguments[0].tensor;
  int dim = wk_wrap_dim(s, call->arguments[1].integer, x->rank);
  for (int i = 0; check_count(s, call, wk_size(x, dim)) && i < call->result_count; i++)
    give(s, call, i, wk_select(s, x, dim, i));
}

static void broadcast(wk_scope *s, const wk_call *call, wk_tensors each) {
  wk_shape shape = wk_broadcast(s, each);
  for (int i = 0; check_count(s, call, each.count) && i < each.count; i++)
    call->results[i] = wk_expand(s, each.values[i], wk_shape_dims(&shape), false);
}

static void broadcast_tensors(wk_scope *s, const wk_call *call) {
  broadcast(s, call, call->arguments[0].tensors);
}

static void meshgrid(wk_scope *s, const wk_call *call) {
  wk_tensors axes = call->arguments[0].tensors;
  const char *indexing = call->arguments[1].string;
  bool swaps = indexing && strcmp(indexing, "xy") == 0 && axes.count > 1;
  for (int i = 0; check_count(s, call, axes.count) && i < axes.count; i++) {
    wk_shape shape = {0};
    for (int d = 0; d < axes.count; d++)
      wk_shape_push(s, &shape, d == (swaps && i < 2 ? 1 - i : i) ? wk_numel(axes.values[i]) : 1);
    call->results[i] = wk_reshape(s, axes.values[i], wk_shape_dims(&shape));
  }
  if (wk_ok(s)) broadcast(s, call, (wk_tensors){call->results, axes.count});
}

/* The running statistics are left alone, and their new values are the last two results. */
static void batch_norm(wk_scope *s, const wk_call *call) {
  const wk_value *a = call->arguments;
  if (!check_count(s, call, 5)) return;
  wk_tensor *mean = call->results[3] = wk_prim_clone(s, a[3].tensor, a[3].tensor->dtype);
  wk_tensor *variance = call->results[4] = wk_prim_clone(s, a[4].tensor, a[4].tensor->dtype);
  wk_triple made = wk_native_batch_norm(s, a[0].tensor, a[1].tensor, a[2].tensor, mean, variance,
                                        a[5].boolean, a[6].real, a[7].real);
  call->results[0] = made.first;
  call->results[1] = made.second;
  call->results[2] = made.third;
}

#define CUT(how, by) how, how == VIEWS, WK_TAKES((TENSOR, self), by, (INT, dim, 0))

const wk_builtin wk_list_builtins[] = {
    {"split.Tensor", split, CUT(VIEWS, (INT, split_size))},
    {"unsafe_split.Tensor", split, CUT(VIEWS, (INT, split_size))},
    {"split_copy.Tensor", split, CUT(COPIES, (INT, split_size))},
    {"split.sizes", split_with_sizes, CUT(VIEWS, (DIMS, split_size))},
    {"split_with_sizes", split_with_sizes, CUT(VIEWS, (DIMS, split_sizes))},
    {"unsafe_split_with_sizes", split_with_sizes, CUT(VIEWS, (DIMS, split_sizes))},
    {"split_with_sizes_copy", split_with_sizes, CUT(COPIES, (DIMS, split_sizes))},
    {"chunk", chunk, CUT(VIEWS, (INT, chunks))},
    {"unsafe_chunk", chunk, CUT(VIEWS, (INT, chunks))},
    {"tensor_split.sections", split_evenly, CUT(VIEWS, (INT, sections))},
    {"tensor_split.indices", split_at, CUT(VIEWS, (DIMS, indices))},
    {"unbind.int", unbind, VIEWS, true, WK_TAKES((TENSOR, self), (INT, dim, 0))},
    {"unbind_copy.int", unbind, COPIES, false, WK_TAKES((TENSOR, self), (INT, dim, 0))},
    {"broadcast_tensors", broadcast_tensors, VIEWS, true, WK_TAKES((TENSORS, tensors))},
    {"meshgrid", meshgrid, VIEWS, true, WK_TAKES((TENSORS, tensors), (STRING, indexing, None))},
    {"meshgrid.indexing", meshgrid, VIEWS, true, WK_TAKES((TENSORS, tensors), (STRING, indexing))},
    {"_native_batch_norm_legit_functional", batch_norm,
     WK_TAKES((TENSOR, input), (TENSOR, weight, None), (TENSOR, bias, None), (TENSOR, running_mean),
              (TENSOR, running_var), (BOOL, training), (FLOAT, momentum), (FLOAT, eps))},
    {NULL},
};
