/* What a prelude may lack, in float32. */

/* Before a short loop whose steps are independent. The cpu backend makes them lanes. */
#define LOCKSTEP UNROLL

#ifndef HAS_BF16_ROUNDING
INLINE u16 bf16_of_f32(f32 x) {
  u32 word = bits_of_f32(x);
  return (u16)(x != x ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
}
#endif

#ifdef LACKS_SPECIAL_FUNCTIONS
#define log1p supplied_log1p
#define expm1 supplied_expm1
#define hypot supplied_hypot
#define erfc supplied_erfc
#define erf supplied_erf

/* 1 + x rounds, so the logarithm is rescaled by what was really added. */
INLINE f32 log1p(f32 x) {
  f32 sum = 1 + x;
  return sum == 1 || sum == INFINITY ? x : log(sum) * (x / (sum - 1));
}

/* Likewise, by the exponent that would really give the rounded power. */
INLINE f32 expm1(f32 x) {
  f32 power = exp(x);
  return power == 1 ? x : fabs(x) > 1 ? power - 1 : (power - 1) * (x / log(power));
}

INLINE f32 hypot(f32 x, f32 y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  f32 larger = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
  f32 smaller = fabs(x) > fabs(y) ? fabs(y) : fabs(x);
  return larger == 0 ? smaller : larger * sqrt(1 + (smaller / larger) * (smaller / larger));
}

/* For x >= 1/2: a fit of erfc(x) exp(x^2) / t, whose error stays relative however small it is. */
INLINE f32 erfc_tail(f32 x) {
  const f32 terms[] = {-0.0606565979f, 0.0511136775f, 0.0961058503f, -0.103488297f, -0.171956754f,
                       0.145764319f,   0.558942142f,  0.687160716f,  0.510791358f};
  f32 t = 2 / (2 + x);
  f32 sum = 0;
  UNROLL
  for (int n = 0; n < 9; n++)
    sum = sum * (t - 0.5f) + terms[n];
  return x > 11 ? 0 : t * sum * exp(-x * x) * (1 - fma(x, x, -x * x));
}

/* Near 0, the Maclaurin series. */
INLINE f32 erf(f32 x) {
  if (fabs(x) >= 1) return copysign(1 - erfc_tail(fabs(x)), x);
  f32 sum = 0;
  UNROLL
  for (int n = 10; n > 0; n--)
    sum = (1 / (f32)(2 * n + 1) + sum) * (x * x) * (-1 / (f32)n);
  return 1.1283791671f * (x + x * sum);
}

INLINE f32 erfc(f32 x) {
  return x >= 0.5f ? erfc_tail(x) : 1 - erf(x);
}
#endif
