/* The SLEEF functions that a cpu model's vector loops call, by the C library's math. This is
 * compiled once for each instruction set, whose vectors the names count in floats and doubles. */
#include "cpu/simd/prelude.h"

#include <wick/types.h>

#if defined(__AVX512F__)
#define BOTH(M, name, accuracy)                                                                    \
  M(name##f16##accuracy, name, float, 16) M(name##d8##accuracy, name, double, 8)
#elif defined(__AVX2__)
#define BOTH(M, name, accuracy)                                                                    \
  M(name##f8##accuracy, name, float, 8) M(name##d4##accuracy, name, double, 4)
#else
#define BOTH(M, name, accuracy)                                                                    \
  M(name##f4##accuracy, name, float, 4) M(name##d2##accuracy, name, double, 2)
#endif

#define VECTOR(type, lanes) type __attribute__((vector_size(sizeof(type) * (lanes))))

/* Through arrays, or the compiler does not see a loop that it can vectorize. */
#define UNARY(symbol, name, type, lanes)                                                           \
  WK_API VECTOR(type, lanes) Sleef_##symbol(VECTOR(type, lanes) x) {                               \
    type each[lanes];                                                                              \
    memcpy(each, &x, sizeof x);                                                                    \
    LOCKSTEP for (int i = 0; i < (lanes); i++) each[i] = name(each[i]);                            \
    memcpy(&x, each, sizeof x);                                                                    \
    return x;                                                                                      \
  }

#define BINARY(symbol, name, type, lanes)                                                          \
  WK_API VECTOR(type, lanes) Sleef_##symbol(VECTOR(type, lanes) x, VECTOR(type, lanes) y) {        \
    for (int i = 0; i < (lanes); i++)                                                              \
      x[i] = name(x[i], y[i]);                                                                     \
    return x;                                                                                      \
  }

BOTH(UNARY, acos, _u10)
BOTH(UNARY, acosh, _u10)
BOTH(UNARY, asin, _u10)
BOTH(UNARY, asinh, _u10)
BOTH(UNARY, atan, _u10)
BOTH(UNARY, atanh, _u10)
BOTH(UNARY, cos, _u10)
BOTH(UNARY, cosh, _u10)
BOTH(UNARY, erf, _u10)
BOTH(UNARY, exp, _u10)
BOTH(UNARY, exp2, _u10)
BOTH(UNARY, expm1, _u10)
BOTH(UNARY, lgamma, _u10)
BOTH(UNARY, log, _u10)
BOTH(UNARY, log10, _u10)
BOTH(UNARY, log1p, _u10)
BOTH(UNARY, log2, _u10)
BOTH(UNARY, sin, _u10)
BOTH(UNARY, sinh, _u10)
BOTH(UNARY, tan, _u10)
BOTH(UNARY, tanh, _u10)
BOTH(UNARY, erfc, _u15)
BOTH(UNARY, cos, _u35)
BOTH(UNARY, sin, _u35)
BOTH(BINARY, atan2, _u10)
BOTH(BINARY, pow, _u10)
BOTH(BINARY, hypot, _u05)
BOTH(BINARY, copysign, )
BOTH(BINARY, fmod, )
BOTH(BINARY, nextafter, )
