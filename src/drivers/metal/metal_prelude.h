/* The dialect in the Metal Shading Language. It is type-checked by the tests, and has not run on
 * Apple hardware. */

#include <metal_stdlib>
using namespace metal;

typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;

#define HAS_F64 0
#define LANES 32

#define KERNEL kernel
#define INLINE static inline __attribute__((always_inline))
#define ARGS(type)                                                                                 \
  constant type &args [[buffer(0)]], uint thread_id [[thread_position_in_threadgroup]],            \
      uint group_id [[threadgroup_position_in_grid]]
#define BUFFER(slot, type, name) device type *name [[buffer(slot)]]
#define GLOBAL device
#define GROUP threadgroup
#define PRIVATE thread
#define ARGUMENT constant
#define GROUP_MEMORY threadgroup
#define ALIGNED(bytes) alignas(bytes)
#define THREAD_ID thread_id
#define GROUP_ID group_id
#define BARRIER() threadgroup_barrier(mem_flags::mem_threadgroup)
#define UNROLL _Pragma("unroll")
#define UNROLL_SOME _Pragma("unroll 4")

#define bits_of_f32(x) as_type<u32>(x)
#define f32_of_bits(x) as_type<f32>(x)
#define f32_of_f16(x) ((f32)as_type<half>(x))
#define f16_of_f32(x) as_type<u16>((half)(x))
#define multiply_high(a, b) mulhi(a, b)
#define shuffle_xor(word, mask) simd_shuffle_xor(word, (ushort)(mask))
#define fetch_add_u32(pointer, value)                                                              \
  atomic_fetch_add_explicit((device atomic_uint *)(pointer), value, memory_order_relaxed)

/* Metal's only exchange may fail for no reason. Returns what was there. */
INLINE u32 compare_swap_u32(device u32 *pointer, u32 expected, u32 value) {
  u32 seen = expected;
  while (seen == expected &&
         !atomic_compare_exchange_weak_explicit((device atomic_uint *)pointer, &seen, value,
                                                memory_order_relaxed, memory_order_relaxed)) {
  }
  return seen;
}

#define LACKS_SPECIAL_FUNCTIONS
