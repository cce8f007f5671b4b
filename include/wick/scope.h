/* A scope owns the tensors made in it, and remembers the first error.
 *
 * After a failure every call on the scope returns at once, and a call that gives a tensor gives a
 * placeholder, never NULL. So calls nest freely, and one wk_ok() at the end checks them all.
 * One thread uses a scope at a time. Tensors and devices may be shared among threads. */
#ifndef WICK_SCOPE_H
#define WICK_SCOPE_H

#include <wick/types.h>

typedef enum wk_status {
  WK_OK,
  WK_ERROR_VALUE,       /* shapes, devices or arguments that do not fit */
  WK_ERROR_TYPE,        /* dtypes that do not fit */
  WK_ERROR_INDEX,       /* an index or a dimension out of range */
  WK_ERROR_UNSUPPORTED, /* not defined for this dtype, or beyond wick or the device */
  WK_ERROR_MEMORY,
  WK_ERROR_DEVICE,
  WK_ERROR_FILE,
  WK_ERROR_NUMERIC, /* a factorization that does not exist, or was not found */
} wk_status;

/* Never NULL: without memory the result is a scope that has already failed. */
WK_API wk_scope *wk_scope_open(void);
WK_API void wk_scope_close(wk_scope *s);

WK_API bool wk_ok(const wk_scope *s);
WK_API wk_status wk_scope_status(const wk_scope *s);

/* The first error's text, or "". It is valid until the scope is cleared or closed. */
WK_API const char *wk_scope_message(const wk_scope *s);

/* Forgets the error. Tensors made before it are whole. */
WK_API void wk_scope_clear(wk_scope *s);

/* The float dtype that integers promote to and that factories default to: float32 at first. */
WK_API void wk_scope_set_default_dtype(wk_scope *s, wk_dtype dtype);

/* How ops may trade speed against their results. At first no option is set. */
typedef enum wk_option {
  WK_DETERMINISTIC = 1,    /* scattered sums and writes give the same bits on every run */
  WK_TF32_MATMUL = 2,      /* float32 products may round their factors to 10 bits of mantissa */
  WK_TF32_CONVOLUTION = 4, /* and so may float32 convolutions */
  WK_DETERMINISTIC_CONVOLUTION = 8, /* WK_DETERMINISTIC for convolutions alone */
} wk_option;

/* Replaces the options by those whose bits are set. */
WK_API void wk_scope_set_options(wk_scope *s, unsigned options);

/* Closing a frame frees the tensors made since it was opened, except `keep`, which may be NULL
 * and is returned. Frames nest. Give each pass of a long loop its own. */
typedef size_t wk_frame;
WK_API wk_frame wk_frame_open(wk_scope *s);
WK_API wk_tensor *wk_frame_close(wk_scope *s, wk_frame frame, wk_tensor *keep);

#endif
