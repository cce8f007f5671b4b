// The one boxed kernel, registered for every overload in wick's op table.
#include "glue.h"

#include <ATen/core/grad_mode.h>
#include <ATen/native/Resize.h>

#include <array>
#include <string_view>

namespace wick {
namespace {

// What becomes of an argument of the schema: a place in the row, or one of these.
enum Role : int { kOut = -1, kLayout = -2, kPinMemory = -3, kUnknown = -4 };

wk_format format_of(c10::MemoryFormat format) {
  switch (format) {
  case c10::MemoryFormat::Preserve:
    return WK_FORMAT_PRESERVE;
  case c10::MemoryFormat::ChannelsLast:
    return WK_FORMAT_CHANNELS_LAST;
  case c10::MemoryFormat::ChannelsLast3d:
    return WK_FORMAT_CHANNELS_LAST_3D;
  default:
    return WK_FORMAT_CONTIGUOUS;
  }
}

// The arguments of one call, and the memory that their lists borrow.
class Call {
public:
  Frame s;
  std::array<wk_value, WK_MAX_ARGUMENTS> values;
  bool is_foreign = false; // it involves a dtype, device or layout that wick does not have

  explicit Call(bool crosses_devices) : crosses_devices_(crosses_devices) {}

  // With a lazy conjugate or negative bit this is a copy, which deliver() writes back if need be.
  wk_tensor *on_device(const at::Tensor &x) {
    if (!is_ours(x)) return nullptr;
    return x.is_sparse() ? entries_of(s, x) : resolved(s, x);
  }

  void convert(wk_kind kind, const c10::IValue &given, wk_value &value) {
    if (given.isNone()) {
      value.scalar = {};
      return;
    }
    switch (kind) {
    case WK_KIND_TENSOR:
      value.tensor = given.isTensor() ? read(given.toTensor())
                                      : wk_tensor_number(s, scalar_of(given.toScalar()));
      break;
    case WK_KIND_TENSORS:
    case WK_KIND_INDICES:
      value.tensors = read_all(given.toListRef(), kind == WK_KIND_INDICES);
      break;
    case WK_KIND_SCALAR:
      value.scalar = scalar_of(given.toScalar());
      break;
    case WK_KIND_INT:
      value.integer = given.toInt();
      break;
    case WK_KIND_FLOAT:
      value.real = given.toDouble();
      break;
    case WK_KIND_BOOL:
      value.boolean = given.toBool();
      break;
    case WK_KIND_DIMS:
      value.dims = dims_of(dims_.at(dims_used_++) = integers_of(given));
      break;
    case WK_KIND_DTYPE:
      value.dtype = dtype_of(given.toScalarType());
      is_foreign |= value.dtype == WK_DTYPE_NONE;
      break;
    case WK_KIND_DEVICE:
      is_foreign |= given.toDevice().type() != kDevice;
      if (!is_foreign) value.device = device_at(given.toDevice().index());
      break;
    case WK_KIND_FORMAT:
      value.format = format_of(given.toMemoryFormat());
      break;
    case WK_KIND_STRING:
      value.string = given.toStringRef().c_str();
      break;
    case WK_KIND_GENERATOR:
      value.generator = given.toGenerator().defined() ? generator_of(given.toGenerator()) : nullptr;
      break;
    case WK_KIND_SCALARS:
      for (const c10::IValue &entry : given.toListRef())
        scalars_.push_back(scalar_of(entry.toScalar()));
      value.scalars = {scalars_.data(), static_cast<int>(scalars_.size())};
      break;
    }
  }

private:
  static at::DimVector integers_of(const c10::IValue &given) {
    if (given.isInt()) return {given.toInt()};
    if (!given.isBoolList()) return given.toDimVector();
    at::DimVector flags;
    for (const c10::IValue &flag : given.toListRef())
      flags.push_back(flag.toBool());
    return flags;
  }

  bool is_ours(const at::Tensor &x) {
    const bool elsewhere = x.device().type() != kDevice;
    TORCH_CHECK(
        !elsewhere || crosses_devices_,
        "Expected all tensors to be on the same device, but found at least two devices, wick and ",
        x.device(), "!");
    is_foreign |= elsewhere || dtype_of(x.scalar_type()) == WK_DTYPE_NONE;
    return !is_foreign;
  }

  // Python's numbers arrive as 0-dim CPU tensors, and users may pass such tensors too.
  wk_tensor *read(const at::Tensor &x) {
    if (!x.defined()) return nullptr;
    const wk_dtype dtype = dtype_of(x.scalar_type());
    if (!x.is_cpu() || x.dim() > 0 || crosses_devices_) return on_device(x);
    is_foreign |= dtype == WK_DTYPE_NONE;
    if (is_foreign) return nullptr;
    const wk_scalar value = scalar_of(x.item());
    return x.unsafeGetTensorImpl()->is_wrapped_number() ? wk_tensor_number(s, value)
                                                        : wk_tensor_constant(s, value, dtype);
  }

  wk_tensors read_all(c10::ArrayRef<c10::IValue> list, bool may_be_on_cpu) {
    auto &tensors = lists_.at(lists_used_++);
    for (const c10::IValue &entry : list) {
      const at::Tensor x = entry.isNone() ? at::Tensor() : entry.toTensor();
      tensors.push_back(x.defined() && x.is_cpu() && may_be_on_cpu ? resolved(s, x) : read(x));
    }
    return {tensors.data(), static_cast<int>(tensors.size())};
  }

  bool crosses_devices_;
  std::array<at::DimVector, 6> dims_;
  std::array<c10::SmallVector<wk_tensor *, 8>, 6> lists_;
  std::vector<wk_scalar> scalars_; // no row has two such lists
  size_t dims_used_ = 0;
  size_t lists_used_ = 0;
};

class Adapter : public c10::OperatorKernel {
public:
  Adapter(const wk_op *op, const c10::FunctionSchema &schema) : op_(op) {
    for (int i = 0; i < wk_op_argument_count(op); i++) {
      wk_op_argument_default(op, i, &defaults_.emplace_back());
      kinds_.at(i) = wk_op_argument_kind(op, i);
    }
    for (const c10::Argument &argument : schema.arguments()) {
      roles_.push_back(role_of(argument));
      names_a_device_ |= argument.name() == "device";
    }
    const std::string_view function = wk_op_function(op);
    raises_type_errors_ = function == "wk_normal" || function == "wk_normal_";
    raises_value_errors_ = function == "wk_aminmax";
  }

  // False if this PyTorch has given the op an argument that the row does not know.
  bool fits() const {
    return std::find(roles_.begin(), roles_.end(), kUnknown) == roles_.end();
  }

  void operator()(const c10::OperatorHandle &handle, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack *stack) const {
    if (!run(stack, /*may_decline=*/false)) hand_over(handle, stack);
  }

protected:
  static void hand_over(const c10::OperatorHandle &handle, torch::jit::Stack *stack) {
    constexpr auto kComposite = c10::DispatchKey::CompositeExplicitAutograd;
    if (handle.hasKernelForDispatchKey(kComposite))
      handle.callBoxedForDispatchKey(kComposite, *stack);
    else
      fall_back(handle, stack);
  }

  // False, with the stack as it was, if the call is not for wick. `may_decline` extends that to
  // arguments for which the row has no answer.
  bool run(torch::jit::Stack *stack, bool may_decline) const {
    Call call(names_a_device_);
    Written written;
    bind(call, torch::jit::last(*stack, roles_.size()), written);
    if (call.is_foreign) return false;

    std::array<wk_tensor *, WK_MAX_RESULTS> results{};
    follow_settings(call.s);
    wk_op_call(call.s, op_, call.values.data(),
               wk_op_form(op_) == WK_FORM_OUT ? written.views.data() : nullptr, results.data());
    if (may_decline && wk_scope_status(call.s) == WK_ERROR_UNSUPPORTED) return false;
    TORCH_CHECK_TYPE(!raises_type_errors_ || wk_scope_status(call.s) != WK_ERROR_TYPE,
                     "wick: ", wk_scope_message(call.s));
    TORCH_CHECK_VALUE(!raises_value_errors_ || wk_ok(call.s) || !written.has_twins(),
                      "wick: ", wk_scope_message(call.s));
    call.s.check();

    torch::jit::drop(*stack, roles_.size());
    for (int i = 0; i < wk_op_result_count(op_); i++) {
      if (!written.tensors.empty())
        stack->push_back(deliver(call, results.at(i), written.tensors[i], written.views.at(i)));
      else if (!results.at(i))
        stack->emplace_back(at::Tensor());
      else if (wk_tensor_buffer(results.at(i)))
        stack->emplace_back(to_tensor(results.at(i)));
      else if (wk_tensor_is_sparse(results.at(i)))
        stack->emplace_back(to_sparse_tensor(call.s, results.at(i)));
      else
        stack->emplace_back(to_scalar(wk_tensor_item(call.s, results.at(i))));
    }
    return true;
  }

private:
  int role_of(const c10::Argument &argument) const {
    if (argument.is_out()) return kOut;
    if (const int i = wk_op_find_argument(op_, argument.name().c_str()); i >= 0) return i;
    if (argument.name() == "layout") return kLayout;
    return argument.name() == "pin_memory" ? kPinMemory : kUnknown;
  }

  // The tensors that the op writes, as PyTorch's and as wick's.
  struct Written {
    c10::SmallVector<at::Tensor, WK_MAX_RESULTS> tensors;
    std::array<wk_tensor *, WK_MAX_RESULTS> views{};

    bool has_twins() const {
      return tensors.size() > 1 && tensors[0].is_alias_of(tensors[1]);
    }
  };

  void bind(Call &call, c10::ArrayRef<c10::IValue> given, Written &written) const {
    const bool in_place = wk_op_form(op_) == WK_FORM_IN_PLACE && wk_op_result_count(op_) > 0;
    std::copy(defaults_.begin(), defaults_.end(), call.values.begin());
    for (size_t i = 0; i < given.size(); i++) {
      const int role = roles_[i];
      if (role == kOut || (in_place && i == 0))
        written.tensors.push_back(given[i].toTensor());
      else if (role >= 0)
        call.convert(kinds_[role], given[i], call.values[role]);
      else if (!given[i].isNone())
        call.is_foreign |=
            role == kLayout ? given[i].toLayout() != c10::kStrided : given[i].toBool();
    }
    for (size_t i = 0; i < written.tensors.size(); i++)
      written.views.at(i) = call.on_device(written.tensors[i]);
    if (in_place) call.values[0].tensor = written.views[0];
  }

  static c10::IValue deliver(Call &call, wk_tensor *result, const at::Tensor &out,
                             wk_tensor *view) {
    if (out.is_sparse()) {
      set_entries(call.s, out, result);
      return out;
    }
    if (result == view && !out.is_conj() && !out.is_neg()) return out;
    const at::Tensor values = to_tensor(result);
    if (at::native::resize_output(out, values.sizes()) && values.is_non_overlapping_and_dense())
      out.unsafeGetTensorImpl()->set_sizes_and_strides(values.sizes(), values.strides());
    wk_tensor *elements = stored(call.s, out, wk_tensor_dtype(result));
    flip_lazy_bits(call.s, out, wk_copy_(call.s, elements, result, false));
    call.s.check();
    return out;
  }

  const wk_op *op_;
  std::vector<int> roles_;
  std::array<wk_kind, WK_MAX_ARGUMENTS> kinds_{};
  std::vector<wk_value> defaults_;
  bool names_a_device_ = false;
  bool raises_type_errors_ = false;  // for a bad dtype, where most of ATen raises RuntimeError
  bool raises_value_errors_ = false; // the same for outputs that overlap
};

// A row may serve only some uses of sparse tensors, and the rest count as ops that wick lacks.
class SparseAdapter : public Adapter {
public:
  using Adapter::Adapter;

  void operator()(const c10::OperatorHandle &handle, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack *stack) const {
    if (!run(stack, /*may_decline=*/true)) fall_back_to(c10::DispatchKey::SparseCPU, handle, stack);
  }
};

// A composite op gets its gradient from ATen's decomposition, and modes and transforms expect to
// see that too. So its row, which is fused, runs only when none of them is involved.
class CompositeAdapter : public Adapter {
public:
  using Adapter::Adapter;

  void operator()(const c10::OperatorHandle &handle, c10::DispatchKeySet keys,
                  torch::jit::Stack *stack) const {
    const auto arguments = torch::jit::last(*stack, handle.schema().arguments().size());
    const auto below = keys & c10::after_ADInplaceOrView_keyset;
    if (below.highestPriorityTypeId() != kKey || must_be_formula(handle) ||
        std::any_of(arguments.begin(), arguments.end(), is_tracked)) {
      decompose(handle, *stack);
      return;
    }
    try {
      if (run(stack, /*may_decline=*/false)) return;
    } catch (const c10::Error &error) {
      if (typeid(error) == typeid(c10::Error) && !handle.schema().is_mutable())
        raise_narrower_error(handle, *stack);
      throw;
    }
    hand_over(handle, stack);
  }

private:
  static void decompose(const c10::OperatorHandle &handle, torch::jit::Stack &stack) {
    handle.callBoxedForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd, stack);
  }

  // Which bad arguments are a ValueError differs between versions of ATen, so this one is asked. In
  // any other event the row's error stands: it may be the late report of an earlier op's.
  static void raise_narrower_error(const c10::OperatorHandle &handle, torch::jit::Stack stack) {
    try {
      decompose(handle, stack);
    } catch (const c10::ValueError &) {
      throw;
    } catch (const c10::Error &) {
      return;
    }
  }

  // A checkpoint runs its forward pass with gradients and without, and dropout must draw the same.
  static bool must_be_formula(const c10::OperatorHandle &handle) {
    return wants_attention_formula() &&
           handle.schema().name() == "aten::scaled_dot_product_attention";
  }

  static bool is_tracked(const c10::IValue &value) {
    if (!value.isTensor() || !value.toTensor().defined()) return false;
    const at::Tensor &x = value.toTensor();
    return (x.requires_grad() && at::GradMode::is_enabled()) || x._fw_grad(0).defined();
  }
};

bool is_own(const wk_op *op) {
  return std::string_view(wk_op_name(op)).rfind("wick::", 0) == 0;
}

std::optional<c10::OperatorHandle> find_schema(const wk_op *op) {
  const std::string_view name = wk_op_name(op);
  const size_t dot = std::min(name.find('.'), name.size());
  const std::string overload(name.substr(std::min(dot + 1, name.size())));
  return c10::Dispatcher::singleton().findSchema(
      {(is_own(op) ? "" : "aten::") + std::string(name.substr(0, dot)), overload});
}

// Views only change a tensor's description, which ATen does itself. The others are in plumbing.cpp,
// because they must also serve dtypes and devices that wick does not have.
bool serves_dense(const wk_op *op, const c10::OperatorHandle &handle) {
  const std::string_view name = wk_op_name(op);
  const auto &results = handle.schema().returns();
  const c10::AliasInfo *alias = results.empty() ? nullptr : results[0].alias_info();
  return (!alias || alias->isWrite()) && name != "copy_" && name != "empty.memory_format" &&
         name != "empty_strided" && !is_own(op);
}

bool serves_own(const wk_op *op, const c10::OperatorHandle & /*handle*/) {
  return is_own(op);
}

// The fused RMS norm has a derivative of its own, whose ops are rows too.
bool serves_composite(const wk_op *op, const c10::OperatorHandle &handle) {
  return serves_dense(op, handle) && std::string_view(wk_op_name(op)) != "_fused_rms_norm" &&
         handle.hasKernelForDispatchKey(c10::DispatchKey::CompositeImplicitAutograd);
}

// Copies may cross to any device, so ATen takes them apart into copies of indices and values.
bool serves_sparse(const wk_op *op, const c10::OperatorHandle & /*handle*/) {
  const std::string_view name = wk_op_name(op);
  return wk_op_takes_sparse(op) && name != "copy_" && name != "_to_copy";
}

template <class Kernel> void register_rows(torch::Library &library, decltype(serves_dense) serves) {
  for (int i = 0; const wk_op *op = wk_op_at(i); i++) {
    if (wk_op_is_derived(op)) continue;
    const auto handle = find_schema(op);
    if (!handle || !serves(op, *handle)) continue;
    auto kernel = std::make_unique<Kernel>(op, handle->schema());
    if (kernel->fits())
      library.impl(wk_op_name(op), torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
  }
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  register_rows<Adapter>(library, serves_dense);
}

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  register_rows<SparseAdapter>(library, serves_sparse);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, library) {
  register_rows<CompositeAdapter>(library, serves_composite);
}

TORCH_LIBRARY_FRAGMENT(wick, library) {
  library.def("quantized_linear(Tensor input, Tensor values, Tensor scales, Tensor? bias, "
              "int version) -> Tensor");
  library.def("quantized_embedding(Tensor indices, Tensor values, Tensor scales, int columns, "
              "ScalarType dtype, int version) -> Tensor");
}

TORCH_LIBRARY_IMPL(wick, PrivateUse1, library) {
  register_rows<Adapter>(library, serves_own);
}

} // namespace wick
