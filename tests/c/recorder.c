#include "recorder.h"

#include <stdlib.h>
#include <string.h>

recording recorded;

static int anything;
static bool with_float64, is_cuda;

static wk_context *open_device(wk_scope *s, int index, wk_gpu_facts *facts) {
  (void)s, (void)index;
  *facts = (wk_gpu_facts){"the recorder", "recorder", (size_t)1 << 32,
                          1 << 30,        2,          .has_float64 = with_float64};
  facts->groups_may_wait = facts->follows_addresses = is_cuda;
  return (wk_context *)&anything;
}

static bool alloc(wk_context *context, wk_buffer *buffer) {
  (void)context;
  recorded.allocated++;
  buffer->memory = calloc(1, buffer->capacity_bytes);
  return buffer->memory;
}

static void release(wk_context *context, wk_buffer *buffer) {
  (void)context;
  free(buffer->memory);
}

static void upload(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                   const void *data, size_t size_bytes) {
  (void)s, (void)context;
  memcpy((char *)to->memory + offset_bytes, data, size_bytes);
}

static void download(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                     void *data, size_t size_bytes) {
  (void)s, (void)context;
  memcpy(data, (char *)from->memory + offset_bytes, size_bytes);
}

static wk_compiled *compile(wk_scope *s, wk_context *context, const char *source, const char *entry,
                            wk_bytes *binary) {
  (void)context;
  recorded.compiled++;
  if (recorded.on_compile)
    recorded.on_compile(s, source, entry);
  else
    *binary = (wk_bytes){strdup(entry), strlen(entry)};
  return (wk_compiled *)&anything;
}

static wk_compiled *load(wk_context *context, wk_bytes binary, const char *entry) {
  (void)context, (void)binary, (void)entry;
  recorded.loaded++;
  return (wk_compiled *)&anything;
}

static void unload(wk_context *context, wk_compiled *kernel) {
  (void)context, (void)kernel;
  recorded.unloaded++;
}

static void launch(wk_scope *s, wk_context *context, wk_compiled *kernel, const wk_launch *launch) {
  (void)context, (void)kernel;
  size_t promised_bytes = is_cuda && launch->buffer_count == 1 ? 4096 : 1024; /* or as in OpenCL */
  if (launch->args_bytes + sizeof(void *) * (size_t)launch->buffer_count > promised_bytes)
    wk_fail(s, WK_ERROR_DEVICE, "the arguments exceed %zu bytes", promised_bytes);
  recorded.launched++;
  recorded.may_start_early += launch->may_start_early;
}

static void wait_for_nothing(wk_scope *s, wk_context *context) {
  (void)s, (void)context;
}

wk_device *recorder_open(wk_scope *s, const wk_text *prelude, bool has_float64) {
  static wk_driver driver = {"recorder",      NULL,     NULL,    open_device, alloc,  release,
                             upload,          download, compile, load,        unload, launch,
                             wait_for_nothing};
  static wk_device *volatile opened[16]; /* so that they do not count as leaks */
  static int count;
  driver.prelude = prelude;
  driver.attention = recorded.attention;
  driver.attention_gradient = recorded.attention_gradient;
  driver.capturing = recorded.capturing;
  with_float64 = has_float64;
  is_cuda = prelude == &wk_text_cuda_prelude;
  return opened[count++ % WK_COUNT(opened)] = wk_gpu_open(s, &driver, 0);
}
