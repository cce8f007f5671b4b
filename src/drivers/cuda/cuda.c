/* The cuda driver: one stream on each device's primary context, through the driver API. */
#include "drivers/cuda/cuda.h"

#include "kernel_texts.h"

#include <stdio.h>
#include <stdlib.h>

enum {
  STREAM_NON_BLOCKING = 1,
  ATTRIBUTE_PROCESSOR_COUNT = 16,
  ATTRIBUTE_MAJOR = 75,
  ATTRIBUTE_MINOR = 76,
  ATTRIBUTE_MAX_GROUP_BYTES = 97,
  FUNCTION_MAX_GROUP_BYTES = 8,
  ERROR_OUT_OF_MEMORY = 2,
  ERROR_NOT_READY = 600,
};

#define FUNCTIONS(X)                                                                               \
  X(int, init, "cuInit", (unsigned))                                                               \
  X(int, version, "cuDriverGetVersion", (int *))                                                   \
  X(int, explain, "cuGetErrorString", (int, const char **))                                        \
  X(int, device_count, "cuDeviceGetCount", (int *))                                                \
  X(int, device, "cuDeviceGet", (int *, int))                                                      \
  X(int, device_name, "cuDeviceGetName", (char *, int, int))                                       \
  X(int, attribute, "cuDeviceGetAttribute", (int *, int, int))                                     \
  X(int, total_memory, "cuDeviceTotalMem_v2", (size_t *, int))                                     \
  X(int, retain_context, "cuDevicePrimaryCtxRetain", (cu_handle *, int))                           \
  X(int, current_context, "cuCtxGetCurrent", (cu_handle *))                                        \
  X(int, set_context, "cuCtxSetCurrent", (cu_handle))                                              \
  X(int, create_stream, "cuStreamCreate", (cu_handle *, unsigned))                                 \
  X(int, finish, "cuStreamSynchronize", (cu_handle))                                               \
  X(int, create_event, "cuEventCreate", (cu_handle *, unsigned))                                   \
  X(int, record_event, "cuEventRecord", (cu_handle, cu_handle))                                    \
  X(int, query_event, "cuEventQuery", (cu_handle))                                                 \
  X(int, finish_event, "cuEventSynchronize", (cu_handle))                                          \
  X(int, time_events, "cuEventElapsedTime", (float *, cu_handle, cu_handle))                       \
  X(int, destroy_event, "cuEventDestroy_v2", (cu_handle))                                          \
  X(int, alloc, "cuMemAlloc_v2", (uintptr_t *, size_t))                                            \
  X(int, release, "cuMemFree_v2", (uintptr_t))                                                     \
  X(int, fill, "cuMemsetD32Async", (uintptr_t, unsigned, size_t, cu_handle))                       \
  X(int, upload, "cuMemcpyHtoDAsync_v2", (uintptr_t, const void *, size_t, cu_handle))             \
  X(int, download, "cuMemcpyDtoHAsync_v2", (void *, uintptr_t, size_t, cu_handle))                 \
  X(int, pointer_attributes, "cuPointerGetAttributes", (unsigned, int *, void **, uintptr_t))      \
  X(int, load_module, "cuModuleLoadData", (cu_handle *, const void *))                             \
  X(int, unload_module, "cuModuleUnload", (cu_handle))                                             \
  X(int, function, "cuModuleGetFunction", (cu_handle *, cu_handle, const char *))                  \
  X(int, set_attribute, "cuFuncSetAttribute", (cu_handle, int, int))                               \
  X(int, map_tensor, "cuTensorMapEncodeTiled",                                                     \
    (void *, int, unsigned, uintptr_t, const uint64_t *, const uint64_t *, const uint32_t *,       \
     const uint32_t *, int, int, int, int))                                                        \
  X(int, launch, "cuLaunchKernel",                                                                 \
    (cu_handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, cu_handle,   \
     const void **, void **))

static struct { FUNCTIONS(WK_FUNCTION_FIELD) } cu;

static int driver_version, nvrtc_version;

struct wk_compiled {
  cu_handle module, function;
  int group_bytes; /* that it has been allowed */
};

bool wk_cuda_check(wk_scope *s, int code, const char *action) {
  if (code == 0) return true;
  const char *reason = NULL;
  cu.explain(code, &reason);
  wk_fail(s, code == ERROR_OUT_OF_MEMORY ? WK_ERROR_MEMORY : WK_ERROR_DEVICE,
          "cuda could not %s: %s (error %d)", action, reason ? reason : "unknown", code);
  return false;
}

int wk_cuda_driver_major(void) {
  return driver_version / 1000;
}

void wk_cuda_enter(const wk_context *context) {
  cu_handle current = NULL;
  cu.current_context(&current);
  if (current != context->context) cu.set_context(context->context);
}

static int count(wk_scope *s, int *gpus) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  if (!nvrtc_version) {
    void *library = wk_library_open((const char *[]){"libcuda.so.1", NULL});
    const char *missing =
        library ? wk_library_bind(library, symbols, WK_COUNT(symbols), &cu) : "libcuda.so.1";
    if (missing) {
      wk_fail(s, WK_ERROR_DEVICE, "the cuda driver cannot start: %s was not found", missing);
      return 0;
    }
    if (!wk_cuda_check(s, cu.init(0), "start")) return 0;
    cu.version(&driver_version);
    wk_cuda_bind_graphs(library);
    nvrtc_version = wk_nvrtc_start(s, wk_cuda_driver_major());
  }
  return wk_ok(s) && wk_cuda_check(s, cu.device_count(gpus), "count its devices") ? *gpus : 0;
}

static wk_context *open_device(wk_scope *s, int index, wk_gpu_facts *facts) {
  int device = 0;
  int major = 0;
  int minor = 0;
  wk_context *context = wk_host_alloc(s, sizeof *context);
  if (!context || !wk_cuda_check(s, cu.device(&device, index), "find the device") ||
      !wk_cuda_check(s, cu.retain_context(&context->context, device), "open the device") ||
      !wk_cuda_check(s, cu.set_context(context->context), "enter the device") ||
      !wk_cuda_check(s, cu.create_stream(&context->stream, STREAM_NON_BLOCKING),
                     "create a stream") ||
      !wk_cuda_check(s, cu.alloc(&context->tickets, sizeof(uint32_t)), "allocate a counter") ||
      !wk_cuda_check(s, cu.fill(context->tickets, 0, 1, context->stream), "clear a counter")) {
    free(context);
    return NULL;
  }
  context->queue = context->stream;
  cu.device_name(facts->name, sizeof facts->name, device);
  cu.total_memory(&facts->memory_bytes, device);
  cu.attribute(&facts->processor_count, ATTRIBUTE_PROCESSOR_COUNT, device);
  cu.attribute(&major, ATTRIBUTE_MAJOR, device);
  cu.attribute(&minor, ATTRIBUTE_MINOR, device);
  cu.attribute(&context->max_group_bytes, ATTRIBUTE_MAX_GROUP_BYTES, device);
  context->processor_count = facts->processor_count;
  context->architecture = 10 * major + minor;
  facts->max_buffer_bytes = facts->memory_bytes;
  facts->max_threads = 1024;
  facts->has_float64 = true;
  facts->follows_addresses = true;
  facts->groups_may_wait = true; /* as NVIDIA's own scans assume, though no manual promises it */
  snprintf(facts->compiler, sizeof facts->compiler, "nvrtc %d sm_%d", nvrtc_version,
           context->architecture);
  return context;
}

uintptr_t wk_cuda_reserve(size_t size_bytes) {
  uintptr_t address = 0;
  return cu.alloc(&address, size_bytes) == 0 ? address : 0;
}

void wk_cuda_map_tensor(wk_scope *s, wk_tensor_map *map, uintptr_t address, const uint64_t sizes[4],
                        const uint64_t strides_bytes[3], const uint32_t box[4]) {
  enum { UINT16 = 1, NOT_INTERLEAVED = 0, SWIZZLE_128 = 3, PROMOTE_128 = 2, FILL_ZERO = 0 };
  static const uint32_t steps[] = {1, 1, 1, 1};
  wk_cuda_check(s,
                cu.map_tensor(map, UINT16, WK_COUNT(steps), address, sizes, strides_bytes, box,
                              steps, NOT_INTERLEAVED, SWIZZLE_128, PROMOTE_128, FILL_ZERO),
                "describe a tensor");
}

static bool alloc(wk_context *context, wk_buffer *buffer) {
  wk_cuda_enter(context);
  buffer->address = wk_cuda_reserve(buffer->capacity_bytes);
  return buffer->address != 0;
}

static void release(wk_context *context, wk_buffer *buffer) {
  wk_cuda_enter(context);
  cu.finish(context->queue);
  cu.release(buffer->address);
}

static void wait_for_stream(wk_scope *s, wk_context *context) {
  wk_cuda_enter(context);
  wk_cuda_check(s, cu.finish(context->stream), "finish its work");
}

/* Memory that CUDA does not know has no type. */
static bool is_page_locked(const void *data) {
  enum { ATTRIBUTE_MEMORY_TYPE = 2 };
  unsigned type = 0;
  cu.pointer_attributes(1, &(int){ATTRIBUTE_MEMORY_TYPE}, &(void *){&type}, (uintptr_t)data);
  return type != 0;
}

/* CUDA stages ordinary memory before it returns, but reads page-locked memory later. */
static void upload(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                   const void *data, size_t size_bytes) {
  wk_cuda_enter(context);
  wk_cuda_check(s, cu.upload(to->address + offset_bytes, data, size_bytes, context->stream),
                "copy to the device");
  if (is_page_locked(data)) wait_for_stream(s, context);
}

static void download(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                     void *data, size_t size_bytes) {
  wk_cuda_enter(context);
  wk_cuda_check(s, cu.download(data, from->address + offset_bytes, size_bytes, context->stream),
                "copy from the device");
  wait_for_stream(s, context);
}

static void unload(wk_context *context, wk_compiled *kernel) {
  wk_cuda_enter(context);
  cu.finish(context->queue);
  if (kernel->module) cu.unload_module(kernel->module);
  free(kernel);
}

static wk_compiled *load(wk_context *context, wk_bytes binary, const char *entry) {
  wk_compiled *kernel = calloc(1, sizeof *kernel);
  if (!kernel) return NULL;
  wk_cuda_enter(context);
  if (cu.load_module(&kernel->module, binary.data) == 0 &&
      cu.function(&kernel->function, kernel->module, entry) == 0)
    return kernel;
  unload(context, kernel);
  return NULL;
}

static wk_compiled *compile(wk_scope *s, wk_context *context, const char *source, const char *entry,
                            wk_bytes *binary) {
  *binary = wk_nvrtc_compile(s, source, entry, context->architecture);
  wk_compiled *kernel = wk_ok(s) ? load(context, *binary, entry) : NULL;
  if (!kernel) wk_fail(s, WK_ERROR_DEVICE, "cuda could not load %s", entry);
  return kernel;
}

static void launch(wk_scope *s, wk_context *context, wk_compiled *kernel, const wk_launch *launch) {
  const void *parameters[WK_MAX_BUFFERS + 2] = {launch->args};
  for (int i = 0; i < launch->buffer_count; i++)
    parameters[i + 1] = &launch->buffers[i]->address;
  parameters[launch->buffer_count + 1] = launch->own_args;
  wk_cuda_enter(context);
  if (launch->group_bytes > kernel->group_bytes &&
      cu.set_attribute(kernel->function, FUNCTION_MAX_GROUP_BYTES, launch->group_bytes) == 0)
    kernel->group_bytes = launch->group_bytes;
  int code =
      wk_cuda_may_start_early(context, launch)
          ? wk_cuda_start_early(context, kernel->function, launch, parameters)
          : cu.launch(kernel->function, (unsigned)launch->groups, 1, 1, (unsigned)launch->threads,
                      1, 1, (unsigned)launch->group_bytes, context->stream, parameters, NULL);
  wk_cuda_check(s, code, "launch a kernel");
}

static void unmark(wk_context *context, wk_mark *mark) {
  wk_cuda_enter(context);
  cu.destroy_event(mark);
}

static wk_mark *mark_stream(wk_scope *s, wk_context *context) {
  cu_handle event = NULL;
  wk_cuda_enter(context);
  if (!wk_cuda_check(s, cu.create_event(&event, 0), "create an event")) return NULL;
  if (wk_cuda_check(s, cu.record_event(event, context->stream), "record an event")) return event;
  unmark(context, event);
  return NULL;
}

static bool reach(wk_scope *s, wk_context *context, wk_mark *mark, bool wait) {
  wk_cuda_enter(context);
  int code = wait ? cu.finish_event(mark) : cu.query_event(mark);
  return code != ERROR_NOT_READY && wk_cuda_check(s, code, "finish its work");
}

static double seconds(wk_scope *s, wk_context *context, wk_mark *from, wk_mark *to) {
  float milliseconds = 0;
  wk_cuda_enter(context);
  wk_cuda_check(s, cu.time_events(&milliseconds, from, to), "time two events");
  return milliseconds * 1e-3;
}

static void *lend_queue(wk_context *context) {
  wk_cuda_enter(context);
  return context->queue;
}

const wk_driver wk_cuda_driver = {
    .name = "cuda",
    .prelude = &wk_text_cuda_prelude,
    .count = count,
    .open = open_device,
    .alloc = alloc,
    .release = release,
    .upload = upload,
    .download = download,
    .compile = compile,
    .load = load,
    .unload = unload,
    .launch = launch,
    .wait = wait_for_stream,
    .mark = mark_stream,
    .reach = reach,
    .seconds = seconds,
    .unmark = unmark,
    .library = "cuBLASLt",
    .matmul = wk_cublas_matmul,
    .convolution_library = "cuDNN",
    .convolution = wk_cudnn_convolution,
    .filter_gradient = wk_cudnn_filter_gradient,
    .attention = wk_cuda_attention,
    .attention_gradient = wk_cuda_attention_gradient,
    .capturing = &wk_cuda_capturing,
    .stream = lend_queue,
};
