/* The dialect's types and conversions, on top of a prelude.
 *
 * A dtype goes by its tag, which is also the type of a stored element. Each has a compute type:
 * b8, i32, i64, f32, f64, c64 or c128. Generic code calls the stored type S and the compute type
 * T, and reaches the helper `add_f32` as F(add). */

typedef u8 b8;
typedef u16 f16;
typedef u16 bf16;

typedef struct {
  f32 re, im;
} c64;

#define PASTE(a, b) PASTE_NOW(a, b)
#define PASTE_NOW(a, b) a##b
#define F(name) PASTE(name##_, T)
#define SPECIAL(name) PASTE(name##_, T) /* a helper of special.h */

#define COMPUTE(tag) PASTE(COMPUTE_, tag)
#define COMPUTE_b8 b8
#define COMPUTE_u8 i32
#define COMPUTE_i8 i32
#define COMPUTE_i16 i32
#define COMPUTE_i32 i32
#define COMPUTE_i64 i64
#define COMPUTE_f16 f32
#define COMPUTE_bf16 f32
#define COMPUTE_f32 f32
#define COMPUTE_f64 f64
#define COMPUTE_c64 c64
#define COMPUTE_c128 c128

/* A row for each compute type: its class, its real type, and its width in bytes. */
#define FACTS_b8(pick) pick(BOOL_CLASS, b8, 1)
#define FACTS_i32(pick) pick(INTEGER_CLASS, i32, 4)
#define FACTS_i64(pick) pick(INTEGER_CLASS, i64, 8)
#define FACTS_f32(pick) pick(FLOAT_CLASS, f32, 4)
#define FACTS_f64(pick) pick(FLOAT_CLASS, f64, 8)
#define FACTS_c64(pick) pick(COMPLEX_CLASS, f32, 8)
#define FACTS_c128(pick) pick(COMPLEX_CLASS, f64, 16)
#define PICK_CLASS(kind, part, width) kind
#define PICK_PART(kind, part, width) part
#define PICK_WIDTH(kind, part, width) width
#define BOOL_CLASS 1
#define INTEGER_CLASS 2
#define FLOAT_CLASS 3
#define COMPLEX_CLASS 4
#define T_CLASS PASTE(FACTS_, T)(PICK_CLASS)
#define T_BYTES PASTE(FACTS_, T)(PICK_WIDTH)
#define R PASTE(FACTS_, T)(PICK_PART)

/* A literal in the precision of T. */
#define K(literal) PASTE(K_, R)(literal)
#define K_f32(literal) literal##f
#define K_f64(literal) literal

/* LOAD widens a stored element to its compute type, and STORE rounds or wraps it back. */
#define LOAD(tag, x) PASTE(LOAD_, tag)(x)
#define LOAD_b8(x) ((b8)((x) != 0))
#define LOAD_u8(x) ((i32)(x))
#define LOAD_i8(x) ((i32)(x))
#define LOAD_i16(x) ((i32)(x))
#define LOAD_i32(x) (x)
#define LOAD_i64(x) (x)
#define LOAD_f16(x) f32_of_f16(x)
#define LOAD_bf16(x) f32_of_bits((u32)(x) << 16)
#define LOAD_f32(x) (x)
#define LOAD_f64(x) (x)
#define LOAD_c64(x) make_c64((x).re, (x).im) /* a value, in no address space */
#define LOAD_c128(x) (x)

#define STORE(tag, x) PASTE(STORE_, tag)(x)
#define STORE_b8(x) (x)
#define STORE_u8(x) ((u8)(x))
#define STORE_i8(x) ((i8)(x))
#define STORE_i16(x) ((i16)(x))
#define STORE_i32(x) (x)
#define STORE_i64(x) (x)
#define STORE_f16(x) f16_of_f32(x)
#define STORE_bf16(x) bf16_of_f32(x)
#define STORE_f32(x) (x)
#define STORE_f64(x) (x)
#define STORE_c64(x) (x)
#define STORE_c128(x) (x)

/* From one compute type to another. `x` is named twice, so it must have no effects. */
#define CONVERT(from, to, x) PASTE(MAKE_, to)(PASTE(RE_, from)(x), PASTE(IM_, from)(x))
#define RE_b8(x) (x)
#define RE_i32(x) (x)
#define RE_i64(x) (x)
#define RE_f32(x) (x)
#define RE_f64(x) (x)
#define RE_c64(x) (x).re
#define RE_c128(x) (x).re
#define IM_b8(x) 0
#define IM_i32(x) 0
#define IM_i64(x) 0
#define IM_f32(x) 0
#define IM_f64(x) 0
#define IM_c64(x) (x).im
#define IM_c128(x) (x).im
#define MAKE_b8(re, im) ((b8)(((re) != 0) | ((im) != 0)))
#define MAKE_i32(re, im) ((i32)(re))
#define MAKE_i64(re, im) ((i64)(re))
#define MAKE_f32(re, im) ((f32)(re))
#define MAKE_f64(re, im) ((f64)(re))
#define MAKE_c64(re, im) make_c64((f32)(re), (f32)(im))
#define MAKE_c128(re, im) make_c128((f64)(re), (f64)(im))
#define ZERO CONVERT(i32, T, 0)

/* An element of any dtype as a T, and a T as an element of any dtype. */
#define READ(tag, x) CONVERT(COMPUTE(tag), T, LOAD(tag, x))
#define WRITE(tag, x) STORE(tag, CONVERT(T, COMPUTE(tag), x))

/* A scalar argument, which travels as the bytes of its compute type. */
#define SCALAR(type, bits) PASTE(SCALAR_, type)(bits)
#define SCALAR_b8(bits) ((b8)(bits).low)
#define SCALAR_i32(bits) ((i32)(bits).low)
#define SCALAR_i64(bits) ((i64)(bits).low)
#define SCALAR_f32(bits) f32_of_bits((u32)(bits).low)
#define SCALAR_f64(bits) f64_of_bits((bits).low)
#define SCALAR_c64(bits) make_c64(SCALAR_f32(bits), f32_of_bits((u32)((bits).low >> 32)))
#define SCALAR_c128(bits) make_c128(f64_of_bits((bits).low), f64_of_bits((bits).high))

INLINE c64 make_c64(f32 re, f32 im) {
  c64 z = {re, im};
  return z;
}

#if HAS_F64
typedef struct {
  f64 re, im;
} c128;

INLINE c128 make_c128(f64 re, f64 im) {
  c128 z = {re, im};
  return z;
}
#endif

#define IS_NAN(x) (T_CLASS == FLOAT_CLASS && !((x) <= INFINITY)) /* of a real T */
#define LESSER(a, b) ((a) < (b) ? (a) : (b))
#define GREATER(a, b) ((a) > (b) ? (a) : (b))
#define CEIL_DIV(a, b) (((a) + (b)-1) / (b))
