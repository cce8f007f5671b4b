/* Each C file of simd/ is compiled once for each instruction set, and gives a table of loops. */
#pragma once

typedef enum wk_isa { WK_ISA_BASELINE, WK_ISA_AVX2, WK_ISA_AVX512 } wk_isa;

/* The one in use. It is set when the device opens. */
extern wk_isa wk_cpu_isa;

#define WK_DECLARE_LOOPS(type, name) extern const type name##_baseline, name##_avx2, name##_avx512

/* A table's name in the file that defines it, and the table in use. */
#define WK_OWN_LOOPS(name) PASTE(name##_, WK_ISA)
#if defined(__x86_64__)
#define WK_LOOPS(name)                                                                             \
  (wk_cpu_isa == WK_ISA_AVX512 ? &name##_avx512                                                    \
   : wk_cpu_isa == WK_ISA_AVX2 ? &name##_avx2                                                      \
                               : &name##_baseline)
#else
#define WK_LOOPS(name) (&name##_baseline)
#endif
