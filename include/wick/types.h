/* The handles and the plain values of the API. A zeroed value means None. */
#ifndef WICK_TYPES_H
#define WICK_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define WK_API extern "C" __attribute__((visibility("default")))
#else
#define WK_API __attribute__((visibility("default")))
#endif

typedef struct wk_scope wk_scope;
typedef struct wk_device wk_device;
typedef struct wk_buffer wk_buffer;
typedef struct wk_tensor wk_tensor;
typedef struct wk_generator wk_generator;
typedef struct wk_event wk_event;
typedef struct wk_kernel wk_kernel;
typedef struct wk_program wk_program;

typedef enum wk_dtype {
  WK_DTYPE_NONE,
  WK_BOOL,
  WK_UINT8,
  WK_INT8,
  WK_INT16,
  WK_INT32,
  WK_INT64,
  WK_FLOAT16,
  WK_BFLOAT16,
  WK_FLOAT32,
  WK_FLOAT64,
  WK_COMPLEX64,
  WK_COMPLEX128,
} wk_dtype;

/* PyTorch's memory formats. */
typedef enum wk_format {
  WK_FORMAT_NONE,
  WK_FORMAT_CONTIGUOUS,
  WK_FORMAT_PRESERVE,
  WK_FORMAT_CHANNELS_LAST,
  WK_FORMAT_CHANNELS_LAST_3D,
} wk_format;

/* A number that has lost nothing yet. */
typedef struct wk_scalar {
  wk_dtype dtype;    /* bool, int64, float64, complex128 or none */
  int64_t integer;   /* the value of a bool or an int64 */
  double real, imag; /* the value of the others */
} wk_scalar;

/* Borrowed lists: of dimensions, sizes or strides, of tensors, and of scalars. */
typedef struct wk_dims {
  const int64_t *values;
  int count;
} wk_dims;

typedef struct wk_tensors {
  wk_tensor *const *values;
  int count;
} wk_tensors;

typedef struct wk_scalars {
  const wk_scalar *values;
  int count;
} wk_scalars;

/* The results of an op that has several. */
typedef struct wk_pair {
  wk_tensor *first, *second;
} wk_pair;

typedef struct wk_triple {
  wk_tensor *first, *second, *third;
} wk_triple;

/* Four or five. */
typedef struct wk_tuple {
  wk_tensor *first, *second, *third, *fourth, *fifth;
} wk_tuple;

#ifndef __cplusplus
/* List literals: WK_DIMS(2, 3), WK_TENSORS(a, b). */
#define WK_DIMS(...) ((wk_dims){WK_LIST_(int64_t, __VA_ARGS__)})
#define WK_TENSORS(...) ((wk_tensors){WK_LIST_(wk_tensor *, __VA_ARGS__)})
#define WK_SCALARS(...) ((wk_scalars){WK_LIST_(wk_scalar, __VA_ARGS__)})
#define WK_LIST_(type, ...) (type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}) / sizeof(type)
#define WK_NO_DIMS ((wk_dims){NULL, 0})
#define WK_NO_SCALARS ((wk_scalars){NULL, 0})
#define WK_NO_SCALAR ((wk_scalar){WK_DTYPE_NONE, 0, 0, 0})
#endif

/* Plain values, which nobody owns. */
WK_API wk_scalar wk_scalar_bool(bool value);
WK_API wk_scalar wk_scalar_int(int64_t value);
WK_API wk_scalar wk_scalar_float(double value);
WK_API wk_scalar wk_scalar_complex(double real, double imag);

/* PyTorch's name, such as "bfloat16", and the width. An unknown dtype gives "none" and 0. */
WK_API const char *wk_dtype_name(wk_dtype dtype);
WK_API size_t wk_dtype_bytes(wk_dtype dtype);

/* The library's version, as "major.minor.patch". */
WK_API const char *wk_version(void);

#endif
