// Ops whose signatures a row cannot have: they give a list, or nothing, or a tensor with no memory.
#include "glue.h"

#include <ATen/ops/_efficientzerotensor_native.h>
#include <c10/core/DeviceGuard.h>

namespace wick {
namespace {

std::vector<at::Tensor> bin_edges(const at::Tensor &points, c10::IntArrayRef bins,
                                  std::optional<c10::ArrayRef<double>> range,
                                  const std::optional<at::Tensor> & /*weight*/, bool /*density*/) {
  TORCH_CHECK(points.dim() >= 2 && points.size(-1) == std::ssize(bins) &&
                  (!range || range->size() == 2 * bins.size()),
              "wick: expected points with a count of bins and two bounds for each coordinate");
  const Frame s;
  std::vector<at::Tensor> edges;
  for (size_t i = 0; i < bins.size(); i++) {
    std::vector<wk_scalar> ends;
    if (range) ends = {wk_scalar_float((*range)[2 * i]), wk_scalar_float((*range)[2 * i + 1])};
    wk_tensor *found =
        wk_histogram_edges(s, wk_select(s, resolved(s, points), -1, static_cast<int64_t>(i)),
                           bins[i], {ends.data(), static_cast<int>(ends.size())});
    s.check();
    edges.push_back(to_tensor(found));
  }
  return edges;
}

// ATen's own has the CPU's dispatch key, whatever its device.
at::Tensor lazy_zeros(c10::IntArrayRef sizes, std::optional<at::ScalarType> dtype,
                      std::optional<at::Layout> layout, std::optional<at::Device> device,
                      std::optional<bool> pin_memory) {
  const c10::DeviceGuard guard(device.value_or(kDevice));
  at::Tensor zeros =
      at::native::_efficientzerotensor(sizes, dtype, layout, guard.current_device(), pin_memory);
  zeros.unsafeGetTensorImpl()->_change_backend_component_keys(zeros.device());
  return zeros;
}

void assert_with(const at::Tensor &self, std::string_view message) {
  TORCH_CHECK(self.is_nonzero(), message.empty() ? "Assertion is failed" : message);
}

void assert_true(const at::Tensor &self) {
  assert_with(self, "Expected Tensor with single nonzero value, but got zero");
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_histogramdd_bin_edges", TORCH_FN(bin_edges));
  library.impl("_assert_async", TORCH_FN(assert_true));
  library.impl("_assert_async.msg", TORCH_FN(assert_with));
  library.impl("_efficientzerotensor", TORCH_FN(lazy_zeros));
}

} // namespace wick
