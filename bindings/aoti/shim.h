/* What the aoti_torch_ functions share. Their types have PyTorch's names, so that a test can hold
 * each prototype against PyTorch's headers, which are not C. */
#pragma once

#include "core/scope.h"

#include <wick/wick.h>

#define SHIM(result, name) WK_API result aoti_torch_##name

typedef int32_t AOTITorchError;
enum { AOTI_SUCCESS, AOTI_FAILURE };
enum { AOTI_CPU = 0, AOTI_CUDA = 1, AOTI_MPS = 13 };

typedef struct AtenTensorOpaque {
  wk_tensor *tensor;               /* NULL if it is undefined */
  struct AtenTensorOpaque **owner; /* NULL, or a place that is cleared when this is deleted */
} * AtenTensorHandle;
typedef struct AtenGeneratorOpaque *AtenGeneratorHandle;

SHIM(AOTITorchError, delete_tensor_object)(AtenTensorHandle self);

/* calls.c */

/* While a model loads or runs, its thread's calls use the caller's scope. The first error then
 * reaches the caller, and stops the rest. NULL ends that. */
void wk_shim_lend_scope(wk_scope *s);
wk_scope *wk_shim_lent_scope(void);

/* A call lies between these two. The second frees what it made, and tells how it went. */
typedef struct wk_shim_call {
  wk_scope *s;
  wk_frame frame;
} wk_shim_call;
wk_shim_call wk_shim_begin(void);
AOTITorchError wk_shim_end(wk_shim_call call);

/* Fails unless the handle is defined. */
wk_tensor *wk_shim_tensor(wk_scope *s, AtenTensorHandle handle);

/* The same for an optional argument, which may be NULL or point to an undefined tensor. */
wk_tensor *wk_shim_optional(const AtenTensorHandle *handle);

/* Stores a new handle, which is undefined if `x` is NULL. After a failure it stores NULL. */
void wk_shim_give(wk_scope *s, wk_tensor *x, AtenTensorHandle *result);

/* Ends a call that has one result. */
AOTITorchError wk_shim_end_with(wk_shim_call call, wk_tensor *x, AtenTensorHandle *result);

static inline wk_dims wk_shim_dims(const int64_t *values, int64_t count) {
  return (wk_dims){values, (int)count};
}

/* constants.c: PyTorch's numbers, to and from wick's values. A negative index means the first. */
wk_dtype wk_shim_dtype(wk_scope *s, int32_t number);
int32_t wk_shim_dtype_number(wk_dtype dtype);
wk_format wk_shim_format(wk_scope *s, int32_t number);
const char *wk_shim_driver(const char *device); /* NULL if wick has none for it */
wk_device *wk_shim_device(wk_scope *s, int32_t type, int32_t index);
int32_t wk_shim_device_type(const wk_device *device); /* -1 if PyTorch has no such device */

/* mps_memory.c: the buffer that a model knows by this address, or NULL after a failure. */
wk_buffer *wk_shim_mps_buffer(wk_scope *s, void *address);

/* language.cpp */
_Noreturn void wk_shim_throw(const char *message);
