// Metal's own kernels, for torch.wick.compile_shader. Python owns each through its address.
#include "glue.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace wick {
namespace {

int64_t compile_shader(int64_t index, const std::string &source, const std::string &name) {
  TORCH_CHECK_VALUE(source.find('\0') == std::string::npos, "wick: the source has a NUL character");
  const Frame s;
  wk_shader *shader = wk_shader_compile(s, device_at(index), source.c_str(), name.c_str());
  s.check();
  return reinterpret_cast<intptr_t>(shader);
}

void destroy_shader(int64_t index, int64_t address) {
  if (is_in_bad_fork()) return;
  wk_shader_destroy(device_at(index), reinterpret_cast<wk_shader *>(address));
}

// A number on the CPU goes by value. Nothing reads an empty tensor, but its slot must be filled.
wk_shader_argument shader_argument(const at::Tensor &x) {
  wk_shader_argument argument = {.value_bytes = sizeof argument.value};
  TORCH_CHECK(x.layout() == c10::kStrided && !x.is_conj() && !x.is_neg(),
              "wick: a shader takes no sparse tensor, and no lazily conjugated or negated view");
  if (x.is_cpu() && x.dim() == 0 && x.itemsize() <= sizeof argument.value) {
    std::memcpy(&argument.value, x.const_data_ptr(), x.itemsize());
    return argument;
  }
  TORCH_CHECK(x.is_privateuseone(), "wick: a shader takes wick tensors, got one on ", x.device());
  if (x.numel() == 0) return argument;
  const Place place = place_of(x.storage());
  return {place.buffer, place.offset_bytes + x.storage_offset() * x.itemsize()};
}

// An empty `group` leaves its size to the driver.
void launch_shader(int64_t index, int64_t address, const std::vector<at::Tensor> &tensors,
                   c10::IntArrayRef threads, c10::IntArrayRef group) {
  std::array<wk_shader_argument, WK_SHADER_SLOTS> arguments{};
  wk_shader_grid launch = {arguments.data(), {1, 1, 1}, {!group.empty(), 1, 1}};
  TORCH_CHECK(tensors.size() <= arguments.size(), "wick: a shader takes at most ", arguments.size(),
              " arguments, got ", tensors.size());
  TORCH_CHECK(!threads.empty() && threads.size() <= std::size(launch.threads) &&
                  (group.empty() || group.size() == threads.size()),
              "wick: expected a grid of 1 to 3 dimensions and a group of as many, got ", threads,
              " and ", group);
  std::ranges::transform(tensors, arguments.begin(), shader_argument);
  std::ranges::copy(threads, launch.threads);
  std::ranges::copy(group, launch.group);
  const Frame s;
  wk_shader_launch(s, device_at(index), reinterpret_cast<wk_shader *>(address), &launch);
  s.check();
}

} // namespace

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  define_query(library, "compile_shader", compile_shader);
  define_query(library, "destroy_shader", destroy_shader);
  library.def("launch_shader", launch_shader);
}

} // namespace wick
