/* The dialect in OpenCL C 1.2. The driver defines HAS_F64 and IS_GPU. */

typedef uchar u8;
typedef char i8;
typedef ushort u16;
typedef short i16;
typedef uint u32;
typedef int i32;
typedef ulong u64;
typedef long i64;
typedef float f32;

#if HAS_F64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
typedef double f64;
#endif

#define LANES 1 /* version 1.2 has no sub-groups */

#define KERNEL __kernel __attribute__((reqd_work_group_size(THREADS, 1, 1)))
#define INLINE static inline __attribute__((always_inline))
#define ARGS(type) const type args
#define BUFFER(slot, type, name) __global type *name
#define GLOBAL __global
#define GROUP __local
#define PRIVATE __private
#define ARGUMENT __private
#define GROUP_MEMORY __local
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define THREAD_ID ((u32)get_local_id(0))
#define GROUP_ID ((u32)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)

/* On a CPU, unrolled barriers take seconds to compile and gain nothing. */
#if IS_GPU
#define UNROLL _Pragma("unroll")
#define UNROLL_SOME _Pragma("unroll 4")
#else
#define UNROLL
#define UNROLL_SOME
#endif

#define bits_of_f32(x) as_uint(x)
#define f32_of_bits(x) as_float(x)
#define bits_of_f64(x) as_ulong(x)
#define f64_of_bits(x) as_double(x)
#define multiply_high(a, b) mul_hi(a, b)
#define count_bits(word) popcount((u32)(word))
#define group_add_u32(pointer, value) atomic_add(pointer, value)
#define fetch_add_u32(pointer, value) atomic_add(pointer, value)
#define compare_swap_u32(pointer, expected, value) atomic_cmpxchg(pointer, expected, value)
#define compare_swap_u64(pointer, expected, value) atom_cmpxchg(pointer, expected, value)

INLINE f32 f32_of_f16(u16 x) {
  return vload_half(0, (const half *)&x);
}

INLINE u16 f16_of_f32(f32 x) {
  u16 y;
  vstore_half_rte(x, 0, (half *)&y);
  return y;
}
