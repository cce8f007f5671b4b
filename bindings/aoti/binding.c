#include "binding.h"

#include <stdlib.h>

void wk_binding_begin(wk_binding *b, const char *overload) {
  *b = (wk_binding){wk_shim_begin(), wk_op_find(overload)};
  for (int i = 0; i < wk_op_argument_count(b->op); i++)
    wk_op_argument_default(b->op, i, &b->values[i]);
}

/* -1 after a failure. */
static int place_of(wk_binding *b, const char *name) {
  int place = wk_op_find_argument(b->op, name);
  if (place < 0)
    wk_fail(b->call.s, WK_ERROR_UNSUPPORTED, "wick's %s takes no `%s`", wk_op_name(b->op), name);
  return place;
}

void wk_bind(wk_binding *b, const char *name, wk_value value) {
  int place = place_of(b, name);
  if (place >= 0) b->values[place] = value;
}

void wk_bind_tensor(wk_binding *b, const char *name, wk_tensor *x) {
  if (x) wk_bind(b, name, (wk_value){.tensor = x});
}

/* A row serves several overloads, so its kind of argument may be wider than this one's. */
void wk_bind_number(wk_binding *b, const char *name, wk_scalar number) {
  int place = number.dtype ? place_of(b, name) : -1;
  if (place < 0) return;
  wk_value *value = &b->values[place];
  b->integers[place][0] = number.integer;
  switch (wk_op_argument_kind(b->op, place)) {
  case WK_KIND_TENSOR:
    value->tensor = wk_tensor_number(b->call.s, number);
    break;
  case WK_KIND_INT:
    value->integer = number.integer;
    break;
  case WK_KIND_BOOL:
    value->boolean = number.integer;
    break;
  case WK_KIND_FLOAT:
    value->real = number.dtype == WK_FLOAT64 ? number.real : (double)number.integer;
    break;
  case WK_KIND_DIMS:
    value->dims = (wk_dims){b->integers[place], 1};
    break;
  default:
    value->scalar = number;
  }
}

void wk_bind_reals(wk_binding *b, const char *name, const double *values, int64_t count) {
  b->reals = wk_host_alloc(b->call.s, ((size_t)count + 1) * sizeof(wk_scalar));
  if (!b->reals) return;
  for (int i = 0; i < count; i++)
    b->reals[i] = wk_scalar_float(values[i]);
  wk_bind(b, name, (wk_value){.scalars = {b->reals, (int)count}});
}

void wk_bind_flags(wk_binding *b, const char *name, const int32_t *flags, int64_t count) {
  int place = place_of(b, name);
  if (place < 0) return;
  count = wk_lesser(count, WK_SHIM_MOST_FLAGS);
  for (int i = 0; i < count; i++)
    b->integers[place][i] = flags[i];
  b->values[place].dims = wk_shim_dims(b->integers[place], count);
}

void wk_bind_list(wk_binding *b, const char *name, const AtenTensorHandle *handles,
                  const AtenTensorHandle **optionals, int64_t count) {
  b->list = (wk_tensor **)wk_host_alloc(b->call.s, ((size_t)count + 1) * sizeof(wk_tensor *));
  if (!b->list) return;
  for (int i = 0; i < count; i++)
    b->list[i] = wk_shim_optional(handles ? &handles[i] : optionals[i]);
  wk_bind(b, name, (wk_value){.tensors = {b->list, (int)count}});
}

/* A model has planned its memory, so it cannot take another tensor in the place of its `out`. */
AOTITorchError wk_binding_end(wk_binding *b) {
  wk_scope *s = b->call.s;
  wk_tensor *results[WK_COUNT(b->results)] = {NULL};
  wk_op_call(s, b->op, b->values, b->out ? &b->out : NULL, results);
  if (b->out && results[0] != b->out)
    wk_fail(s, WK_ERROR_VALUE, "%s: `out` does not have the result's sizes", wk_op_name(b->op));
  for (int i = 0; i < b->result_count; i++)
    wk_shim_give(s, results[i], b->results[i]);
  free((void *)b->list);
  free(b->reals);
  return wk_shim_end(b->call);
}
