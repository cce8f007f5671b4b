// What the parts of the PyTorch device share. The glue only translates: wick's public C API does
// all the work.
#pragma once

#include <ATen/core/Tensor.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <torch/library.h>
#include <wick/wick.h>

#include <optional>

namespace wick {

constexpr auto kDevice = c10::DeviceType::PrivateUse1;
constexpr auto kKey = c10::DispatchKey::PrivateUse1;
constexpr auto kSparseKey = c10::DispatchKey::SparsePrivateUse1;

// A frame of this thread's scope, for the length of one call from PyTorch.
class Frame {
public:
  Frame();
  ~Frame();
  Frame(const Frame &) = delete;
  Frame &operator=(const Frame &) = delete;

  operator wk_scope *() const {
    return scope_;
  }

  // Throws the scope's error, if it has one, as PyTorch's class for it.
  void check() const;

private:
  wk_scope *scope_;
  wk_frame frame_;
};

// device.cpp. A negative index means the current device. A device opens on first use.
wk_device *device_at(int64_t index);
c10::DeviceIndex checked_index(int64_t index);
c10::DeviceIndex device_count() noexcept;
c10::DeviceIndex resolve(c10::DeviceIndex index);
void synchronize(c10::DeviceIndex index);
wk_event *record_event(wk_device *device); // for the caller to destroy
double seconds_between(void *from_event, void *to_event);
void manual_seed_all(uint64_t seed);
bool has_started();
bool is_in_bad_fork();

// memory.cpp. A place's buffer is borrowed, and is NULL if nothing was ever allocated.
struct Place {
  wk_buffer *buffer;
  int64_t offset_bytes;
};
c10::Allocator *allocator();
c10::Allocator *pinned_allocator();
bool is_pinned(const void *data);
c10::Storage storage_over(wk_buffer *buffer, c10::DeviceIndex index);
Place place_of(const c10::Storage &storage);
void resize_storage(const c10::Storage &storage, size_t size_bytes);

// attention.cpp. Whether sdpa_kernel() has turned off every fused form.
bool wants_attention_formula();

// generator.cpp
const at::Generator &default_generator(c10::DeviceIndex index);
at::Generator new_generator(c10::DeviceIndex index);
wk_generator *generator_of(const at::Generator &generator);

// convert.cpp. Gives a scope PyTorch's default dtype, and its settings for determinism and TF32.
void follow_settings(wk_scope *s);
// A ScalarType that wick lacks gives WK_DTYPE_NONE.
wk_dtype dtype_of(c10::ScalarType type);
bool is_strided_and_known(const at::Tensor &x); // of a dtype that wick has
wk_scalar scalar_of(const c10::Scalar &value);
c10::Scalar to_scalar(wk_scalar value);
wk_dims dims_of(c10::IntArrayRef values);
at::Tensor to_tensor(wk_tensor *x);

// The dtype, sizes and strides of `x`, over a wick or CPU storage.
at::Tensor to_tensor(wk_tensor *x, c10::Storage storage, int64_t offset);

// A wick or CPU tensor's elements as they are stored, and as they read once the lazy conjugate and
// negative bits are applied. flip_lazy_bits() turns the one into the other, in place.
wk_tensor *stored(wk_scope *s, const at::Tensor &x, wk_dtype dtype);
wk_tensor *resolved(wk_scope *s, const at::Tensor &x);
void flip_lazy_bits(wk_scope *s, const at::Tensor &x, wk_tensor *elements);

// sparse.cpp. The first gives a wick tensor's entries as they read. The second makes a tensor of
// wick's entries, and the third gives them to one, which takes their sizes too.
wk_tensor *entries_of(wk_scope *s, const at::Tensor &x);
at::Tensor to_sparse_tensor(const Frame &s, wk_tensor *x);
void set_entries(const Frame &s, const at::Tensor &to, wk_tensor *from);

// fallback.cpp. Runs an op on PyTorch's CPU, as far as WICK_FALLBACK allows.
void fall_back(const c10::OperatorHandle &op, torch::jit::Stack *stack);
void fall_back_to(c10::DispatchKey key, const c10::OperatorHandle &op, torch::jit::Stack *stack);

// A function for Python that takes no tensor. Defined plainly it would count as a composite op, and
// torch.export switches those off while it decomposes.
template <typename F> void define_query(torch::Library &library, const char *name, F &&function) {
  library.def(name, torch::dispatch(c10::DispatchKey::CompositeExplicitAutograd,
                                    std::forward<F>(function)));
}

} // namespace wick
