/* The shaders of an mps model. A library compiles each function when it is first asked for. */
#include "shim.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

typedef struct AOTIMetalKernelFunctionOpaque {
  struct AOTIMetalKernelFunctionOpaque *next;
  char *name;
  wk_device *device;
  wk_shader *kernel;

  /* From the start of a command block to its end. A tensor's handle may go before the dispatch. */
  pthread_mutex_t lock;
  wk_shader_argument arguments[WK_SHADER_SLOTS];
  bool has_failed; /* a model does not look at what the calls in a block give */
} * AOTIMetalKernelFunctionHandle;

typedef struct AOTIMetalShaderLibraryOpaque {
  char *source;
  AOTIMetalKernelFunctionHandle functions;
} * AOTIMetalShaderLibraryHandle;

typedef void (*aoti_torch_mps_command_block_callback_t)(AOTIMetalKernelFunctionHandle, void *);

static char *copy_text(wk_scope *s, const char *text) {
  if (!text) wk_fail(s, WK_ERROR_VALUE, "expected a shader's source or name, got NULL");
  char *copy = text ? wk_host_alloc(s, strlen(text) + 1) : NULL;
  return copy ? memcpy(copy, text, strlen(text) + 1) : NULL;
}

static void unbind(wk_shader_argument *argument) {
  wk_buffer_release(argument->buffer);
  *argument = (wk_shader_argument){NULL};
}

static void unbind_all(AOTIMetalKernelFunctionHandle function) {
  for (int i = 0; i < WK_SHADER_SLOTS; i++)
    unbind(&function->arguments[i]);
}

static void destroy(AOTIMetalKernelFunctionHandle function) {
  unbind_all(function);
  wk_shader_destroy(function->device, function->kernel);
  pthread_mutex_destroy(&function->lock);
  free(function->name);
  free(function);
}

SHIM(AOTITorchError, mps_delete_shader_library)(AOTIMetalShaderLibraryHandle library) {
  if (!library) return AOTI_SUCCESS;
  while (library->functions) {
    AOTIMetalKernelFunctionHandle function = library->functions;
    library->functions = function->next;
    destroy(function);
  }
  free(library->source);
  free(library);
  return AOTI_SUCCESS;
}

SHIM(AOTITorchError, mps_create_shader_library)
(const char *source, AOTIMetalShaderLibraryHandle *result) {
  wk_shim_call call = wk_shim_begin();
  *result = wk_host_alloc(call.s, sizeof **result);
  if (*result) (*result)->source = copy_text(call.s, source);
  if (!wk_ok(call.s)) {
    aoti_torch_mps_delete_shader_library(*result);
    *result = NULL;
  }
  return wk_shim_end(call);
}

static AOTIMetalKernelFunctionHandle
function_named(wk_scope *s, AOTIMetalShaderLibraryHandle library, const char *name) {
  AOTIMetalKernelFunctionHandle function = library->functions;
  while (function && name && strcmp(function->name, name) != 0)
    function = function->next;
  if ((function && name) || !(function = wk_host_alloc(s, sizeof *function))) return function;
  pthread_mutex_init(&function->lock, NULL);
  function->name = copy_text(s, name);
  function->device = wk_shim_device(s, AOTI_MPS, 0);
  function->kernel = wk_shader_compile(s, function->device, library->source, name);
  if (!wk_ok(s)) {
    destroy(function);
    return NULL;
  }
  function->next = library->functions;
  return library->functions = function;
}

SHIM(AOTITorchError, mps_get_kernel_function)
(AOTIMetalShaderLibraryHandle library, const char *name, AOTIMetalKernelFunctionHandle *result) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  wk_shim_call call = wk_shim_begin();
  if (!library) wk_fail(call.s, WK_ERROR_VALUE, "expected a shader library, got NULL");
  pthread_mutex_lock(&lock);
  *result = library ? function_named(call.s, library, name) : NULL;
  pthread_mutex_unlock(&lock);
  return wk_shim_end(call);
}

static wk_shim_call begin_step(AOTIMetalKernelFunctionHandle function) {
  wk_shim_call call = wk_shim_begin();
  if (!function) wk_fail(call.s, WK_ERROR_VALUE, "expected a shader function, got NULL");
  return call;
}

static AOTITorchError end_step(wk_shim_call call, AOTIMetalKernelFunctionHandle function) {
  if (function) function->has_failed |= !wk_ok(call.s);
  return wk_shim_end(call);
}

SHIM(AOTITorchError, mps_run_command_block)
(AOTIMetalKernelFunctionHandle function, aoti_torch_mps_command_block_callback_t block,
 void *context) {
  if (!function) return wk_shim_end(begin_step(function));
  pthread_mutex_lock(&function->lock);
  function->has_failed = false;
  block(function, context);
  unbind_all(function);
  bool has_failed = function->has_failed;
  pthread_mutex_unlock(&function->lock);
  return has_failed ? AOTI_FAILURE : AOTI_SUCCESS;
}

SHIM(AOTITorchError, mps_start_encoding)(AOTIMetalKernelFunctionHandle function) {
  wk_shim_call call = begin_step(function);
  if (function) {
    unbind_all(function);
    function->has_failed = false;
  }
  return end_step(call, function);
}

/* Takes over the argument's reference to its buffer. */
static AOTITorchError bind(wk_shim_call call, AOTIMetalKernelFunctionHandle function, unsigned slot,
                           wk_shader_argument argument) {
  if (slot >= WK_SHADER_SLOTS)
    wk_fail(call.s, WK_ERROR_VALUE, "a shader has %d arguments at most, got number %u",
            WK_SHADER_SLOTS, slot);
  unbind(wk_ok(call.s) ? &function->arguments[slot] : &argument);
  if (wk_ok(call.s)) function->arguments[slot] = argument;
  return end_step(call, function);
}

SHIM(AOTITorchError, mps_set_arg_int)
(AOTIMetalKernelFunctionHandle function, unsigned slot, int64_t value) {
  return bind(begin_step(function), function, slot,
              (wk_shader_argument){.value = (uint64_t)value, .value_bytes = sizeof value});
}

/* A number on the host goes by value, and as a float if it is a double. Nothing reads an empty
 * tensor, but its slot must be filled. */
static wk_shader_argument argument_of(wk_scope *s, wk_tensor *x) {
  wk_shader_argument argument = {.value_bytes = sizeof argument.value};
  wk_dtype dtype = wk_tensor_dtype(x);
  if (wk_shim_device_type(wk_tensor_device(x)) == AOTI_MPS) {
    if (wk_tensor_numel(x) == 0) return argument;
    return (wk_shader_argument){wk_buffer_retain(wk_tensor_buffer(x)),
                                (size_t)wk_tensor_offset(x) * wk_dtype_bytes(dtype)};
  }
  dtype = dtype == WK_FLOAT64 ? WK_FLOAT32 : dtype == WK_COMPLEX128 ? WK_COMPLEX64 : dtype;
  if (wk_tensor_sizes(x).count)
    wk_fail(s, WK_ERROR_VALUE, "a shader takes tensors of mps, got one of %s",
            wk_device_driver(wk_tensor_device(x)));
  wk_tensor_to_host(s, wk_to_copy(s, x, dtype, NULL, false, WK_FORMAT_NONE), &argument.value,
                    wk_dtype_bytes(dtype));
  return argument;
}

SHIM(AOTITorchError, mps_set_arg_tensor)
(AOTIMetalKernelFunctionHandle function, unsigned slot, AtenTensorHandle tensor) {
  wk_shim_call call = begin_step(function);
  return bind(call, function, slot, argument_of(call.s, wk_shim_tensor(call.s, tensor)));
}

SHIM(AOTITorchError, mps_dispatch_array_with_group_size)
(AOTIMetalKernelFunctionHandle function, const uint64_t *threads, size_t rank,
 const uint64_t *group, size_t group_rank) {
  wk_shim_call call = begin_step(function);
  wk_shader_grid launch = {.threads = {1, 1, 1}, .group = {group_rank > 0, 1, 1}};
  if (rank < 1 || rank > WK_COUNT(launch.threads) || (group_rank && group_rank != rank))
    wk_fail(call.s, WK_ERROR_VALUE,
            "expected a grid of 1 to 3 dimensions and a group of as many, got %zu and %zu", rank,
            group_rank);
  if (wk_ok(call.s) && !function->has_failed) {
    for (size_t d = 0; d < rank; d++) {
      launch.threads[d] = threads[d];
      if (group_rank) launch.group[d] = group[d];
    }
    launch.arguments = function->arguments;
    wk_shader_launch(call.s, function->device, function->kernel, &launch);
  }
  return end_step(call, function);
}

SHIM(AOTITorchError, mps_dispatch_array)
(AOTIMetalKernelFunctionHandle function, const uint64_t *threads, size_t rank) {
  return aoti_torch_mps_dispatch_array_with_group_size(function, threads, rank, NULL, 0);
}

SHIM(AOTITorchError, mps_dispatch_single)
(AOTIMetalKernelFunctionHandle function, uint64_t threads) {
  return aoti_torch_mps_dispatch_array(function, &threads, 1);
}

SHIM(AOTITorchError, mps_dispatch_single_with_group_size)
(AOTIMetalKernelFunctionHandle function, uint64_t threads, uint64_t group) {
  return aoti_torch_mps_dispatch_array_with_group_size(function, &threads, 1, &group, 1);
}
