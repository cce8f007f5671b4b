/* Kernels of your own, written in wick's dialect (docs/dialect.md), for any GPU driver. */
#ifndef WICK_KERNEL_H
#define WICK_KERNEL_H

#include <wick/types.h>

/* Compiles the kernel called `name`, which may be NULL if `source` has only one, for groups of
 * `group_size` threads: a power of two from 32 to 1024. The caller destroys the result, which is
 * NULL after a failure. The compiler's messages count lines from the start of `source`. */
WK_API wk_kernel *wk_kernel_compile(wk_scope *s, wk_device *device, const char *source,
                                    const char *name, int group_size);

/* Launches that are still queued stay valid. */
WK_API void wk_kernel_destroy(wk_kernel *kernel);

/* Queues `groups` groups. The tensors are its buffers and the scalars its argument struct's fields,
 * both in order. The kernel sees each tensor's elements in row-major order, whatever its strides,
 * and answers for staying inside them. Any thread may launch. */
WK_API void wk_kernel_launch(wk_scope *s, wk_kernel *kernel, int64_t groups, wk_tensors tensors,
                             wk_scalars scalars);

/* Whether the buffer at `index`, counted from 0, is declared without const. */
WK_API bool wk_kernel_writes(const wk_kernel *kernel, int index);

#endif
