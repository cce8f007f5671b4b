/* What a model reads of a tensor. Its kernels' arguments come from here, so a tensor that is
 * defined takes no scope. */
#include "core/layout.h"
#include "shim.h"

#include <inttypes.h>

static AOTITorchError refuse_undefined(void) {
  wk_shim_call call = wk_shim_begin();
  wk_shim_tensor(call.s, NULL);
  return wk_shim_end(call);
}

/* A function that stores `value`, which is of the tensor `x`. */
#define ATTRIBUTE(name, type, value)                                                               \
  SHIM(AOTITorchError, name)(AtenTensorHandle self, type * result) {                               \
    const wk_tensor *x = wk_shim_optional(&self);                                                  \
    if (x) *result = (value);                                                                      \
    return x ? AOTI_SUCCESS : refuse_undefined();                                                  \
  }

static int64_t width_of(const wk_tensor *x) {
  return (int64_t)wk_dtype_bytes(wk_tensor_dtype(x));
}

static int64_t storage_bytes(const wk_tensor *x) {
  return (int64_t)wk_buffer_bytes(wk_tensor_buffer(x));
}

/* For mps it stands for the whole buffer, and the model passes the offset beside it. */
static void *address_of(const wk_tensor *x) {
  bool is_whole = wk_shim_device_type(wk_tensor_device(x)) == AOTI_MPS;
  int64_t offset_bytes = is_whole ? 0 : wk_tensor_offset(x) * width_of(x);
  return (void *)(wk_buffer_address(wk_tensor_buffer(x)) + (uintptr_t)offset_bytes);
}

ATTRIBUTE(get_data_ptr, void *, address_of(x))
ATTRIBUTE(get_dim, int64_t, wk_tensor_sizes(x).count)
ATTRIBUTE(get_numel, int64_t, wk_tensor_numel(x))
ATTRIBUTE(get_sizes, int64_t *, (int64_t *)wk_tensor_sizes(x).values)
ATTRIBUTE(get_strides, int64_t *, (int64_t *)wk_tensor_strides(x).values)
ATTRIBUTE(get_storage_offset, int64_t, wk_tensor_offset(x))
ATTRIBUTE(get_storage_size, int64_t, storage_bytes(x))
ATTRIBUTE(get_storage_numel, int64_t, storage_bytes(x) / width_of(x))
ATTRIBUTE(get_dtype, int32_t, wk_shim_dtype_number(wk_tensor_dtype(x)))
ATTRIBUTE(get_device_type, int32_t, wk_shim_device_type(wk_tensor_device(x)))
ATTRIBUTE(get_device_index, int32_t,
          wk_shim_device_type(wk_tensor_device(x)) == AOTI_CPU
              ? -1
              : wk_device_index(wk_tensor_device(x)))
ATTRIBUTE(get_layout, int32_t, wk_tensor_is_sparse(x))
ATTRIBUTE(is_contiguous, bool, wk_is_contiguous(x))

SHIM(AOTITorchError, is_defined)(AtenTensorHandle self, bool *result) {
  *result = wk_shim_optional(&self) != NULL;
  return AOTI_SUCCESS;
}

static AOTITorchError pick(wk_dims list_of(const wk_tensor *), AtenTensorHandle self, int64_t dim,
                           int64_t *result) {
  wk_shim_call call = wk_shim_begin();
  wk_dims list = list_of(wk_shim_tensor(call.s, self));
  if (dim >= -list.count && dim < list.count)
    *result = list.values[dim < 0 ? dim + list.count : dim];
  else
    wk_fail(call.s, WK_ERROR_INDEX, "a tensor of %d dimensions has no dimension %" PRId64,
            list.count, dim);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, get_size)(AtenTensorHandle self, int64_t dim, int64_t *result) {
  return pick(wk_tensor_sizes, self, dim, result);
}

SHIM(AOTITorchError, get_stride)(AtenTensorHandle self, int64_t dim, int64_t *result) {
  return pick(wk_tensor_strides, self, dim, result);
}

static AOTITorchError read_item(AtenTensorHandle self, wk_dtype dtype, void *result) {
  wk_shim_call call = wk_shim_begin();
  wk_tensor *x = wk_to_copy(call.s, wk_shim_tensor(call.s, self), WK_DTYPE_NONE,
                            wk_device_get(call.s, "cpu", 0), false, WK_FORMAT_NONE);
  x = wk_to_copy(call.s, x, dtype, NULL, false, WK_FORMAT_NONE);
  wk_tensor_to_host(call.s, x, result, wk_dtype_bytes(dtype));
  return wk_shim_end(call);
}

static AOTITorchError hold_item(const void *value, wk_dtype dtype, AtenTensorHandle *result) {
  wk_shim_call call = wk_shim_begin();
  wk_device *host = wk_device_get(call.s, "cpu", 0);
  return wk_shim_end_with(call, wk_tensor_from_host(call.s, host, dtype, WK_NO_DIMS, value),
                          result);
}

#define ITEM(name, type, dtype)                                                                    \
  WK_API AOTITorchError aoti_torch_item_##name(AtenTensorHandle self, type *result) {              \
    return read_item(self, dtype, result);                                                         \
  }                                                                                                \
  WK_API AOTITorchError aoti_torch_scalar_to_tensor_##name(type value, AtenTensorHandle *result) { \
    return hold_item(&value, dtype, result);                                                       \
  }
ITEM(bool, bool, WK_BOOL)
ITEM(uint8, uint8_t, WK_UINT8)
ITEM(int8, int8_t, WK_INT8)
ITEM(int16, int16_t, WK_INT16)
ITEM(int32, int32_t, WK_INT32)
ITEM(int64, int64_t, WK_INT64)
ITEM(float32, float, WK_FLOAT32)
ITEM(float64, double, WK_FLOAT64)

typedef struct Half Half;
typedef struct BFloat16 BFloat16;

SHIM(AOTITorchError, item_float16)(AtenTensorHandle self, Half *result) {
  return read_item(self, WK_FLOAT16, result);
}

SHIM(AOTITorchError, item_bfloat16)(AtenTensorHandle self, BFloat16 *result) {
  return read_item(self, WK_BFLOAT16, result);
}
