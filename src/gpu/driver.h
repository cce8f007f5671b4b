/* What a GPU driver gives the gpu backend: memory, a compiler, launches and waits. A driver knows
 * no op and no portable kernel. */
#pragma once

#include "prim/command.h"

/* A kernel file, embedded by the build under its name without the suffix. */
typedef struct wk_text {
  const char *name;
  const char *text;
} wk_text;

/* Each driver defines these two as it likes. */
typedef struct wk_context wk_context;
typedef struct wk_kernel wk_kernel;

typedef struct wk_gpu_facts {
  char name[128];
  char compiler[384]; /* everything but the source that decides what a kernel compiles to */
  size_t memory_bytes;
  int processor_count; /* units that each run whole groups */
  bool has_float64;
} wk_gpu_facts;

typedef struct wk_bytes {
  void *data; /* for free() */
  size_t size_bytes;
} wk_bytes;

/* The argument struct is a kernel's first parameter, and the buffers follow. */
enum { WK_MAX_BUFFERS = 8 };
typedef struct wk_launch {
  const void *args;
  size_t args_bytes;
  const wk_buffer *buffers[WK_MAX_BUFFERS];
  int buffer_count;
  int threads;
  int64_t groups;
} wk_launch;

/* Work runs in submission order. Failures go to `s`; late ones surface at `wait` or `download`.
 * The backend makes one call at a time on a context, apart from `alloc` and `release`. */
typedef struct wk_driver {
  const char *name;
  const wk_text *prelude;

  /* Starts the driver, and counts its devices. GPUs come first, and `gpus` says how many. */
  int (*count)(wk_scope *s, int *gpus);
  wk_context *(*open)(wk_scope *s, int index, wk_gpu_facts *facts);

  bool (*alloc)(wk_context *context, wk_buffer *buffer);
  void (*release)(wk_context *context, wk_buffer *buffer); /* queued work stays valid */
  void (*upload)(wk_scope *s, wk_context *context, wk_buffer *to, size_t offset_bytes,
                 const void *data, size_t size_bytes);
  void (*download)(wk_scope *s, wk_context *context, wk_buffer *from, size_t offset_bytes,
                   void *data, size_t size_bytes);

  /* `compile` may also hand out a binary, which `load` takes in a later process. A binary that
   * no longer loads gives NULL and is no failure. No queued work uses a kernel that is unloaded. */
  wk_kernel *(*compile)(wk_scope *s, wk_context *context, const char *source, const char *entry,
                        wk_bytes *binary);
  wk_kernel *(*load)(wk_context *context, wk_bytes binary, const char *entry);
  void (*unload)(wk_context *context, wk_kernel *kernel);

  void (*launch)(wk_scope *s, wk_context *context, wk_kernel *kernel, const wk_launch *launch);
  void (*wait)(wk_scope *s, wk_context *context);

  /* Optional. NULL, or a false return, selects the portable kernel. */
  bool (*matmul)(wk_scope *s, wk_context *context, const wk_matmul_command *command);
} wk_driver;

/* The gpu backend on one of a driver's devices, or NULL after a failure. */
wk_device *wk_gpu_open(wk_scope *s, const wk_driver *driver, int index);
