// torch.Generator over wk_generator.
#include "glue.h"

#include <ATen/EmptyTensor.h>
#include <ATen/core/Generator.h>

#include <array>
#include <cstring>
#include <map>
#include <memory>
#include <mutex>

namespace wick {
namespace {

class Philox final : public c10::GeneratorImpl {
public:
  Philox(c10::DeviceIndex index, std::shared_ptr<wk_generator> generator)
      : c10::GeneratorImpl({kDevice, index}, c10::DispatchKeySet(kKey)),
        generator_(std::move(generator)) {}

  static std::shared_ptr<wk_generator> create(uint64_t seed) {
    const Frame s;
    wk_generator *generator = wk_generator_create(s, seed);
    s.check();
    return {generator, wk_generator_destroy};
  }

  wk_generator *get() const {
    return generator_.get();
  }

  void set_current_seed(uint64_t seed) override {
    wk_generator_set(get(), seed, 0);
  }

  uint64_t current_seed() const override {
    return wk_generator_seed(get());
  }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom(true));
    return current_seed();
  }

  void set_offset(uint64_t offset) override {
    wk_generator_set(get(), current_seed(), offset);
  }

  uint64_t get_offset() const override {
    const Frame s;
    const uint64_t offset = wk_generator_offset(s, get());
    s.check();
    return offset;
  }

  // Checkpoints store this: the seed and the offset, as 16 little-endian bytes.
  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const State state = {current_seed(), get_offset()};
    const at::TensorBase bytes = at::detail::empty_cpu({sizeof state}, c10::kByte);
    std::memcpy(bytes.data_ptr(), state.data(), sizeof state);
    return bytes.getIntrusivePtr();
  }

  void set_state(const c10::TensorImpl &bytes) override {
    State state{};
    at::detail::check_rng_state(bytes);
    TORCH_CHECK(bytes.numel() == sizeof state, "wick: a generator's state has ", sizeof state,
                " bytes, got ", bytes.numel());
    std::memcpy(state.data(), bytes.data(), sizeof state);
    wk_generator_set(get(), state[0], state[1]);
  }

private:
  using State = std::array<uint64_t, 2>;

  Philox *clone_impl() const override {
    auto copy = create(0);
    wk_generator_set(copy.get(), current_seed(), get_offset());
    return new Philox(device().index(), copy);
  }

  std::shared_ptr<wk_generator> generator_;
};

} // namespace

const at::Generator &default_generator(c10::DeviceIndex index) {
  static std::mutex lock;
  static auto &generators = *new std::map<c10::DeviceIndex, at::Generator>;
  const std::lock_guard guard(lock);
  at::Generator &generator = generators[resolve(index)];
  if (!generator.defined()) {
    const std::shared_ptr<wk_generator> borrowed(wk_device_generator(device_at(index)),
                                                 [](auto * /*owned by the device*/) {});
    generator = at::make_generator<Philox>(resolve(index), borrowed);
  }
  return generator;
}

at::Generator new_generator(c10::DeviceIndex index) {
  return at::make_generator<Philox>(resolve(index), Philox::create(c10::default_rng_seed_val));
}

wk_generator *generator_of(const at::Generator &generator) {
  TORCH_CHECK(generator.device().type() == kDevice,
              "Expected a 'wick' device type for generator but found '", generator.device().type(),
              "'");
  return generator.get<Philox>()->get();
}

} // namespace wick
