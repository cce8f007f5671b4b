/* PyTorch's numbers for dtypes, devices, layouts and memory formats. A dtype that wick lacks has no
 * function here, so a model that uses one is refused at load. */
#include "shim.h"

#include <string.h>

#define DTYPES(X)                                                                                  \
  X(uint8, 0, WK_UINT8)                                                                            \
  X(int8, 1, WK_INT8)                                                                              \
  X(int16, 2, WK_INT16)                                                                            \
  X(int32, 3, WK_INT32)                                                                            \
  X(int64, 4, WK_INT64)                                                                            \
  X(float16, 5, WK_FLOAT16)                                                                        \
  X(float32, 6, WK_FLOAT32)                                                                        \
  X(float64, 7, WK_FLOAT64)                                                                        \
  X(complex64, 9, WK_COMPLEX64)                                                                    \
  X(complex128, 10, WK_COMPLEX128)                                                                 \
  X(bool, 11, WK_BOOL)                                                                             \
  X(bfloat16, 15, WK_BFLOAT16)

#define FORMATS(X)                                                                                 \
  X(contiguous_format, 0, WK_FORMAT_CONTIGUOUS)                                                    \
  X(preserve_format, 1, WK_FORMAT_PRESERVE)                                                        \
  X(channels_last, 2, WK_FORMAT_CHANNELS_LAST)                                                     \
  X(channels_last_3d, 3, WK_FORMAT_CHANNELS_LAST_3D)

#define DEVICES(X) X(cpu, AOTI_CPU, "cpu") X(cuda, AOTI_CUDA, "cuda") X(mps, AOTI_MPS, "metal")

#define CONSTANT(name, number)                                                                     \
  SHIM(int32_t, name)(void) {                                                                      \
    return number;                                                                                 \
  }
#define DTYPE(name, number, ours) CONSTANT(dtype_##name, number)
#define FORMAT(name, number, ours) CONSTANT(memory_format_##name, number)
#define DEVICE(name, number, ours) CONSTANT(device_type_##name, number)
DTYPES(DTYPE)
FORMATS(FORMAT)
DEVICES(DEVICE)
CONSTANT(layout_strided, 0)

#define ENTRY(name, number, ours) [number] = ours,
static const wk_dtype dtypes[] = {DTYPES(ENTRY)};
static const wk_format formats[] = {FORMATS(ENTRY)};
static const char *const drivers[] = {DEVICES(ENTRY)};
#define NAME(name, number, ours) [number] = #name,
static const char *const device_names[] = {DEVICES(NAME)};
#define LOOK_UP(table, number) ((number) >= 0 && (number) < WK_COUNT(table) ? table[number] : 0)

const char *wk_shim_driver(const char *device) {
  for (int i = 0; i < WK_COUNT(drivers); i++)
    if (drivers[i] && strcmp(device, device_names[i]) == 0) return drivers[i];
  return NULL;
}

SHIM(size_t, dtype_element_size)(int32_t dtype) {
  return wk_dtype_bytes(LOOK_UP(dtypes, dtype));
}

wk_dtype wk_shim_dtype(wk_scope *s, int32_t number) {
  wk_dtype dtype = LOOK_UP(dtypes, number);
  if (!dtype) wk_fail(s, WK_ERROR_UNSUPPORTED, "wick lacks PyTorch's dtype number %d", number);
  return dtype;
}

int32_t wk_shim_dtype_number(wk_dtype dtype) {
  int32_t number = WK_COUNT(dtypes) - 1;
  while (number >= 0 && dtypes[number] != dtype)
    number--;
  return number;
}

wk_format wk_shim_format(wk_scope *s, int32_t number) {
  wk_format format = LOOK_UP(formats, number);
  if (!format) wk_fail(s, WK_ERROR_VALUE, "%d is no memory format", number);
  return format;
}

wk_device *wk_shim_device(wk_scope *s, int32_t type, int32_t index) {
  const char *driver = LOOK_UP(drivers, type);
  if (!driver) wk_fail(s, WK_ERROR_UNSUPPORTED, "wick has no driver for device type %d", type);
  return wk_device_get(s, driver, type == AOTI_CPU || index < 0 ? 0 : index);
}

int32_t wk_shim_device_type(const wk_device *device) {
  int32_t type = WK_COUNT(drivers) - 1;
  while (type >= 0 && (!drivers[type] || strcmp(drivers[type], wk_device_driver(device)) != 0))
    type--;
  return type;
}
