/* New tensors, views and copies. */
#include "shim.h"

SHIM(AOTITorchError, empty_strided)
(int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t dtype, int32_t device_type,
 int32_t device_index, AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  wk_dtype ours = wk_shim_dtype(call.s, dtype);
  wk_device *device = wk_shim_device(call.s, device_type, device_index);
  wk_tensor *x = wk_empty_strided(call.s, wk_shim_dims(sizes, rank), wk_shim_dims(strides, rank),
                                  ours, device);
  return wk_shim_end_with(call, x, result);
}

/* Pinning only makes copies quicker. */
SHIM(AOTITorchError, empty_strided_pinned)
(int64_t rank, const int64_t *sizes, const int64_t *strides, int32_t dtype, int32_t device_type,
 int32_t device_index, AtenTensorHandle *result) {
  return aoti_torch_empty_strided(rank, sizes, strides, dtype, device_type, device_index, result);
}

/* In elements, from the start of the storage to the end of a view. */
static int64_t reach_of(wk_dims sizes, wk_dims strides, int64_t offset) {
  int64_t reach = offset + 1;
  for (int d = 0; d < sizes.count; d++) {
    if (sizes.values[d] == 0) return 0;
    reach += (sizes.values[d] - 1) * strides.values[d];
  }
  return reach;
}

/* A model never sees an mps buffer's memory, so what it calls data there is one of wick's. */
static wk_buffer *buffer_at(wk_scope *s, wk_device *device, void *data, size_t size_bytes) {
  if (!data) return wk_buffer_create(s, device, size_bytes);
  if (wk_shim_device_type(device) != AOTI_MPS)
    return wk_buffer_adopt(s, device, (uintptr_t)data, size_bytes);
  return wk_buffer_retain(wk_shim_mps_buffer(s, data));
}

SHIM(AOTITorchError, create_tensor_from_blob_v2)
(void *data, int64_t rank, const int64_t *sizes, const int64_t *strides, int64_t offset,
 int32_t dtype, int32_t device_type, int32_t device_index, AtenTensorHandle *result, int32_t layout,
 const uint8_t *metadata, int64_t metadata_bytes) {
  (void)metadata, (void)metadata_bytes;
  wk_shim_call call = wk_shim_begin();
  wk_scope *s = call.s;
  if (layout != 0)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the model has a weight that is packed for oneDNN. Compile it without `freezing`");
  wk_dims shape = wk_shim_dims(sizes, rank);
  wk_dims steps = wk_shim_dims(strides, rank);
  wk_dtype ours = wk_shim_dtype(s, dtype);
  size_t size_bytes = (size_t)reach_of(shape, steps, offset) * wk_dtype_bytes(ours);
  wk_buffer *buffer = buffer_at(s, wk_shim_device(s, device_type, device_index), data, size_bytes);
  wk_tensor *x = wk_tensor_from_buffer(s, buffer, ours, offset, shape, steps);
  wk_buffer_release(buffer);
  return wk_shim_end_with(call, x, result);
}

SHIM(AOTITorchError, create_tensor_from_blob)
(void *data, int64_t rank, const int64_t *sizes, const int64_t *strides, int64_t offset,
 int32_t dtype, int32_t device_type, int32_t device_index, AtenTensorHandle *result) {
  return aoti_torch_create_tensor_from_blob_v2(data, rank, sizes, strides, offset, dtype,
                                               device_type, device_index, result, 0, NULL, 0);
}

/* The offset counts from that of `self`. */
SHIM(AOTITorchError, _reinterpret_tensor)
(AtenTensorHandle self, int64_t rank, const int64_t *sizes, const int64_t *strides, int64_t offset,
 AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  wk_tensor *x = wk_shim_tensor(call.s, self);
  x = wk_tensor_from_buffer(call.s, wk_tensor_buffer(x), wk_tensor_dtype(x),
                            wk_tensor_offset(x) + offset, wk_shim_dims(sizes, rank),
                            wk_shim_dims(strides, rank));
  return wk_shim_end_with(call, x, result);
}

SHIM(AOTITorchError, as_strided)
(AtenTensorHandle self, const int64_t *sizes, const int64_t *strides, AtenTensorHandle *result) {
  int rank = wk_shim_optional(&self) ? wk_tensor_sizes(self->tensor).count : 0;
  return aoti_torch__reinterpret_tensor(self, rank, sizes, strides, 0, result);
}

SHIM(AOTITorchError, _alloc_from_pool)
(AtenTensorHandle self, int64_t offset_bytes, int32_t dtype, int64_t rank, const int64_t *sizes,
 const int64_t *strides, AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  wk_tensor *pool = wk_shim_tensor(call.s, self);
  wk_dtype ours = wk_shim_dtype(call.s, dtype);
  int64_t width = wk_greater((int64_t)wk_dtype_bytes(ours), 1);
  if (offset_bytes % width || wk_tensor_offset(pool))
    wk_fail(call.s, WK_ERROR_VALUE, "expected a whole pool, and a place in it that is aligned");
  wk_tensor *x = wk_tensor_from_buffer(call.s, wk_tensor_buffer(pool), ours, offset_bytes / width,
                                       wk_shim_dims(sizes, rank), wk_shim_dims(strides, rank));
  return wk_shim_end_with(call, x, result);
}

static wk_tensor *copy_of(wk_scope *s, wk_tensor *x) {
  return wk_to_copy(s, x, WK_DTYPE_NONE, NULL, false, WK_FORMAT_PRESERVE);
}

SHIM(AOTITorchError, clone)(AtenTensorHandle self, AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  return wk_shim_end_with(call, copy_of(call.s, wk_shim_tensor(call.s, self)), result);
}

/* Gaps and overlaps stay too, so this copies all that the view spans. */
SHIM(AOTITorchError, clone_preserve_strides)(AtenTensorHandle self, AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  wk_tensor *x = wk_shim_tensor(call.s, self);
  wk_dims sizes = wk_tensor_sizes(x);
  wk_dims strides = wk_tensor_strides(x);
  wk_tensor *span =
      wk_as_strided(call.s, x, WK_DIMS(reach_of(sizes, strides, 0)), WK_DIMS(1), WK_NO_SCALAR);
  return wk_shim_end_with(
      call, wk_as_strided(call.s, copy_of(call.s, span), sizes, strides, WK_NO_SCALAR), result);
}

SHIM(AOTITorchError, copy_)(AtenTensorHandle self, AtenTensorHandle source, int32_t non_blocking) {
  wk_shim_call call = wk_shim_begin();
  wk_copy_(call.s, wk_shim_tensor(call.s, self), wk_shim_tensor(call.s, source), non_blocking);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, tensor_copy_)(AtenTensorHandle source, AtenTensorHandle target) {
  return aoti_torch_copy_(target, source, false);
}

SHIM(AOTITorchError, zero_)(AtenTensorHandle self) {
  wk_shim_call call = wk_shim_begin();
  wk_zero_(call.s, wk_shim_tensor(call.s, self));
  return wk_shim_end(call);
}
