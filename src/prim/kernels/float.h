/* Helpers for T = f32 and f64. */

INLINE T F(add)(T a, T b) {
  return a + b;
}

INLINE T F(mul)(T a, T b) {
  return a * b;
}

INLINE T F(div)(T a, T b) {
  return a / b;
}

INLINE T F(remainder)(T a, T b) {
  T rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

/* floor(a / b) can be one too high when the quotient rounds up, so divide what is exact. */
INLINE T F(floor_divide)(T a, T b) {
  if (b == 0) return a / b;
  T rest = fmod(a, b);
  T quotient = rint((a - rest) / b);
  if (rest != 0 && (rest < 0) != (b < 0)) quotient -= 1;
  return quotient == 0 ? copysign(K(0.0), a / b) : quotient;
}

/* (1 + tanh(x)) / 2 is written as a sigmoid, which does not cancel where x is negative. */
INLINE T F(gelu_tanh)(T a) {
  T inner = K(0.7978845608028654) * (a + K(0.044715) * a * a * a);
  return a / (1 + exp(-2 * inner));
}

INLINE T F(gelu_slope)(T a) {
  return K(0.5) * (1 + erf(a * K(0.7071067811865476))) +
         K(0.3989422804014327) * a * exp(-a * a / 2);
}

INLINE T F(gelu_tanh_slope)(T a) {
  T share = 1 / (1 + exp(K(-1.5957691216057308) * (a + K(0.044715) * a * a * a)));
  return share + share * (1 - share) * K(1.5957691216057308) * a * (1 + K(0.134145) * a * a);
}

/* Equal infinities have no difference. */
INLINE T F(logaddexp)(T a, T b) {
  return a == b ? a + K(0.6931471805599453) : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* Winitzki's estimate has three digits, and each of Halley's steps trebles them. */
INLINE T F(erfinv)(T a) {
  T size = fabs(a);
  T depth = -log((1 - size) * (1 + size));
  T bend = K(4.33) - depth / 2;
  T x = sqrt(K(6.8) * fabs(depth) / (sqrt(bend * bend + K(6.8) * depth) + bend));
  for (int step = 0; step <= T_BYTES / 4; step++) {
    T miss = size < K(0.85) ? erf(x) - size : (1 - size) - erfc(x);
    T newton = K(0.886226925452758) * exp(x * x) * miss;
    x -= newton / (1 + x * newton);
  }
  return copysign(size == 1 ? INFINITY : x, a);
}

/* An unsigned number with the same order, in which the zeros are equal and NaN comes last. */
INLINE u64 F(sort_key)(T a) {
  u64 sign = (u64)1 << (8 * T_BYTES - 1);
  u64 all = sign | (sign - 1);
  u64 word = a == 0 ? 0 : F(bits_of)(a);
  return a != a ? all : word ^ (word & sign ? all : sign);
}
