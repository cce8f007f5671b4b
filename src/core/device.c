#include "core/device.h"

#include "core/dtype.h"

void wk_device_init(wk_device *device, size_t total_bytes, size_t max_buffer_bytes) {
  wk_allocator_init(&device->allocator, total_bytes, max_buffer_bytes);
  pthread_mutex_init(&device->generator.lock, NULL);
}

const char *wk_device_driver(const wk_device *device) {
  return device ? device->driver : "none";
}

const char *wk_device_name(const wk_device *device) {
  return device ? device->name : "none";
}

int wk_device_index(const wk_device *device) {
  return device ? device->index : -1;
}

wk_generator *wk_device_generator(wk_device *device) {
  return device ? &device->generator : NULL;
}

bool wk_device_has_dtype(const wk_device *device, wk_dtype dtype) {
  if (!device || !wk_is_dtype(dtype)) return false;
  return device->has_float64 || wk_real_dtype(dtype) != WK_FLOAT64;
}

bool wk_device_check_dtype(wk_scope *s, const wk_device *device, wk_dtype dtype) {
  if (!wk_device_has_dtype(device, dtype))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "%s has no %s: convert to %s first, or use the cpu driver",
            device->name, wk_dtype_name(dtype), wk_is_complex(dtype) ? "complex64" : "float32");
  return wk_ok(s);
}

void wk_device_wait(wk_scope *s, wk_device *device) {
  if (!device) wk_fail(s, WK_ERROR_VALUE, "expected a device, got NULL");
  if (device && wk_ok(s)) device->backend->wait(s, device);
}

void *wk_device_stream(wk_scope *s, wk_device *device) {
  void *stream = device && device->backend->stream ? device->backend->stream(device) : NULL;
  if (!stream)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "expected a device of cuda, got one of %s",
            wk_device_driver(device));
  return stream;
}

wk_buffer *wk_buffer_adopt(wk_scope *s, wk_device *device, uintptr_t address, size_t size_bytes) {
  enum { ALIGNMENT_BYTES = 16 };
  if (size_bytes && !address) wk_fail(s, WK_ERROR_VALUE, "expected data, got NULL");
  if (!(device && device->is_host) && wk_device_stream(s, device) && address % ALIGNMENT_BYTES)
    wk_fail(s, WK_ERROR_VALUE, "expected an address that is a multiple of %d, got %p",
            ALIGNMENT_BYTES, (void *)address);
  return wk_buffer_wrap(s, device, (void *)address, size_bytes);
}
