/* Copies between devices. Only dense blocks cross, and the host does any conversion, because a
 * device may lack one of the two dtypes. */
#include "prim/convoy.h"
#include "prim/prim.h"

static bool same_block(const wk_tensor *a, const wk_tensor *b) {
  if (a->dtype != b->dtype || !wk_same_dims(wk_sizes(a), wk_sizes(b))) return false;
  for (int d = 0; d < a->rank; d++)
    if (a->sizes[d] > 1 && a->strides[d] != b->strides[d]) return false;
  return true;
}

static wk_tensor *new_block(wk_scope *s, wk_device *device, const wk_tensor *like) {
  return wk_new_strided(s, device, like->dtype, wk_sizes(like), wk_strides(like));
}

static size_t bytes_of(const wk_tensor *x, int64_t elements) {
  return (size_t)(elements * wk_width(x->dtype));
}

static char *host_data(const wk_tensor *x) {
  return (char *)x->buffer->memory + bytes_of(x, x->offset);
}

static void upload(wk_scope *s, wk_tensor *to, wk_tensor *from) {
  wk_tensor *block = wk_is_dense(to) ? to : wk_new(s, to->device, to->dtype, wk_sizes(to));
  wk_tensor *staged = same_block(block, from) ? from : new_block(s, from->device, block);
  wk_prim_copy(s, staged, from);
  wk_convoy_send(s);
  if (!wk_ok(s)) return;
  to->device->backend->upload(s, block->buffer, bytes_of(block, block->offset), host_data(staged),
                              bytes_of(block, wk_numel(block)));
  wk_prim_copy(s, to, block);
}

static void download(wk_scope *s, wk_tensor *to, wk_tensor *from) {
  wk_tensor *block = wk_is_dense(from) ? from : wk_prim_clone(s, from, from->dtype);
  wk_tensor *staged = same_block(block, to) ? to : new_block(s, to->device, block);
  wk_convoy_send(s);
  if (!wk_ok(s)) return;
  from->device->backend->download(s, block->buffer, bytes_of(block, block->offset),
                                  host_data(staged), bytes_of(block, wk_numel(block)));
  wk_prim_copy(s, to, staged);
}

void wk_prim_transfer(wk_scope *s, wk_tensor *to, wk_tensor *from) {
  if (!wk_ok(s) || wk_numel(to) == 0) return;
  if (!from->device || from->device == to->device) {
    wk_prim_copy(s, to, from);
  } else if (from->device->is_host) {
    upload(s, to, from);
  } else if (to->device->is_host) {
    download(s, to, from);
  } else {
    wk_tensor *between = wk_new(s, wk_device_get(s, "cpu", 0), from->dtype, wk_sizes(from));
    wk_prim_transfer(s, between, from);
    wk_prim_transfer(s, to, between);
  }
}

wk_tensor *wk_tensor_from_host(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                               const void *data) {
  wk_tensor *x = wk_new(s, device, dtype, sizes);
  if (!wk_ok(s) || wk_numel(x) == 0) return x;
  if (!data) return wk_fail(s, WK_ERROR_VALUE, "expected data, got NULL");
  device->backend->upload(s, x->buffer, 0, data, bytes_of(x, wk_numel(x)));
  return x;
}

static bool check_readable(wk_scope *s, const wk_tensor *x) {
  if (!x || x == wk_poison)
    wk_fail(s, WK_ERROR_VALUE, "expected a tensor, got NULL or the result of a failed call");
  return x && wk_check_layout(s, x, "x", false);
}

void wk_tensor_to_host(wk_scope *s, wk_tensor *x, void *data, size_t size_bytes) {
  if (!check_readable(s, x)) return;
  if (size_bytes != bytes_of(x, wk_numel(x)) || (size_bytes && !data)) {
    wk_fail(s, WK_ERROR_VALUE, "expected room for %zu bytes, got %zu", bytes_of(x, wk_numel(x)),
            data ? size_bytes : 0);
  } else if (x->source == WK_SOURCE_CONSTANT) {
    wk_scalar_store(x->value, x->dtype, data);
  } else if (size_bytes) {
    wk_frame frame = wk_frame_open(s);
    x = wk_prim_packed(s, x, x->dtype);
    wk_convoy_send(s);
    if (wk_ok(s))
      x->device->backend->download(s, x->buffer, bytes_of(x, x->offset), data, size_bytes);
    wk_frame_close(s, frame, NULL);
  }
}

wk_scalar wk_tensor_item(wk_scope *s, wk_tensor *x) {
  if (!check_readable(s, x)) return wk_scalar_int(0);
  if (wk_numel(x) != 1)
    wk_fail(s, WK_ERROR_VALUE, "expected one element, got sizes %s", wk_show(wk_sizes(x)).text);
  wk_bits element = {0, 0};
  wk_tensor_to_host(s, x, &element, bytes_of(x, 1));
  return wk_scalar_load(&element, x->dtype);
}
