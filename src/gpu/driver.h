/* What a GPU driver gives the gpu backend: memory, a compiler, launches and waits. A driver knows
 * no op and no portable kernel. */
#pragma once

#include "prim/command.h"

#include <wick/shader.h>

/* A kernel file, embedded by the build under its name without the suffix. */
typedef struct wk_text {
  const char *name;
  const char *text;
} wk_text;

/* The line before a user's text, in the source that a driver compiles. */
#define WK_USER_TEXT_BEGINS "#line 1 \"source\"\n"

/* Each driver defines these as it likes. */
typedef struct wk_context wk_context;
typedef struct wk_compiled wk_compiled;
typedef struct wk_captured wk_captured;

typedef struct wk_gpu_facts {
  char name[128];
  char compiler[384]; /* everything but the source that decides what a kernel compiles to */
  size_t memory_bytes, max_buffer_bytes;
  int processor_count; /* units that each run whole groups */
  int max_threads;     /* in a group of any kernel, or 0 if only the usual 256 are sure */
  bool has_float64;
  bool groups_may_wait;   /* for earlier ones, since groups start in order and keep running */
  bool follows_addresses; /* kernels reach any buffer from any other, and take 4 KB of arguments */
} wk_gpu_facts;

typedef struct wk_bytes {
  void *data; /* for free() */
  size_t size_bytes;
} wk_bytes;

/* The argument struct is a kernel's first parameter, and the buffers follow. */
enum { WK_MAX_BUFFERS = 24 };
typedef struct wk_launch {
  const void *args;
  size_t args_bytes;
  const wk_buffer *buffers[WK_MAX_BUFFERS];
  int buffer_count;
  int threads;
  int64_t groups;
  bool may_start_early; /* the kernel itself waits for earlier ones, with AWAIT_EARLIER() */

  /* Only for a driver's own kernels. */
  int group_bytes;      /* of group memory, beyond what the source declares */
  const void *own_args; /* a last parameter, after the buffers */
} wk_launch;

/* A kernel that makes `tile` by `tile` results of a product in each group of `threads`. It follows
 * kernels/matmul_common.h, matmul_grid.h and matmul_slabs.h, and may use its driver's whole
 * language. */
typedef struct wk_tiling {
  const wk_text *kernel;
  int tile, threads;
} wk_tiling;

/* A kernel for attention. It follows kernels/attention_common.h and its `parts`, and has the sizes
 * of a block as the macros ROWS, KEYS, DEPTH and VALUE_DEPTH, and also STAGES and MASK_WIDTH.
 * One for the gradients also follows attention_gradient_common.h, and has RESIDENTS for STAGES. */
enum { WK_OWN_ARGS_BYTES = 512, WK_OWN_ARGS_ALIGNMENT = 64 };
typedef struct wk_attention_tiling {
  const wk_text *kernel, *parts[2];
  int64_t heads; /* in a bundle: a divisor of the command's group */
  int rows, keys, depth, value_depth, stages, mask_width;
  int threads, group_bytes;
  int residents;   /* the groups that a processor runs at once */
  bool persistent; /* only those are launched, and they share out the blocks themselves */

  /* NULL, or writes the launch's `own_args`. */
  void (*prepare)(wk_scope *s, wk_context *context, const wk_attention_command *command,
                  const struct wk_attention_tiling *tiling, void *own_args);
} wk_attention_tiling;

/* Launches and library calls between `begin` and `end` do not run, but become one piece of work.
 * Either may decline. So may `launch`, if what was captured is out of date. Discarding leaves
 * queued work valid. */
typedef struct wk_capturing {
  bool (*begin)(wk_context *context);
  wk_captured *(*end)(wk_context *context, bool is_wanted);
  bool (*launch)(wk_scope *s, wk_context *context, wk_captured *work);
  void (*discard)(wk_context *context, wk_captured *work);
} wk_capturing;

/* Work runs in submission order. Failures go to `s`; late ones surface at `wait` or `download`.
 * The backend makes one call at a time on a context, apart from `alloc`, `release` and `stream`. */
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

  /* If there is a `load`, `compile` hands out a binary for it to take in a later process. A binary
   * that no longer loads gives NULL and is no failure. Unloading leaves queued work valid. */
  wk_compiled *(*compile)(wk_scope *s, wk_context *context, const char *source, const char *entry,
                          wk_bytes *binary);
  wk_compiled *(*load)(wk_context *context, wk_bytes binary, const char *entry);
  void (*unload)(wk_context *context, wk_compiled *kernel);

  void (*launch)(wk_scope *s, wk_context *context, wk_compiled *kernel, const wk_launch *launch);
  void (*wait)(wk_scope *s, wk_context *context);

  /* Events, as in wk_backend. */
  wk_mark *(*mark)(wk_scope *s, wk_context *context);
  bool (*reach)(wk_scope *s, wk_context *context, wk_mark *mark, bool wait);
  double (*seconds)(wk_scope *s, wk_context *context, wk_mark *from, wk_mark *to);
  void (*unmark)(wk_context *context, wk_mark *mark);

  /* Native fast paths: a vendor's library, and the driver's own kernel. Each may be NULL, and may
   * decline, by returning false or no kernel. The portable kernel then runs. `matmul` leaves the
   * epilogue to the backend. */
  const char *library;
  bool (*matmul)(wk_scope *s, wk_context *context, const wk_matmul_command *command);
  const char *convolution_library;
  bool (*convolution)(wk_scope *s, wk_context *context, const wk_convolution_command *command);
  bool (*filter_gradient)(wk_scope *s, wk_context *context, const wk_convolution_command *command);
  wk_tiling (*tiling)(wk_context *context, const wk_matmul_command *command);
  wk_attention_tiling (*attention)(wk_context *context, const wk_attention_command *command);
  wk_attention_tiling (*attention_gradient)(wk_context *context,
                                            const wk_attention_gradient_command *command,
                                            bool of_keys);
  const wk_capturing *capturing;

  /* Optional, for code from elsewhere: wk_device_stream(), and kernels with no prelude. */
  void *(*stream)(wk_context *context);
  wk_compiled *(*compile_shader)(wk_scope *s, wk_context *context, const char *source,
                                 const char *entry);
  void (*launch_shader)(wk_scope *s, wk_context *context, wk_compiled *kernel,
                        const wk_shader_grid *launch);
} wk_driver;

/* The gpu backend on one of a driver's devices, or NULL after a failure. */
wk_device *wk_gpu_open(wk_scope *s, const wk_driver *driver, int index);
