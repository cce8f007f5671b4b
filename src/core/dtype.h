/* Facts about dtypes, and ATen's promotion of one by another. */
#pragma once

#include <wick/types.h>

enum { WK_DTYPE_COUNT = WK_COMPLEX128 + 1 };

/* In order of promotion. */
typedef enum wk_class {
  WK_CLASS_BOOL,
  WK_CLASS_INTEGER,
  WK_CLASS_FLOAT,
  WK_CLASS_COMPLEX,
  WK_CLASS_COUNT,
} wk_class;

typedef struct wk_dtype_facts {
  const char *name;
  const char *tag; /* its name in kernels */
  int size_bytes;
  wk_class class;
  wk_dtype compute; /* what its arithmetic is done in */
  double lowest, highest;
} wk_dtype_facts;

extern const wk_dtype_facts wk_dtypes[WK_DTYPE_COUNT];

static inline bool wk_is_dtype(wk_dtype dtype) {
  return dtype > WK_DTYPE_NONE && dtype <= WK_COMPLEX128;
}

static inline int64_t wk_width(wk_dtype dtype) {
  return wk_dtypes[dtype].size_bytes;
}

static inline wk_class wk_class_of(wk_dtype dtype) {
  return wk_dtypes[dtype].class;
}

static inline wk_dtype wk_compute_dtype(wk_dtype dtype) {
  return wk_dtypes[dtype].compute;
}

static inline bool wk_is_integral(wk_dtype dtype) {
  return wk_class_of(dtype) <= WK_CLASS_INTEGER;
}

static inline bool wk_is_float(wk_dtype dtype) {
  return wk_class_of(dtype) == WK_CLASS_FLOAT;
}

static inline bool wk_is_complex(wk_dtype dtype) {
  return wk_class_of(dtype) == WK_CLASS_COMPLEX;
}

/* Whether a result may be stored in a tensor of another dtype: never in a lower class. */
static inline bool wk_can_cast(wk_dtype from, wk_dtype to) {
  return wk_class_of(from) <= wk_class_of(to);
}

/* The dtype of a complex number's parts, and the complex dtype that holds a float. */
wk_dtype wk_real_dtype(wk_dtype dtype);
wk_dtype wk_complex_dtype(wk_dtype dtype);

/* The one dtype of each width in which elements are moved as bits, so that they share a kernel. */
wk_dtype wk_bits_dtype(wk_dtype dtype);

/* The least dtype that holds both. None promotes to the other. */
wk_dtype wk_promote(wk_dtype a, wk_dtype b);
