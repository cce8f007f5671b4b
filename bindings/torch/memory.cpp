// Storages. A storage's context is its wk_buffer, since not every driver's memory has an address.
#include "glue.h"

#include <ATen/Context.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/alloc_cpu.h>

#include <cstring>
#include <mutex>
#include <set>

namespace wick {
namespace {

void release_buffer(void *buffer) {
  wk_buffer_release(static_cast<wk_buffer *>(buffer));
}

c10::DataPtr pointer_to(wk_buffer *buffer, c10::DeviceIndex index) {
  return {reinterpret_cast<void *>(wk_buffer_address(buffer)),
          buffer,
          release_buffer,
          {kDevice, index}};
}

c10::DataPtr allocate_on(c10::DeviceIndex index, size_t size_bytes) {
  const Frame s;
  wk_buffer *buffer = wk_buffer_create(s, device_at(index), size_bytes);
  s.check();
  return pointer_to(buffer, index);
}

struct DeviceMemory final : c10::DeviceAllocator {
  c10::DataPtr allocate(size_t size_bytes) override {
    return allocate_on(resolve(-1), size_bytes);
  }

  void copy_data(void * /*to*/, const void * /*from*/, size_t /*size_bytes*/) const override {
    TORCH_CHECK_NOT_IMPLEMENTED(false, "wick: copy-on-write storages are not supported");
  }

  bool initialized() override {
    return has_started();
  }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    if (has_started()) wk_memory_empty_cache(device_at(-1));
  }

  void recordStream(const c10::DataPtr & /*pointer*/, c10::Stream /*stream*/) override {}

  c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex index) override {
    const auto bytes = [&](wk_memory_figure figure) {
      return static_cast<int64_t>(wk_memory_bytes(device_at(index), figure));
    };
    c10::CachingDeviceAllocator::DeviceStats stats;
    stats.allocated_bytes[0].current = bytes(WK_MEMORY_ALLOCATED);
    stats.allocated_bytes[0].peak = bytes(WK_MEMORY_PEAK_ALLOCATED);
    stats.reserved_bytes[0].current = bytes(WK_MEMORY_RESERVED);
    stats.reserved_bytes[0].peak = bytes(WK_MEMORY_PEAK_RESERVED);
    stats.active_bytes = stats.allocated_bytes;
    stats.num_alloc_retries = wk_memory_count(device_at(index), WK_MEMORY_RETRIES);
    stats.num_ooms = wk_memory_count(device_at(index), WK_MEMORY_FAILURES);
    return stats;
  }

  void resetAccumulatedStats(c10::DeviceIndex index) override {
    wk_memory_reset_counts(device_at(index));
  }

  void resetPeakStats(c10::DeviceIndex index) override {
    wk_memory_reset_peaks(device_at(index));
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex index) override {
    const size_t total = wk_memory_bytes(device_at(index), WK_MEMORY_TOTAL);
    return {total - std::min(total, wk_memory_bytes(device_at(index), WK_MEMORY_RESERVED)), total};
  }
};

// Copies never overlap with other work, so pinned memory is plain memory that remembers its name.
class PinnedMemory final : public c10::Allocator {
public:
  static PinnedMemory &instance() {
    static auto *const memory = new PinnedMemory; // outlives every tensor
    return *memory;
  }

  c10::DataPtr allocate(size_t size_bytes) override {
    void *data = c10::alloc_cpu(size_bytes);
    const std::lock_guard guard(lock_);
    blocks_.insert(data);
    return {data, data, release, c10::kCPU};
  }

  void copy_data(void *to, const void *from, size_t size_bytes) const override {
    std::memcpy(to, from, size_bytes);
  }

  bool owns(const void *data) {
    const std::lock_guard guard(lock_);
    return blocks_.count(data) > 0;
  }

private:
  static void release(void *data) {
    const std::lock_guard guard(instance().lock_);
    instance().blocks_.erase(data);
    c10::free_cpu(data);
  }

  std::mutex lock_;
  std::set<const void *> blocks_;
};

// Another library's memory, which it gets back once the work that is queued on it is done.
void give_back(void *lender) {
  const std::unique_ptr<c10::Storage> storage(static_cast<c10::Storage *>(lender));
  if (is_in_bad_fork()) return;
  wk_scope *s = wk_scope_open();
  wk_event *event = wk_event_record(s, device_at(storage->device().index()));
  wk_event_wait(s, event);
  wk_event_destroy(event);
  wk_scope_close(s);
}

// Gives a buffer to a tensor that DLPack has made from a bare address.
at::Tensor adopt_memory(const at::Tensor &x) {
  if (x.numel() == 0) return x.new_empty(x.sizes());
  const Frame s;
  wk_device *device = device_at(x.device().index());
  const auto address = reinterpret_cast<uintptr_t>(x.storage().data());
  TORCH_CHECK_VALUE(address % x.itemsize() == 0, "wick: this memory is misaligned for ",
                    x.scalar_type());
  wk_buffer *buffer = wk_buffer_retain(wk_buffer_find(device, address));
  if (!buffer) {
    const size_t lead_bytes =
        std::string_view(wk_device_driver(device)) == "cpu" ? 0 : address % 16;
    buffer = wk_buffer_adopt(s, device, address - lead_bytes, x.storage().nbytes() + lead_bytes);
    s.check();
    wk_buffer_on_release(buffer, give_back, new c10::Storage(x.storage()));
  }
  const auto offset = static_cast<int64_t>((address - wk_buffer_address(buffer)) / x.itemsize());
  const c10::Storage storage = storage_over(buffer, x.device().index());
  return x.new_empty({0}).set_(storage, offset + x.storage_offset(), x.sizes(), x.strides());
}

const c10::AllocatorRegisterer<kDevice> allocator_registration(allocator());

} // namespace

c10::Allocator *allocator() {
  static auto *const memory = new DeviceMemory;
  return memory;
}

c10::Allocator *pinned_allocator() {
  return &PinnedMemory::instance();
}

// Where PyTorch has CUDA, some versions' factories pin through that, whatever the accelerator is.
bool is_pinned(const void *data) {
  return PinnedMemory::instance().owns(data) ||
         (at::Context::hasCUDA() && at::detail::getCUDAHooks().isPinnedPtr(data));
}

c10::Storage storage_over(wk_buffer *buffer, c10::DeviceIndex index) {
  return {c10::Storage::use_byte_size_t(), wk_buffer_bytes(buffer), pointer_to(buffer, index),
          allocator(), true};
}

// PyTorch also makes storages from a bare address, to slice one or to write it to a file.
Place place_of(const c10::Storage &storage) {
  const c10::DataPtr &pointer = storage.data_ptr();
  if (pointer.get_deleter() == release_buffer)
    return {static_cast<wk_buffer *>(pointer.get_context()), 0};
  if (storage.nbytes() == 0) return {nullptr, 0};
  const auto address = reinterpret_cast<uintptr_t>(pointer.get());
  wk_buffer *buffer = wk_buffer_find(device_at(storage.device().index()), address);
  TORCH_CHECK(buffer, "wick: this storage was not allocated by wick");
  return {buffer, static_cast<int64_t>(address - wk_buffer_address(buffer))};
}

void resize_storage(const c10::Storage &storage, size_t size_bytes) {
  TORCH_CHECK(storage.resizable(), "wick: this storage cannot be resized");
  c10::DataPtr fresh = allocate_on(resolve(storage.device().index()), size_bytes);
  const auto kept = static_cast<int64_t>(std::min(size_bytes, storage.nbytes()));
  if (kept > 0) {
    const Frame s;
    const int64_t step = 1;
    const auto bytes = [&](Place place) {
      return wk_tensor_from_buffer(s, place.buffer, WK_UINT8, place.offset_bytes, {&kept, 1},
                                   {&step, 1});
    };
    wk_copy_(s, bytes({static_cast<wk_buffer *>(fresh.get_context()), 0}), bytes(place_of(storage)),
             false);
    s.check();
  }
  storage.set_data_ptr_noswap(std::move(fresh));
  storage.set_nbytes(size_bytes);
}

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  library.def("adopt_memory", adopt_memory);
}

} // namespace wick
