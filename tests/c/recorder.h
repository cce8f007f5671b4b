/* A driver that runs nothing and shows what it is asked to compile. Its memory is the host's. */
#pragma once

#include "gpu/gpu.h"

/* The pointers may be NULL. */
typedef struct recording {
  void (*on_compile)(wk_scope *s, const char *source, const char *entry);
  wk_attention_tiling (*attention)(wk_context *context, const wk_attention_command *command);
  wk_attention_tiling (*attention_gradient)(wk_context *context,
                                            const wk_attention_gradient_command *command,
                                            bool of_keys);
  const wk_capturing *capturing;
  int allocated, compiled, loaded, unloaded, launched, may_start_early;
} recording;

extern recording recorded;

/* A new device, with an empty kernel cache in memory. It lives as long as the process. */
wk_device *recorder_open(wk_scope *s, const wk_text *prelude, bool has_float64);
