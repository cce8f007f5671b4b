/* The dialect in CUDA C++, for NVRTC with no headers. */

typedef unsigned char u8;
typedef signed char i8;
typedef unsigned short u16;
typedef short i16;
typedef unsigned int u32;
typedef int i32;
typedef unsigned long long u64;
typedef long long i64;
typedef float f32;
typedef double f64;

#define HAS_F64 1
#define LANES 32
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)

#define KERNEL extern "C" __global__ __launch_bounds__(THREADS)
#define RESIDENT_KERNEL extern "C" __global__ __launch_bounds__(THREADS, RESIDENTS)
#define INLINE static __device__ __forceinline__
#define ARGS(type) const type args
#define BUFFER(slot, type, name) type *name
#define GLOBAL
#define GROUP
#define PRIVATE
#define ARGUMENT
#define GROUP_MEMORY __shared__
#define ALIGNED(bytes) alignas(bytes)
#define THREAD_ID threadIdx.x
#define GROUP_ID blockIdx.x
#define BARRIER() __syncthreads()
#define CREW_BARRIER() __syncwarp()
#define UNROLL _Pragma("unroll")
#define UNROLL_SOME _Pragma("unroll 4")

#define bits_of_f32(x) __float_as_uint(x)
#define f32_of_bits(x) __uint_as_float(x)
#define bits_of_f64(x) ((u64)__double_as_longlong(x))
#define f64_of_bits(x) __longlong_as_double((i64)(x))
#define multiply_high(a, b) __umulhi(a, b)
#define shuffle_xor(word, mask) __shfl_xor_sync(0xffffffffu, word, mask)
#define count_bits(word) __popc(word)
#define group_add_u32(pointer, value) atomicAdd(pointer, value)
#define fetch_add_u32(pointer, value) atomicAdd(pointer, value)
#define compare_swap_u32(pointer, expected, value) atomicCAS(pointer, (u32)(expected), (u32)(value))
#define compare_swap_u64(pointer, expected, value) atomicCAS(pointer, expected, value)

/* Left to itself, the compiler splits some stores of a whole pack into stores of its elements.
 * A pack that is only moved must not come through here, or its load is split instead. */
template <class Pack> INLINE void store_pack(Pack *to, const Pack &pack) {
  if constexpr (sizeof(Pack) == 16) {
    u32 words[4];
    memcpy(words, &pack, sizeof words);
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(words[0]), "r"(words[1]),
                 "r"(words[2]), "r"(words[3])
                 : "memory");
  } else {
    *to = pack;
  }
}
#define STORE_PACK(name, pointer, value) store_pack<name>((name *)(pointer), value)

/* A load of four words that leaves the caches to what will be read again. */
template <class Pack> INLINE Pack stream_pack(const Pack *from) {
  Pack pack;
  asm volatile("ld.global.cs.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(pack.at[0]), "=r"(pack.at[1]), "=r"(pack.at[2]), "=r"(pack.at[3])
               : "l"(from));
  return pack;
}
#define STREAM_PACK(name, pointer) stream_pack<name>((const name *)(pointer))

/* For random numbers only. These are off by a few units in the last place, or by 4e-7 near 0. */
#define HAS_QUICK_MATH
#define quick_sin(x) __sinf(x)
#define quick_cos(x) __cosf(x)
INLINE f32 quick_log(f32 x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x * 0.6931471806f;
}
INLINE f32 quick_sqrt(f32 x) {
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

/* The hardware's float32 addition flushes subnormal numbers to zero, as it does for PyTorch. */
#define HAS_FLOAT_ATOMICS
#define atomic_add_float(pointer, value) atomicAdd(pointer, value)

#if __CUDA_ARCH__ >= 610
#define HAS_INTEGER_DOTS
#define join_low_halves(low, high) __byte_perm(low, high, 0x5410)

/* Of four signed bytes with the four signed halves of `low` and `high`. */
INLINE i32 add_products(i32 sum, u32 low, u32 high, u32 bytes) {
  asm("dp2a.lo.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(low), "r"(bytes));
  asm("dp2a.hi.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(high), "r"(bytes));
  return sum;
}
#endif

#if __CUDA_ARCH__ >= 900
/* Programmatic dependent launch. In a kernel that was launched plainly these do nothing. */
#define AWAIT_EARLIER()                                                                            \
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory")

#define HAS_PACKED_ATOMICS
INLINE void atomic_add_floats(f32 *pointer, const f32 *four) {
  asm volatile("red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(pointer), "f"(four[0]),
               "f"(four[1]), "f"(four[2]), "f"(four[3])
               : "memory");
}
#endif

INLINE f32 f32_of_f16(u16 x) {
  f32 y;
  asm("cvt.f32.f16 %0, %1;" : "=f"(y) : "h"(x));
  return y;
}

INLINE u16 f16_of_f32(f32 x) {
  u16 y;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}

#if __CUDA_ARCH__ >= 800
#define HAS_BF16_ROUNDING
INLINE u16 bf16_of_f32(f32 x) {
  u16 y;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(y) : "f"(x));
  return y;
}
#endif
