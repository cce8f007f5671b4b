// Attention under autograd. ATen's own formula would keep the matrix of scores for its backward
// pass, so it is offered wick's fused op wherever the gradients can be had without that.
#include "glue.h"

#include <ATen/Context.h>
#include <ATen/SDPBackend.h>
#include <ATen/TensorSubclassLikeUtils.h>
#include <ATen/native/transformers/attention.h>

namespace wick {
namespace {

using at::Tensor;

bool is_plain(const Tensor &x) {
  return x.device().type() == kDevice && dtype_of(x.scalar_type()) && x.layout() == c10::kStrided &&
         !x.is_nested() && !at::isTensorSubclassLike(x) && !x._fw_grad(0).defined();
}

int64_t choose_attention(const Tensor &query, const Tensor &key, const Tensor &value,
                         const std::optional<Tensor> &mask, double dropout, bool causal,
                         std::optional<double> /*scale*/, bool grouped) {
  const auto suits = [&](const Tensor &x) {
    return is_plain(x) && x.dim() == 4 && x.size(0) == query.size(0) && x.is_floating_point();
  };
  const bool has_mask = mask && mask->defined();
  const bool fuses = at::globalContext().userEnabledOverrideableSDP() && dropout == 0 &&
                     suits(query) && suits(key) && suits(value) && key.size(1) == value.size(1) &&
                     (grouped || key.size(1) == query.size(1)) &&
                     (!has_mask || (is_plain(*mask) && !mask->requires_grad() && !causal));
  return static_cast<int64_t>(fuses ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

wk_tensor *mask_of(wk_scope *s, const std::optional<Tensor> &mask) {
  return mask && mask->defined() ? resolved(s, *mask) : nullptr;
}

wk_scalar scale_of(std::optional<double> scale) {
  return scale ? wk_scalar_float(*scale) : wk_scalar{};
}

// The backward pass needs none of the other results.
std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
attend(const Tensor &query, const Tensor &key, const Tensor &value,
       const std::optional<Tensor> &mask, double dropout, bool causal, bool /*return_debug_mask*/,
       std::optional<double> scale) {
  const Frame s;
  wk_scope_set_options(s, current_options());
  wk_tensor *out =
      wk_scaled_dot_product_attention(s, resolved(s, query), resolved(s, key), resolved(s, value),
                                      mask_of(s, mask), dropout, causal, scale_of(scale), true);
  s.check();
  return {to_tensor(out), {}, {}, {}, query.sym_size(-2), key.sym_size(-2), {}, {}, {}};
}

std::tuple<Tensor, Tensor, Tensor, Tensor>
attend_backward(const Tensor &gradient, const Tensor &query, const Tensor &key, const Tensor &value,
                const Tensor &mask, std::array<bool, 4> wanted, const Tensor & /*out*/,
                const Tensor & /*logsumexp*/, const Tensor & /*query_starts*/,
                const Tensor & /*key_starts*/, int64_t /*queries*/, int64_t /*keys*/,
                double dropout, bool causal, const Tensor & /*seed*/, const Tensor & /*offset*/,
                std::optional<double> scale) {
  TORCH_CHECK_NOT_IMPLEMENTED(dropout == 0 && !wanted[3], "wick: fused attention has no gradient ",
                              "with dropout, or for its mask");
  if (!gradient.defined()) return {};
  const Frame s;
  wk_scope_set_options(s, current_options());
  const wk_triple gradients = wk_scaled_dot_product_attention_backward(
      s, resolved(s, gradient), resolved(s, query), resolved(s, key), resolved(s, value),
      mask_of(s, mask), causal, scale_of(scale));
  s.check();
  return {to_tensor(gradients.first), to_tensor(gradients.second), to_tensor(gradients.third), {}};
}

const at::native::RegisterPRIVATEUSE1Dispatch<decltype(at::native::_fused_sdp_choice_stub)>
    choice_registration(at::native::_fused_sdp_choice_stub, choose_attention);

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_scaled_dot_product_fused_attention_overrideable", TORCH_FN(attend));
  library.impl("_scaled_dot_product_fused_attention_overrideable_backward",
               TORCH_FN(attend_backward));
}

} // namespace wick
