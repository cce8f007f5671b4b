/* The dialect in the Metal Shading Language. The driver defines LANES.
 *
 * Names are taken from Metal's namespace one by one, so that none that Apple adds to it can clash
 * with a kernel's own. */

#include <metal_stdlib>

using metal::acos;
using metal::acosh;
using metal::asin;
using metal::asinh;
using metal::atan;
using metal::atan2;
using metal::atanh;
using metal::ceil;
using metal::copysign;
using metal::cos;
using metal::cosh;
using metal::exp;
using metal::exp2;
using metal::fabs;
using metal::floor;
using metal::fma;
using metal::fmax;
using metal::fmin;
using metal::fmod;
using metal::isinf;
using metal::isnan;
using metal::log;
using metal::log10;
using metal::log2;
using metal::pow;
using metal::rint;
using metal::rsqrt;
using metal::sin;
using metal::sinh;
using metal::sqrt;
using metal::tan;
using metal::tanh;
using metal::trunc;

typedef unsigned char u8;
typedef char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef unsigned long u64;
typedef long i64;
typedef float f32;

#define HAS_F64 0
#define LACKS_SPECIAL_FUNCTIONS

/* Told the size of a group, the compiler keeps to the registers that it leaves each thread. */
#define KERNEL [[max_total_threads_per_threadgroup(THREADS)]] kernel
#define INLINE static inline __attribute__((always_inline))
#define ARGS(type)                                                                                 \
  constant type &args [[buffer(0)]], constant u32 &wk_first_group [[buffer(30)]],                  \
      u32 wk_thread [[thread_position_in_threadgroup]],                                            \
      u32 wk_group [[threadgroup_position_in_grid]]
#define BUFFER(slot, type, name) device type *name [[buffer(slot)]]
#define GLOBAL device
#define GROUP threadgroup
#define PRIVATE thread
#define ARGUMENT constant
#define GROUP_MEMORY threadgroup
#define ALIGNED(bytes) alignas(bytes)
#define THREAD_ID wk_thread
#define GROUP_ID (wk_first_group + wk_group)
#define BARRIER() metal::threadgroup_barrier(metal::mem_flags::mem_threadgroup)
#define UNROLL _Pragma("unroll")
#define UNROLL_SOME _Pragma("unroll 4")

#define bits_of_f32(x) as_type<u32>((f32)(x))
#define f32_of_bits(x) as_type<f32>((u32)(x))
#define f32_of_f16(x) ((f32)as_type<half>((u16)(x)))
#define f16_of_f32(x) as_type<u16>((half)(x))
#define multiply_high(a, b) metal::mulhi(a, b)
#define count_bits(word) metal::popcount((u32)(word))
#define shuffle_xor(word, mask) metal::simd_shuffle_xor(word, (u16)(mask))

INLINE u32 fetch_add_u32(device u32 *pointer, u32 value) {
  return metal::atomic_fetch_add_explicit((device metal::atomic_uint *)pointer, value,
                                          metal::memory_order_relaxed);
}

INLINE void group_add_u32(threadgroup u32 *pointer, u32 value) {
  metal::atomic_fetch_add_explicit((threadgroup metal::atomic_uint *)pointer, value,
                                   metal::memory_order_relaxed);
}

/* Metal's only exchange may fail for no reason. Returns what was there. */
INLINE u32 compare_swap_u32(device u32 *pointer, u32 expected, u32 value) {
  u32 seen = expected;
  while (seen == expected && !metal::atomic_compare_exchange_weak_explicit(
                                 (device metal::atomic_uint *)pointer, &seen, value,
                                 metal::memory_order_relaxed, metal::memory_order_relaxed)) {
  }
  return seen;
}
