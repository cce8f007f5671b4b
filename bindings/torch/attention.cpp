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
  return x.device().type() == kDevice && is_strided_and_known(x) && !x.is_nested() &&
         !at::isTensorSubclassLike(x) && !x._fw_grad(0).defined();
}

int64_t heads_of(const Tensor &x) {
  return x.dim() > 2 ? x.size(-3) : 1;
}

// The fused op is not told whether heads are grouped. Where the query has several, taking them to
// be changes no call that is valid without.
bool is_grouped(const Tensor &query) {
  return heads_of(query) > 1;
}

// What is not valid goes to the formula too, which has ATen's errors.
int64_t choose_attention(const Tensor &query, const Tensor &key, const Tensor &value,
                         const std::optional<Tensor> &mask, double /*dropout*/, bool /*causal*/,
                         std::optional<double> /*scale*/, bool grouped) {
  const auto suits = [&](const Tensor &x) {
    // First, because reading one size of a traced tensor would fix them all.
    if (!is_plain(x) || x.dim() < 2 || !x.is_floating_point()) return false;
    return heads_of(x) == 1 || heads_of(x) == heads_of(query) || grouped == is_grouped(query);
  };
  const bool fuses = !wants_attention_formula() && suits(query) && suits(key) && suits(value) &&
                     (!mask || !mask->defined() || is_plain(*mask));
  return static_cast<int64_t>(fuses ? at::SDPBackend::overrideable : at::SDPBackend::math);
}

wk_tensor *if_given(wk_scope *s, const std::optional<Tensor> &x) {
  return x && x->defined() ? resolved(s, *x) : nullptr;
}

wk_scalar scale_of(std::optional<double> scale) {
  return scale ? wk_scalar_float(*scale) : wk_scalar{};
}

// Only the backward pass reads the log-sum-exp, so it keeps its two terms.
std::tuple<Tensor, Tensor, Tensor, Tensor, c10::SymInt, c10::SymInt, Tensor, Tensor, Tensor>
attend(const Tensor &query, const Tensor &key, const Tensor &value,
       const std::optional<Tensor> &mask, double dropout, bool causal, bool /*return_debug_mask*/,
       std::optional<double> scale) {
  const Frame s;
  follow_settings(s);
  const auto [out, seed, logsumexp] = wk_scaled_dot_product_attention_forward(
      s, resolved(s, query), resolved(s, key), resolved(s, value), if_given(s, mask), dropout,
      causal, scale_of(scale), is_grouped(query));
  s.check();
  return {to_tensor(out),   logsumexp ? to_tensor(logsumexp) : Tensor(), {}, {}, query.sym_size(-2),
          key.sym_size(-2), seed ? to_tensor(seed) : Tensor(),           {}, {}};
}

std::tuple<Tensor, Tensor, Tensor, Tensor>
attend_backward(const Tensor &gradient, const Tensor &query, const Tensor &key, const Tensor &value,
                const Tensor &mask, std::array<bool, 4> wanted, const Tensor &out,
                const Tensor &logsumexp, const Tensor & /*query_starts*/,
                const Tensor & /*key_starts*/, int64_t /*queries*/, int64_t /*keys*/,
                double dropout, bool causal, const Tensor &seed, const Tensor & /*offset*/,
                std::optional<double> scale) {
  if (!gradient.defined()) return {};
  const Frame s;
  follow_settings(s);
  const auto run = [&](auto op, auto... rest) {
    const auto found = op(s, resolved(s, gradient), resolved(s, query), resolved(s, key),
                          resolved(s, value), if_given(s, mask), dropout, causal, scale_of(scale),
                          is_grouped(query), if_given(s, seed), rest...);
    s.check();
    return found;
  };
  const Tensor of_mask =
      wanted[3] ? to_tensor(run(wk_scaled_dot_product_attention_mask_backward)) : Tensor();
  if (!wanted[0] && !wanted[1] && !wanted[2]) return {{}, {}, {}, of_mask};
  const auto [of_query, of_key, of_value] =
      run(wk_scaled_dot_product_attention_backward, if_given(s, out), if_given(s, logsumexp));
  return {to_tensor(of_query), to_tensor(of_key), to_tensor(of_value), of_mask};
}

const at::native::RegisterPRIVATEUSE1Dispatch<decltype(at::native::_fused_sdp_choice_stub)>
    choice_registration(at::native::_fused_sdp_choice_stub, choose_attention);

} // namespace

bool wants_attention_formula() {
  const at::Context &context = at::globalContext();
  return !context.userEnabledOverrideableSDP() && !context.userEnabledFlashSDP() &&
         !context.userEnabledMemEfficientSDP() && !context.userEnabledCuDNNSDP();
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_scaled_dot_product_fused_attention_overrideable", TORCH_FN(attend));
  library.impl("_scaled_dot_product_fused_attention_overrideable_backward",
               TORCH_FN(attend_backward));
}

} // namespace wick
