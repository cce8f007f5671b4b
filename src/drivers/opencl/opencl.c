/* The opencl driver. */
#include "drivers/drivers.h"
#include "drivers/opencl/api.h"
#include "kernel_texts.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 16, MAX_DEVICES = 64 };

struct wk_context {
  cl_handle device, context, queue;
  char options[128];
};

static struct { WK_OPENCL_FUNCTIONS(WK_FUNCTION_FIELD) } cl;

static cl_handle devices[MAX_DEVICES];
static unsigned device_count, gpu_count;

static bool check(wk_scope *s, int code, const char *action) {
  bool memory = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
  if (code)
    wk_fail(s, memory ? WK_ERROR_MEMORY : WK_ERROR_DEVICE, "opencl could not %s: %serror %d",
            action, memory ? "out of memory, " : "", code);
  return code == 0;
}

static void list_devices(uint64_t types) {
  cl_handle platforms[MAX_PLATFORMS];
  unsigned platform_count = 0;
  if (cl.platforms(MAX_PLATFORMS, platforms, &platform_count) != 0) return;
  for (unsigned i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
    cl_handle found[MAX_DEVICES];
    unsigned count = 0;
    if (cl.devices(platforms[i], 0xFFFFFFFF, MAX_DEVICES, found, &count) != 0) continue;
    for (unsigned j = 0; j < count && j < MAX_DEVICES && device_count < MAX_DEVICES; j++) {
      uint64_t type = 0;
      cl.device_info(found[j], CL_DEVICE_TYPE, sizeof type, &type, NULL);
      if ((type & CL_DEVICE_TYPE_GPU) == types) devices[device_count++] = found[j];
    }
  }
}

static int count(wk_scope *s, int *gpus) {
  static const char *const names[] = {"libOpenCL.so.1", "libOpenCL.so",
                                      "/System/Library/Frameworks/OpenCL.framework/OpenCL", NULL};
  static const char *const symbols[] = {WK_OPENCL_FUNCTIONS(WK_FUNCTION_SYMBOL)};
  if (device_count == 0) {
    /* An implementation that is preloaded, as Oclgrind's is, stands in for the system's loader. */
    void *library = wk_library_providing(symbols[0]);
    if (!library) library = wk_library_open(names);
    const char *missing =
        library ? wk_library_bind(library, symbols, WK_COUNT(symbols), &cl) : names[0];
    if (missing) {
      wk_fail(s, WK_ERROR_DEVICE, "the opencl driver cannot start: %s was not found", missing);
      return 0;
    }
    list_devices(CL_DEVICE_TYPE_GPU);
    gpu_count = device_count;
    list_devices(0);
  }
  if (device_count == 0) wk_fail(s, WK_ERROR_DEVICE, "the opencl driver found no device");
  *gpus = (int)gpu_count;
  return (int)device_count;
}

static void describe(wk_context *context, bool is_gpu, wk_gpu_facts *facts) {
  char extensions[16384] = "";
  char version[96] = "";
  uint64_t memory_bytes = 0;
  uint64_t max_buffer_bytes = 0;
  uint64_t arithmetic = 0;
  unsigned units = 1;
#define ASK(what, answer) cl.device_info(context->device, what, sizeof(answer), &(answer), NULL)
  ASK(CL_DEVICE_NAME, facts->name);
  ASK(CL_DRIVER_VERSION, version);
  ASK(CL_DEVICE_EXTENSIONS, extensions);
  ASK(CL_DEVICE_GLOBAL_MEM_SIZE, memory_bytes);
  ASK(CL_DEVICE_MAX_MEM_ALLOC_SIZE, max_buffer_bytes);
  ASK(CL_DEVICE_SINGLE_FP_CONFIG, arithmetic);
  ASK(CL_DEVICE_MAX_COMPUTE_UNITS, units);
  facts->memory_bytes = memory_bytes;
  facts->max_buffer_bytes = max_buffer_bytes;
  facts->processor_count = (int)units;
  facts->has_float64 =
      strstr(extensions, "cl_khr_fp64") && strstr(extensions, "cl_khr_int64_base_atomics");
  bool exact = arithmetic & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT;
  snprintf(context->options, sizeof context->options, "-cl-std=CL1.2 -w -DHAS_F64=%d -DIS_GPU=%d%s",
           facts->has_float64, is_gpu, exact ? " -cl-fp32-correctly-rounded-divide-sqrt" : "");
  snprintf(facts->compiler, sizeof facts->compiler, "opencl %s %s %s", facts->name, version,
           context->options);
}

static wk_context *open_device(wk_scope *s, int index, wk_gpu_facts *facts) {
  wk_context *context = wk_host_alloc(s, sizeof *context);
  if (!context) return NULL;
  int code = 0;
  context->device = devices[index];
  context->context = cl.context(NULL, 1, &context->device, NULL, NULL, &code);
  if (code == 0)
    context->queue = cl.queue(context->context, context->device, CL_QUEUE_PROFILING_ENABLE, &code);
  if (!check(s, code, "open the device")) {
    if (context->context) cl.release_context(context->context);
    free(context);
    return NULL;
  }
  describe(context, (unsigned)index < gpu_count, facts);
  return context;
}

static bool alloc(wk_context *context, wk_buffer *buffer) {
  buffer->memory =
      cl.buffer(context->context, CL_MEM_READ_WRITE, buffer->capacity_bytes, NULL, NULL);
  return buffer->memory != NULL;
}

static void release(wk_context *context, wk_buffer *buffer) {
  (void)context;
  cl.release_buffer(buffer->memory);
}

static void upload(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                   const void *data, size_t size_bytes) {
  check(s,
        cl.write(context->queue, to->memory, true, offset_bytes, size_bytes, data, 0, NULL, NULL),
        "copy to the device");
}

static void download(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                     void *data, size_t size_bytes) {
  check(s,
        cl.read(context->queue, from->memory, true, offset_bytes, size_bytes, data, 0, NULL, NULL),
        "copy from the device");
}

/* NVIDIA's compiler ignores the directive that begins a user's text, so its line numbers are mended
 * here. The new place is never longer than the old. */
static void renumber(char *log, const char *source) {
  static const char place[] = "<kernel>:";
  const char *directive = strstr(source, WK_USER_TEXT_BEGINS);
  if (!directive) return;
  long skipped = 1;
  for (const char *at = source; at < directive; at++)
    skipped += *at == '\n';
  for (char *at = strstr(log, place); at; at = strstr(at + 1, place)) {
    char *rest = NULL;
    long line = strtol(at + strlen(place), &rest, 10);
    if (line <= skipped) continue;
    int length = snprintf(at, (size_t)(rest - at), "source:%ld", line - skipped);
    memmove(at + length, rest, strlen(rest) + 1);
  }
}

static void fail_with_log(wk_scope *s, wk_context *context, cl_handle program, const char *source,
                          const char *entry) {
  size_t size_bytes = 0;
  cl.build_info(program, context->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size_bytes);
  char *log = wk_host_alloc(s, size_bytes + 1);
  if (!log) return;
  cl.build_info(program, context->device, CL_PROGRAM_BUILD_LOG, size_bytes, log, NULL);
  renumber(log, source);
  wk_fail(s, WK_ERROR_DEVICE, "opencl could not compile %s: %s", entry, log);
  free(log);
}

static wk_bytes binary_of(cl_handle program) {
  size_t size_bytes = 0;
  cl.program_info(program, CL_PROGRAM_BINARY_SIZES, sizeof size_bytes, &size_bytes, NULL);
  void *data = size_bytes ? malloc(size_bytes) : NULL;
  if (data && cl.program_info(program, CL_PROGRAM_BINARIES, sizeof data, (void *)&data, NULL) == 0)
    return (wk_bytes){data, size_bytes};
  free(data);
  return (wk_bytes){NULL, 0};
}

/* A kernel keeps its program alive. */
static wk_compiled *compile(wk_scope *s, wk_context *context, const char *source, const char *entry,
                            wk_bytes *binary) {
  int code = 0;
  cl_handle program = cl.from_source(context->context, 1, &source, NULL, &code);
  if (!check(s, code, "take a kernel's source")) return NULL;
  cl_handle kernel = NULL;
  if (cl.build(program, 1, &context->device, context->options, NULL, NULL) == 0)
    kernel = cl.kernel(program, entry, NULL);
  if (kernel)
    *binary = binary_of(program);
  else
    fail_with_log(s, context, program, source, entry);
  cl.release_program(program);
  return kernel;
}

static wk_compiled *load(wk_context *context, wk_bytes binary, const char *entry) {
  cl_handle program = cl.from_binary(context->context, 1, &context->device, &binary.size_bytes,
                                     &binary.data, NULL, NULL);
  if (!program) return NULL;
  bool built = cl.build(program, 1, &context->device, context->options, NULL, NULL) == 0;
  cl_handle kernel = built ? cl.kernel(program, entry, NULL) : NULL;
  cl.release_program(program);
  return kernel;
}

static void unload(wk_context *context, wk_compiled *kernel) {
  (void)context;
  cl.release_kernel(kernel);
}

static void launch(wk_scope *s, wk_context *context, wk_compiled *kernel, const wk_launch *launch) {
  int code = cl.set_argument(kernel, 0, launch->args_bytes, launch->args);
  for (int i = 0; i < launch->buffer_count && code == 0; i++)
    code = cl.set_argument(kernel, (unsigned)i + 1, sizeof(cl_handle),
                           (const void *)&launch->buffers[i]->memory);
  size_t threads = (size_t)launch->threads;
  size_t total = threads * (size_t)launch->groups;
  if (code == 0) code = cl.launch(context->queue, kernel, 1, NULL, &total, &threads, 0, NULL, NULL);
  check(s, code, "launch a kernel");
}

static void wait_for_queue(wk_scope *s, wk_context *context) {
  check(s, cl.finish(context->queue), "finish its work");
}

/* Without the flush, work before the marker might never start. */
static wk_mark *mark_queue(wk_scope *s, wk_context *context) {
  cl_handle event = NULL;
  if (!check(s, cl.marker(context->queue, 0, NULL, &event), "record an event")) return NULL;
  cl.flush(context->queue);
  return event;
}

/* A negative status is an error's code. */
static bool reach(wk_scope *s, wk_context *context, wk_mark *mark, bool wait) {
  (void)context;
  int status = CL_COMPLETE;
  int code =
      wait ? cl.finish_events(1, &(cl_handle){mark})
           : cl.event_info(mark, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
  return check(s, status < 0 ? status : code, "finish its work") && status == CL_COMPLETE;
}

static int64_t nanoseconds_at(wk_scope *s, wk_mark *mark) {
  int64_t time = 0;
  check(s, cl.event_time(mark, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL),
        "time an event");
  return time;
}

static double seconds(wk_scope *s, wk_context *context, wk_mark *from, wk_mark *to) {
  (void)context;
  return (double)(nanoseconds_at(s, to) - nanoseconds_at(s, from)) * 1e-9;
}

static void unmark(wk_context *context, wk_mark *mark) {
  (void)context;
  cl.release_event(mark);
}

const wk_driver wk_opencl_driver = {
    .name = "opencl",
    .prelude = &wk_text_opencl_prelude,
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
    .wait = wait_for_queue,
    .mark = mark_queue,
    .reach = reach,
    .seconds = seconds,
    .unmark = unmark,
};
