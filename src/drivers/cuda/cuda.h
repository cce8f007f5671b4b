/* What the parts of the cuda driver share. The vendor's interfaces are declared where they are
 * used, so that building needs no toolkit. */
#pragma once

#include "core/library.h"
#include "drivers/cuda/libraries.h"
#include "drivers/drivers.h"

typedef void *cu_handle;

struct wk_context {
  cu_handle context;
  cu_handle queue, capture; /* the device's stream, and one for capturing */
  cu_handle stream;         /* the one of them to which work goes now */
  int architecture;         /* 90 for compute capability 9.0 */
  int processor_count, max_group_bytes;
  uintptr_t tickets; /* a word of device memory that kernels count in, and leave at zero */
  struct wk_cublas *cublas;
  struct wk_cudnn *cudnn;
};

/* Fails unless `code` means success. `action` completes "cuda could not". */
bool wk_cuda_check(wk_scope *s, int code, const char *action);

/* Makes the context the calling thread's. */
void wk_cuda_enter(const wk_context *context);

/* Device memory outside the allocator, or 0. */
uintptr_t wk_cuda_reserve(size_t size_bytes);

WK_SHARED int wk_cuda_driver_major(void);

/* What Hopper's copy engine needs to know to bring boxes of 16-bit elements into group memory, with
 * the 128-byte swizzle. Dimensions go from the innermost, whose stride is left out. */
typedef struct wk_tensor_map {
  _Alignas(64) uint64_t opaque[16];
} wk_tensor_map;
void wk_cuda_map_tensor(wk_scope *s, wk_tensor_map *map, uintptr_t address, const uint64_t sizes[4],
                        const uint64_t strides_bytes[3], const uint32_t box[4]);

/* CUlaunchAttribute and CUlaunchConfig. */
typedef struct wk_cuda_attribute {
  int id;
  _Alignas(8) int value[16];
} wk_cuda_attribute;

typedef struct wk_cuda_launch {
  unsigned groups[3], threads[3], group_bytes;
  cu_handle stream;
  wk_cuda_attribute *attributes;
  unsigned attribute_count;
} wk_cuda_launch;

/* Graphs. A driver that lacks their functions declines to capture. */
extern const wk_capturing wk_cuda_capturing;
void wk_cuda_bind_graphs(void *library);

/* If the first agrees to a launch, the second makes that, and gives a code. */
bool wk_cuda_may_start_early(const wk_context *context, const wk_launch *launch);
int wk_cuda_start_early(const wk_context *context, cu_handle function, const wk_launch *launch,
                        const void **parameters);

/* Changes whenever cuDNN may have unloaded a kernel. */
unsigned wk_cudnn_epoch(void);

wk_attention_tiling wk_cuda_attention(wk_context *context, const wk_attention_command *command);
wk_attention_tiling wk_cuda_attention_gradient(wk_context *context,
                                               const wk_attention_gradient_command *command,
                                               bool of_keys);

/* Opens NVRTC and returns its version, as in 1302. Then compiles source text to a binary. */
int wk_nvrtc_start(wk_scope *s, int driver_major);
wk_bytes wk_nvrtc_compile(wk_scope *s, const char *source, const char *name, int architecture);
