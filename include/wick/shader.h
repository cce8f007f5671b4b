/* Kernels in the Metal Shading Language, which know nothing of wick's dialect. Only the metal
 * driver takes them. */
#ifndef WICK_SHADER_H
#define WICK_SHADER_H

#include <wick/types.h>

typedef struct wk_shader wk_shader;

/* A slot holds a buffer, or else the first bytes of a value, or else nothing. */
enum { WK_SHADER_SLOTS = 31 };
typedef struct wk_shader_argument {
  wk_buffer *buffer;
  size_t offset_bytes;
  uint64_t value;
  size_t value_bytes;
} wk_shader_argument;

/* The groups at the grid's edges may be smaller. A group's width of 0 means as wide as can be. */
typedef struct wk_shader_grid {
  const wk_shader_argument *arguments; /* one for each slot */
  uint64_t threads[3], group[3];
} wk_shader_grid;

/* NULL after a failure. Destroying takes that too, and leaves queued work valid. A shader must be
 * used with the device that compiled it. */
WK_API wk_shader *wk_shader_compile(wk_scope *s, wk_device *device, const char *source,
                                    const char *name);
WK_API void wk_shader_destroy(wk_device *device, wk_shader *shader);

/* Queues the shader, which answers for staying inside its buffers. */
WK_API void wk_shader_launch(wk_scope *s, wk_device *device, wk_shader *shader,
                             const wk_shader_grid *grid);

#endif
