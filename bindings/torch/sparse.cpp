// Sparse COO tensors. PyTorch keeps their indices and values as two dense wick tensors, so its own
// functions can make, describe, resize and move them.
#include "glue.h"

#include <ATen/SparseTensorImpl.h>
#include <ATen/native/DispatchStub.h>
#include <ATen/ops/_coalesced_native.h>
#include <ATen/ops/_indices_native.h>
#include <ATen/ops/_nnz_native.h>
#include <ATen/ops/_sparse_coo_tensor_with_dims_and_tensors_native.h>
#include <ATen/ops/_sparse_coo_tensor_with_dims_native.h>
#include <ATen/ops/_values_native.h>
#include <ATen/ops/copy_native.h>
#include <ATen/ops/copy_sparse_to_sparse_native.h>
#include <ATen/ops/dense_dim_native.h>
#include <ATen/ops/empty_like_native.h>
#include <ATen/ops/empty_native.h>
#include <ATen/ops/indices_native.h>
#include <ATen/ops/is_coalesced_native.h>
#include <ATen/ops/resize_as_sparse_native.h>
#include <ATen/ops/sparse_dim_native.h>
#include <ATen/ops/sparse_resize_and_clear_native.h>
#include <ATen/ops/sparse_resize_native.h>
#include <ATen/ops/values_native.h>
#include <ATen/ops/zeros_native.h>
#include <c10/core/DeviceGuard.h>

// libtorch exports this hook, but its wheels leave out the header.
namespace at::native {
DECLARE_DISPATCH(Tensor (*)(const Tensor &, IntArrayRef), flatten_indices_stub)
}

namespace wick {
namespace {

at::SparseTensorImpl &sparse_impl(const at::Tensor &x) {
  return *static_cast<at::SparseTensorImpl *>(x.unsafeGetTensorImpl());
}

void adopt(const at::Tensor &to, const at::Tensor &indices, const at::Tensor &values,
           const wk_tensor *like) {
  const wk_dims sizes = wk_tensor_sizes(like);
  at::SparseTensorImpl &impl = sparse_impl(to);
  impl.raw_resize_(indices.size(0), values.dim() - 1, c10::IntArrayRef(sizes.values, sizes.count));
  impl.set_indices_and_values_unsafe(indices, values);
  impl.set_coalesced(wk_tensor_is_coalesced(like) || impl.nnz() < 2);
}

// ATen's constructors allocate on the current device, whichever they are asked for.
template <auto construct> struct OnItsDevice;
template <class... Arguments, at::Tensor (*construct)(Arguments...)> struct OnItsDevice<construct> {
  static at::Tensor call(Arguments... arguments) {
    const c10::OptionalDeviceGuard guard(
        std::get<std::optional<c10::Device>>(std::tuple<Arguments...>(arguments...)));
    return construct(arguments...);
  }
};

at::Tensor to_layout(const at::Tensor &self, std::optional<c10::Layout> layout,
                     at::OptionalIntArrayRef blocksize, std::optional<int64_t> dense_dim) {
  TORCH_CHECK(layout.value_or(c10::kSparse) == c10::kSparse && !blocksize,
              "wick: to_sparse expected the layout torch.sparse_coo, which has no blocksize");
  return self._to_sparse(self.dim() - dense_dim.value_or(0));
}

// check_invariants tests a claim of is_coalesced on the entries' row-major places.
at::Tensor flatten_indices(const at::Tensor &indices, c10::IntArrayRef size) {
  const Frame s;
  wk_tensor *rows = resolved(s, indices);
  wk_tensor *places = wk_select(s, rows, 0, 0);
  for (int64_t d = 1; d < indices.size(0); d++)
    places = wk_add(s, wk_select(s, rows, 0, d), places, wk_scalar_int(size[d]));
  s.check();
  return to_tensor(places);
}

const at::native::RegisterPRIVATEUSE1Dispatch flattening(at::native::flatten_indices_stub,
                                                         flatten_indices);

// How the fallback hands back a tensor that the CPU wrote, whose sizes may have changed.
at::Tensor copy_back(const at::Tensor &from, const at::Tensor &to) {
  to.sparse_resize_and_clear_(from.sizes(), from.sparse_dim(), from.dense_dim());
  return to.copy_(from);
}

void fall_back_sparse(const c10::OperatorHandle &op, torch::jit::Stack *stack) {
  fall_back_to(c10::DispatchKey::SparseCPU, op, stack);
}

void refuse_compressed(const c10::OperatorHandle & /*op*/, torch::jit::Stack * /*stack*/) {
  TORCH_CHECK_NOT_IMPLEMENTED(false, "wick: compressed sparse layouts are not supported. Convert ",
                              "the tensor with .to_sparse_coo() on the CPU");
}

} // namespace

wk_tensor *entries_of(wk_scope *s, const at::Tensor &x) {
  const at::SparseTensorImpl &impl = sparse_impl(x);
  return wk_tensor_from_coo(s, resolved(s, impl.indices()), resolved(s, impl.values()),
                            dims_of(x.sizes()), impl.coalesced());
}

at::Tensor to_sparse_tensor(const Frame &s, wk_tensor *x) {
  wk_tensor *indices = wk_tensor_indices(s, x);
  wk_tensor *values = wk_tensor_values(s, x);
  s.check();
  const at::Tensor held = to_tensor(values);
  const c10::DeviceGuard guard(held.device());
  at::Tensor tensor =
      at::detail::make_tensor<at::SparseTensorImpl>(c10::DispatchKeySet(kSparseKey), held.dtype());
  adopt(tensor, to_tensor(indices), held, x);
  return tensor;
}

void set_entries(const Frame &s, const at::Tensor &to, wk_tensor *from) {
  wk_tensor *indices = wk_tensor_indices(s, from);
  wk_tensor *values = wk_tensor_values(s, from);
  s.check();
  const bool was_written_in_place =
      wk_tensor_buffer(values) == place_of(sparse_impl(to).values().storage()).buffer;
  if (!was_written_in_place) adopt(to, to_tensor(indices), to_tensor(values), from);
}

TORCH_LIBRARY_IMPL(aten, SparsePrivateUse1, library) {
  namespace native = at::native;
  library.impl("_sparse_coo_tensor_with_dims", OnItsDevice<native::new_with_dims_sparse>::call);
  library.impl("_sparse_coo_tensor_with_dims_and_tensors",
               OnItsDevice<native::new_with_dims_and_tensor_sparse_symint>::call);
  library.impl("empty.memory_format", OnItsDevice<native::empty_sparse>::call);
  library.impl("empty_like", TORCH_FN(native::empty_like_sparse_coo));
  library.impl("zeros.out", TORCH_FN(native::zeros_sparse_out));
  library.impl("sparse_resize_", TORCH_FN(native::sparse_resize_));
  library.impl("sparse_resize_and_clear_", TORCH_FN(native::sparse_resize_and_clear_));
  library.impl("resize_as_sparse_", TORCH_FN(native::resize_as_sparse_));
  library.impl("copy_", TORCH_FN(native::copy_sparse_wrapper_));
  library.impl("copy_sparse_to_sparse_", TORCH_FN(native::copy_sparse_));
  library.impl("_copy_from_and_resize", TORCH_FN(copy_back));
  library.impl("sparse_dim", TORCH_FN(native::sparse_dim_sparse));
  library.impl("dense_dim", TORCH_FN(native::dense_dim_sparse));
  library.impl("_dimI", TORCH_FN(native::sparse_dim_sparse));
  library.impl("_dimV", TORCH_FN(native::dense_dim_sparse));
  library.impl("_nnz", TORCH_FN(native::_nnz_sparse));
  library.impl("_indices", TORCH_FN(native::_indices_sparse));
  library.impl("_values", TORCH_FN(native::_values_sparse));
  library.impl("indices", TORCH_FN(native::indices_sparse));
  library.impl("values", TORCH_FN(native::values_sparse));
  library.impl("is_coalesced", TORCH_FN(native::is_coalesced_sparse));
  library.impl("_coalesced_", TORCH_FN(native::_coalesced_sparse_));
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
  library.impl("_to_sparse", TORCH_FN(to_layout));
}

TORCH_LIBRARY_IMPL(_, SparsePrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&fall_back_sparse>());
}

TORCH_LIBRARY_IMPL(_, SparseCsrPrivateUse1, library) {
  library.fallback(torch::CppFunction::makeFromBoxedFunction<&refuse_compressed>());
}

} // namespace wick
