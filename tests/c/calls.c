/* The file is all 8-byte words. A list starts with its count, and bytes end with a zero or more. */
#include "calls.h"

#include "core/device.h"
#include "core/scope.h"
#include "gpu/hash.h"
#include "program/mapping.h"

#include <stdlib.h>
#include <string.h>

typedef const int64_t *cursor;
enum { ABSENT, NUMBER, DENSE, SPARSE };

static int64_t take(cursor *at) {
  return *(*at)++;
}

static const void *take_words(cursor *at, int64_t count) {
  *at += count;
  return *at - count;
}

static const void *take_bytes(cursor *at) {
  return take_words(at, take(at) / 8 + 1);
}

static wk_dims take_dims(cursor *at) {
  int count = (int)take(at);
  return (wk_dims){take_words(at, count), count};
}

_Static_assert(sizeof(wk_scalar) == 32, "a scalar is its four words, on a little-endian host");

static const wk_scalar *take_scalars(cursor *at, int64_t count) {
  return take_words(at, 4 * count);
}

static wk_tensor *take_dense(wk_scope *s, cursor *at, wk_device *device) {
  wk_dtype dtype = (wk_dtype)take(at);
  int64_t count = **at / (int64_t)wk_dtype_bytes(dtype);
  wk_tensor *whole = wk_tensor_from_host(s, device, dtype, WK_DIMS(count), take_bytes(at));
  int64_t offset = take(at);
  wk_dims sizes = take_dims(at);
  return wk_tensor_from_buffer(s, wk_tensor_buffer(whole), dtype, offset, sizes, take_dims(at));
}

static wk_tensor *take_sparse(wk_scope *s, cursor *at, wk_device *device) {
  wk_tensor *parts[2];
  for (int i = 0; i < 2; i++) {
    take(at);
    parts[i] = take_dense(s, at, device);
  }
  wk_dims sizes = take_dims(at);
  return wk_tensor_from_coo(s, parts[0], parts[1], sizes, take(at));
}

static wk_tensors take_tensors(wk_scope *s, cursor *at, attempt *a, int64_t count) {
  wk_tensor **list = &a->tensors[a->tensor_count];
  if (a->tensor_count + count > MOST_TENSORS) abort();
  a->tensor_count += (int)count;
  for (int i = 0; i < count; i++) {
    int64_t form = take(at);
    if (form == NUMBER) list[i] = wk_tensor_number(s, *take_scalars(at, 1));
    if (form == DENSE) list[i] = take_dense(s, at, a->device);
    if (form == SPARSE) list[i] = take_sparse(s, at, a->device);
  }
  return (wk_tensors){list, (int)count};
}

static wk_value take_value(wk_scope *s, cursor *at, attempt *a, wk_kind kind) {
  switch (kind) {
  case WK_KIND_TENSOR:
    return (wk_value){.tensor = take_tensors(s, at, a, 1).values[0]};
  case WK_KIND_TENSORS:
  case WK_KIND_INDICES:
    return (wk_value){.tensors = take_tensors(s, at, a, take(at))};
  case WK_KIND_SCALAR:
    return (wk_value){.scalar = *take_scalars(at, 1)};
  case WK_KIND_SCALARS: {
    int count = (int)take(at);
    return (wk_value){.scalars = {take_scalars(at, count), count}};
  }
  case WK_KIND_DIMS:
    return (wk_value){.dims = take_dims(at)};
  case WK_KIND_STRING:
    return (wk_value){.string = take_bytes(at)};
  default: /* one word, whose first bytes serve the narrower members */
    return (wk_value){.integer = take(at)};
  }
}

const call *calls_read(const char *path) {
  static call *calls;
  wk_scope *s = wk_scope_open();
  wk_mapping file = wk_mapping_open(s, path);
  calls = wk_host_alloc(s, (file.size_bytes / 32 + 1) * sizeof(call));
  cursor at = (const void *)file.data;
  for (call *c = calls; wk_ok(s) && (const char *)at < (const char *)file.data + file.size_bytes;
       c++) {
    c->name = take_bytes(&at);
    c->op = wk_op_find(c->name);
    c->copies = (int)take(&at);
    c->arguments = take_bytes(&at);
  }
  wk_scope_close(s);
  return calls;
}

void attempt_prepare(wk_scope *s, attempt *a, const call *c, wk_device *device) {
  *a = (attempt){c, device};
  /* Digests are of bits, and the order of a GPU's atomic sums shows in the last ones. */
  if (device && !device->is_host) wk_scope_set_options(s, WK_DETERMINISTIC);
  wk_value *value = a->values;
  for (int copy = 0; copy < c->copies; copy++) {
    cursor at = c->arguments;
    if (!c->op) *value = take_value(s, &at, a, WK_KIND_TENSORS);
    for (int i = 0; c->op && i < wk_op_argument_count(c->op); i++, value++) {
      wk_kind kind = wk_op_argument_kind(c->op, i);
      if (take(&at))
        *value = take_value(s, &at, a, kind);
      else if (kind == WK_KIND_DEVICE)
        value->device = device;
      else
        wk_op_argument_default(c->op, i, value);
    }
  }
}

static void run_program(wk_scope *s, attempt *a) {
  if (a->program)
    wk_program_reset(s, a->program);
  else
    a->program = wk_program_load(s, a->device, a->call->name, NULL);
  for (int run = 0; run < 3 && wk_ok(s); run++)
    wk_program_run(s, a->program, a->values[0].tensors, &a->results[run], 1);
}

void attempt_run(wk_scope *s, attempt *a) {
  const call *c = a->call;
  if (!c->op)
    run_program(s, a);
  else if (c->copies > 1)
    wk_op_call_each(s, c->op, c->copies, a->values, a->results);
  else
    wk_op_call(s, c->op, a->values, NULL, a->results);
}

static uint64_t digest_of(wk_scope *s, uint64_t digest, wk_tensor *x) {
  if (!x || !wk_ok(s)) return digest;
  if (wk_tensor_is_sparse(x))
    return digest_of(s, digest_of(s, digest, wk_tensor_indices(s, x)), wk_tensor_values(s, x));
  if (!wk_tensor_device(x)) return digest;
  size_t size_bytes = (size_t)wk_tensor_numel(x) * wk_dtype_bytes(wk_tensor_dtype(x));
  void *elements = wk_host_alloc(s, size_bytes);
  wk_tensor_to_host(s, x, elements, size_bytes);
  if (elements) digest = wk_hash(digest, elements, size_bytes);
  free(elements);
  return digest;
}

uint64_t attempt_digest(wk_scope *s, const attempt *a) {
  bool has_values = !a->call->op || !strstr(a->call->name, "empty");
  uint64_t digest = 1;
  for (int i = 0; has_values && i < WK_COUNT(a->results); i++)
    digest = digest_of(s, digest, a->results[i]);
  for (int i = 0; i < a->tensor_count; i++)
    digest = digest_of(s, digest, a->tensors[i]);
  wk_device_wait(s, a->device);
  return wk_ok(s) ? digest : 0;
}
