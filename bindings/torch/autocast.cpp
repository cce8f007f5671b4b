// Autocast, by ATen's lists of ops for cuda. One boxed kernel serves them all, because ATen's own
// template for each op would take as long to compile as the rest of the glue.
#include "glue.h"

#include <ATen/autocast_mode.h>

#include <span>

namespace wick {
namespace {

using at::autocast::CastPolicy;

class Caster : public c10::OperatorKernel {
public:
  explicit Caster(CastPolicy policy) : policy_(policy) {}

  void operator()(const c10::OperatorHandle &op, c10::DispatchKeySet /*keys*/,
                  torch::jit::Stack *stack) const {
    const c10::impl::ExcludeDispatchKeyGuard once(c10::DispatchKey::AutocastPrivateUse1);
    const size_t count = op.schema().arguments().size();
    const std::span arguments(stack->end() - static_cast<ptrdiff_t>(count), count);
    if (policy_ != CastPolicy::fp32_set_opt_dtype) {
      cast(arguments, dtype_for(arguments));
    } else if (at::autocast::is_eligible(arguments[0].toTensor(), kDevice)) {
      c10::IValue &dtype = arguments[op.schema().argumentIndexWithName("dtype").value_or(0)];
      if (dtype.isNone()) dtype = c10::kFloat;
    }
    op.callBoxed(stack);
  }

private:
  c10::ScalarType dtype_for(std::span<c10::IValue> arguments) const {
    if (policy_ == CastPolicy::fp32) return c10::kFloat;
    c10::ScalarType dtype = at::autocast::get_autocast_dtype(kDevice);
    for (const c10::IValue &x : arguments)
      if (policy_ == CastPolicy::promote && x.isTensor() && x.toTensor().defined())
        dtype = at::autocast::prioritize(dtype, x.toTensor(), kDevice);
    return dtype;
  }

  static void cast(std::span<c10::IValue> arguments, c10::ScalarType dtype) {
    for (c10::IValue &x : arguments) {
      if (x.isTensor())
        x = at::autocast::cached_cast(dtype, x.toTensor(), kDevice);
      else if (x.isTensorList())
        x = at::autocast::cached_cast(dtype, at::TensorList(x.toTensorVector()), kDevice);
    }
  }

  CastPolicy policy_;
};

// Each entry is a name and an overload, which may be empty.
void cast_by(torch::Library &library, CastPolicy policy,
             std::initializer_list<std::pair<const char *, const char *>> ops) {
  for (const auto &[name, overload] : ops)
    library.impl((std::string(name) + (*overload ? "." : "") + overload).c_str(),
                 torch::CppFunction::makeFromBoxedFunctor(std::make_unique<Caster>(policy)));
}

void refuse_cross_entropy(const c10::OperatorHandle & /*op*/, torch::jit::Stack * /*stack*/) {
  TORCH_CHECK(false, "wick: binary_cross_entropy and BCELoss are unsafe to autocast. Use ",
              "binary_cross_entropy_with_logits or BCEWithLogitsLoss, which take in the sigmoid");
}

} // namespace

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFallthrough());
}

// ATen's macro for the ops that change their signature needs these two names.
TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
  using namespace at;
#define WICK_NAME(name, ...) {#name, "" #__VA_ARGS__},
  cast_by(m, CastPolicy::lower_precision_fp, {AT_FORALL_LOWER_PRECISION_FP(WICK_NAME)});
  cast_by(m, CastPolicy::fp32, {AT_FORALL_FP32(WICK_NAME)});
  cast_by(m, CastPolicy::fp32_set_opt_dtype, {AT_FORALL_FP32_SET_OPT_DTYPE(WICK_NAME)});
  cast_by(m, CastPolicy::promote, {AT_FORALL_PROMOTE(WICK_NAME)});
#undef WICK_NAME
  AT_FORALL_DIFFERENT_REDISPATCH_SIGNATURE(KERNEL_DIFFERENT_REDISPATCH_SIGNATURE_PRIVATEUSEONE)
  m.impl("binary_cross_entropy",
         torch::CppFunction::makeFromBoxedFunction<&refuse_cross_entropy>());
}

} // namespace wick
