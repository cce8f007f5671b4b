#include "core/tensor.h"

#include "core/device.h"
#include "core/layout.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Leaves room for 16-byte elements, so that byte counts cannot overflow either. */
static const int64_t max_elements = INT64_MAX / 32;

static wk_tensor poison = {
    .source = WK_SOURCE_CONSTANT,
    .dtype = WK_FLOAT32,
    .sizes = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1},
};
wk_tensor *const wk_poison = &poison;

wk_shown wk_show(wk_dims sizes) {
  wk_shown shown = {"["};
  size_t used = 1;
  for (int d = 0; d < sizes.count && used < sizeof shown.text - 32; d++)
    used += (size_t)snprintf(shown.text + used, 24, "%s%" PRId64, d ? ", " : "", sizes.values[d]);
  shown.text[used] = ']';
  return shown;
}

wk_shape wk_shape_of(const wk_tensor *x) {
  wk_shape shape = {.rank = x->rank};
  memcpy(shape.sizes, x->sizes, (size_t)x->rank * sizeof(int64_t));
  return shape;
}

static bool check_rank(wk_scope *s, int rank) {
  if (rank < 0 || rank > WK_MAX_RANK)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "a tensor can have at most %d dimensions, got %d", WK_MAX_RANK,
            rank);
  return wk_ok(s);
}

void wk_shape_push(wk_scope *s, wk_shape *shape, int64_t size) {
  if (check_rank(s, shape->rank + 1)) shape->sizes[shape->rank++] = size;
}

static bool check_sizes_within(wk_scope *s, wk_dims sizes, int64_t most_elements) {
  if (!check_rank(s, sizes.count)) return false;
  int64_t product = 1;
  for (int d = 0; d < sizes.count; d++) {
    if (sizes.values[d] < 0)
      wk_fail(s, WK_ERROR_VALUE, "sizes must not be negative, got %s", wk_show(sizes).text);
    if (__builtin_mul_overflow(product, wk_greater(sizes.values[d], 1), &product) ||
        product > most_elements)
      wk_fail(s, WK_ERROR_VALUE, "a tensor of sizes %s is too large", wk_show(sizes).text);
  }
  return wk_ok(s);
}

bool wk_check_sizes(wk_scope *s, wk_dims sizes) {
  return check_sizes_within(s, sizes, max_elements);
}

bool wk_check_sparse_sizes(wk_scope *s, wk_dims sizes) {
  return check_sizes_within(s, sizes, INT64_MAX);
}

/* How many elements of storage a view reaches, counted from its offset. */
static int64_t checked_span(wk_scope *s, wk_dims sizes, wk_dims strides) {
  if (sizes.count != strides.count)
    wk_fail(s, WK_ERROR_VALUE, "got %d sizes and %d strides", sizes.count, strides.count);
  if (!wk_check_sizes(s, sizes) || wk_product(sizes) == 0) return 0;
  int64_t span = 1;
  for (int d = 0; d < sizes.count; d++) {
    int64_t reach = 0;
    if (strides.values[d] < 0 ||
        __builtin_mul_overflow(sizes.values[d] - 1, strides.values[d], &reach) ||
        reach > max_elements - span) {
      wk_fail(s, WK_ERROR_VALUE, "strides %s are negative or too large", wk_show(strides).text);
      return 0;
    }
    span += reach;
  }
  return span;
}

static bool check_dtype(wk_scope *s, const wk_device *device, wk_dtype dtype) {
  if (!wk_is_dtype(dtype)) wk_fail(s, WK_ERROR_TYPE, "%d is not a dtype", (int)dtype);
  return wk_ok(s) && (!device || wk_device_check_dtype(s, device, dtype));
}

/* Takes over one reference to `buffer`, whatever happens. */
static wk_tensor *make(wk_scope *s, wk_source source, wk_buffer *buffer, wk_dtype dtype,
                       int64_t offset, wk_dims sizes, const int64_t *strides) {
  wk_tensor *x = check_rank(s, sizes.count) ? malloc(sizeof *x) : NULL;
  if (!x) {
    wk_buffer_release(buffer);
    return wk_fail(s, WK_ERROR_MEMORY, "out of host memory: cannot make a tensor");
  }
  atomic_init(&x->references, 1);
  x->source = source;
  x->dtype = dtype;
  x->is_number = x->is_literal = false;
  x->value = WK_NO_SCALAR;
  x->device = buffer ? buffer->device : NULL;
  x->buffer = buffer;
  x->offset = offset;
  x->rank = sizes.count;
  for (int d = 0; d < sizes.count; d++) {
    x->sizes[d] = sizes.values[d];
    x->strides[d] = strides[d];
  }
  return wk_scope_hold(s, x);
}

wk_tensor *wk_new_strided(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                          wk_dims strides) {
  int64_t span = checked_span(s, sizes, strides);
  if (!check_dtype(s, device, dtype)) return wk_poison;
  wk_buffer *buffer = wk_buffer_create(s, device, (size_t)(span * wk_width(dtype)));
  return make(s, WK_SOURCE_MEMORY, buffer, dtype, 0, sizes, strides.values);
}

wk_tensor *wk_new(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes) {
  if (!wk_check_sizes(s, sizes)) return wk_poison;
  int64_t strides[WK_MAX_RANK];
  wk_contiguous_strides(sizes, strides);
  return wk_new_strided(s, device, dtype, sizes, (wk_dims){strides, sizes.count});
}

wk_tensor *wk_tensor_from_buffer(wk_scope *s, wk_buffer *buffer, wk_dtype dtype, int64_t offset,
                                 wk_dims sizes, wk_dims strides) {
  if (!buffer) return wk_fail(s, WK_ERROR_VALUE, "expected a buffer, got NULL");
  int64_t span = checked_span(s, sizes, strides);
  if (!check_dtype(s, buffer->device, dtype)) return wk_poison;
  if (offset < 0 || offset > max_elements ||
      (span && (size_t)((offset + span) * wk_width(dtype)) > buffer->size_bytes))
    return wk_fail(s, WK_ERROR_VALUE,
                   "sizes %s, strides %s and offset %" PRId64 " of %s are out of bounds for a "
                   "buffer of %zu bytes",
                   wk_show(sizes).text, wk_show(strides).text, offset, wk_dtype_name(dtype),
                   buffer->size_bytes);
  return make(s, WK_SOURCE_MEMORY, wk_buffer_retain(buffer), dtype, offset, sizes, strides.values);
}

wk_tensor *wk_restride(wk_scope *s, const wk_tensor *x, int64_t offset, wk_dims sizes,
                       const int64_t *strides) {
  wk_tensor *y = make(s, x->source, wk_buffer_retain(x->buffer), x->dtype, offset, sizes, strides);
  if (y != wk_poison) y->value = x->value;
  return y;
}

wk_tensor *wk_only_dims(wk_scope *s, const wk_tensor *x, unsigned dims) {
  wk_shape shape = {0};
  int64_t strides[WK_MAX_RANK];
  for (int d = 0; d < x->rank; d++) {
    if (!(dims >> d & 1)) continue;
    strides[shape.rank] = x->strides[d];
    shape.sizes[shape.rank++] = x->sizes[d];
  }
  return wk_restride(s, x, x->offset, wk_shape_dims(&shape), strides);
}

wk_tensor *wk_positions(wk_scope *s, int64_t offset, wk_dims sizes, const int64_t *strides) {
  return make(s, WK_SOURCE_POSITION, NULL, WK_INT64, offset, sizes, strides);
}

wk_tensor *wk_tensor_constant(wk_scope *s, wk_scalar value, wk_dtype dtype) {
  if (!wk_is_dtype(value.dtype)) return wk_fail(s, WK_ERROR_VALUE, "expected a number, got None");
  if (!check_dtype(s, NULL, dtype)) return wk_poison;
  wk_tensor *x = make(s, WK_SOURCE_CONSTANT, NULL, dtype, 0, WK_NO_DIMS, NULL);
  if (x != wk_poison) x->value = value;
  return x;
}

wk_tensor *wk_tensor_number(wk_scope *s, wk_scalar value) {
  wk_tensor *x = wk_tensor_constant(s, value, value.dtype);
  if (x != wk_poison) x->is_number = true;
  return x;
}

bool wk_check_layout(wk_scope *s, const wk_tensor *x, const char *name, bool is_sparse) {
  if (!x || x == wk_poison)
    wk_fail(s, WK_ERROR_VALUE, "`%s` is %s", name, x ? "the result of a failed call" : "NULL");
  else if (wk_is_sparse(x) != is_sparse)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "expected `%s` to be %s", name,
            is_sparse ? "sparse, got a dense tensor" : "dense, got a sparse tensor");
  return x && wk_ok(s);
}

static bool check_entries(wk_scope *s, const wk_tensor *indices, const wk_tensor *values,
                          wk_dims sizes) {
  if (!wk_check_layout(s, indices, "indices", false) ||
      !wk_check_layout(s, values, "values", false) || !wk_check_sparse_sizes(s, sizes))
    return false;
  if (indices->dtype != WK_INT64)
    wk_fail(s, WK_ERROR_TYPE, "`indices` must be int64, got %s", wk_dtype_name(indices->dtype));
  bool fit = indices->rank == 2 && values->rank > 0 && indices->sizes[1] == values->sizes[0] &&
             indices->sizes[0] + values->rank - 1 == sizes.count;
  for (int d = 1; fit && d < values->rank; d++)
    fit = values->sizes[d] == sizes.values[sizes.count - values->rank + d];
  if (!fit)
    wk_fail(s, WK_ERROR_VALUE, "indices of sizes %s and values of sizes %s do not make sizes %s",
            wk_show(wk_sizes(indices)).text, wk_show(wk_sizes(values)).text, wk_show(sizes).text);
  if (indices->device != values->device)
    wk_fail(s, WK_ERROR_VALUE, "expected `indices` and `values` to be on the same device");
  return wk_ok(s);
}

wk_tensor *wk_tensor_from_coo(wk_scope *s, wk_tensor *indices, wk_tensor *values, wk_dims sizes,
                              bool is_coalesced) {
  if (!check_entries(s, indices, values, sizes)) return wk_poison;
  const int64_t no_strides[WK_MAX_RANK] = {0};
  wk_tensor *x = make(s, WK_SOURCE_ENTRIES, NULL, values->dtype, 0, sizes, no_strides);
  if (x == wk_poison) return x;
  x->device = values->device;
  x->indices = wk_tensor_retain(indices);
  x->values = wk_tensor_retain(values);
  x->is_coalesced = is_coalesced;
  return x;
}

void wk_share_entries(wk_tensor *to, const wk_tensor *from) {
  wk_tensor *old_indices = to->indices;
  wk_tensor *old_values = to->values;
  to->indices = wk_tensor_retain(from->indices);
  to->values = wk_tensor_retain(from->values);
  to->is_coalesced = from->is_coalesced;
  wk_tensor_release(old_indices);
  wk_tensor_release(old_values);
}

wk_tensor *wk_tensor_indices(wk_scope *s, wk_tensor *x) {
  if (!wk_check_layout(s, x, "x", true)) return wk_poison;
  return wk_scope_hold(s, wk_tensor_retain(x->indices));
}

wk_tensor *wk_tensor_values(wk_scope *s, wk_tensor *x) {
  if (!wk_check_layout(s, x, "x", true)) return wk_poison;
  return wk_scope_hold(s, wk_tensor_retain(x->values));
}

wk_tensor *wk_tensor_retain(wk_tensor *x) {
  if (x && x != wk_poison) atomic_fetch_add_explicit(&x->references, 1, memory_order_relaxed);
  return x;
}

void wk_tensor_release(wk_tensor *x) {
  if (!x || x == wk_poison || atomic_fetch_sub(&x->references, 1) > 1) return;
  if (wk_is_sparse(x)) {
    wk_tensor_release(x->indices);
    wk_tensor_release(x->values);
  }
  wk_buffer_release(x->buffer);
  free(x);
}

wk_dtype wk_tensor_dtype(const wk_tensor *x) {
  return x ? x->dtype : WK_DTYPE_NONE;
}

wk_device *wk_tensor_device(const wk_tensor *x) {
  return x ? x->device : NULL;
}

wk_buffer *wk_tensor_buffer(const wk_tensor *x) {
  return x ? x->buffer : NULL;
}

int64_t wk_tensor_offset(const wk_tensor *x) {
  return x ? x->offset : 0;
}

wk_dims wk_tensor_sizes(const wk_tensor *x) {
  return x ? wk_sizes(x) : WK_NO_DIMS;
}

wk_dims wk_tensor_strides(const wk_tensor *x) {
  return x ? wk_strides(x) : WK_NO_DIMS;
}

int64_t wk_tensor_numel(const wk_tensor *x) {
  return x ? wk_numel(x) : 0;
}

bool wk_tensor_is_sparse(const wk_tensor *x) {
  return x && wk_is_sparse(x);
}

bool wk_tensor_is_coalesced(const wk_tensor *x) {
  return x && wk_is_sparse(x) && x->is_coalesced;
}
