// The ops that manage tensors rather than compute: allocation, views, resizing and copies.
#include "glue.h"

#include <ATen/EmptyTensor.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <c10/core/DeviceGuard.h>
#include <c10/util/strides.h>

namespace wick {
namespace {

c10::Device checked_device(std::optional<c10::Device> device, std::optional<c10::Layout> layout,
                           std::optional<bool> pin_memory) {
  TORCH_CHECK_NOT_IMPLEMENTED(layout.value_or(c10::kStrided) == c10::kStrided,
                              "wick: only strided and sparse COO tensors are supported");
  TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
  return device.value_or(kDevice);
}

// A tensor of a dtype that wick lacks can be held, but not one that the current device lacks.
c10::ScalarType checked_dtype(std::optional<c10::ScalarType> dtype) {
  const c10::ScalarType type = c10::dtype_or_default(dtype);
  if (c10::toRealValueType(type) == c10::kDouble) {
    const Frame s;
    wk_empty(s, dims_of(0), dtype_of(type), device_at(-1), WK_FORMAT_NONE);
    s.check();
  }
  return type;
}

at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype,
                 std::optional<c10::Layout> layout, std::optional<c10::Device> device,
                 std::optional<bool> pin_memory, std::optional<c10::MemoryFormat> format) {
  const c10::DeviceGuard guard(checked_device(device, layout, pin_memory));
  return at::detail::empty_generic(size, allocator(), c10::DispatchKeySet(kKey),
                                   checked_dtype(dtype), format);
}

at::Tensor empty_strided(c10::IntArrayRef size, c10::IntArrayRef stride,
                         std::optional<c10::ScalarType> dtype, std::optional<c10::Layout> layout,
                         std::optional<c10::Device> device, std::optional<bool> pin_memory) {
  const c10::DeviceGuard guard(checked_device(device, layout, pin_memory));
  return at::detail::empty_strided_generic(size, stride, allocator(), c10::DispatchKeySet(kKey),
                                           checked_dtype(dtype));
}

// The storage grows first, so a failure leaves the tensor as it was.
const at::Tensor &resize(const at::Tensor &self, c10::IntArrayRef size,
                         std::optional<c10::MemoryFormat> format) {
  at::detail::check_size_nonnegative(size);
  if (self.sizes() == size && !format) return self;
  const size_t needed =
      at::detail::computeStorageNbytesContiguous(size, self.itemsize(), self.storage_offset());
  if (c10::multiply_integers(size) > 0 && needed > self.storage().nbytes())
    resize_storage(self.storage(), needed);
  self.unsafeGetTensorImpl()->set_sizes_contiguous(size);
  if (format) self.unsafeGetTensorImpl()->empty_tensor_restride(*format);
  return self;
}

at::Tensor &set_storage(at::Tensor &self, c10::Storage storage, int64_t offset,
                        c10::IntArrayRef size, c10::IntArrayRef stride) {
  TORCH_CHECK(storage.device() == self.device(), "wick: cannot set a tensor on ", self.device(),
              " to a storage on ", storage.device());
  TORCH_CHECK(offset >= 0, "wick: the storage offset must not be negative, got ", offset);
  at::detail::check_size_nonnegative(size);
  const auto contiguous = c10::contiguous_strides(size);
  if (!stride.data()) stride = contiguous;
  const size_t needed = at::detail::computeStorageNbytes(size, stride, self.itemsize(), offset);
  if (needed > storage.nbytes()) resize_storage(storage, needed);
  self.unsafeGetTensorImpl()->set_storage_keep_dtype(std::move(storage));
  self.unsafeGetTensorImpl()->set_sizes_and_strides(size, stride, offset);
  return self;
}

at::Tensor &set_empty(at::Tensor &self) {
  return at::native::set_(self, self.new_empty({0}).storage());
}

// A dtype that wick lacks can still be moved, as bits.
wk_dtype movable_dtype(const at::Tensor &x) {
  const wk_dtype dtype = dtype_of(x.scalar_type());
  if (dtype) return dtype;
  return x.itemsize() == 1   ? WK_UINT8
         : x.itemsize() == 2 ? WK_INT16
         : x.itemsize() == 4 ? WK_INT32
                             : WK_INT64;
}

bool is_reachable(const at::Tensor &x) {
  return x.is_cpu() || x.device().type() == kDevice;
}

at::Tensor copy_from(const at::Tensor &from, const at::Tensor &to, bool /*non_blocking*/) {
  const bool known = dtype_of(from.scalar_type()) && dtype_of(to.scalar_type());
  if (!is_reachable(from) || !is_reachable(to) ||
      (!known && from.scalar_type() != to.scalar_type()))
    return to.copy_(from.cpu().to(to.scalar_type()));
  if (to.is_cpu()) to.storage().mutable_data(); // ends any copy-on-write sharing

  const Frame s;
  wk_tensor *source = known ? resolved(s, from) : stored(s, from, movable_dtype(from));
  wk_tensor *target = wk_copy_(s, stored(s, to, movable_dtype(to)), source, false);
  flip_lazy_bits(s, to, target);
  s.check();
  return to;
}

at::Tensor copy_from_and_resize(const at::Tensor &from, const at::Tensor &to) {
  to.resize_(from.sizes());
  return copy_from(from, to, false);
}

c10::Scalar item(const at::Tensor &self) {
  if (!dtype_of(self.scalar_type())) return self.cpu().item();
  const Frame s;
  const wk_scalar value = wk_tensor_item(s, resolved(s, self));
  s.check();
  return to_scalar(value);
}

// nn.TransformerEncoder asks this before it turns a padded batch into a nested tensor. There are
// none on this device, and a no keeps it on its dense path.
bool suits_nested_tensor(const at::Tensor & /*batch*/, const at::Tensor & /*mask*/) {
  return false;
}

// Whether `self.data = from` may be. Without this, Module.to() makes new parameters, which unties
// shared weights and leaves an optimizer with the old ones.
bool can_take_data(const at::Tensor &self, const at::Tensor &from) {
  const auto is_plain = [](const at::Tensor &x) {
    return is_reachable(x) && x.key_set().has(c10::DispatchKey::Dense);
  };
  return (is_plain(self) && is_plain(from)) ||
         self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

// With one queue, memory that is freed is safe to use again at once.
void record_stream(at::Tensor & /*self*/, c10::Stream /*stream*/) {}

// Resolving a lazy bit is itself a copy, so the copies must not ask for that first.
void let_copies_through(torch::Library &library) {
  library.impl("_copy_from", torch::CppFunction::makeFallthrough());
  library.impl("_copy_from_and_resize", torch::CppFunction::makeFallthrough());
}

} // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("empty.memory_format", TORCH_FN(empty));
  library.impl("empty_strided", TORCH_FN(empty_strided));
  library.impl("resize_", TORCH_FN(resize));
  library.impl("set_", TORCH_FN(set_empty));
  library.impl("set_.source_Storage", TORCH_FN(at::native::set_));
  library.impl("set_.source_Storage_storage_offset", TORCH_FN(set_storage));
  library.impl("set_.source_Tensor", TORCH_FN(at::native::set_tensor_));
  library.impl("is_set_to", TORCH_FN(at::native::is_set_to));
  library.impl("as_strided", TORCH_FN(at::native::as_strided_tensorimpl));
  library.impl("view", TORCH_FN(at::native::view));
  library.impl("_reshape_alias", TORCH_FN(at::native::_reshape_alias));
  library.impl("unfold", TORCH_FN(at::native::unfold));
  library.impl("view_as_real", TORCH_FN(at::native::view_as_real));
  library.impl("view_as_complex", TORCH_FN(at::native::view_as_complex));
  library.impl("_copy_from", TORCH_FN(copy_from));
  library.impl("_copy_from_and_resize", TORCH_FN(copy_from_and_resize));
  library.impl("_nested_tensor_from_mask_left_aligned", TORCH_FN(suits_nested_tensor));
  library.impl("_has_compatible_shallow_copy_type", TORCH_FN(can_take_data));
  library.impl("record_stream", TORCH_FN(record_stream));
  library.impl("_local_scalar_dense", TORCH_FN(item));
}

TORCH_LIBRARY_IMPL(aten, Conjugate, library) {
  let_copies_through(library);
}

TORCH_LIBRARY_IMPL(aten, Negative, library) {
  let_copies_through(library);
}

} // namespace wick
