// The device as PyTorch sees it: the current index, one stream, events, and the hooks.
#include "glue.h"

#include <ATen/Parallel.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <array>
#include <atomic>
#include <mutex>
#include <pthread.h>
#include <utility>

namespace wick {
namespace {

thread_local c10::DeviceIndex current_index = 0;

std::mutex opening;
std::array<std::atomic<wk_device *>, 128> devices;
std::atomic<bool> started, has_lost_its_driver;
uint64_t first_seed = c10::default_rng_seed_val; // for devices that are not open yet

// The cpu driver shares PyTorch's threads, since two spinning pools would slow each other.
void lend_threads() {
#ifdef _OPENMP
  static const wk_thread_pool pool = {
      at::get_num_threads,
      [](int64_t count, wk_task *task, void *context) {
        at::parallel_for(0, count, 1,
                         [=](int64_t begin, int64_t end) { task(context, begin, end); });
      },
  };
  wk_cpu_set_thread_pool(&pool);
#endif
}

struct Guard final : c10::impl::DeviceGuardImplInterface {
  c10::DeviceType type() const override {
    return kDevice;
  }

  c10::Device getDevice() const override {
    return {kDevice, current_index};
  }

  void setDevice(c10::Device device) const override {
    if (device.index() != current_index) device_at(device.index());
    uncheckedSetDevice(device);
  }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    current_index = resolve(device.index());
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device before = getDevice();
    setDevice(device);
    return before;
  }

  c10::DeviceIndex deviceCount() const noexcept override {
    return device_count();
  }

  c10::DeviceCapability getDeviceCapability(c10::Device device) const override {
    c10::DeviceCapability capability;
    capability.capability_data.capability_bits = 0;
    for (int type = 0; type < static_cast<int>(c10::ScalarType::NumOptions); type++)
      if (wk_device_has_dtype(device_at(device.index()), dtype_of(c10::ScalarType(type))))
        capability.capability_data.capability_bits |= uint64_t{1} << type;
    return capability;
  }

  c10::Stream getStream(c10::Device device) const noexcept override {
    return c10::Stream(c10::Stream::DEFAULT, {kDevice, resolve(device.index())});
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return getStream(device);
  }

  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return getStream(device);
  }

  c10::Stream exchangeStream(c10::Stream stream) const noexcept override {
    return stream;
  }

  // To learn whether a queue is idle takes a new event, and that is never reached at once.
  bool queryStream(const c10::Stream &stream) const override {
    synchronize(stream.device_index());
    return true;
  }

  void synchronizeStream(const c10::Stream &stream) const override {
    synchronize(stream.device_index());
  }

  void synchronizeDevice(const c10::DeviceIndex index) const override {
    synchronize(index);
  }

  // A wk_event is recorded once, so recording again replaces it.
  void record(void **event, const c10::Stream &stream, const c10::DeviceIndex /*index*/,
              const c10::EventFlag /*flag*/) const override {
    wk_event *fresh = record_event(device_at(stream.device_index()));
    wk_event_destroy(static_cast<wk_event *>(std::exchange(*event, fresh)));
  }

  void destroyEvent(void *event, const c10::DeviceIndex /*index*/) const noexcept override {
    wk_event_destroy(static_cast<wk_event *>(event));
  }

  // A device has one in-order queue, and a copy between devices waits, so nothing needs ordering.
  void block(void * /*event*/, const c10::Stream & /*stream*/) const override {}

  bool queryEvent(void *event) const override {
    const Frame s;
    const bool reached = !event || wk_event_is_reached(s, static_cast<wk_event *>(event));
    s.check();
    return reached;
  }

  void synchronizeEvent(void *event) const override {
    const Frame s;
    if (event) wk_event_wait(s, static_cast<wk_event *>(event));
    s.check();
  }

  double elapsedTime(void *from, void *to, const c10::DeviceIndex /*index*/) const override {
    return seconds_between(from, to) * 1e3;
  }
};

struct Hooks final : at::PrivateUse1HooksInterface {
  bool isBuilt() const override {
    return true;
  }

  bool isAvailable() const override {
    return device_count() > 0;
  }

  bool hasPrimaryContext(c10::DeviceIndex index) const override {
    return devices.at(resolve(index)) != nullptr;
  }

  c10::DeviceIndex deviceCount() const override {
    return device_count();
  }

  c10::DeviceIndex getCurrentDevice() const override {
    return current_index;
  }

  const at::Generator &getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index);
  }

  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(index);
  }

  c10::Allocator *getPinnedMemoryAllocator() const override {
    return pinned_allocator();
  }

  bool isPinnedPtr(const void *data) const override {
    return is_pinned(data);
  }

  void resizePrivateUse1Bytes(const c10::Storage &storage, size_t size_bytes) const override {
    resize_storage(storage, size_bytes);
  }
};

C10_REGISTER_GUARD_IMPL(PrivateUse1, Guard);

[[maybe_unused]] const bool hooks_registered = [] {
  at::RegisterPrivateUse1HooksInterface(new Hooks);
  // Until then PyTorch calls no memory pinned, without asking the hooks.
  at::globalContext().lazyInitDevice(c10::kPrivateUse1);
  lend_threads();
  return true;
}();

} // namespace

c10::DeviceIndex resolve(c10::DeviceIndex index) {
  return index < 0 ? current_index : index;
}

bool has_started() {
  return started;
}

bool is_in_bad_fork() {
  return has_lost_its_driver;
}

c10::DeviceIndex device_count() noexcept {
  static const auto count = [] {
    const std::unique_ptr<wk_scope, void (*)(wk_scope *)> s(wk_scope_open(), wk_scope_close);
    return static_cast<c10::DeviceIndex>(wk_device_count(s.get(), nullptr));
  }();
  return count;
}

c10::DeviceIndex checked_index(int64_t index) {
  TORCH_CHECK(index == static_cast<c10::DeviceIndex>(index), "wick: there is no device ", index);
  return resolve(static_cast<c10::DeviceIndex>(index));
}

wk_device *device_at(int64_t index) {
  auto &device = devices.at(checked_index(index));
  if (device) return device;
  const std::lock_guard guard(opening);
  if (device) return device;
  const Frame s;
  wk_device *opened = wk_device_get(s, nullptr, checked_index(index));
  s.check();
  wk_generator_set(wk_device_generator(opened), first_seed, 0);
  // A driver's threads do not come along into a child.
  if (!started.exchange(true) && std::string_view(wk_device_driver(opened)) != "cpu")
    pthread_atfork(nullptr, nullptr, [] { has_lost_its_driver = true; });
  return device = opened;
}

wk_event *record_event(wk_device *device) {
  const Frame s;
  wk_event *event = wk_event_record(s, device);
  s.check();
  return event;
}

double seconds_between(void *from_event, void *to_event) {
  const Frame s;
  const double seconds =
      wk_event_seconds(s, static_cast<wk_event *>(from_event), static_cast<wk_event *>(to_event));
  s.check();
  return seconds;
}

void manual_seed_all(uint64_t seed) {
  const std::lock_guard guard(opening);
  first_seed = seed;
  for (wk_device *device : devices)
    wk_generator_set(wk_device_generator(device), seed, 0);
}

void synchronize(c10::DeviceIndex index) {
  const Frame s;
  wk_device_wait(s, device_at(index));
  s.check();
}

} // namespace wick
