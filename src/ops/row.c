/* What happens around every op's body: checking its arguments, and delivering its results. */
#include "ops/ops.h"

#include <string.h>

/* What the tensors of one call have shown so far. */
typedef struct survey {
  wk_device *device;
  const char *sparse; /* the name of a sparse one that the row's first body cannot take */
  bool may_give_sparse;
} survey;

static bool is_optional(const wk_argument *argument) {
  return strcmp(argument->fallback, "None") == 0;
}

static void check_tensor(wk_scope *s, const wk_tensor *x, const char *name, bool joins,
                         survey *seen) {
  if (!x || x == wk_poison) {
    wk_fail(s, WK_ERROR_VALUE, "`%s` is %s", name, x ? "the result of a failed call" : "NULL");
    return;
  }
  if (!joins || !x->device) return;
  if (!seen->device) seen->device = x->device;
  if (x->device != seen->device)
    wk_fail(
        s, WK_ERROR_VALUE,
        "expected all tensors to be on the same device, but `%s` is on %s:%d and another on %s:%d",
        name, x->device->driver, x->device->index, seen->device->driver, seen->device->index);
}

static void check_input(wk_scope *s, const wk_tensor *x, const wk_argument *argument,
                        survey *seen) {
  check_tensor(s, x, argument->name, argument->demand != WK_DEMAND_NOTHING, seen);
  if (argument->demand == WK_DEMAND_SPARSE) {
    seen->may_give_sparse = wk_check_layout(s, x, argument->name, true);
  } else if (x && wk_is_sparse(x)) {
    seen->sparse = argument->name;
    seen->may_give_sparse = true;
  }
}

static bool check_list(wk_scope *s, const void *values, int count, const char *name) {
  if (count < 0 || (count > 0 && !values))
    wk_fail(s, WK_ERROR_VALUE, "`%s` is not a list: it has %d entries at %p", name, count, values);
  return wk_ok(s);
}

static void check_tensors(wk_scope *s, wk_tensors list, const wk_argument *argument, survey *seen) {
  bool are_indices = argument->kind == WK_KIND_INDICES;
  for (int i = 0;
       check_list(s, (const void *)list.values, list.count, argument->name) && i < list.count; i++)
    if (list.values[i] || !are_indices) check_input(s, list.values[i], argument, seen);
}

static void check_argument(wk_scope *s, const wk_argument *argument, const wk_value *value,
                           survey *seen) {
  bool absent = false;
  switch (argument->kind) {
  case WK_KIND_TENSOR:
    absent = !value->tensor;
    if (!absent) check_input(s, value->tensor, argument, seen);
    break;
  case WK_KIND_TENSORS:
  case WK_KIND_INDICES:
    check_tensors(s, value->tensors, argument, seen);
    break;
  case WK_KIND_DIMS:
    check_list(s, value->dims.values, value->dims.count, argument->name);
    break;
  case WK_KIND_SCALARS:
    check_list(s, value->scalars.values, value->scalars.count, argument->name);
    break;
  case WK_KIND_SCALAR:
    absent = !wk_is_dtype(value->scalar.dtype);
    break;
  case WK_KIND_STRING:
    absent = !value->string;
    break;
  case WK_KIND_DTYPE:
    absent = !value->dtype;
    if (!absent && !wk_is_dtype(value->dtype))
      wk_fail(s, WK_ERROR_TYPE, "%d is not a dtype", (int)value->dtype);
    break;
  default:
    break;
  }
  if (absent && !is_optional(argument))
    wk_fail(s, WK_ERROR_VALUE, "`%s` must be given", argument->name);
}

static void check_writable(wk_scope *s, const wk_tensor *x, survey *seen) {
  check_tensor(s, x, "out", true, seen);
  if (!x || !wk_ok(s)) return;
  if (!x->device) wk_fail(s, WK_ERROR_VALUE, "a constant cannot be written to");
  if (wk_is_sparse(x) && !seen->may_give_sparse)
    wk_fail(s, WK_ERROR_VALUE, "dense inputs cannot be written to a sparse output");
}

/* Puts constants in memory, and takes a missing device or dtype from the tensors. */
static void complete(wk_scope *s, const wk_row *row, wk_value *values, wk_device *device,
                     const wk_tensor *out) {
  for (int i = 0; i < row->argument_count; i++) {
    if (row->arguments[i].kind != WK_KIND_DEVICE) continue;
    if (!values[i].device) values[i].device = device ? device : wk_device_get(s, NULL, 0);
    if (!device) device = values[i].device;
  }
  if (!device) wk_fail(s, WK_ERROR_VALUE, "expected a tensor on a device, got only constants");
  for (int i = 0; i < row->argument_count && wk_ok(s); i++) {
    const wk_argument *argument = &row->arguments[i];
    if (argument->kind == WK_KIND_DTYPE && out) {
      if (!values[i].dtype) values[i].dtype = out->dtype;
      /* A norm taken in a complex dtype is real. */
      if (out->dtype != wk_real_dtype(values[i].dtype))
        wk_check_dtype(s, out, "out", values[i].dtype);
    }
    if (argument->kind == WK_KIND_TENSOR && argument->demand == WK_DEMAND_MEMORY &&
        values[i].tensor)
      values[i].tensor = wk_place(s, values[i].tensor, device);
  }
}

static void check_delivery(wk_scope *s, const wk_tensor *result, const wk_tensor *out,
                           bool can_resize) {
  if (!wk_can_cast(result->dtype, out->dtype))
    wk_fail(s, WK_ERROR_TYPE, "a result of %s can't be cast to the output's %s",
            wk_dtype_name(result->dtype), wk_dtype_name(out->dtype));
  if (wk_is_sparse(result) != wk_is_sparse(out))
    wk_fail(s, WK_ERROR_VALUE, "the result is %s, but the output is not",
            wk_is_sparse(result) ? "sparse" : "dense");
  bool fits = wk_same_dims(wk_sizes(result), wk_sizes(out));
  if (fits && !wk_is_sparse(out)) wk_check_distinct(s, out);
  if (!fits && !can_resize)
    wk_fail(s, WK_ERROR_VALUE, "the output has sizes %s, but the result has %s",
            wk_show(wk_sizes(out)).text, wk_show(wk_sizes(result)).text);
}

/* Where the entries stay in their places, whoever shares the values of `out` sees the new ones. */
static wk_tensor *deliver_sparse(wk_scope *s, wk_tensor *result, wk_tensor *out, bool fits) {
  if (result->indices == out->indices) {
    wk_copy_(s, out->values, result->values, false);
    return out;
  }
  result = wk_tensor_from_coo(s, result->indices, wk_cast(s, result->values, out->dtype),
                              wk_sizes(result), result->is_coalesced);
  if (!fits || !wk_ok(s)) return result;
  wk_share_entries(out, result);
  return out;
}

static void deliver(wk_scope *s, int count, wk_tensor **results, wk_tensor *const *outs,
                    bool can_resize) {
  for (int i = 0; i < count; i++)
    if (results[i] != outs[i]) check_delivery(s, results[i], outs[i], can_resize);
  for (int i = 1; i < count; i++)
    if (wk_numel(outs[i]) > 0 && wk_overlap_of(outs[i - 1], outs[i]) == WK_OVERLAP_SAME)
      wk_fail(s, WK_ERROR_VALUE, "two outputs must not overlap");
  for (int i = 0; count > 1 && i < count; i++) /* ATen converts only a lone result */
    if (results[i] != outs[i]) wk_check_dtype(s, outs[i], "out", results[i]->dtype);
  for (int i = 0; i < count && wk_ok(s); i++) {
    if (results[i] == outs[i]) continue;
    bool fits = wk_same_dims(wk_sizes(results[i]), wk_sizes(outs[i]));
    if (wk_is_sparse(outs[i])) {
      results[i] = deliver_sparse(s, results[i], outs[i], fits);
      continue;
    }
    wk_tensor *to = fits ? outs[i] : wk_new_like(s, results[i], outs[i]->device, outs[i]->dtype);
    wk_prim_transfer(s, to, results[i]);
    results[i] = to;
  }
}

static wk_tensor *run_sparse(wk_scope *s, const wk_row *row, const wk_value *values,
                             const char *name) {
  wk_sparse_body *body = wk_sparse_body_of(row);
  if (body) return body(s, row, values);
  return wk_fail(s, WK_ERROR_UNSUPPORTED, "takes only dense tensors, but `%s` is sparse", name);
}

static void run(wk_scope *s, const wk_row *row, const wk_value *given, wk_tensor *const *outs,
                bool can_resize, wk_tensor **results) {
  wk_value values[WK_MAX_ARGUMENTS];
  survey seen = {0};
  memcpy(values, given, (size_t)row->argument_count * sizeof *values);
  for (int i = 0; i < row->argument_count; i++)
    check_argument(s, &row->arguments[i], &values[i], &seen);
  for (int i = 0; outs && i < row->result_count; i++)
    check_writable(s, outs[i], &seen);
  if (row->effect == WK_MUTATES) check_writable(s, values[0].tensor, &seen);
  complete(s, row, values, seen.device, outs ? outs[0] : NULL);
  if (!wk_ok(s)) return;

  s->target = outs ? outs[0] : NULL;
  if (seen.sparse) {
    wk_tensor *result = run_sparse(s, row, values, seen.sparse);
    if (row->result_count) results[0] = result;
  } else {
    row->body(s, values, results);
  }
  if (outs && wk_ok(s)) deliver(s, row->result_count, results, outs, can_resize);
}

void wk_row_call(wk_scope *s, const wk_row *row, const wk_value *values, wk_tensor *const *outs,
                 bool can_resize, wk_tensor **results) {
  if (wk_ok(s)) {
    const char *caller = s->op;
    wk_tensor *callers_target = s->target;
    wk_frame frame = wk_frame_open(s);
    if (!caller) s->op = row->function + strlen("wk_");
    run(s, row, values, outs, can_resize, results);
    wk_frame_close_keeping(s, frame, results, wk_ok(s) ? row->result_count : 0);
    s->op = caller;
    s->target = callers_target;
  }
  for (int i = 0; !wk_ok(s) && i < row->result_count; i++)
    results[i] = wk_poison;
}
