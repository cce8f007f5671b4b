// Exported and compiled graphs, for torch_wick.load and torch.compile. Python owns each through its
// address.
#include "glue.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/grad_mode.h>

#include <algorithm>
#include <memory>
#include <mutex>
#include <unordered_map>
#include <vector>

namespace wick {
namespace {

struct Program {
  at::Tensor archive; // the bytes that it was loaded from, unless that was a file
  std::unique_ptr<wk_program, void (*)(wk_program *)> handle{nullptr, wk_program_destroy};
  std::vector<const wk_port *> inputs;
  int output_count = 0;
  std::mutex lock; // PyTorch lets go of the GIL around each call
};

Program &program_at(int64_t address) {
  return *reinterpret_cast<Program *>(address);
}

int64_t hand_to_python(wk_program *loaded, const at::Tensor &archive) {
  auto program = std::make_unique<Program>();
  program->archive = archive;
  program->handle.reset(loaded);
  while (const wk_port *port = wk_program_input(loaded, static_cast<int>(program->inputs.size())))
    program->inputs.push_back(port);
  while (wk_program_output(loaded, program->output_count))
    program->output_count++;
  return reinterpret_cast<intptr_t>(program.release());
}

int64_t load_program(int64_t index, const std::string &path) {
  const Frame s;
  wk_device *device = device_at(index);
  wk_program *loaded = wk_program_load(s, device, path.c_str(), nullptr);
  s.check();
  return hand_to_python(loaded, {});
}

int64_t load_program_bytes(int64_t index, const at::Tensor &archive) {
  const Frame s;
  wk_device *device = device_at(index);
  wk_program *loaded =
      wk_program_load_memory(s, device, archive.const_data_ptr(), archive.nbytes(), nullptr);
  s.check();
  return hand_to_python(loaded, archive);
}

// The bytes of a storage that some views of it reach. Memory crosses to and from the host in such
// spans, so that tensors which overlap on one side do so on the other.
struct Span {
  static constexpr int64_t kAlignment = 64;
  int64_t begin = INT64_MAX, end = 0;

  void cover(const wk_tensor *x) {
    const auto width = static_cast<int64_t>(wk_dtype_bytes(wk_tensor_dtype(x)));
    const wk_dims sizes = wk_tensor_sizes(x), strides = wk_tensor_strides(x);
    int64_t last = wk_tensor_offset(x);
    for (int i = 0; i < sizes.count; i++)
      last += (sizes.values[i] - 1) * strides.values[i];
    begin = std::min(begin, wk_tensor_offset(x) * width / kAlignment * kAlignment);
    end = std::max(end, (last + 1) * width);
  }

  wk_tensor *bytes_of(wk_scope *s, wk_buffer *buffer) const {
    const int64_t size = end - begin, step = 1;
    return wk_tensor_from_buffer(s, buffer, WK_UINT8, begin, {&size, 1}, {&step, 1});
  }
};

int64_t shifted_offset(const wk_tensor *x, int64_t shift_bytes) {
  const auto width = static_cast<int64_t>(wk_dtype_bytes(wk_tensor_dtype(x)));
  return wk_tensor_numel(x) ? wk_tensor_offset(x) + shift_bytes / width : 0;
}

// One call of a program.
class Run {
public:
  explicit Run(Program &program)
      : program_(program), device_(wk_program_device(program.handle.get())) {}

  void bind(c10::ArrayRef<c10::IValue> tensors, c10::ArrayRef<c10::IValue> numbers) {
    const auto number_count = std::count_if(program_.inputs.begin(), program_.inputs.end(),
                                            [](const wk_port *port) { return port->is_number; });
    const size_t tensor_count = program_.inputs.size() - number_count;
    TORCH_CHECK_TYPE(tensors.size() == tensor_count && std::ssize(numbers) == number_count,
                     "wick: the model takes ", tensor_count, " tensors and ", number_count,
                     " numbers, got ", tensors.size(), " and ", numbers.size());
    arguments_.reserve(tensors.size());
    inputs_.reserve(program_.inputs.size());
    const c10::IValue *number = numbers.begin(), *tensor = tensors.begin();
    for (const wk_port *port : program_.inputs)
      inputs_.push_back(port->is_number ? wk_tensor_number(s_, scalar_of((number++)->toScalar()))
                                        : take((tensor++)->toTensor(), *port));
    s_.check();
    for (Argument &argument : arguments_)
      prepare(argument);
  }

  c10::impl::GenericList finish(bool to_host) {
    std::vector<wk_tensor *> outputs(program_.output_count);
    follow_settings(s_);
    {
      const std::lock_guard guard(program_.lock);
      wk_program_run(s_, program_.handle.get(), {inputs_.data(), static_cast<int>(inputs_.size())},
                     outputs.data(), program_.output_count);
    }
    for (const Argument &argument : arguments_)
      if (argument.is_written) write_back(argument);
    s_.check();
    return deliver(outputs, to_host);
  }

private:
  struct Argument {
    const at::Tensor &tensor;
    wk_tensor *elements; // as they are stored, where the caller has them
    size_t port;
    bool is_written;
  };

  struct Upload {
    Span span;
    wk_tensor *bytes = nullptr;
  };

  // The PyTorch storage that stands for a buffer of the results.
  struct Home {
    c10::Storage storage;
    int64_t shift_bytes = 0; // from the buffer's offsets to the storage's
    const at::Tensor *input = nullptr;
    Span span;
  };

  wk_tensor *take(const at::Tensor &x, const wk_port &port) {
    TORCH_CHECK(x.is_cpu() || x.device().type() == kDevice, "wick: the input ", port.name,
                " must be on wick or on the CPU, got one on ", x.device());
    TORCH_CHECK(is_strided_and_known(x), "wick: the input ", port.name, " cannot be a ", x.layout(),
                " tensor of ", x.scalar_type());
    if (port.is_written) {
      TORCH_CHECK(!x.requires_grad() || !at::GradMode::is_enabled(), "wick: the model writes ",
                  port.name, ", which requires grad. Call it under torch.no_grad()");
      x.unsafeGetTensorImpl()->bump_version();
      if (x.is_cpu()) x.storage().mutable_data(); // ends any copy-on-write sharing
    }
    wk_tensor *elements = stored(s_, x, dtype_of(x.scalar_type()));
    s_.check();
    if (x.is_cpu() && x.numel()) uploads_[x.storage().unsafeGetStorageImpl()].span.cover(elements);
    arguments_.push_back({x, elements, inputs_.size(), port.is_written});
    return elements;
  }

  void prepare(const Argument &argument) {
    wk_tensor *&input = inputs_[argument.port];
    if (argument.tensor.is_cpu()) input = upload(argument.tensor, input);
    if (argument.tensor.is_conj()) input = wk_conj_physical(s_, input);
    if (argument.tensor.is_neg()) input = wk_neg(s_, input);
  }

  wk_tensor *upload(const at::Tensor &x, wk_tensor *elements) {
    if (x.numel() == 0)
      return wk_empty(s_, dims_of(x.sizes()), wk_tensor_dtype(elements), device_, WK_FORMAT_NONE);
    auto &[span, bytes] = uploads_.at(x.storage().unsafeGetStorageImpl());
    if (!bytes) {
      bytes = wk_empty(s_, dims_of(span.end - span.begin), WK_UINT8, device_, WK_FORMAT_NONE);
      wk_copy_(s_, bytes, span.bytes_of(s_, wk_tensor_buffer(elements)), false);
      s_.check();
    }
    return wk_tensor_from_buffer(s_, wk_tensor_buffer(bytes), wk_tensor_dtype(elements),
                                 shifted_offset(elements, -span.begin), dims_of(x.sizes()),
                                 dims_of(x.strides()));
  }

  void write_back(const Argument &argument) {
    if (inputs_[argument.port] == argument.elements) return;
    wk_copy_(s_, argument.elements, inputs_[argument.port], false);
    flip_lazy_bits(s_, argument.tensor, argument.elements);
  }

  // A result that is a view of an input shares the input's own storage.
  void find_homes_among_inputs(std::unordered_map<wk_buffer *, Home> &homes, bool to_host) const {
    for (const Argument &argument : arguments_) {
      const at::Tensor &x = argument.tensor;
      const wk_tensor *input = inputs_[argument.port];
      const auto found = homes.find(wk_tensor_buffer(input));
      if (found == homes.end() || x.is_cpu() != to_host || x.is_conj() || x.is_neg()) continue;
      found->second.storage = x.storage();
      found->second.shift_bytes = (x.storage_offset() - wk_tensor_offset(input)) * x.element_size();
      found->second.input = &x;
    }
  }

  void make_home(wk_buffer *buffer, Home &home, bool to_host) {
    if (!to_host) {
      const auto index = static_cast<c10::DeviceIndex>(wk_device_index(device_));
      home.storage = storage_over(wk_buffer_retain(buffer), index);
      return;
    }
    home.span.begin = std::min(home.span.begin, home.span.end);
    const at::Tensor bytes(at::detail::empty_cpu({home.span.end - home.span.begin}, c10::kByte));
    wk_tensor_to_host(s_, home.span.bytes_of(s_, buffer), bytes.data_ptr(), bytes.nbytes());
    s_.check();
    home.storage = bytes.storage();
    home.shift_bytes = -home.span.begin;
  }

  static at::Tensor view_in(const Home &home, wk_tensor *x) {
    at::Tensor view = to_tensor(x, home.storage, shifted_offset(x, home.shift_bytes));
    if (home.input && !home.input->is_inference() && !view.is_inference())
      view.unsafeGetTensorImpl()->set_version_counter(
          home.input->unsafeGetTensorImpl()->version_counter());
    return view;
  }

  c10::impl::GenericList deliver(std::vector<wk_tensor *> &outputs, bool to_host) {
    std::unordered_map<wk_buffer *, Home> homes;
    for (wk_tensor *x : outputs) {
      if (!x || !wk_tensor_buffer(x)) continue;
      Home &home = homes[wk_tensor_buffer(x)];
      if (to_host && wk_tensor_numel(x)) home.span.cover(x);
    }
    find_homes_among_inputs(homes, to_host);
    for (auto &[buffer, home] : homes)
      if (!home.storage) make_home(buffer, home, to_host);

    c10::impl::GenericList results(c10::AnyType::get());
    results.reserve(outputs.size());
    for (wk_tensor *x : outputs) {
      if (!x)
        results.emplace_back();
      else if (wk_tensor_buffer(x))
        results.emplace_back(view_in(homes.at(wk_tensor_buffer(x)), x));
      else if (wk_tensor_is_sparse(x))
        results.emplace_back(to_host ? to_sparse_tensor(s_, x).cpu() : to_sparse_tensor(s_, x));
      else
        results.emplace_back(to_scalar(wk_tensor_item(s_, x)));
    }
    return results;
  }

  const Frame s_;
  Program &program_;
  wk_device *device_;
  std::vector<wk_tensor *> inputs_;
  std::vector<Argument> arguments_;
  std::unordered_map<const c10::StorageImpl *, Upload> uploads_;
};

// Boxed, so that hundreds of weights are not copied into a vector on each call.
void run_program(const c10::OperatorHandle & /*op*/, torch::jit::Stack *stack) {
  const auto given = torch::jit::last(*stack, 4);
  Run run(program_at(given[0].toInt()));
  run.bind(given[1].toListRef(), given[2].toListRef());
  c10::impl::GenericList results = run.finish(given[3].toBool());
  torch::jit::drop(*stack, given.size());
  stack->emplace_back(std::move(results));
}

void reset_program(int64_t address) {
  Program &program = program_at(address);
  const std::lock_guard guard(program.lock);
  const Frame s;
  wk_program_reset(s, program.handle.get());
  s.check();
}

int64_t measure_program(int64_t address, int64_t figure) {
  Program &program = program_at(address);
  const std::lock_guard guard(program.lock);
  return static_cast<int64_t>(
      wk_program_measure(program.handle.get(), static_cast<wk_program_figure>(figure)));
}

} // namespace

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  define_query(library, "has_op",
               [](const std::string &name) { return wk_program_has_op(name.c_str()); });
  define_query(library, "has_dtype", [](int64_t index, c10::ScalarType type) {
    return dtype_of(type) != WK_DTYPE_NONE && wk_device_has_dtype(device_at(index), dtype_of(type));
  });
  define_query(library, "load_program", load_program);
  library.def("load_program_bytes", load_program_bytes);
  library.def("run_program(int address, Tensor[] tensors, Scalar[] numbers, bool to_host) -> Any[]",
              torch::CppFunction::makeFromBoxedFunction<&run_program>());
  define_query(library, "reset_program", reset_program);
  define_query(library, "measure_program", measure_program);
  define_query(library, "destroy_program", [](int64_t address) { delete &program_at(address); });

  // ATen would resolve a lazy bit into a copy, and lose what the model writes there.
  for (const auto key : {c10::DispatchKey::Conjugate, c10::DispatchKey::Negative})
    library.impl("run_program", torch::dispatch(key, torch::CppFunction::makeFallthrough()));
}

} // namespace wick
