// Hands a payload to the ExecuTorch backend, as the runtime does, and runs it.
#include "fuzz.h"
#include "graphs/graphs.h"

#include <executorch/runtime/backend/interface.h>
#include <executorch/runtime/platform/platform.h>
#include <executorch/runtime/platform/runtime.h>

#include <deque>
#include <numeric>
#include <vector>

namespace {

namespace et = executorch::runtime;
namespace aten = executorch::aten;

constexpr char header[] = {'W', 'I', 'C', 'K', 1, 0, 0, 0};
constexpr int most_ports = 16;
constexpr size_t most_elements = 1 << 14;

class AnyData final : public et::NamedDataMap {
  et::Result<et::FreeableBuffer> get_data(std::string_view key) const override {
    size_t size_bytes = 0;
    const void *data = any_storage(nullptr, std::string(key).c_str(), &size_bytes);
    if (!data) return et::Error::NotFound;
    return et::FreeableBuffer(data, size_bytes, nullptr);
  }
  et::Result<const et::TensorLayout> get_tensor_layout(std::string_view) const override {
    return et::Error::NotImplemented;
  }
  et::Error load_data_into(std::string_view, void *, size_t) const override {
    return et::Error::NotImplemented;
  }
  et::Result<uint32_t> get_num_keys() const override {
    return et::Error::NotImplemented;
  }
  et::Result<const char *> get_key(uint32_t) const override {
    return et::Error::NotImplemented;
  }
};

aten::ScalarType type_of(wk_dtype dtype) {
  switch (dtype) {
  case WK_BOOL:
    return aten::ScalarType::Bool;
  case WK_INT64:
    return aten::ScalarType::Long;
  case WK_FLOAT16:
    return aten::ScalarType::Half;
  case WK_BFLOAT16:
    return aten::ScalarType::BFloat16;
  default:
    return aten::ScalarType::Float;
  }
}

// What ExecuTorch would have planned for a port, if its free sizes were at most `size`.
class Value {
public:
  Value(const wk_port &port, int64_t size) {
    if (port.is_number) value = et::EValue(size);
    if (port.is_number || !port.dtype) return;
    size_t count = 1;
    for (int d = port.least.count - 1; d >= 0; d--) {
      auto length =
          static_cast<size_t>(std::max(port.least.values[d], std::min(size, port.most.values[d])));
      if (length > most_elements || length * count > most_elements) length = 1;
      sizes_.insert(sizes_.begin(), static_cast<int32_t>(length));
      strides_.insert(strides_.begin(), static_cast<int32_t>(count));
      count *= std::max<size_t>(length, 1);
    }
    order_.resize(sizes_.size());
    std::iota(order_.begin(), order_.end(), 0);
    bytes_.resize(count * et::elementSize(type_of(port.dtype)));
    tensor_.emplace(type_of(port.dtype), sizes_.size(), sizes_.data(), bytes_.data(), order_.data(),
                    strides_.data(), aten::TensorShapeDynamism::DYNAMIC_BOUND);
    value = et::EValue(aten::Tensor(&*tensor_));
  }

private:
  std::vector<int32_t> sizes_, strides_;
  std::vector<uint8_t> order_, bytes_;
  std::optional<aten::TensorImpl> tensor_;

public:
  et::EValue value;
};

void execute(wk_scope *s, et::BackendInterface &backend, et::DelegateHandle *handle,
             const wk_program *twin, int64_t size) {
  std::deque<Value> values;
  std::vector<et::EValue *> arguments;
  for (auto port_of : {wk_program_input, wk_program_output})
    for (int i = 0; i < most_ports && port_of(twin, i); i++)
      arguments.push_back(&values.emplace_back(*port_of(twin, i), size).value);
  rationed_device(s);
  et::BackendExecutionContext context;
  (void)backend.execute(context, handle, {arguments.data(), arguments.size()});
}

void check_line(et_timestamp_t, et_pal_log_level_t, const char *, const char *, size_t,
                const char *line, size_t length) {
  for (size_t i = 0; i < length; i++)
    fuzz_require(line[i] >= ' ' && line[i] <= '~', "the log gets no control character");
}

} // namespace

extern "C" int LLVMFuzzerInitialize(int *, char ***) {
  setenv("WICK_DEVICE", "cpu", 1);
  et::register_pal(et::PalImpl::create(check_line, __FILE__));
  et::runtime_init();
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size_bytes) {
  uint8_t *file = file_of(data, &size_bytes, header, sizeof header);
  wk_scope *s = wk_scope_open();
  wk_device *device = rationed_device(s);
  et::BackendInterface &backend = *et::get_backend_class("WickBackend");
  const AnyData named_data;
  et::BackendInitContext context(nullptr, nullptr, "forward", &named_data);
  et::FreeableBuffer payload(file, size_bytes, nullptr);
  auto handle = backend.init(context, &payload, {});
  if (handle.ok()) {
    wk_program_options options = {};
    options.find_storage = any_storage;
    wk_program *twin = wk_program_load_memory(s, device, file + sizeof header,
                                              size_bytes - sizeof header, &options);
    for (int64_t size : {4, 1})
      if (twin) execute(s, backend, *handle, twin, size);
    wk_program_destroy(twin);
    backend.destroy(*handle);
  }
  wk_scope_close(s);
  fuzz_require(!holds_buffers(device), "no buffer is left");
  free(file);
  return 0;
}
