/* Compiles and launches a user's kernel. */
#include "core/trace.h"
#include "gpu/gpu.h"
#include "prim/prim.h"
#include "user/signature.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wick/kernel.h>

enum { SMALLEST_GROUP = 32, LARGEST_GROUP = 1024 };

struct wk_kernel {
  wk_gpu *gpu;
  wk_compiled *compiled;
  int group_size;
  wk_signature signature;
};

/* The compiler only says that it does not know the type. */
static void explain_float64(wk_scope *s, const wk_device *device, const char *source) {
  bool uses = wk_source_mentions(source, "f64") || wk_source_mentions(source, "double") ||
              wk_source_mentions(source, "c128");
  if (wk_ok(s) || device->has_float64 || !uses) return;
  size_t length = strlen(s->message);
  snprintf(s->message + length, sizeof s->message - length,
           "\n%s has no float64: use f32, or put such code under `#if HAS_F64`", device->name);
}

/* The name gets a prefix, because each language has many built-in functions, such as `dot`. */
static void build(wk_scope *s, wk_kernel *kernel, const char *text) {
  static const char prefix[] = "wk_user_";
  wk_gpu *gpu = kernel->gpu;
  char entry[sizeof prefix + WK_NAME_BYTES];
  snprintf(entry, sizeof entry, "%s%s", prefix, kernel->signature.name);
  size_t size_bytes = strlen(text) + sizeof prefix;
  char *renamed = wk_host_alloc(s, size_bytes);
  if (!renamed) return;
  size_t at = kernel->signature.name_offset_bytes;
  snprintf(renamed, size_bytes, "%.*s%s%s", (int)at, text, prefix, text + at);
  char *source = wk_user_source(s, renamed, kernel->group_size, gpu->driver->prelude);
  free(renamed);
  if (!source) return;
  pthread_mutex_lock(&gpu->lock);
  kernel->compiled = wk_gpu_build(s, gpu, source, entry);
  pthread_mutex_unlock(&gpu->lock);
  free(source);
  explain_float64(s, &gpu->device, text);
}

wk_kernel *wk_kernel_compile(wk_scope *s, wk_device *device, const char *source, const char *name,
                             int group_size) {
  if (!device || !source) {
    wk_fail(s, WK_ERROR_VALUE, "expected a device and a source, got NULL");
    return NULL;
  }
  if (device->is_host)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the cpu driver has no compiler: kernels need metal, cuda or opencl, and opencl runs "
            "them on a CPU through PoCL");
  if (group_size < SMALLEST_GROUP || group_size > LARGEST_GROUP || group_size & (group_size - 1))
    wk_fail(s, WK_ERROR_VALUE, "expected a group size that is a power of two from %d to %d, got %d",
            SMALLEST_GROUP, LARGEST_GROUP, group_size);
  wk_kernel *kernel = wk_ok(s) ? wk_host_alloc(s, sizeof *kernel) : NULL;
  if (!kernel) return NULL;
  kernel->gpu = (wk_gpu *)device;
  kernel->group_size = group_size;
  wk_signature_read(s, source, name, &kernel->signature);
  if (wk_ok(s)) build(s, kernel, source);
  if (wk_ok(s)) return kernel;
  free(kernel);
  return NULL;
}

void wk_kernel_destroy(wk_kernel *kernel) {
  if (!kernel) return;
  wk_gpu *gpu = kernel->gpu;
  pthread_mutex_lock(&gpu->lock);
  gpu->driver->unload(gpu->context, kernel->compiled);
  pthread_mutex_unlock(&gpu->lock);
  free(kernel);
}

bool wk_kernel_writes(const wk_kernel *kernel, int index) {
  return kernel && index >= 0 && index < kernel->signature.buffer_count &&
         !kernel->signature.buffers[index].is_const;
}

static bool integer_fits(int64_t value, const wk_parameter *field) {
  bool is_signed = field->tag[0] == 'i';
  if (field->dtype == WK_INT64) return is_signed || value >= 0;
  return is_signed ? value >= INT32_MIN && value <= INT32_MAX : value >= 0 && value <= UINT32_MAX;
}

static void store_field(wk_scope *s, const wk_kernel *kernel, int index, wk_scalar value,
                        char *args) {
  const wk_parameter *field = &kernel->signature.fields[index];
  bool is_integer = wk_is_integral(field->dtype);
  if (!wk_is_dtype(value.dtype) || !wk_can_cast(value.dtype, field->dtype))
    wk_fail(s, WK_ERROR_TYPE, "%s: the field `%s` is %s, got a scalar of %s",
            kernel->signature.name, field->name, field->tag, wk_dtype_name(value.dtype));
  else if (is_integer ? !integer_fits(value.integer, field) : !wk_scalar_fits(value, field->dtype))
    wk_fail(s, WK_ERROR_VALUE, "%s: the field `%s` is %s, which cannot hold %.17g",
            kernel->signature.name, field->name, field->tag, wk_scalar_to_double(value));
  else
    wk_scalar_store(value, field->dtype, args + field->offset_bytes);
}

static void check_tensor(wk_scope *s, const wk_kernel *kernel, int index, const wk_tensor *x) {
  const wk_device *device = &kernel->gpu->device;
  const wk_parameter *buffer = &kernel->signature.buffers[index];
  const char *name = kernel->signature.name;
  if (!x || x == wk_poison || x->device != device)
    wk_fail(s, WK_ERROR_VALUE, "%s: `%s` must be a tensor on %s:%d, where the kernel was compiled",
            name, buffer->name, device->driver, device->index);
  else if (wk_is_sparse(x))
    wk_check_layout(s, x, buffer->name, false);
  else if (x->dtype != buffer->dtype)
    wk_fail(s, WK_ERROR_TYPE, "%s: `%s` is a buffer of %s and takes %s, got %s", name, buffer->name,
            buffer->tag, wk_dtype_name(buffer->dtype), wk_dtype_name(x->dtype));
  else if (!buffer->is_const && wk_repeats_elements(x))
    wk_fail(s, WK_ERROR_VALUE, "%s: `%s` is written, and several of its elements share one place",
            name, buffer->name);
}

static void check_overlaps(wk_scope *s, const wk_kernel *kernel, wk_tensors tensors) {
  const wk_parameter *buffers = kernel->signature.buffers;
  for (int i = 0; i < tensors.count && wk_ok(s); i++)
    for (int j = 0; j < tensors.count && !buffers[i].is_const; j++)
      if (wk_overlap_of(tensors.values[i], tensors.values[j]) == WK_OVERLAP_PARTIAL)
        wk_fail(s, WK_ERROR_VALUE, "%s: `%s` is written, and shares some elements with `%s`",
                kernel->signature.name, buffers[i].name, buffers[j].name);
}

static void check_counts(wk_scope *s, const wk_signature *signature, int64_t groups,
                         wk_tensors tensors, wk_scalars scalars) {
  int tensor_count = tensors.values ? tensors.count : 0;
  int scalar_count = scalars.values ? scalars.count : 0;
  if (tensor_count != signature->buffer_count || scalar_count != signature->field_count)
    wk_fail(s, WK_ERROR_VALUE, "%s: expected %d tensors and %d scalars, got %d and %d",
            signature->name, signature->buffer_count, signature->field_count, tensor_count,
            scalar_count);
  if (groups < 0 || groups > INT32_MAX)
    wk_fail(s, WK_ERROR_VALUE, "%s: expected 0 to %d groups, got %" PRId64, signature->name,
            INT32_MAX, groups);
}

/* OpenCL cannot bind a buffer at any offset, so a kernel gets whole buffers on every driver, and
 * any other view is copied. A view that is passed twice gets one copy. */
static wk_tensor *stage(wk_scope *s, wk_tensors tensors, int index, wk_tensor *const *earlier) {
  wk_tensor *x = tensors.values[index];
  if (wk_numel(x) == 0) return wk_new(s, x->device, x->dtype, WK_DIMS(1));
  if (x->offset == 0 && wk_is_contiguous(x)) return x;
  for (int i = 0; i < index; i++)
    if (wk_overlap_of(x, tensors.values[i]) == WK_OVERLAP_SAME) return earlier[i];
  return wk_prim_clone(s, x, x->dtype);
}

static void run(wk_scope *s, wk_kernel *kernel, wk_launch *launch, wk_tensors tensors) {
  wk_tensor *staged[WK_MAX_BUFFERS];
  for (int i = 0; i < tensors.count; i++) {
    staged[i] = stage(s, tensors, i, staged);
    launch->buffers[launch->buffer_count++] = staged[i]->buffer;
  }
  wk_gpu *gpu = kernel->gpu;
  wk_event *start = wk_span_begin(s, &gpu->device);
  pthread_mutex_lock(&gpu->lock);
  if (wk_ok(s)) gpu->driver->launch(s, gpu->context, kernel->compiled, launch);
  pthread_mutex_unlock(&gpu->lock);
  wk_span_end(s, &gpu->device, start, "user");
  for (int i = 0; i < tensors.count; i++) {
    wk_tensor *x = tensors.values[i];
    if (wk_kernel_writes(kernel, i) && staged[i] != x && wk_numel(x) > 0)
      wk_prim_copy(s, x, staged[i]);
  }
}

void wk_kernel_launch(wk_scope *s, wk_kernel *kernel, int64_t groups, wk_tensors tensors,
                      wk_scalars scalars) {
  if (!kernel) wk_fail(s, WK_ERROR_VALUE, "expected a kernel, got NULL");
  if (!kernel || !wk_ok(s)) return;
  const wk_signature *signature = &kernel->signature;
  uint64_t args[WK_MAX_FIELDS] = {0};
  check_counts(s, signature, groups, tensors, scalars);
  for (int i = 0; i < signature->field_count && wk_ok(s); i++)
    store_field(s, kernel, i, scalars.values[i], (char *)args);
  for (int i = 0; i < signature->buffer_count && wk_ok(s); i++)
    check_tensor(s, kernel, i, tensors.values[i]);
  check_overlaps(s, kernel, tensors);
  if (!wk_ok(s) || groups == 0) return;

  wk_frame frame = wk_frame_open(s);
  wk_launch launch = {args, signature->args_bytes, .threads = kernel->group_size, .groups = groups};
  run(s, kernel, &launch, tensors);
  wk_frame_close(s, frame, NULL);
}
