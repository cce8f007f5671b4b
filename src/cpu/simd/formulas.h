/* A loop for every formula that is defined for T, and the table of them. */

#if T_CLASS == BOOL_CLASS
#define BOOL LOOP
#else
#define BOOL(formula)
#endif
#if T_CLASS == INTEGER_CLASS
#define INT LOOP
#else
#define INT(formula)
#endif
#if T_CLASS == FLOAT_CLASS
#define REAL LOOP
#else
#define REAL(formula)
#endif
#if T_CLASS == COMPLEX_CLASS
#define COMPLEX LOOP
#else
#define COMPLEX(formula)
#endif

#ifndef LOOP
#define EXACT WK_EXACT
#define NUMBER WK_NUMBER
#define ORDERED WK_ORDERED
#define RESULT_SAME T
#define RESULT_FLOATS T
#define RESULT_MAGNITUDE R
#define RESULT_TEST b8
#define RESULT_LOGIC b8
#define UNUSED __attribute__((unused))

/* The result may be an operand's own tile, but no step depends on another. */
#define LOOP(formula)                                                                              \
  _Pragma("omp simd") for (int64_t i = 0; i < count; i++) {                                        \
    UNUSED T a = ((const T *)first)[i];                                                            \
    UNUSED T b = ((const T *)second)[i];                                                           \
    UNUSED T c = ((const T *)third)[i];                                                            \
    ((result *)out)[i] = (formula);                                                                \
  }

#define WK_UNARY(name, rule, overloads, ...) WK_FORMULA(name, 1, rule, __VA_ARGS__)
#define WK_BINARY(name, rule, overloads, ...) WK_FORMULA(name, 2, rule, __VA_ARGS__)
#endif

#define WK_FORMULA(name, arity, rule, ...)                                                         \
  static void F(name##_loop)(UNUSED void *out, UNUSED const void *first,                           \
                             UNUSED const void *second, UNUSED const void *third,                  \
                             UNUSED int64_t count) {                                               \
    UNUSED typedef RESULT_##rule result;                                                           \
    __VA_ARGS__                                                                                    \
  }
#include "prim/formulas.def"
#undef WK_FORMULA

static wk_formula_loop *const F(formula_loops)[] = {
#define WK_FORMULA(name, ...) F(name##_loop),
#include "prim/formulas.def"
#undef WK_FORMULA
};

#undef BOOL
#undef INT
#undef REAL
#undef COMPLEX
