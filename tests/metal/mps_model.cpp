// A model as AOTInductor writes one for mps, against PyTorch's own headers: two shaders, a
// convolution, two products and attention. test_mps_model.py says what it computes.
#include <torch/csrc/inductor/aoti_runtime/utils.h>
#include <torch/csrc/inductor/aoti_torch/c/shim_mps.h>
#include <torch/csrc/inductor/aoti_torch/generated/c_shim_mps.h>

#include <cstdlib>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#define CHECK AOTI_TORCH_ERROR_CODE_CHECK

namespace {

using Tensor = torch::aot_inductor::RAIIAtenTensorHandle;
using Function = AOTIMetalKernelFunctionHandle;
using Sizes = std::vector<int64_t>;

const char *const source = R"(
#include <metal_stdlib>
kernel void shift(device float *out, constant float *in, constant float *bias, constant long &area,
                  uint xindex [[thread_position_in_grid]]) {
  out[xindex] = metal::tanh(in[xindex] + bias[xindex / area]);
}
kernel void transpose(device float *out, constant float *in, constant long &rows,
                      constant long &columns, uint2 thread_pos [[thread_position_in_grid]]) {
  out[thread_pos.x * rows + thread_pos.y] = in[thread_pos.y * columns + thread_pos.x];
}
)";

constexpr int64_t side = 7, area = side * side, width = 8;
constexpr int64_t filter_at = 0, matrix_at = 224, bias_at = matrix_at + width * width;
constexpr size_t weight_bytes = (bias_at + width) * sizeof(float);

struct Model {
  AOTIMetalShaderLibraryHandle library = nullptr;
  void *weights = nullptr;
};

Sizes strides_for(const Sizes &sizes) {
  Sizes strides(sizes.size(), 1);
  for (size_t d = sizes.size() - 1; d > 0; d--)
    strides[d - 1] = strides[d] * sizes[d];
  return strides;
}

Tensor empty(const Sizes &sizes) {
  AtenTensorHandle x = nullptr;
  CHECK(aoti_torch_empty_strided(std::ssize(sizes), sizes.data(), strides_for(sizes).data(),
                                 aoti_torch_dtype_float32(), aoti_torch_device_type_mps(), 0, &x));
  return x;
}

Tensor weight(const Model &model, int64_t offset, const Sizes &sizes) {
  AtenTensorHandle x = nullptr;
  CHECK(aoti_torch_create_tensor_from_blob(
      model.weights, std::ssize(sizes), sizes.data(), strides_for(sizes).data(), offset,
      aoti_torch_dtype_float32(), aoti_torch_device_type_mps(), 0, &x));
  return x;
}

Tensor view(AtenTensorHandle of, const Sizes &sizes) {
  AtenTensorHandle x = nullptr;
  CHECK(aoti_torch__reinterpret_tensor(of, std::ssize(sizes), sizes.data(),
                                       strides_for(sizes).data(), 0, &x));
  return x;
}

void encode(const Model &model, const char *name, std::function<void(Function)> block) {
  Function function = nullptr;
  aoti_torch_mps_get_kernel_function(model.library, name, &function);
  aoti_torch_mps_run_command_block(function, aoti_torch_mps_shared_callback, &block);
}

void forward(const Model &model, AtenTensorHandle image, AtenTensorHandle *outputs) {
  const int64_t ones[] = {1, 1};
  const int64_t zeros[] = {0, 0};
  AtenTensorHandle made = nullptr;
  CHECK(aoti_torch_mps_convolution(image, weight(model, filter_at, {width, 3, 3, 3}), nullptr, ones,
                                   2, ones, 2, ones, 2, false, zeros, 2, 1, &made));
  Tensor planes(made);
  Tensor shifted = empty({width, area});
  encode(model, "shift", [&](Function handle) {
    aoti_torch_mps_start_encoding(handle);
    aoti_torch_mps_set_arg_tensor(handle, 0, shifted);
    aoti_torch_mps_set_arg_tensor(handle, 1, planes);
    aoti_torch_mps_set_arg_tensor(handle, 2, weight(model, bias_at, {width}));
    aoti_torch_mps_set_arg_int(handle, 3, area);
    if (const char *group = std::getenv("GROUP_SIZE"))
      aoti_torch_mps_dispatch_single_with_group_size(handle, width * area, std::stoul(group));
    else
      aoti_torch_mps_dispatch_single(handle, width * area);
  });
  Tensor x = empty({area, width});
  encode(model, std::getenv("SECOND_SHADER") ? std::getenv("SECOND_SHADER") : "transpose",
         [&](Function handle) {
           const uint64_t threads[] = {area, width};
           const uint64_t group[] = {16, 3};
           aoti_torch_mps_start_encoding(handle);
           aoti_torch_mps_set_arg_tensor(handle, 0, x);
           aoti_torch_mps_set_arg_tensor(handle, 1, shifted);
           aoti_torch_mps_set_arg_int(handle, 2, width);
           aoti_torch_mps_set_arg_int(handle, 3, area);
           if (std::getenv("GROUP_SIZE"))
             aoti_torch_mps_dispatch_array_with_group_size(handle, threads, 2, group, 2);
           else
             aoti_torch_mps_dispatch_array(handle, threads, 2);
         });

  Tensor matrix = weight(model, matrix_at, {width, width});
  Tensor queries = empty({area, width});
  Tensor keys = empty({area, width});
  CHECK(aoti_torch_mps_mm_out(queries, x, matrix));
  CHECK(aoti_torch_mps_addmm_out(keys, weight(model, bias_at, {width}), queries, matrix, 2, 0.5));
  const Sizes heads = {1, 1, area, width};
  CHECK(aoti_torch_mps__scaled_dot_product_attention_math_for_mps(
      view(queries, heads), view(keys, heads), view(x, heads), nullptr, 0, true, nullptr, nullptr,
      &outputs[0], &outputs[1]));
  Tensor again = empty({1, area, width});
  CHECK(
      aoti_torch_mps_bmm_out(again, view(outputs[1], {1, area, area}), view(x, {1, area, width})));
  outputs[2] = again.release();
}

} // namespace

extern "C" {

int32_t AOTInductorModelContainerCreateWithDevice(Model **model, size_t, const char *,
                                                  const char *) {
  *model = new Model;
  return aoti_torch_mps_create_shader_library(source, &(*model)->library) ||
         aoti_torch_mps_malloc(&(*model)->weights, weight_bytes);
}

int32_t AOTInductorModelContainerDelete(Model *model) {
  aoti_torch_mps_delete_shader_library(model->library);
  aoti_torch_mps_free(model->weights);
  delete model;
  return 0;
}

int32_t AOTInductorModelContainerGetNumInputs(Model *, size_t *count) {
  *count = 1;
  return 0;
}

int32_t AOTInductorModelContainerGetNumOutputs(Model *, size_t *count) {
  *count = 3;
  return 0;
}

int32_t AOTInductorModelContainerGetConstantsBlobSize(Model *, uint64_t *size_bytes) {
  *size_bytes = weight_bytes;
  return 0;
}

// By way of a second buffer, as an update of the constants goes.
int32_t AOTInductorModelUpdateConstantsFromBlob(Model *model, uint8_t *blob) {
  void *staged = nullptr;
  return aoti_torch_mps_malloc(&staged, weight_bytes + 64) ||
         aoti_torch_mps_memcpy(staged, 64, 0, weight_bytes, blob) ||
         aoti_torch_mps_copy_buffer(staged, model->weights, weight_bytes, 64, 0) ||
         aoti_torch_mps_free(staged);
}

// It runs twice, and takes the stand-in's compiler away in between.
int32_t AOTInductorModelContainerRun(Model *model, AtenTensorHandle *inputs, size_t,
                                     AtenTensorHandle *outputs, size_t count, void *, void *) try {
  Tensor image(inputs[0]);
  forward(*model, image, outputs);
  for (size_t i = 0; i < count; i++)
    aoti_torch_delete_tensor_object(std::exchange(outputs[i], nullptr));
  unsetenv("STAND_IN_PYTHON");
  forward(*model, image, outputs);
  return 0;
} catch (const std::exception &) {
  return 1;
}
}
