// The device's times: of ops for torch.profiler, and of kernels for torch.wick.profiler.
#include "glue.h"

#include <c10/util/ApproximateClock.h>
#include <torch/csrc/profiler/stubs/base.h>

#include <memory>
#include <mutex>

namespace wick {
namespace {

using Event = std::shared_ptr<wk_event>;
using torch::profiler::impl::ProfilerVoidEventStub;

Event owned(wk_event *event) {
  return {event, wk_event_destroy};
}

// PyTorch records an event on each side of every op.
struct Stubs final : torch::profiler::impl::ProfilerStubs {
  void record(c10::DeviceIndex *index, ProfilerVoidEventStub *event,
              int64_t *cpu_ns) const override {
    if (index) *index = resolve(-1);
    if (cpu_ns) *cpu_ns = c10::getTime();
    *event = owned(record_event(device_at(-1)));
  }

  float elapsed(const ProfilerVoidEventStub *from, const ProfilerVoidEventStub *to) const override {
    return static_cast<float>(seconds_between(from->get(), to->get()) * 1e6);
  }

  bool enabled() const override {
    return true;
  }

  void onEachDevice(std::function<void(int)> visit) const override {
    visit(resolve(-1));
  }

  void synchronize() const override {
    wick::synchronize(-1);
  }

  void mark(const char * /*name*/) const override {}
  void rangePush(const char * /*name*/) const override {}
  void rangePop() const override {}
};

[[maybe_unused]] const bool stubs_registered = [] {
  torch::profiler::impl::registerPrivateUse1Methods(new Stubs);
  return true;
}();

// Of one device at a time.
class Trace {
public:
  // Op, kind, launches, and the start and the length in seconds.
  using Entry = std::tuple<std::string, std::string, int64_t, double, double>;

  static Trace &instance() {
    static auto *const trace = new Trace; // outlives any thread that is still at work
    return *trace;
  }

  void start() {
    const std::lock_guard guard(lock_);
    TORCH_CHECK(!device_, "wick: the profiler is running already");
    origin_ = owned(record_event(device_at(-1)));
    device_ = device_at(-1);
    wk_device_set_tracer(device_, &tracer_);
  }

  std::vector<Entry> stop() {
    const std::lock_guard guard(lock_);
    TORCH_CHECK(device_, "wick: the profiler is not running");
    wk_device_set_tracer(std::exchange(device_, nullptr), nullptr);
    std::vector<Entry> entries;
    for (const Span &span : std::exchange(spans_, {}))
      entries.emplace_back(span.op, span.kind, span.launch_count,
                           seconds_between(origin_.get(), span.start.get()),
                           seconds_between(span.start.get(), span.end.get()));
    return entries;
  }

private:
  struct Span {
    std::string op, kind;
    int launch_count;
    Event start, end;
  };

  static void see(void *context, wk_span span) noexcept {
    auto *trace = static_cast<Trace *>(context);
    Span kept = {span.op, span.kind, span.launch_count, owned(span.start), owned(span.end)};
    const std::lock_guard guard(trace->lock_);
    if (trace->device_) trace->spans_.push_back(std::move(kept));
  }

  std::mutex lock_;
  const wk_tracer tracer_ = {see, this};
  wk_device *device_ = nullptr;
  Event origin_;
  std::vector<Span> spans_;
};

} // namespace

TORCH_LIBRARY_FRAGMENT(_wick, library) {
  define_query(library, "start_trace", [] { Trace::instance().start(); });
  define_query(library, "stop_trace", [] { return Trace::instance().stop(); });
}

} // namespace wick
