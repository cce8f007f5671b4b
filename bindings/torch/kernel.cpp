// The user's own kernels, for torch.wick.compile_kernel. Python owns each through its address.
#include "glue.h"

#include <ATen/core/grad_mode.h>

#include <vector>

namespace wick {
namespace {

int64_t compile_kernel(int64_t index, const std::string &source,
                       const std::optional<std::string> &name, int64_t group_size) {
  TORCH_CHECK_VALUE(source.find('\0') == std::string::npos, "wick: the source has a NUL character");
  TORCH_CHECK(group_size == static_cast<int>(group_size), "wick: no group has ", group_size,
              " threads");
  const Frame s;
  wk_kernel *kernel =
      wk_kernel_compile(s, device_at(index), source.c_str(), name ? name->c_str() : nullptr,
                        static_cast<int>(group_size));
  s.check();
  return reinterpret_cast<intptr_t>(kernel);
}

void check_argument(const at::Tensor &x, bool is_written) {
  TORCH_CHECK(x.device().type() == kDevice, "wick: a kernel takes wick tensors, got one on ",
              x.device());
  TORCH_CHECK(is_strided_and_known(x), "wick: a kernel cannot take a ", x.layout(), " tensor of ",
              x.scalar_type());
  if (!is_written) return;
  TORCH_CHECK(!x.is_conj() && !x.is_neg(),
              "wick: a kernel cannot write a lazily conjugated or negated view");
  TORCH_CHECK(
      !x.requires_grad() || !at::GradMode::is_enabled(),
      "wick: autograd cannot follow a kernel's write to a tensor that requires grad. Launch "
      "it under torch.no_grad(), or inside a torch.autograd.Function");
  x.unsafeGetTensorImpl()->bump_version();
}

void launch_kernel(int64_t address, int64_t groups, const std::vector<at::Tensor> &tensors,
                   c10::ArrayRef<c10::Scalar> numbers) {
  auto *kernel = reinterpret_cast<wk_kernel *>(address);
  const Frame s;
  c10::SmallVector<wk_tensor *, 8> buffers;
  for (const at::Tensor &x : tensors) {
    check_argument(x, wk_kernel_writes(kernel, static_cast<int>(buffers.size())));
    buffers.push_back(resolved(s, x));
  }
  c10::SmallVector<wk_scalar, 8> scalars;
  for (const c10::Scalar &number : numbers)
    scalars.push_back(scalar_of(number));
  wk_kernel_launch(s, kernel, groups, {buffers.data(), static_cast<int>(buffers.size())},
                   {scalars.data(), static_cast<int>(scalars.size())});
  s.check();
}

} // namespace

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  define_query(library, "compile_kernel", compile_kernel);
  library.def("launch_kernel", launch_kernel);
  define_query(library, "destroy_kernel",
               [](int64_t address) { wk_kernel_destroy(reinterpret_cast<wk_kernel *>(address)); });
}

} // namespace wick
