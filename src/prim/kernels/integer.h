/* Helpers for T = i32 and i64. Arithmetic wraps. Ops refuse a zero divisor, but kernels must not
 * trap on one, nor on the lowest integer over -1. */

INLINE T F(add)(T a, T b) {
  return (T)((u64)a + (u64)b);
}

INLINE T F(sub)(T a, T b) {
  return (T)((u64)a - (u64)b);
}

INLINE T F(mul)(T a, T b) {
  return (T)((u64)a * (u64)b);
}

INLINE T F(size)(T a) {
  return a < 0 ? F(sub)(0, a) : a;
}

INLINE T F(div)(T a, T b) {
  return b == 0 ? 0 : b == -1 ? F(sub)(0, a) : a / b;
}

/* Metal leaves % undefined for negative operands. */
INLINE T F(fmod)(T a, T b) {
  return b == 0 || b == -1 ? 0 : a - a / b * b;
}

INLINE T F(remainder)(T a, T b) {
  T rest = F(fmod)(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

INLINE T F(floor_divide)(T a, T b) {
  return F(div)(a, b) - (F(fmod)(a, b) != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

INLINE T F(gcd)(T a, T b) {
  while (b != 0) {
    T rest = F(fmod)(a, b);
    a = b;
    b = rest;
  }
  return F(size)(a);
}

INLINE T F(pow)(T base, T exponent) {
  if (exponent < 0 && base != 1 && base != -1) return 0;
  T power = 1;
  for (u64 left = (u64)(exponent < 0 ? exponent & 1 : exponent); left; left >>= 1) {
    if (left & 1) power = F(mul)(power, base);
    base = F(mul)(base, base);
  }
  return power;
}

/* An unsigned number with the same order. Only its low T_BYTES bytes vary. */
INLINE u64 F(sort_key)(T a) {
  return (u64)a + ((u64)1 << (8 * T_BYTES - 1));
}
