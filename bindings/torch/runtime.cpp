// What torch.wick calls, as torch.ops._wick, which spares the glue Python's headers.
#include "glue.h"

namespace wick {

TORCH_LIBRARY(_wick, library) {
  define_query(library, "has_started", [] { return has_started(); });
  define_query(library, "is_in_bad_fork", [] { return is_in_bad_fork(); });
  define_query(library, "max_rank", [] { return int64_t{WK_MAX_RANK}; });
  define_query(library, "knows_dtype",
               [](c10::ScalarType type) { return dtype_of(type) != WK_DTYPE_NONE; });
  define_query(library, "stream", [](int64_t index) {
    const Frame s;
    void *stream = wk_device_stream(s, device_at(index));
    s.check();
    return int64_t{reinterpret_cast<intptr_t>(stream)};
  });
  define_query(library, "device_count", [] { return static_cast<int64_t>(device_count()); });
  define_query(library, "driver",
               [](int64_t index) { return std::string(wk_device_driver(device_at(index))); });
  define_query(library, "device_name",
               [](int64_t index) { return std::string(wk_device_name(device_at(index))); });
  define_query(library, "manual_seed_all",
               [](int64_t seed) { manual_seed_all(static_cast<uint64_t>(seed)); });
  define_query(library, "default_generator",
               [](int64_t index) { return default_generator(checked_index(index)); });
  define_query(library, "memory_bytes", [](int64_t index, int64_t figure) {
    return static_cast<int64_t>(
        wk_memory_bytes(device_at(index), static_cast<wk_memory_figure>(figure)));
  });
  define_query(library, "synchronize", [](int64_t index) { synchronize(checked_index(index)); });
  define_query(library, "empty_cache",
               [](int64_t index) { wk_memory_empty_cache(device_at(index)); });
  define_query(library, "reset_peaks",
               [](int64_t index) { wk_memory_reset_peaks(device_at(index)); });
  define_query(library, "set_memory_limit", [](int64_t index, int64_t limit_bytes) {
    wk_memory_set_limit(device_at(index), static_cast<size_t>(limit_bytes));
  });
}

} // namespace wick
