// The _foreach_ ops, each as wk_op_call_each() of the op that it repeats.
#include "glue.h"

#include <algorithm>
#include <map>
#include <vector>

namespace wick {
namespace {

constexpr std::string_view kForeach = "aten::_foreach_";

const wk_op *repeated_op(std::string name) {
  static const std::map<std::string, std::string> renamed = {
      {"maximum", "clamp_min"},   {"maximum_", "clamp_min_"},     {"minimum", "clamp_max"},
      {"minimum_", "clamp_max_"}, {"norm", "linalg_vector_norm"},
  };
  if (const auto found = renamed.find(name); found != renamed.end()) name = found->second;
  for (const char *overload : {"", ".Tensor", ".Tensor_Tensor"})
    if (const wk_op *op = wk_op_find((name + overload).c_str())) return op;
  return nullptr;
}

class ForeachAdapter : public c10::OperatorKernel {
public:
  // Arguments are bound by name, or else by place.
  ForeachAdapter(const wk_op *op, const c10::FunctionSchema &schema)
      : op_(op), defaults_(wk_op_argument_count(op)) {
    std::map<std::string, int> named;
    for (int i = 0; i < wk_op_argument_count(op); i++) {
      wk_op_argument_default(op, i, &defaults_[i]);
      named[wk_op_argument_name(op, i)] = i;
    }
    for (const c10::Argument &argument : schema.arguments()) {
      const int place = named.try_emplace(argument.name(), places_.size()).first->second;
      fits_ = fits_ && place < wk_op_argument_count(op) && !argument.is_out() &&
              can_take(wk_op_argument_kind(op, place), argument.type()->str());
      places_.push_back(place);
    }
  }

  bool fits() const {
    return fits_;
  }

  // ATen's loop over the plain op serves the lists that this does not, and raises its own errors.
  void operator()(const c10::OperatorHandle &handle, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack *stack) const {
    const auto given = torch::jit::last(*stack, places_.size());
    const size_t count = given[given[0].isList() ? 0 : 1].toListRef().size();
    if (count == 0 || !std::ranges::all_of(given, [&](auto &x) { return suits(x, count); })) {
      handle.callBoxedForDispatchKey(c10::DispatchKey::CompositeExplicitAutograd, *stack);
      return;
    }
    const bool in_place = wk_op_form(op_) == WK_FORM_IN_PLACE;
    for (size_t i = 0; in_place && i < count; i++)
      given[0].toListRef()[i].toTensor().unsafeGetTensorImpl()->bump_version();

    const Frame s;
    std::vector<wk_tensor *> results(count);
    follow_settings(s);
    wk_op_call_each(s, op_, static_cast<int>(count), bind(s, given, count).data(), results.data());
    s.check();
    torch::jit::drop(*stack, places_.size());
    if (in_place) return;
    c10::List<at::Tensor> tensors;
    for (wk_tensor *result : results)
      tensors.push_back(to_tensor(result));
    stack->emplace_back(std::move(tensors));
  }

private:
  static bool can_take(wk_kind kind, std::string_view type) {
    if (type.starts_with("Tensor")) return kind == WK_KIND_TENSOR;
    return kind == WK_KIND_TENSOR || kind == WK_KIND_SCALAR || kind == WK_KIND_BOOL ||
           kind == WK_KIND_DTYPE;
  }

  static bool is_plain(const at::Tensor &x) {
    return x.defined() && is_strided_and_known(x) && !x.is_conj() && !x.is_neg();
  }

  static bool suits(const c10::IValue &given, size_t count) {
    if (given.isTensor()) {
      const at::Tensor &x = given.toTensor();
      return is_plain(x) && x.dim() == 0 && (x.is_cpu() || x.device().type() == kDevice);
    }
    if (!given.isList()) return true;
    return given.toListRef().size() == count &&
           std::ranges::all_of(given.toListRef(), [](const c10::IValue &x) {
             return !x.isTensor() ||
                    (is_plain(x.toTensor()) && x.toTensor().device().type() == kDevice);
           });
  }

  static wk_value convert(wk_scope *s, wk_kind kind, const c10::IValue &given) {
    if (kind == WK_KIND_BOOL) return {.boolean = given.toBool()};
    if (kind == WK_KIND_DTYPE) {
      const wk_dtype dtype = dtype_of(given.toScalarType());
      TORCH_CHECK_NOT_IMPLEMENTED(dtype, "wick: cannot compute in ", given.toScalarType());
      return {.dtype = dtype};
    }
    if (kind == WK_KIND_SCALAR) return {.scalar = scalar_of(given.toScalar())};
    if (!given.isTensor()) return {.tensor = wk_tensor_number(s, scalar_of(given.toScalar()))};
    const at::Tensor &x = given.toTensor();
    const wk_dtype dtype = dtype_of(x.scalar_type());
    return {.tensor = x.is_cpu() ? wk_tensor_constant(s, scalar_of(x.item()), dtype)
                                 : stored(s, x, dtype)};
  }

  std::vector<wk_value> bind(wk_scope *s, c10::ArrayRef<c10::IValue> given, size_t count) const {
    std::vector<wk_value> values;
    values.reserve(count * defaults_.size());
    std::vector<wk_value> call = defaults_;
    for (size_t i = 0; i < count; i++) {
      for (size_t a = 0; a < given.size(); a++) {
        if (given[a].isNone() || (i > 0 && !given[a].isList())) continue;
        call[places_[a]] = convert(s, wk_op_argument_kind(op_, places_[a]),
                                   given[a].isList() ? given[a].toListRef()[i] : given[a]);
      }
      values.insert(values.end(), call.begin(), call.end());
    }
    return values;
  }

  const wk_op *op_;
  std::vector<wk_value> defaults_;
  std::vector<int> places_; // in the row, of each argument of the schema
  bool fits_ = true;
};

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  c10::Dispatcher &dispatcher = c10::Dispatcher::singleton();
  for (const c10::OperatorName &name : dispatcher.getAllOpNames()) {
    if (!name.name.starts_with(kForeach)) continue;
    const wk_op *op = repeated_op(name.name.substr(kForeach.size()));
    const auto handle = dispatcher.findSchema(name);
    if (!op || !handle || wk_op_is_derived(op) || wk_op_result_count(op) != 1) continue;
    auto kernel = std::make_unique<ForeachAdapter>(op, handle->schema());
    if (kernel->fits())
      library.impl(c10::toString(name).c_str(),
                   torch::CppFunction::makeFromBoxedFunctor(std::move(kernel)));
  }
}

} // namespace wick
