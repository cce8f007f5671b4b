// Ops that wick lacks.
#include "glue.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>

#include <cstdlib>
#include <mutex>
#include <set>

namespace wick {
namespace {

void announce(const std::string &op) {
  const char *setting = std::getenv("WICK_FALLBACK");
  const std::string policy = setting && *setting ? setting : "warn";
  if (policy == "silent") return;
  TORCH_CHECK_NOT_IMPLEMENTED(policy != "error", "wick: ", op,
                              " is not implemented for these arguments, and WICK_FALLBACK=error ",
                              "forbids running it on the CPU");
  TORCH_CHECK_VALUE(policy == "warn", "wick: WICK_FALLBACK must be warn, error or silent, got \"",
                    policy, "\"");

  static std::mutex lock;
  static std::set<std::string> announced;
  const std::lock_guard guard(lock);
  if (!announced.insert(op).second) return;
  TORCH_WARN("wick: ", op, " is not implemented for these arguments, and runs on the CPU instead. ",
             "Set WICK_FALLBACK=error to forbid this, or silent to hide this warning.");
}

// A CPU generator that follows from the state of a wick one, which counts that as a draw.
at::Generator stand_in_for(at::Generator generator) {
  const uint64_t offset = generator.get_offset();
  generator.set_offset(offset + 1);
  return at::detail::createCPUGenerator(generator.current_seed() +
                                        (offset + 1) * 0x9E3779B97F4A7C15U);
}

// ATen's older entry points, such as the _convolution of a traced model, end here. So does a call
// that the row declined for its dtype, and that must not go round again.
at::Tensor convolution(const at::Tensor &input, const at::Tensor &weight,
                       const std::optional<at::Tensor> &bias, c10::IntArrayRef stride,
                       c10::IntArrayRef padding, c10::IntArrayRef dilation, bool transposed,
                       c10::IntArrayRef output_padding, int64_t groups) {
  for (const at::Tensor &x : {input, weight, bias.value_or(at::Tensor())})
    TORCH_CHECK_NOT_IMPLEMENTED(!x.defined() || dtype_of(x.scalar_type()) != WK_DTYPE_NONE,
                                "wick: convolution is not implemented for ", x.scalar_type());
  return at::convolution(input, weight, bias, stride, padding, dilation, transposed, output_padding,
                         groups);
}

// ATen answers this with an error of its own, so the general fallback never sees it.
std::tuple<at::Tensor, at::Tensor, at::Tensor>
convolution_backward(const at::Tensor &gradient, const at::Tensor &input, const at::Tensor &weight,
                     c10::IntArrayRef stride, c10::IntArrayRef padding, c10::IntArrayRef dilation,
                     bool transposed, c10::IntArrayRef output_padding, int64_t groups,
                     std::array<bool, 3> wanted) {
  announce("aten::convolution_backward");
  const int64_t channels = gradient.size(1);
  const auto [of_input, of_weight, of_bias] = at::convolution_backward(
      gradient.cpu(), input.cpu(), weight.cpu(), c10::IntArrayRef(channels), stride, padding,
      dilation, transposed, output_padding, groups, wanted);
  const auto back = [&](const at::Tensor &x) { return x.defined() ? x.to(input.device()) : x; };
  return {back(of_input), back(of_weight), back(of_bias)};
}

} // namespace

void fall_back_to(c10::DispatchKey key, const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  // A collective's schema does not say what it writes, so its results would be lost.
  TORCH_CHECK_NOT_IMPLEMENTED(!op.schema().name().starts_with("c10d::"),
                              "wick: ", op.operator_name(), " takes no wick tensors");
  announce(c10::toString(op.operator_name()));
  const size_t count = op.schema().arguments().size();
  for (size_t i = 0; i < count; i++) {
    c10::IValue &argument = torch::jit::peek(*stack, i, count);
    if (argument.isGenerator() && argument.toGenerator().device().type() == kDevice)
      argument = stand_in_for(argument.toGenerator());
  }
  at::native::cpu_fallback(op, stack, /*error_on_views=*/true, key);
}

void fall_back(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  fall_back_to(c10::DispatchKey::CPU, op, stack);
}

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  define_query(library, "announce_fallback", announce);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back>());
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("convolution_overrideable", TORCH_FN(convolution));
  library.impl("convolution_backward_overrideable", TORCH_FN(convolution_backward));
}

} // namespace wick
