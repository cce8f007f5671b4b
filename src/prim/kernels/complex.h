/* Helpers for T = c64 and c128, whose parts have the type R. */

INLINE T F(add)(T a, T b) {
  return F(make)(a.re + b.re, a.im + b.im);
}

INLINE T F(mul)(T a, T b) {
  return F(make)(a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re);
}

INLINE T F(times)(T a, R factor) {
  return F(make)(a.re * factor, a.im * factor);
}

/* Smith's method: scaling by the larger part of `b` keeps its square from overflowing. */
INLINE T F(div)(T a, T b) {
  if (b.re == 0 && b.im == 0) return F(make)(a.re / fabs(b.re), a.im / fabs(b.im));
  if (fabs(b.re) >= fabs(b.im)) {
    R ratio = b.im / b.re;
    R norm = b.re + b.im * ratio;
    return F(make)((a.re + a.im * ratio) / norm, (a.im - a.re * ratio) / norm);
  }
  R ratio = b.re / b.im;
  R norm = b.re * ratio + b.im;
  return F(make)((a.re * ratio + a.im) / norm, (a.im * ratio - a.re) / norm);
}

INLINE T F(reciprocal)(T a) {
  return F(div)(F(make)(1, 0), a);
}

/* A product in which zero wins over infinity and NaN, for parts that are exactly zero. */
INLINE R F(scale)(R size, R direction) {
  return direction == 0 ? direction : size * direction;
}

INLINE T F(exp)(T a) {
  R size = exp(a.re);
  return size == 0 ? F(make)(0, 0) : F(make)(size * cos(a.im), F(scale)(size, sin(a.im)));
}

INLINE T F(log)(T a) {
  return F(make)(log(hypot(a.re, a.im)), atan2(a.im, a.re));
}

INLINE T F(expm1)(T a) {
  R sine = sin(a.im / 2);
  return F(make)(expm1(a.re) * cos(a.im) - 2 * sine * sine, F(scale)(exp(a.re), sin(a.im)));
}

INLINE T F(log1p)(T a) {
  T z = F(log)(F(make)(1 + a.re, a.im));
  if (hypot(a.re, a.im) < K(0.5)) z.re = log1p(a.re * (2 + a.re) + a.im * a.im) / 2;
  return z;
}

INLINE T F(sgn)(T a) {
  R size = hypot(a.re, a.im);
  return size == 0 ? F(make)(0, 0) : F(make)(a.re / size, a.im / size);
}

INLINE T F(sqrt)(T a) {
  if (isinf(a.im)) return F(make)(fabs(a.im), a.im);
  R larger = sqrt(K(0.5) * fabs(a.re) + K(0.5) * hypot(a.re, a.im));
  R smaller = larger == 0 ? 0 : fabs(a.im) / (2 * larger);
  if (a.re < 0) return F(make)(smaller, copysign(larger, a.im));
  return F(make)(larger, copysign(smaller, a.im));
}

INLINE T F(sin)(T a) {
  return F(make)(F(scale)(cosh(a.im), sin(a.re)), F(scale)(cos(a.re), sinh(a.im)));
}

INLINE T F(cos)(T a) {
  R twist = a.im == 0 ? 0 : F(scale)(sinh(a.im), sin(a.re));
  return F(make)(cos(a.re) * cosh(a.im), -twist);
}

INLINE T F(tanh)(T a) {
  if (fabs(a.re) > 20) return F(make)(copysign(K(1.0), a.re), 0); /* the squares would overflow */
  R growth = sinh(a.re);
  R cosine = cos(a.im);
  R norm = growth * growth + cosine * cosine;
  return F(make)(growth * cosh(a.re) / norm, F(scale)(cosine / norm, sin(a.im)));
}

/* Kahan's forms, which keep their digits near 0 and their side of the cuts. */
INLINE T F(asin)(T a) {
  T below = F(sqrt)(F(make)(1 - a.re, -a.im));
  T above = F(sqrt)(F(make)(1 + a.re, a.im));
  return F(make)(atan2(a.re, below.re * above.re - below.im * above.im),
                 asinh(below.re * above.im - below.im * above.re));
}

INLINE T F(acos)(T a) {
  T below = F(sqrt)(F(make)(1 - a.re, -a.im));
  T above = F(sqrt)(F(make)(1 + a.re, a.im));
  return F(make)(2 * atan2(below.re, above.re), asinh(above.re * below.im - above.im * below.re));
}

INLINE T F(acosh)(T a) {
  T angle = F(acos)(a);
  return F(make)(fabs(angle.im), copysign(angle.re, a.im));
}

INLINE T F(atanh)(T a) {
  R x = fabs(a.re);
  R distance = hypot(1 - x, a.im);
  R growth = isinf(distance) ? 0 : log1p(x / distance * 4 / distance) / 4;
  return F(make)(copysign(growth, a.re), atan2(a.im, ((1 - x) * (1 + x) - a.im * a.im) / 2) / 2);
}

/* Before and after an odd function, this turns a circular one into its hyperbolic twin, or back. */
INLINE T F(mirror)(T a) {
  return F(make)(a.im, a.re);
}

INLINE T F(sigmoid)(T a) {
  return F(reciprocal)(F(add)(F(make)(1, 0), F(exp)(F(make)(-a.re, -a.im))));
}

INLINE T F(pow)(T a, T b) {
  if (b.re == 0 && b.im == 0) return F(make)(1, 0);
  return F(exp)(F(mul)(b, F(log)(a)));
}

INLINE T F(logaddexp)(T a, T b) {
  T larger = a.re > b.re ? a : b;
  T smaller = a.re > b.re ? b : a;
  if (smaller.re == -INFINITY) return larger;
  return F(add)(larger, F(log1p)(F(exp)(F(make)(smaller.re - larger.re, smaller.im - larger.im))));
}

INLINE T F(sinc)(T a) {
  T angle = F(times)(a, K(3.141592653589793));
  return a.re == 0 && a.im == 0 ? F(make)(1, 0) : F(div)(F(sin)(angle), angle);
}
