/* Loads and runs a package's model, through the functions that its library exports. */
#include "core/library.h"
#include "drivers/cuda/cuda.h"
#include "linking.h"
#include "shim.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wick/aoti.h>

#define FUNCTIONS(X)                                                                               \
  X(int32_t, create, "AOTInductorModelContainerCreateWithDevice",                                  \
    (void **, size_t, const char *, const char *))                                                 \
  X(int32_t, destroy, "AOTInductorModelContainerDelete", (void *))                                 \
  X(int32_t, count_inputs, "AOTInductorModelContainerGetNumInputs", (void *, size_t *))            \
  X(int32_t, count_outputs, "AOTInductorModelContainerGetNumOutputs", (void *, size_t *))          \
  X(int32_t, measure_weights, "AOTInductorModelContainerGetConstantsBlobSize",                     \
    (void *, uint64_t *))                                                                          \
  X(int32_t, take_weights, "AOTInductorModelUpdateConstantsFromBlob", (void *, const void *))      \
  X(int32_t, run, "AOTInductorModelContainerRun",                                                  \
    (void *, AtenTensorHandle *, size_t, AtenTensorHandle *, size_t, void *, void *))

struct wk_aoti_model {
  wk_device *device;
  wk_linked code;
  struct {
    FUNCTIONS(WK_FUNCTION_FIELD)
  } call;
  int32_t (*last_error)(const char **); /* an older model prints its errors instead */
  void *container;
  size_t input_count, output_count;
  AtenTensorHandle *handles; /* of the inputs as kept, of the outputs, and of the inputs as given */
};

/* A failure that the shim knows of is in `s` already, and says more. */
static bool check(wk_scope *s, const wk_aoti_model *model, int32_t code, const char *action) {
  const char *reason = "see standard error";
  if (code && model->last_error) model->last_error(&reason);
  int length = (int)strlen(reason);
  length -= length && reason[length - 1] == '\n';
  if (code) wk_fail(s, WK_ERROR_VALUE, "the model could not %s: %.*s", action, length, reason);
  return wk_ok(s);
}

static wk_device *device_for(wk_scope *s, const wk_package *package, wk_device *given) {
  const char *driver = wk_shim_driver(package->device);
  if (!driver) {
    wk_fail(s, WK_ERROR_UNSUPPORTED, "expected a package for cpu, cuda or mps, got one for \"%s\"",
            package->device);
    return NULL;
  }
  if (given && strcmp(wk_device_driver(given), driver) != 0)
    wk_fail(s, WK_ERROR_VALUE, "the package was compiled for %s, so it needs the %s driver, not %s",
            package->device, driver, wk_device_driver(given));
  return given ? given : wk_device_get(s, driver, 0);
}

/* A cuda model calls CUDA's runtime, and leaves it to its host to load that. Gives the function
 * that waits for all streams, since the model copies its weights on another than wick's. */
typedef int waiter(void);
static waiter *share_cuda_runtime(wk_scope *s) {
  void *runtime = wk_cuda_open_library("cudart", wk_cuda_driver_major());
  waiter *wait = NULL;
  if (!runtime ||
      wk_library_bind(runtime, (const char *[]){"cudaDeviceSynchronize"}, 1, (void *)&wait))
    wk_fail(s, WK_ERROR_DEVICE, "the model needs libcudart, which was not found. Set CUDA_HOME");
  else
    wk_share_library_of(dlsym(runtime, "cudaDeviceSynchronize"));
  return wait;
}

static void bind_functions(wk_scope *s, wk_aoti_model *model) {
  static const char *const symbols[] = {FUNCTIONS(WK_FUNCTION_SYMBOL)};
  const char *missing =
      wk_library_bind(model->code.library, symbols, WK_COUNT(symbols), &model->call);
  if (missing)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the package's library has no %s. Compile it with torch 2.11 or later", missing);
  wk_library_bind(model->code.library, (const char *[]){"AOTInductorGetLastError"}, 1,
                  (void *)&model->last_error);
}

static void give_weights(wk_scope *s, wk_aoti_model *model, wk_member weights) {
  uint64_t size_bytes = 0;
  if (!check(s, model, model->call.measure_weights(model->container, &size_bytes), "start")) return;
  if (size_bytes > weights.size_bytes)
    wk_fail(s, WK_ERROR_VALUE, "the package is damaged: expected %zu bytes of weights, got %zu",
            (size_t)size_bytes, weights.size_bytes);
  else
    check(s, model, model->call.take_weights(model->container, weights.data), "take its weights");
}

static void create(wk_scope *s, wk_aoti_model *model, const wk_package *package) {
  char device[32];
  bool is_cuda = wk_shim_device_type(model->device) == AOTI_CUDA;
  snprintf(device, sizeof device, is_cuda ? "%s:%d" : "%s", package->device,
           wk_device_index(model->device));
  if (!check(s, model, model->call.create(&model->container, 1, device, model->code.folder),
             "start"))
    return;
  if (package->weights.data) give_weights(s, model, package->weights);
  check(s, model, model->call.count_inputs(model->container, &model->input_count), "start");
  check(s, model, model->call.count_outputs(model->container, &model->output_count), "start");
  size_t count = 2 * model->input_count + model->output_count + 1;
  model->handles = (AtenTensorHandle *)wk_host_alloc(s, count * sizeof(AtenTensorHandle));
}

static void load(wk_scope *s, wk_aoti_model *model, const wk_package *package) {
  bool is_cuda = wk_shim_device_type(model->device) == AOTI_CUDA;
  waiter *wait_for_weights = is_cuda ? share_cuda_runtime(s) : NULL;
  setenv("AOTI_RUNTIME_CHECK_INPUTS", "1", false);
  wk_package_link(s, package, &model->code);
  if (wk_ok(s)) bind_functions(s, model);
  if (!wk_ok(s)) return;
  wk_shim_lend_scope(s);
  create(s, model, package);
  wk_shim_lend_scope(NULL);
  wk_package_settle(&model->code);
  if (wait_for_weights && wait_for_weights() != 0)
    wk_fail(s, WK_ERROR_DEVICE, "cuda could not copy the model's weights");
}

wk_aoti_model *wk_aoti_load(wk_scope *s, wk_device *device, const char *path, const char *name) {
  wk_aoti_model *model = wk_ok(s) ? wk_host_alloc(s, sizeof *model) : NULL;
  if (!model) return NULL;
  wk_package package = wk_package_open(s, path, name);
  if (wk_ok(s)) model->device = device_for(s, &package, device);
  if (wk_ok(s)) load(s, model, &package);
  wk_package_close(&package);
  if (wk_ok(s)) return model;
  wk_aoti_destroy(model);
  return NULL;
}

/* An event waits without taking a fault that the caller has yet to hear of. */
static bool finish_work(wk_device *device) {
  wk_scope *s = wk_scope_open();
  wk_event *end = wk_event_record(s, device);
  wk_event_wait(s, end);
  wk_event_destroy(end);
  bool has_finished = wk_ok(s);
  wk_scope_close(s);
  return has_finished;
}

/* After a kernel's assertion every call of CUDA's fails. The model's destructors would then end the
 * process, so it is abandoned. */
void wk_aoti_destroy(wk_aoti_model *model) {
  if (!model) return;
  if (model->container) {
    if (finish_work(model->device) || wk_shim_device_type(model->device) != AOTI_CUDA)
      model->call.destroy(model->container);
    else
      model->code.library = NULL;
  }
  wk_package_unlink(&model->code);
  free((void *)model->handles);
  free(model);
}

wk_device *wk_aoti_device(const wk_aoti_model *model) {
  return model ? model->device : NULL;
}

int wk_aoti_input_count(const wk_aoti_model *model) {
  return model ? (int)model->input_count : 0;
}

int wk_aoti_output_count(const wk_aoti_model *model) {
  return model ? (int)model->output_count : 0;
}

static void check_arguments(wk_scope *s, const wk_aoti_model *model, wk_tensors inputs,
                            wk_tensor **outputs, int output_count) {
  int given = inputs.values ? inputs.count : 0;
  if (given != (int)model->input_count)
    wk_fail(s, WK_ERROR_VALUE, "the model takes %zu input%s, got %d", model->input_count,
            model->input_count == 1 ? "" : "s", given);
  if (output_count < 0 || output_count > (int)model->output_count || (output_count && !outputs))
    wk_fail(s, WK_ERROR_VALUE, "asked for %d outputs, but the model has %zu%s", output_count,
            model->output_count, outputs ? "" : ", and got NULL to store them in");
  for (int i = 0; i < given; i++) {
    const wk_tensor *x = inputs.values[i];
    const wk_device *device = x && wk_tensor_buffer(x) ? wk_tensor_device(x) : NULL;
    if (device != model->device && wk_shim_device_type(device) != AOTI_CPU)
      wk_fail(s, WK_ERROR_VALUE, "expected input %d to be a dense tensor on %s:%d", i,
              wk_device_driver(model->device), wk_device_index(model->device));
  }
}

/* A result may outlive the model, so it cannot be a view of its weights. */
static wk_tensor *result_of(wk_scope *s, AtenTensorHandle handle) {
  wk_tensor *x = wk_shim_optional(&handle);
  if (!x) return NULL;
  wk_buffer *buffer = wk_tensor_buffer(x);
  if (wk_buffer_find(wk_tensor_device(x), wk_buffer_address(buffer)) == buffer)
    return wk_alias(s, x);
  return wk_to_copy(s, x, WK_DTYPE_NONE, NULL, false, WK_FORMAT_PRESERVE);
}

/* The model takes over the handles of its inputs, unless it refuses them. */
static void run(wk_scope *s, wk_aoti_model *model, wk_tensors inputs, wk_tensor **outputs,
                int output_count) {
  AtenTensorHandle *kept = model->handles;
  AtenTensorHandle *results = kept + model->input_count;
  AtenTensorHandle *given = results + model->output_count;
  for (int i = 0; i < inputs.count; i++) {
    wk_shim_give(s, inputs.values[i], &kept[i]);
    if ((given[i] = kept[i])) kept[i]->owner = &kept[i];
  }
  bool is_cuda = wk_shim_device_type(model->device) == AOTI_CUDA;
  void *stream = is_cuda ? wk_device_stream(s, model->device) : NULL;
  wk_shim_lend_scope(s);
  if (wk_ok(s))
    check(s, model,
          model->call.run(model->container, given, model->input_count, results, model->output_count,
                          stream, NULL),
          "run");
  wk_shim_lend_scope(NULL);
  for (int i = 0; i < output_count; i++)
    outputs[i] = result_of(s, results[i]);
  for (AtenTensorHandle *handle = given; handle-- > kept;) {
    aoti_torch_delete_tensor_object(*handle);
    *handle = NULL;
  }
}

void wk_aoti_run(wk_scope *s, wk_aoti_model *model, wk_tensors inputs, wk_tensor **outputs,
                 int output_count) {
  if (model)
    check_arguments(s, model, inputs, outputs, output_count);
  else
    wk_fail(s, WK_ERROR_VALUE, "expected a model, got NULL");
  if (model && wk_ok(s)) run(s, model, inputs, outputs, output_count);
  for (int i = 0; outputs && i < output_count && !wk_ok(s); i++)
    outputs[i] = wk_shim_tensor(s, NULL);
}
