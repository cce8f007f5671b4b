/* What a prelude may lack, in float32. */

#ifndef HAS_BF16_ROUNDING
INLINE u16 bf16_of_f32(f32 x) {
  u32 word = bits_of_f32(x);
  return (u16)(x != x ? 0x7fc0 : (word + 0x7fff + (word >> 16 & 1)) >> 16);
}
#endif

#ifdef LACKS_SPECIAL_FUNCTIONS
#define log1p supplied_log1p
#define hypot supplied_hypot
#define erf supplied_erf

/* 1 + x rounds, so the logarithm is rescaled by what was really added. */
INLINE f32 log1p(f32 x) {
  f32 sum = 1 + x;
  return sum == 1 || sum == INFINITY ? x : log(sum) * (x / (sum - 1));
}

INLINE f32 hypot(f32 x, f32 y) {
  if (isinf(x) || isinf(y)) return INFINITY;
  f32 larger = fabs(x) > fabs(y) ? fabs(x) : fabs(y);
  f32 smaller = fabs(x) > fabs(y) ? fabs(y) : fabs(x);
  return larger == 0 ? smaller : larger * sqrt(1 + (smaller / larger) * (smaller / larger));
}

/* The Maclaurin series near 0, and beyond it formula 7.1.26 of Abramowitz and Stegun. */
INLINE f32 erf(f32 x) {
  if (fabs(x) < 1) {
    f32 sum = 0;
    UNROLL
    for (int n = 10; n > 0; n--)
      sum = (1 / (f32)(2 * n + 1) + sum) * (x * x) * (-1 / (f32)n);
    return 1.1283791671f * (x + x * sum);
  }
  f32 t = 1 / (1 + 0.3275911f * fabs(x));
  f32 tail = t * (0.254829592f + t * (-0.284496736f +
                                      t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  return copysign(1 - tail * exp(-x * x), x);
}
#endif
