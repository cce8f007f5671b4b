/* The buffers in which an mps model keeps its weights. It knows each by its address. */
#include "shim.h"

wk_buffer *wk_shim_mps_buffer(wk_scope *s, void *address) {
  wk_buffer *buffer = wk_buffer_find(wk_shim_device(s, AOTI_MPS, 0), (uintptr_t)address);
  if (!buffer) wk_fail(s, WK_ERROR_VALUE, "expected an mps buffer, got %p", address);
  return buffer;
}

static wk_tensor *bytes_of(wk_scope *s, wk_buffer *buffer, size_t offset_bytes, size_t size_bytes) {
  return wk_tensor_from_buffer(s, buffer, WK_UINT8, (int64_t)offset_bytes,
                               WK_DIMS((int64_t)size_bytes), WK_DIMS(1));
}

SHIM(AOTITorchError, mps_malloc)(void **result, size_t size_bytes) {
  wk_shim_call call = wk_shim_begin();
  wk_device *device = wk_shim_device(call.s, AOTI_MPS, 0);
  *result =
      size_bytes ? (void *)wk_buffer_address(wk_buffer_create(call.s, device, size_bytes)) : NULL;
  return wk_shim_end(call);
}

/* Destructors call this, also after a failure, so it cannot use a scope that was lent. */
SHIM(AOTITorchError, mps_free)(void *address) {
  wk_scope *s = wk_scope_open();
  if (address) wk_buffer_release(wk_shim_mps_buffer(s, address));
  AOTITorchError error = wk_ok(s) ? AOTI_SUCCESS : AOTI_FAILURE;
  wk_scope_close(s);
  return error;
}

SHIM(AOTITorchError, mps_memcpy)
(void *to, size_t to_offset_bytes, size_t from_offset_bytes, size_t size_bytes, uint8_t *from) {
  wk_shim_call call = wk_shim_begin();
  wk_scope *s = call.s;
  wk_buffer *source = wk_buffer_borrow(s, from + from_offset_bytes, size_bytes);
  wk_copy_(s, bytes_of(s, wk_shim_mps_buffer(s, to), to_offset_bytes, size_bytes),
           bytes_of(s, source, 0, size_bytes), false);
  wk_buffer_release(source);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, mps_copy_buffer)
(void *from, void *to, size_t size_bytes, size_t from_offset_bytes, size_t to_offset_bytes) {
  wk_shim_call call = wk_shim_begin();
  wk_scope *s = call.s;
  wk_copy_(s, bytes_of(s, wk_shim_mps_buffer(s, to), to_offset_bytes, size_bytes),
           bytes_of(s, wk_shim_mps_buffer(s, from), from_offset_bytes, size_bytes), false);
  return wk_shim_end(call);
}
