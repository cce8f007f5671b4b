/* The dialect in C, for the formulas and flat kernels that the CPU compiles ahead of time. */
#pragma once

#include "core/half.h"
#include "prim/arguments.h"

#include <tgmath.h>

/* glibc announces its vector math only under -ffast-math, which would lose NaN. */
#if defined(WK_HAS_LIBMVEC)
#define VECTOR_MATH __attribute__((simd("notinbranch"), const))
#define VECTORIZED(name)                                                                           \
  VECTOR_MATH float(name##f)(float);                                                               \
  VECTOR_MATH double(name)(double);
VECTORIZED(exp)
VECTORIZED(exp2)
VECTORIZED(expm1)
VECTORIZED(log)
VECTORIZED(log1p)
VECTORIZED(log2)
VECTORIZED(log10)
VECTORIZED(sin)
VECTORIZED(cos)
VECTORIZED(tan)
VECTORIZED(sinh)
VECTORIZED(cosh)
VECTORIZED(tanh)
VECTORIZED(acos)
VECTORIZED(acosh)
VECTORIZED(asin)
VECTORIZED(atan)
VECTORIZED(asinh)
VECTORIZED(atanh)
VECTORIZED(erf)
VECTORIZED(erfc)
#endif

#define INLINE static inline __attribute__((always_inline))
#define GLOBAL
#define PRIVATE
#define ALIGNED(bytes)
#define UNROLL
#define LOCKSTEP _Pragma("omp simd")
#define HAS_F64 1

/* One translation unit holds every instance, so each needs a name of its own. */
#define NAME(name) PASTE(name##_for_, S)
#define FLAT(name) INLINE void NAME(name)(i64 item, const wk_flat_args args, char *const *operands)
#define OPERAND(index, type) ((type *)(void *)operands[index])

INLINE u64 bits_of_f64(f64 value) {
  u64 word;
  memcpy(&word, &value, sizeof word);
  return word;
}

INLINE f64 f64_of_bits(u64 word) {
  f64 value;
  memcpy(&value, &word, sizeof value);
  return value;
}

#include "prim/kernels/types.h"
