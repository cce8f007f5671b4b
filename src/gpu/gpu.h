/* The gpu backend: the primitives as portable kernels, on any driver. */
#pragma once

#include "gpu/source.h"

#include "gpu/kernels/launch_args.h"

enum { WK_THREADS = 256, WK_KERNEL_CAPACITY = 2048, WK_KERNEL_SLOTS = 4096 };

typedef struct wk_kernel_cache {
  struct wk_cached_kernel *slots[WK_KERNEL_SLOTS];
  int count, capacity;
  uint64_t clock, evictions;
} wk_kernel_cache;

typedef struct wk_gpu {
  wk_device device;
  const wk_driver *driver;
  wk_context *context;
  wk_gpu_facts facts;

  pthread_mutex_t lock; /* held for a whole command, over what follows and over the context */
  wk_kernel_cache kernels;
  wk_buffer fault; /* a wk_fault, which kernels fill in */
  bool may_have_faulted, is_replaying;
  struct wk_memo *memo; /* in which launches are being noted, or NULL */
  bool used_addresses;  /* the driver has done more for this command than make noted launches */
} wk_gpu;

#define WK_GPU_DECLARE(name, type)                                                                 \
  void wk_gpu_##name(wk_scope *s, wk_gpu *gpu, const type *command);
WK_PRIMITIVES(WK_GPU_DECLARE)
void wk_gpu_run(wk_scope *s, wk_gpu *gpu, const wk_command *command);
void wk_gpu_convey(wk_scope *s, wk_gpu *gpu, const wk_convoy *convoy);

/* From disk or from the compiler, for the caller to unload. NULL after a failure. */
wk_compiled *wk_gpu_build(wk_scope *s, wk_gpu *gpu, const char *source, const char *entry);

/* From memory, from disk or from the compiler. It is valid until the next call. */
wk_compiled *wk_gpu_kernel(wk_scope *s, wk_gpu *gpu, const wk_variant *variant);

/* Unloads the kernels that were used longest ago, until `most` are left. */
void wk_gpu_trim_kernels(wk_gpu *gpu, int most);

/* A launch's arguments and buffers. A buffer that is absent stands in as the first. */
#define WK_LAUNCH(arguments, ...)                                                                  \
  ((wk_launch){.args = &(arguments),                                                               \
               .args_bytes = sizeof(arguments),                                                    \
               .buffers = {__VA_ARGS__},                                                           \
               .buffer_count = WK_COUNT(((const wk_buffer *[]){__VA_ARGS__}))})

void wk_gpu_launch(wk_scope *s, wk_gpu *gpu, const wk_variant *variant, wk_launch launch,
                   int64_t groups);

/* Launches over a loop, in as many pieces as 32-bit arithmetic and the kernels' rank require. The
 * arguments start with a wk_loop_args, which is filled in. A group takes `per_group` places, and
 * the whole grid is repeated `repeats` times. */
void wk_gpu_launch_loop(wk_scope *s, wk_gpu *gpu, const wk_variant *variant, wk_launch launch,
                        const wk_loop *loop, int per_group, int64_t repeats);

/* The elements of `dtype` in a 16-byte pack if all of `multiples` divide by that, else 1. */
int wk_pack_width(wk_dtype dtype, wk_dims multiples);

/* Whether an operand's innermost run can be cut into aligned packs; and doing so to a loop. */
bool wk_loop_packs(const wk_loop *loop, int operand, int width);
void wk_loop_pack(wk_loop *loop, int width);

/* The macro MEASURE, for a fold in `dtype`. */
wk_define wk_measure_define(wk_measure measure, wk_dtype dtype);

/* Work space for one command. Release its buffer as soon as the launches are submitted. */
wk_operand wk_gpu_scratch(wk_scope *s, wk_gpu *gpu, wk_dtype dtype, int64_t count);

/* The same, filled with zeros. */
wk_operand wk_gpu_zeros(wk_scope *s, wk_gpu *gpu, wk_dtype dtype, int64_t count);

/* Says that one of the driver's libraries has run a command, or a part of one. */
static inline void wk_gpu_took_library(wk_gpu *gpu, const char *library) {
  wk_device_took(&gpu->device, library);
  gpu->used_addresses = true;
}

/* Whether to take the fast paths in which a group waits for earlier ones. */
static inline bool wk_gpu_may_chain(const wk_gpu *gpu) {
  return gpu->facts.groups_may_wait && !gpu->device.is_plain;
}

/* How many threads keep the device busy. */
static inline int64_t wk_gpu_capacity(const wk_gpu *gpu) {
  return (int64_t)gpu->facts.processor_count * 2048;
}

/* As a kernel takes it of an operand that may be absent. */
static inline int64_t wk_gpu_offset(wk_operand operand) {
  return operand.buffer ? operand.offset : -1;
}
