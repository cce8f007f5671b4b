// ExecuTorch's runtime backend. It hands a payload to wick's programs, and moves tensors to and
// fro.
#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/core/exec_aten/util/tensor_util.h>
#include <wick/wick.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

namespace wick::delegate {
namespace {

namespace et = executorch::runtime;
using et::Error;
using executorch::aten::ScalarType;
using executorch::aten::Tensor;

template <auto destroy> struct Deleter {
  template <typename T> void operator()(T *object) const {
    destroy(object);
  }
};
using Scope = std::unique_ptr<wk_scope, Deleter<wk_scope_close>>;
using Program = std::unique_ptr<wk_program, Deleter<wk_program_destroy>>;

// ExecuTorch's errors carry no text, so that goes to its log. It may quote the payload.
Error outcome(wk_scope *s, Error unless_known) {
  if (wk_ok(s)) return Error::Ok;
  std::string message = wk_scope_message(s);
  std::replace_if(
      message.begin(), message.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  ET_LOG(Error, "wick: %s", message.c_str());
  switch (wk_scope_status(s)) {
  case WK_ERROR_UNSUPPORTED:
    return Error::NotSupported;
  case WK_ERROR_MEMORY:
    return Error::MemoryAllocationFailed;
  case WK_ERROR_DEVICE:
    return Error::Internal;
  default:
    return unless_known;
  }
}

// A payload is "WICK", its version as four little-endian bytes, and an archive.
constexpr size_t header_bytes = 8;
constexpr uint32_t newest_version = 1;

Error check_header(const et::FreeableBuffer &payload) {
  const auto *bytes = static_cast<const uint8_t *>(payload.data());
  ET_CHECK_OR_RETURN_ERROR(payload.size() >= header_bytes && std::memcmp(bytes, "WICK", 4) == 0,
                           InvalidProgram, "wick: the payload is damaged: it has no header");
  uint32_t version = bytes[4] | bytes[5] << 8 | bytes[6] << 16 | uint32_t{bytes[7]} << 24;
  ET_CHECK_OR_RETURN_ERROR(
      version >= 1 && version <= newest_version, DelegateInvalidCompatibility,
      "wick: the payload has version %u, and wick %s reads version %u. Update wick, or lower the "
      "model again",
      version, wk_version(), newest_version);
  return Error::Ok;
}

wk_dtype dtype_of(const Tensor &x) {
  switch (x.scalar_type()) {
  case ScalarType::Bool:
    return WK_BOOL;
  case ScalarType::Byte:
    return WK_UINT8;
  case ScalarType::Char:
    return WK_INT8;
  case ScalarType::Short:
    return WK_INT16;
  case ScalarType::Int:
    return WK_INT32;
  case ScalarType::Long:
    return WK_INT64;
  case ScalarType::Half:
    return WK_FLOAT16;
  case ScalarType::BFloat16:
    return WK_BFLOAT16;
  case ScalarType::Float:
    return WK_FLOAT32;
  case ScalarType::Double:
    return WK_FLOAT64;
  case ScalarType::ComplexFloat:
    return WK_COMPLEX64;
  case ScalarType::ComplexDouble:
    return WK_COMPLEX128;
  default:
    return WK_DTYPE_NONE;
  }
}

// A tensor of the cpu device over ExecuTorch's memory.
wk_tensor *borrow(wk_scope *s, const Tensor &x) {
  std::vector<int64_t> sizes(x.sizes().begin(), x.sizes().end());
  std::vector<int64_t> strides(x.strides().begin(), x.strides().end());
  int rank = static_cast<int>(x.dim());
  wk_buffer *buffer = wk_buffer_borrow(s, x.mutable_data_ptr(), x.nbytes());
  wk_tensor *view = wk_tensor_from_buffer(s, buffer, dtype_of(x), 0, {sizes.data(), rank},
                                          {strides.data(), rank});
  wk_buffer_release(buffer);
  return view;
}

// What is neither a tensor nor a number becomes NULL, which the program refuses.
wk_tensor *take(wk_scope *s, const et::EValue &value, wk_device *device) {
  if (value.isInt()) return wk_tensor_number(s, wk_scalar_int(value.toInt()));
  if (value.isDouble()) return wk_tensor_number(s, wk_scalar_float(value.toDouble()));
  if (value.isBool()) return wk_tensor_number(s, wk_scalar_bool(value.toBool()));
  if (!value.isTensor()) return nullptr;
  wk_tensor *x = borrow(s, value.toTensor());
  if (wk_tensor_device(x) == device) return x;
  return wk_to_copy(s, x, WK_DTYPE_NONE, device, false, WK_FORMAT_PRESERVE);
}

et::EValue value_of(wk_scalar number) {
  if (number.dtype == WK_BOOL) return {number.integer != 0};
  return number.dtype == WK_INT64 ? et::EValue(number.integer) : et::EValue(number.real);
}

Error give(wk_scope *s, wk_tensor *result, et::EValue &place) {
  if (!result) return Error::Ok;
  if (!place.isTensor()) {
    place = value_of(wk_tensor_item(s, result));
    return Error::Ok;
  }
  Tensor &out = place.toTensor();
  wk_dims wanted = wk_tensor_sizes(result);
  std::vector<Tensor::SizesType> sizes(wanted.values, wanted.values + wanted.count);
  ET_CHECK_OR_RETURN_ERROR(std::equal(sizes.begin(), sizes.end(), wanted.values), NotSupported,
                           "wick: a result has a size beyond ExecuTorch's 32 bits");
  ET_CHECK_OK_OR_RETURN_ERROR(et::resize_tensor(out, {sizes.data(), sizes.size()}),
                              "wick: a result does not fit the room that ExecuTorch planned");
  wk_copy_(s, borrow(s, out), result, false);
  return Error::Ok;
}

// One partition of one loaded method.
class Partition {
public:
  Error load(et::BackendInitContext &context, const et::FreeableBuffer &payload) {
    auto driver = context.get_runtime_spec<const char *>("driver");
    auto index = context.get_runtime_spec<int>("device_index");
    wk_scope *s = scope_.get();
    wk_device *device = wk_device_get(s, driver.ok() ? *driver : nullptr, index.ok() ? *index : 0);
    named_data_ = context.get_named_data_map();
    wk_program_options options = {};
    options.find_storage = find_storage;
    options.context = this;
    program_.reset(wk_program_load_memory(s, device,
                                          static_cast<const char *>(payload.data()) + header_bytes,
                                          payload.size() - header_bytes, &options));
    if (program_ && std::strcmp(wk_device_driver(device), "cpu") != 0) storages_.clear();
    while (wk_program_input(program_.get(), static_cast<int>(inputs_.size())))
      inputs_.push_back(nullptr);
    while (wk_program_output(program_.get(), static_cast<int>(outputs_.size())))
      outputs_.push_back(nullptr);
    return outcome(s, Error::InvalidProgram);
  }

  Error run(et::Span<et::EValue *> values) {
    ET_CHECK_OR_RETURN_ERROR(values.size() == inputs_.size() + outputs_.size(), InvalidProgram,
                             "wick: the payload has %zu inputs and %zu outputs, and got %zu in all",
                             inputs_.size(), outputs_.size(), values.size());
    wk_scope *s = scope_.get();
    wk_device *device = wk_program_device(program_.get());
    wk_scope_clear(s);
    wk_frame frame = wk_frame_open(s);
    for (size_t i = 0; i < inputs_.size(); i++)
      inputs_[i] = take(s, *values[i], device);
    wk_program_run(s, program_.get(), {inputs_.data(), static_cast<int>(inputs_.size())},
                   outputs_.data(), static_cast<int>(outputs_.size()));
    wk_device_wait(s, device);
    Error error = Error::Ok;
    for (size_t i = 0; i < outputs_.size() && error == Error::Ok && wk_ok(s); i++)
      error = give(s, outputs_[i], *values[inputs_.size() + i]);
    wk_frame_close(s, frame, nullptr);
    return error == Error::Ok ? outcome(s, Error::InvalidArgument) : error;
  }

private:
  // A storage's name is its key in the named data, a slash, and what tells equal ones apart.
  static const void *find_storage(void *context, const char *name, size_t *size_bytes) {
    auto *self = static_cast<Partition *>(context);
    if (!self->named_data_) return nullptr;
    auto found = self->named_data_->get_data(std::string(name, std::strcspn(name, "/")).c_str());
    if (!found.ok()) return nullptr;
    *size_bytes = found->size();
    return self->storages_.emplace_back(std::move(*found)).data();
  }

  const et::NamedDataMap *named_data_ = nullptr;
  std::vector<et::FreeableBuffer> storages_; // on the cpu device the weights stay in these
  Scope scope_{wk_scope_open()};
  Program program_;
  std::vector<wk_tensor *> inputs_, outputs_;
};

class Backend final : public et::BackendInterface {
  // There is always the cpu driver. One that cannot start says why when a method is loaded.
  bool is_available() const override {
    return true;
  }

  // ExecuTorch keeps the payload for as long as the method.
  et::Result<et::DelegateHandle *> init(et::BackendInitContext &context,
                                        et::FreeableBuffer *payload,
                                        et::ArrayRef<et::CompileSpec>) const override {
    ET_CHECK_OK_OR_RETURN_ERROR(check_header(*payload));
    auto partition = std::make_unique<Partition>();
    ET_CHECK_OK_OR_RETURN_ERROR(partition->load(context, *payload));
    return partition.release();
  }

  Error execute(et::BackendExecutionContext &, et::DelegateHandle *handle,
                et::Span<et::EValue *> values) const override {
    return static_cast<Partition *>(handle)->run(values);
  }

  void destroy(et::DelegateHandle *handle) const override {
    delete static_cast<Partition *>(handle);
  }
};

Backend backend;
[[maybe_unused]] const Error registered = et::register_backend({"WickBackend", &backend});

} // namespace
} // namespace wick::delegate
