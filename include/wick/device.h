/* Drivers, their devices, and what a device owns: memory and random state. */
#ifndef WICK_DEVICE_H
#define WICK_DEVICE_H

#include <wick/types.h>

/* The Nth driver's name in order of preference, or NULL past the last. */
WK_API const char *wk_driver_name(int index);

/* The driver that WICK_DEVICE names. Unset: the first that has a GPU, else "cpu". */
WK_API const char *wk_driver_default(wk_scope *s);

/* How many devices a driver has. One that cannot start fails, with the reason. Here and below, a
 * NULL driver means the default. */
WK_API int wk_device_count(wk_scope *s, const char *driver);

/* A device is opened on first use and lives as long as the process. NULL after a failure. */
WK_API wk_device *wk_device_get(wk_scope *s, const char *driver, int index);

/* The texts live as long as the process. Functions that take no scope pass over a NULL device,
 * buffer or generator, and give "none", -1 or zero. */
WK_API const char *wk_device_driver(const wk_device *device);
WK_API const char *wk_device_name(const wk_device *device);
WK_API int wk_device_index(const wk_device *device);
WK_API bool wk_device_has_dtype(const wk_device *device, wk_dtype dtype);

/* Waits for all submitted work. A fault that a kernel met, such as a bad index, is reported here
 * or at the next read, once. The device stays usable. */
WK_API void wk_device_wait(wk_scope *s, wk_device *device);

/* The CUstream that holds all of a cuda device's work, for launches of your own. This also makes
 * the device's context the thread's current one. Other devices fail. */
WK_API void *wk_device_stream(wk_scope *s, wk_device *device);

typedef enum wk_memory_figure {
  WK_MEMORY_TOTAL,     /* what the device has */
  WK_MEMORY_ALLOCATED, /* held by live buffers */
  WK_MEMORY_RESERVED,  /* allocated, plus what the allocator keeps for reuse */
  WK_MEMORY_PEAK_ALLOCATED,
  WK_MEMORY_PEAK_RESERVED,
  WK_MEMORY_LIMIT,
} wk_memory_figure;

/* Figures cover wick's own buffers. Emptying the cache gives idle ones back to the driver. */
WK_API size_t wk_memory_bytes(wk_device *device, wk_memory_figure figure);
WK_API void wk_memory_reset_peaks(wk_device *device);
WK_API void wk_memory_empty_cache(wk_device *device);

/* How often memory has been short. */
typedef enum wk_memory_tally {
  WK_MEMORY_RETRIES,  /* the cache was emptied to make room */
  WK_MEMORY_FAILURES, /* an allocation failed */
} wk_memory_tally;

WK_API int64_t wk_memory_count(wk_device *device, wk_memory_tally tally);
WK_API void wk_memory_reset_counts(wk_device *device);

/* An allocation that would reserve more than this fails. At first it is the total. */
WK_API void wk_memory_set_limit(wk_device *device, size_t limit_bytes);

/* Counted references to device memory, for hosts that keep tensors of their own. Creating gives
 * the caller one reference, or NULL after a failure. */
WK_API wk_buffer *wk_buffer_create(wk_scope *s, wk_device *device, size_t size_bytes);
WK_API wk_buffer *wk_buffer_retain(wk_buffer *buffer);
WK_API void wk_buffer_release(wk_buffer *buffer);

/* The caller's host memory as a buffer of the cpu device. The memory must outlive the buffer,
 * of which the caller gets one reference. */
WK_API wk_buffer *wk_buffer_borrow(wk_scope *s, void *data, size_t size_bytes);

/* The same for the cpu device or a cuda one, whose memory must be of its primary context and
 * aligned to 16 bytes. It must also outlive the work that is queued on the buffer. */
WK_API wk_buffer *wk_buffer_adopt(wk_scope *s, wk_device *device, uintptr_t address,
                                  size_t size_bytes);

/* For a borrowed or adopted buffer: `notify` is called as its last reference goes, on that thread.
 * Work may still be queued on it then. */
WK_API void wk_buffer_on_release(wk_buffer *buffer, void (*notify)(void *context), void *context);

WK_API size_t wk_buffer_bytes(const wk_buffer *buffer);

/* The start of a range that no other live buffer shares. It is a true address on cpu and cuda. */
WK_API uintptr_t wk_buffer_address(const wk_buffer *buffer);

/* The live buffer from wk_buffer_create() whose range holds `address`, or NULL. This gives no
 * reference, and takes time in proportion to the number of buffers. */
WK_API wk_buffer *wk_buffer_find(wk_device *device, uintptr_t address);

/* A Philox stream. One seed gives the same bits on every device. The caller destroys the result,
 * which is NULL after a failure. Queued work stays valid. */
WK_API wk_generator *wk_generator_create(wk_scope *s, uint64_t seed);
WK_API void wk_generator_destroy(wk_generator *generator);

/* The generator that random ops use when given none. The device owns it; its seed starts at 0. */
WK_API wk_generator *wk_device_generator(wk_device *device);

/* The state is a seed and an offset, which counts the draws. Reading the offset waits. */
WK_API void wk_generator_set(wk_generator *generator, uint64_t seed, uint64_t offset);
WK_API uint64_t wk_generator_seed(wk_generator *generator);
WK_API uint64_t wk_generator_offset(wk_scope *s, wk_generator *generator);

/* Lends the cpu device the host program's threads in place of its own. `run` must call `task` on
 * disjoint ranges that cover [0, count), and return when all are done. `pool` must stay valid. */
typedef void wk_task(void *context, int64_t begin, int64_t end);
typedef struct wk_thread_pool {
  int (*thread_count)(void);
  void (*run)(int64_t count, wk_task *task, void *context);
} wk_thread_pool;
WK_API void wk_cpu_set_thread_pool(const wk_thread_pool *pool);

#endif
