/* Special functions for T = f32 and f64. They come from series, recurrences and continued
 * fractions, with no fitted table, so one text serves both precisions. A kernel gets this file only
 * if one of its formulas says SPECIAL. */

#define PI K(3.141592653589793)
#define ROUNDING (T_BYTES == 8 ? K(1.1e-16) : K(6e-8))
#define HIGHEST_DEGREE 1048576 /* of a recurrence, since no kernel may run without end */
#define FRACTION_BITS (T_BYTES == 8 ? 52 : 23)
#define EXPONENT_BIAS (T_BYTES == 8 ? 1023 : 127)

/* The x = m * 2^e of frexp(), for which 1/2 <= |m| < 1. Zero, infinity and NaN have e = 0. */
INLINE T F(binary_part)(T x, bool wants_exponent) {
  if (x == 0 || !(fabs(x) < INFINITY)) return wants_exponent ? 0 : x;
  const u64 all = 2 * EXPONENT_BIAS + 1;
  const int lift = (F(bits_of)(x) >> FRACTION_BITS & all) == 0 ? 60 : 0;
  const u64 word = F(bits_of)(lift ? x * K(1152921504606846976.0) : x);
  if (wants_exponent) return (T)((int)(word >> FRACTION_BITS & all) - EXPONENT_BIAS + 1 - lift);
  const wk_bits bits = {(word & ~(all << FRACTION_BITS)) | (all / 2 - 1) << FRACTION_BITS, 0};
  return SCALAR(T, bits);
}

/* sin(pi x), reduced before the product so that it is exact at the integers. */
INLINE T F(sinpi)(T x) {
  T rest = x - 2 * rint(x / 2);
  return sin(PI * (fabs(rest) > K(0.5) ? copysign(K(1.0), rest) - rest : rest));
}

/* What Stirling's formula leaves out of lgamma(x), for x >= 10. */
INLINE T F(stirling_rest)(T x) {
  T w = 1 / (x * x);
  T sum = K(1.0) / 1188 - w * (K(691.0) / 360360 - w / 156);
  sum = K(1.0) / 360 - w * (K(1.0) / 1260 - w * (K(1.0) / 1680 - w * sum));
  return (K(1.0) / 12 - w * sum) / x;
}

/* Below 10 every term is in proportion to the distance from a root, so those keep their digits. */
INLINE T F(positive_lgamma)(T x) {
  if (x >= 10) return (x - K(0.5)) * (log(x) - 1) + K(0.4189385332046727) + F(stirling_rest)(x);
  const int root = x < K(1.5) ? 1 : 2;
  const T z = x < K(0.5) ? x : x - (T)root;
  T growth = 0;
  for (int k = root; k < 10; k++)
    growth += z / (T)k * (1 + growth);
  T rise = K(9.5) * log1p(z / 10) + z * (log(10 + z) - 1);
  rise += F(stirling_rest)(10 + z) - F(stirling_rest)(10);
  return z == 0 && x > 0 ? 0 : rise - log1p(growth) - (x < K(0.5) ? log(x) : 0);
}

INLINE T F(lgamma)(T x) {
  T value = F(positive_lgamma)(x < 0 ? 1 - x : x);
  return x < 0 && x != -INFINITY ? log(PI / fabs(F(sinpi)(x))) - value : value;
}

INLINE T F(digamma)(T x) {
  if (x == 0) return -1 / x;
  T sum = 0;
  if (x < 0) {
    if (x == floor(x)) return NAN;
    sum = -PI / tan(PI * (x - rint(x)));
    x = 1 - x;
  }
  for (int i = 0; i < 10 && x < 10; i++, x += 1)
    sum -= 1 / x;
  T w = 1 / (x * x);
  T rest = K(1.0) / 240 - w * (K(1.0) / 132 - w * (K(691.0) / 32760 - w / 12));
  rest = w * (K(1.0) / 12 - w * (K(1.0) / 120 - w * (K(1.0) / 252 - w * rest)));
  return sum + log(x) - K(0.5) / x - rest;
}

/* Ten terms, and Euler and Maclaurin's formula for the rest. */
INLINE T F(positive_zeta)(T s, T q) {
  const T bernoulli[] = {K(1.0) / 6,  K(-1.0) / 30,     K(1.0) / 42, K(-1.0) / 30,
                         K(5.0) / 66, K(-691.0) / 2730, K(7.0) / 6,  K(-3617.0) / 510};
  const T end = q + 10;
  T term = pow(end, -s);
  T sum = term / 2 + pow(end, 1 - s) / (s - 1);
  term *= s / (2 * end);
  for (int k = 1; k <= 8 && term > 0; k++) {
    const T n = (T)(2 * k);
    sum += bernoulli[k - 1] * term;
    term *= (s + n - 1) / end * (s + n) / end / ((n + 1) * (n + 2));
  }
  for (int i = 9; i >= 0; i--)
    sum += pow(q + (T)i, -s);
  return sum;
}

/* Hurwitz's. The terms left of zero are the difference of two sums to the right. */
INLINE T F(zeta)(T s, T q) {
  if (!(s > 1)) return s == 1 ? INFINITY : NAN;
  if (!(q <= 0)) return F(positive_zeta)(s, q);
  if (q == floor(q)) return INFINITY;
  if (s != floor(s)) return NAN;
  T left = F(positive_zeta)(s, ceil(q) - q) - F(positive_zeta)(s, 1 - q);
  return F(positive_zeta)(s, q - floor(q)) + (fmod(s, K(2.0)) == 0 ? left : -left);
}

/* d - log1p(d), without the cancellation near 0. */
INLINE T F(log1p_lag)(T d) {
  if (fabs(d) > K(0.25)) return d - log1p(d);
  T sum = 0;
  for (int k = 3 * T_BYTES + 4; k >= 2; k--)
    sum = 1 / (T)k - d * sum;
  return sum * d * d;
}

/* The regularized incomplete gamma function from 0 to x, or from x up. */
INLINE T F(incomplete_gamma)(T a, T x, bool upper) {
  if (!(a >= 0 && x >= 0) || (a == x && (a == 0 || a == INFINITY))) return NAN;
  if (a == 0 || x == INFINITY) return upper ? 0 : 1;
  if (x == 0 || a == INFINITY) return upper ? 1 : 0;
  const T d = (x - a) / a;
  const T lag = d < K(-0.5) ? d - log(x / a) : F(log1p_lag)(d);
  if (a > (T_BYTES == 8 ? K(1e7) : K(1e4))) { /* the first term of Temme's expansion */
    const T eta = copysign(sqrt(2 * lag), d);
    const T bend = fabs(d) < K(0.01) ? eta / 12 - K(1.0) / 3 : 1 / d - 1 / eta;
    const T shift = exp(-a * lag) / sqrt(2 * PI * a) * bend;
    return erfc((upper ? eta : -eta) * sqrt(a / 2)) / 2 + (upper ? shift : -shift);
  }
  const T density = a < 10 ? exp(a * log(x) - x - F(positive_lgamma)(a + 1))
                           : exp(-a * lag - F(stirling_rest)(a)) / sqrt(2 * PI * a);
  if (x < a + 1) {
    T sum = 1;
    T term = 1;
    for (int n = 1; term > sum * ROUNDING; n++)
      sum += term *= x / (a + (T)n);
    return upper ? 1 - density * sum : density * sum;
  }
  T fraction = 0; /* Legendre's */
  for (int n = (int)(sqrt(a) + 15) * T_BYTES; n > 0; n--)
    fraction = (T)n * (a - (T)n) / (x - a + (T)(2 * n + 1) + fraction);
  const T above = density * a / (x - a + 1 + fraction);
  return upper ? above : 1 - above;
}

/* How fast a quantile x of the gamma distribution moves with the shape a. These are the derivatives
 * of the series and of the fraction above, over the density. */
INLINE T F(gamma_drift)(T a, T x) {
  if (!(a > 0 && x > 0 && a + x < INFINITY)) return x == 0 ? 0 : NAN;
  if (a > K(1e4)) { /* by Wilson and Hilferty's cube */
    const T root = exp(log(x / a) / 3);
    return root * root * (3 - root) / 2 + root * root / (6 * a);
  }
  if (x < a + 1) {
    T weight = F(digamma)(a + 1) - log(x);
    T sum = weight;
    T term = 1;
    for (int n = 1; term > ROUNDING; n++) {
      term *= x / (a + (T)n);
      weight += 1 / (a + (T)n);
      sum += term * weight;
    }
    return x / a * sum;
  }
  T fraction = 0;
  T slope = 0;
  for (int n = (int)(sqrt(a) + 15) * T_BYTES; n > 0; n--) {
    const T below = x - a + (T)(2 * n + 1) + fraction;
    fraction = (T)n * (a - (T)n) / below;
    slope = ((T)n - fraction * (slope - 1)) / below;
  }
  const T whole = x - a + 1 + fraction;
  return x / whole * (log(x) - F(digamma)(a) - (slope - 1) / whole);
}

/* The same for the first shape of the beta distribution, over 1 - x. The continued fraction of the
 * incomplete beta function is taken from the nearer end, where the two shapes change places. */
INLINE T F(beta_drift)(T x, T first, T second) {
  if (!(first > 0 && second > 0 && first + second < INFINITY && x >= 0 && x <= 1)) return NAN;
  if (x == 0) return 0;
  const bool turns = x * (first + second + 2) > first + 1;
  const T a = turns ? second : first;
  const T b = turns ? first : second;
  const T y = turns ? 1 - x : x;
  const T of_a = turns ? 0 : 1;
  T whole = 1;
  T slope = 0;
  for (int n = (int)fmin(sqrt(a + b) + 8, K(1e4)) * T_BYTES; n > 0; n--) {
    const T m = (T)(n >> 1);
    const T scale = y / (a + (T)(n - 1)) / (a + (T)n);
    const T term = scale * (n & 1 ? -(a + m) * (a + b + m) : m * (b - m));
    const T rise = scale * (n & 1 ? -of_a * (a + b + m) - (a + m) : m * (1 - of_a)) -
                   of_a * term * (1 / (a + (T)(n - 1)) + 1 / (a + (T)n));
    slope = (rise - term / whole * slope) / whole;
    whole = 1 + term / whole;
  }
  const T change = log(x) - F(digamma)(first + of_a) + F(digamma)(a + b) - slope / whole;
  return (turns ? x : -x) / (a * whole) * change;
}

/* exp(x * x) * erfc(x) */
INLINE T F(erfcx)(T x) {
  if (x < 8) {
    const T square = x * x;
    return exp(square) * erfc(x) * (x > -30 ? 1 + fma(x, x, -square) : 1);
  }
  T sum = 1;
  for (int k = 2 * T_BYTES; k > 0; k--)
    sum = 1 - sum * ((T)k - K(0.5)) / x / x;
  return K(0.5641895835477563) * sum / x;
}

/* The logarithm of the normal distribution function. */
INLINE T F(log_ndtr)(T x) {
  const T t = x * K(0.7071067811865476);
  return x < -1 ? log(F(erfcx)(-t) / 2) - t * t : log1p(-erfc(t) / 2);
}

/* The inverse of the normal distribution function. Its tails are found by Newton's method. */
INLINE T F(ndtri)(T p) {
  if (!(fabs(p - K(0.5)) > K(0.45))) return K(1.4142135623730951) * F(erfinv)(2 * p - 1);
  const T depth = log(p < K(0.5) ? p : 1 - p);
  T x = -sqrt(-2 * depth);
  for (int step = 0; step < 6 && x > -INFINITY; step++)
    x -= (F(log_ndtr)(x) - depth) * K(1.2533141373155003) * F(erfcx)(x * K(-0.7071067811865476));
  return p < K(0.5) ? x : -x;
}

/* The power series of J (sign -1) or I (sign 1) of order 0 or 1. With `is_second`, the part of Y or
 * K that has the logarithm. */
INLINE T F(bessel_series)(int order, T x, T sign, bool is_second) {
  T term = order ? x / 2 : 1;
  T weight = is_second ? log(x / 2) + K(0.5772156649015329) - K(0.5) * (T)order : 1;
  T sum = term * weight;
  for (int k = 1; k < 60 && fabs(term) > fabs(sum) * ROUNDING; k++) {
    term *= sign * x * x / (T)(4 * k * (k + order));
    if (is_second) weight -= K(0.5) / (T)k + K(0.5) / (T)(k + order);
    sum += term * weight;
  }
  return sum;
}

/* K(order, z) * exp(z) * sqrt(2 z / pi) for |z| >= 1, by Temme's recurrence. At z = -i x its two
 * parts are Hankel's P and Q. */
INLINE void F(bessel_tail)(T order, T re, T im, PRIVATE T *parts) {
  T ratio[2] = {0, 0}; /* of neighbouring terms, with their coefficients */
  T sum[2] = {1, 0};
  const T size = re - im;
  for (int n = size >= 1 ? 10 + (int)(6 * T_BYTES * T_BYTES / size) : 1; n > 0; n--) {
    const T half_less = (T)n - K(0.5);
    const T below[2] = {2 * ((T)n + re) - (T)(n + 1) * ratio[0], 2 * im - (T)(n + 1) * ratio[1]};
    const T scale = (half_less * half_less - order * order) / (T)n /
                    (below[0] * below[0] + below[1] * below[1]);
    ratio[0] = scale == 0 ? 0 : scale * below[0];
    ratio[1] = scale == 0 ? 0 : -scale * below[1];
    const T next = 1 + ratio[0] * sum[0] - ratio[1] * sum[1];
    sum[1] = ratio[0] * sum[1] + ratio[1] * sum[0];
    sum[0] = next;
  }
  const T norm = sum[0] * sum[0] + sum[1] * sum[1];
  parts[0] = sum[0] / norm;
  parts[1] = -sum[1] / norm;
}

/* The real part, or the imaginary one, of (P + i Q) * exp(i (x - pi / 4)), times the root of 2. */
INLINE T F(bessel_wave)(T order, T x, bool is_imaginary) {
  T parts[2];
  F(bessel_tail)(order, 0, -x, parts);
  const T cosine = cos(x) + sin(x);
  const T sine = sin(x) - cos(x);
  return is_imaginary ? parts[0] * sine + parts[1] * cosine : parts[0] * cosine - parts[1] * sine;
}

INLINE T F(bessel_j)(int order, T x) {
  if (fabs(x) < 2) return F(bessel_series)(order, x, -1, false);
  const T value = F(bessel_wave)((T)order, fabs(x), order == 1) / sqrt(PI * fabs(x));
  return order && x < 0 ? -value : value;
}

INLINE T F(bessel_y)(int order, T x) {
  if (x == 0) return -INFINITY;
  if (x < 2) return 2 / PI * (F(bessel_series)(order, x, -1, true) - (T)order / x);
  return (T)(order ? -1 : 1) * F(bessel_wave)((T)order, x, order == 0) / sqrt(PI * x);
}

INLINE T F(bessel_i)(int order, T x, bool is_scaled) {
  const T size = fabs(x);
  if (size < 2 * T_BYTES + 4)
    return F(bessel_series)(order, x, 1, false) * (is_scaled ? exp(-size) : 1);
  T sum = 1;
  for (int k = 3 * T_BYTES; k > 0; k--)
    sum = 1 + sum * (T)((2 * k - 1) * (2 * k - 1) - 4 * order) / (T)(8 * k) / size;
  sum *= (is_scaled ? 1 : exp(size)) / sqrt(2 * PI * size);
  return order && x < 0 ? -sum : sum;
}

INLINE T F(bessel_k)(int order, T x, bool is_scaled) {
  if (x == 0) return INFINITY;
  if (x < 1) {
    const T series = F(bessel_series)(order, x, 1, true);
    return (order ? series + 1 / x : -series) * (is_scaled ? exp(x) : 1);
  }
  T parts[2];
  F(bessel_tail)((T)order, x, 0, parts);
  return parts[0] * sqrt(PI / 2 / x) * (is_scaled ? 1 : exp(-x));
}

INLINE T F(airy_ai)(T x) {
  const T size = fabs(x);
  if (size == INFINITY) return NAN;
  if (size < K(1.5)) {
    T even = 1;
    T odd = 1;
    for (int k = 36; k > 0; k -= 3) {
      even = 1 + even * x * x * x / (T)(k * (k - 1));
      odd = 1 + odd * x * x * x / (T)(k * (k + 1));
    }
    return K(0.3550280538878172) * even - K(0.2588194037928068) * x * odd;
  }
  const T phase = 2 * size * sqrt(size) / 3;
  if (x < 0) return F(bessel_wave)(K(1.0) / 3, phase, false) / sqrt(2 * PI * sqrt(size));
  T parts[2];
  F(bessel_tail)(K(1.0) / 3, phase, 0, parts);
  return parts[0] * exp(-phase) / sqrt(4 * PI * sqrt(size));
}

/* Of the four kinds T, U, V and W, in that order. A negative degree gives 0, here and below. */
INLINE T F(chebyshev)(int kind, T x, T degree) {
  const T n = trunc(degree);
  if (!(n > 0)) return n == 0 ? 1 : 0;
  if (fabs(x) == 1) {
    const T size = kind == 1 ? n + 1 : kind == (x > 0 ? 3 : 2) ? 2 * n + 1 : 1;
    return x < 0 && fmod(n, K(2.0)) != 0 ? -size : size;
  }
  if (n > 8 && fabs(x) < 1) {
    const T angle = acos(x);
    if (kind < 2) return kind ? sin((n + 1) * angle) / sin(angle) : cos(n * angle);
    const T turn = (n + K(0.5)) * angle;
    return kind == 2 ? cos(turn) / cos(angle / 2) : sin(turn) / sin(angle / 2);
  }
  if (n > HIGHEST_DEGREE) return NAN;
  T before = 1;
  T value = kind == 0 ? x : 2 * x + (T)(kind == 1 ? 0 : kind == 2 ? -1 : 1);
  for (i64 k = 1; (T)k < n && value == value; k++) {
    const T next = 2 * x * value - before;
    before = value;
    value = next;
  }
  return value;
}

/* With a scale of 2 the physicists' polynomial, and with 1 the probabilists'. As in ATen, degrees
 * that overflow nearly everywhere give NaN. */
INLINE T F(hermite)(T scale, T x, T degree) {
  const T n = trunc(degree);
  if (n > 8 * T_BYTES * T_BYTES) return NAN;
  T before = 0;
  T value = n >= 0 ? 1 : 0;
  for (int k = 0; (T)k < n; k++) {
    const T next = scale * (x * value - (T)k * before);
    before = value;
    value = next;
  }
  return value;
}

/* Legendre's polynomial, or Laguerre's. */
INLINE T F(legendre)(bool is_laguerre, T x, T degree) {
  const T n = trunc(degree);
  if (n > HIGHEST_DEGREE) return NAN;
  T before = 0;
  T value = n >= 0 ? 1 : 0;
  for (i64 i = 0; (T)i < n && value == value; i++) {
    const T k = (T)i;
    const T next = ((is_laguerre ? 2 * k + 1 - x : (2 * k + 1) * x) * value - k * before) / (k + 1);
    before = value;
    value = next;
  }
  return value;
}
