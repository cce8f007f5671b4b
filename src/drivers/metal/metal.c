/* The metal driver: devices, memory and compiling. */
#include "drivers/metal/metal.h"

#include "kernel_texts.h"

#include <stdio.h>
#include <stdlib.h>

/* Metal does not tell how many cores a GPU has. They range from 4 to 80, and the number only
 * decides how finely work is cut. */
enum { MAX_DEVICES = 16, LANES = 32, USUAL_CORES = 16 };

static wk_id devices[MAX_DEVICES];
static int device_count;

/* Either of the two ways to ask can come back empty. */
static void list_devices(void) {
  wk_id preferred = wk_apple.new_default_device();
  if (preferred) devices[device_count++] = preferred;
  wk_id list = wk_apple.new_device_list ? wk_apple.new_device_list() : NULL;
  for (size_t i = 0; i < TELL(list, count) && device_count < MAX_DEVICES; i++) {
    wk_id device = SEND(list, element, i);
    if (device != preferred) devices[device_count++] = TELL(device, retain);
  }
  TELL(list, release);
}

static int count(wk_scope *s, int *gpus) {
  if (device_count == 0 && wk_apple_start(s)) {
    void *pool = wk_apple.open_pool();
    list_devices();
    wk_apple.close_pool(pool);
  }
  if (device_count == 0) wk_fail(s, WK_ERROR_DEVICE, "the metal driver found no device");
  return *gpus = device_count;
}

/* Fast math is the default, and it assumes that there is no NaN and no infinity. macOS 15 split the
 * switch in two. */
static wk_id new_options(void) {
  wk_id options = TELL(TELL(wk_apple.class_named("MTLCompileOptions"), alloc), init);
  SEND(options, set_language, LanguageVersion3_1);
  if (SEND(options, responds, wk_messages.set_math_mode.selector)) {
    SEND(options, set_math_mode, MathModeSafe);
    SEND(options, set_math_functions, MathFloatingPointFunctionsPrecise);
  } else {
    SEND(options, set_fast_math, false);
  }
  return options;
}

static void describe(const wk_context *context, wk_gpu_facts *facts) {
  snprintf(facts->name, sizeof facts->name, "%s", wk_apple_text(TELL(context->device, name)));
  snprintf(facts->compiler, sizeof facts->compiler, "MSL 3.1, %s SIMD-group functions",
           context->has_simdgroups ? "with" : "without");
  facts->memory_bytes = TELL(context->device, working_set_bytes);
  facts->max_buffer_bytes = TELL(context->device, max_buffer_bytes);
  facts->processor_count = USUAL_CORES;
}

static wk_context *open_device(wk_scope *s, int index, wk_gpu_facts *facts) {
  wk_context *context = wk_host_alloc(s, sizeof *context);
  if (!context) return NULL;
  void *pool = wk_apple.open_pool();
  context->device = devices[index];
  context->has_simdgroups = SEND(context->device, supports_family, GPUFamilyApple7);
  context->options = new_options();
  context->queue.queue = TELL(context->device, new_queue);
  context->queue.event = TELL(context->device, new_event);
  describe(context, facts);
  if (!context->options || !context->queue.queue || !context->queue.event) {
    wk_fail(s, WK_ERROR_DEVICE, "metal could not open %s", facts->name);
    TELL(context->options, release);
    TELL(context->queue.queue, release);
    TELL(context->queue.event, release);
    free(context);
    context = NULL;
  }
  wk_apple.close_pool(pool);
  return context;
}

/* Metal tracks the hazards of such buffers, which is what orders one batch after another. */
static bool alloc(wk_context *context, wk_buffer *buffer) {
  wk_metal_memory *memory = calloc(1, sizeof *memory);
  if (!memory) return false;
  void *pool = wk_apple.open_pool();
  memory->buffer =
      SEND(context->device, new_buffer, buffer->capacity_bytes, ResourceStorageModeShared);
  memory->contents = TELL(memory->buffer, contents);
  wk_apple.close_pool(pool);
  buffer->memory = memory->buffer ? memory : NULL;
  if (!buffer->memory) free(memory);
  return buffer->memory != NULL;
}

/* A command buffer holds its own reference to each buffer and pipeline that it uses. */
static void let_go(wk_id object) {
  void *pool = wk_apple.open_pool();
  TELL(object, release);
  wk_apple.close_pool(pool);
}

static void release(wk_context *context, wk_buffer *buffer) {
  (void)context;
  let_go(((wk_metal_memory *)buffer->memory)->buffer);
  free(buffer->memory);
}

static void unload(wk_context *context, wk_compiled *kernel) {
  (void)context;
  let_go(kernel->pipeline);
  free(kernel);
}

/* Warnings fill in the error too, so only a missing result means failure. */
static wk_id new_pipeline(wk_scope *s, wk_context *context, wk_id source, const char *entry) {
  wk_id error = NULL;
  wk_id library = SEND(context->device, new_library, source, context->options, &error);
  wk_id function = SEND(library, new_function, wk_apple_string(entry));
  wk_id pipeline = function ? SEND(context->device, new_pipeline, function, &error) : NULL;
  if (!pipeline)
    wk_fail(s, WK_ERROR_DEVICE, "metal could not compile %s: %s", entry,
            library && !function ? "the source has no such kernel" : wk_apple_reason(error));
  TELL(function, release);
  TELL(library, release);
  return pipeline;
}

static wk_compiled *compile_shader(wk_scope *s, wk_context *context, const char *source,
                                   const char *entry) {
  wk_compiled *kernel = wk_host_alloc(s, sizeof *kernel);
  if (!kernel) return NULL;
  void *pool = wk_apple.open_pool();
  wk_id string = wk_apple_string(source);
  if (!string) wk_fail(s, WK_ERROR_VALUE, "expected a kernel's source in UTF-8");
  kernel->pipeline = string ? new_pipeline(s, context, string, entry) : NULL;
  kernel->max_threads = TELL(kernel->pipeline, max_threads);
  size_t lanes = TELL(kernel->pipeline, lanes);
  if (context->has_simdgroups && lanes != LANES)
    wk_fail(s, WK_ERROR_DEVICE, "metal runs %s in groups of %zu lanes, and wick expects %d", entry,
            lanes, LANES);
  wk_apple.close_pool(pool);
  if (wk_ok(s)) return kernel;
  unload(context, kernel);
  return NULL;
}

/* There is no binary to hand out: the system keeps its own cache of compiled shaders. */
static wk_compiled *compile(wk_scope *s, wk_context *context, const char *source, const char *entry,
                            wk_bytes *binary) {
  (void)binary;
  char *whole = NULL;
  if (asprintf(&whole, "#define LANES %d\n%s", context->has_simdgroups ? LANES : 1, source) < 0) {
    wk_fail(s, WK_ERROR_MEMORY, "out of host memory: cannot write a kernel's source");
    return NULL;
  }
  wk_compiled *kernel = compile_shader(s, context, whole, entry);
  free(whole);
  return kernel;
}

/* Large tiles read less, when there are enough of them to go round. */
static wk_tiling tiling(wk_context *context, const wk_matmul_command *matmul) {
  if (!context->has_simdgroups || wk_compute_dtype(matmul->out.at.dtype) != WK_FLOAT32)
    return (wk_tiling){NULL, 0, 0};
  int64_t large_tiles = matmul->batch * (matmul->m / 64) * (matmul->n / 64);
  return (wk_tiling){&wk_text_matmul_simdgroup, large_tiles >= USUAL_CORES ? 64 : 32, 4 * LANES};
}

const wk_driver wk_metal_driver = {
    .name = "metal",
    .prelude = &wk_text_metal_prelude,
    .count = count,
    .open = open_device,
    .alloc = alloc,
    .release = release,
    .upload = wk_metal_upload,
    .download = wk_metal_download,
    .compile = compile,
    .unload = unload,
    .launch = wk_metal_launch,
    .wait = wk_metal_wait,
    .mark = wk_metal_mark,
    .reach = wk_metal_reach,
    .seconds = wk_metal_seconds,
    .unmark = wk_metal_unmark,
    .tiling = tiling,
    .compile_shader = compile_shader,
    .launch_shader = wk_metal_launch_shader,
};
