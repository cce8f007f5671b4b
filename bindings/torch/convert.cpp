// Errors, settings, dtypes, scalars and tensors, between PyTorch's forms and wick's.
#include "glue.h"

#include <ATen/Context.h>

#include <array>
#include <memory>

namespace wick {
namespace {

// In the order of wk_dtype.
constexpr std::array kTypes = {
    c10::ScalarType::Undefined,
    c10::kBool,
    c10::kByte,
    c10::kChar,
    c10::kShort,
    c10::kInt,
    c10::kLong,
    c10::kHalf,
    c10::kBFloat16,
    c10::kFloat,
    c10::kDouble,
    c10::kComplexFloat,
    c10::kComplexDouble,
};

wk_scope *thread_scope() {
  thread_local const std::unique_ptr<wk_scope, void (*)(wk_scope *)> scope(wk_scope_open(),
                                                                           wk_scope_close);
  return scope.get();
}

} // namespace

Frame::Frame() : scope_(thread_scope()), frame_(wk_frame_open(scope_)) {
  TORCH_CHECK(!is_in_bad_fork(), "wick: a GPU that was open before a fork cannot be used after ",
              "it. Keep to the CPU in this process, or use the 'spawn' start method");
}

Frame::~Frame() {
  wk_frame_close(scope_, frame_, nullptr);
  wk_scope_clear(scope_);
}

void Frame::check() const {
  if (wk_ok(scope_)) return;
  const std::string message = std::string("wick: ") + wk_scope_message(scope_);
  switch (wk_scope_status(scope_)) {
  case WK_ERROR_INDEX:
    C10_THROW_ERROR(IndexError, message);
  case WK_ERROR_UNSUPPORTED:
    C10_THROW_ERROR(NotImplementedError, message);
  case WK_ERROR_MEMORY:
    C10_THROW_ERROR(OutOfMemoryError, message);
  case WK_ERROR_NUMERIC:
    C10_THROW_ERROR(LinAlgError, message);
  default: // ATen raises RuntimeError for bad values and for bad dtypes alike
    C10_THROW_ERROR(Error, message);
  }
}

// PyTorch has no such settings for an outside device, so those of its cuda backend hold.
void follow_settings(wk_scope *s) {
  const at::Context &context = at::globalContext();
  const auto allows_tf32 = [&](at::Float32Op op) {
    return context.float32Precision(at::Float32Backend::CUDA, op) == at::Float32Precision::TF32;
  };
  wk_scope_set_default_dtype(s, dtype_of(c10::get_default_dtype_as_scalartype()));
  wk_scope_set_options(s, (context.deterministicAlgorithms() ? WK_DETERMINISTIC : 0) |
                              (context.deterministicCuDNN() ? WK_DETERMINISTIC_CONVOLUTION : 0) |
                              (allows_tf32(at::Float32Op::MATMUL) ? WK_TF32_MATMUL : 0) |
                              (allows_tf32(at::Float32Op::CONV) ? WK_TF32_CONVOLUTION : 0));
}

wk_dtype dtype_of(c10::ScalarType type) {
  const auto *found = std::find(kTypes.begin(), kTypes.end(), type);
  return found == kTypes.end() ? WK_DTYPE_NONE : static_cast<wk_dtype>(found - kTypes.begin());
}

bool is_strided_and_known(const at::Tensor &x) {
  return x.layout() == c10::kStrided && dtype_of(x.scalar_type()) != WK_DTYPE_NONE;
}

wk_scalar scalar_of(const c10::Scalar &value) {
  if (value.isBoolean()) return wk_scalar_bool(value.toBool());
  if (value.isIntegral(false)) return wk_scalar_int(value.toLong());
  if (value.isFloatingPoint()) return wk_scalar_float(value.toDouble());
  const auto number = value.toComplexDouble();
  return wk_scalar_complex(number.real(), number.imag());
}

c10::Scalar to_scalar(wk_scalar value) {
  if (value.dtype == WK_BOOL) return value.integer != 0;
  if (value.dtype == WK_INT64) return value.integer;
  if (value.dtype == WK_FLOAT64) return value.real;
  return c10::complex<double>(value.real, value.imag);
}

wk_dims dims_of(c10::IntArrayRef values) {
  return {values.data(), static_cast<int>(values.size())};
}

at::Tensor to_tensor(wk_tensor *x, c10::Storage storage, int64_t offset) {
  const c10::DispatchKeySet keys(storage.device_type() == kDevice ? kKey : c10::DispatchKey::CPU);
  const wk_dims sizes = wk_tensor_sizes(x);
  const wk_dims strides = wk_tensor_strides(x);
  at::Tensor tensor = at::detail::make_tensor<c10::TensorImpl>(
      std::move(storage), keys, c10::scalarTypeToTypeMeta(kTypes[wk_tensor_dtype(x)]));
  tensor.unsafeGetTensorImpl()->set_sizes_and_strides(
      c10::IntArrayRef(sizes.values, sizes.count), c10::IntArrayRef(strides.values, strides.count),
      offset);
  return tensor;
}

at::Tensor to_tensor(wk_tensor *x) {
  const auto index = static_cast<c10::DeviceIndex>(wk_device_index(wk_tensor_device(x)));
  return to_tensor(x, storage_over(wk_buffer_retain(wk_tensor_buffer(x)), index),
                   wk_tensor_offset(x));
}

wk_tensor *stored(wk_scope *s, const at::Tensor &x, wk_dtype dtype) {
  const c10::Storage &storage = x.storage();
  const Place place = x.is_cpu() ? Place{} : place_of(storage);
  int64_t offset = x.storage_offset();
  if (place.offset_bytes) {
    TORCH_CHECK(place.offset_bytes % x.element_size() == 0, "wick: a storage that starts at byte ",
                place.offset_bytes, " of its buffer is misaligned for ", x.scalar_type());
    offset += place.offset_bytes / x.element_size();
  }
  wk_buffer *buffer =
      x.is_cpu() ? wk_buffer_borrow(s, const_cast<void *>(storage.data()), storage.nbytes())
                 : wk_buffer_retain(place.buffer);
  if (!buffer) buffer = wk_buffer_create(s, device_at(x.device().index()), 0);
  wk_tensor *view =
      wk_tensor_from_buffer(s, buffer, dtype, offset, dims_of(x.sizes()), dims_of(x.strides()));
  wk_buffer_release(buffer);
  return view;
}

wk_tensor *resolved(wk_scope *s, const at::Tensor &x) {
  const wk_dtype dtype = dtype_of(x.scalar_type());
  if (x._is_zerotensor()) // it has no memory, and ATen hands it to dot and vdot as it is
    return wk_zeros(s, dims_of(x.sizes()), dtype, device_at(x.device().index()));
  wk_tensor *elements = stored(s, x, dtype);
  if (x.is_conj()) elements = wk_conj_physical(s, elements);
  return x.is_neg() ? wk_neg(s, elements) : elements;
}

void flip_lazy_bits(wk_scope *s, const at::Tensor &x, wk_tensor *elements) {
  if (x.is_conj()) wk_conj_physical_out(s, elements, elements);
  if (x.is_neg()) wk_neg_out(s, elements, elements);
}

} // namespace wick
