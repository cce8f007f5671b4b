/* Special functions that are more than a row of formulas.def. Integers give the default float. */
#include "ops/notation.h"

#include <math.h>

static wk_dtype float_type(wk_scope *s, wk_tensor *a, wk_tensor *b) {
  wk_dtype dtype = wk_float_dtype(s, wk_result_type(s, WK_TENSORS(a, b)));
  if (wk_is_complex(dtype)) wk_fail_dtype(s, dtype);
  return dtype;
}

/* self * log(other), which is 0 where `self` is, unless `other` is NaN. */
WK_OP(xlogy, "xlogy.Tensor xlogy_.Tensor", "xlogy.OutTensor", (OPERAND, self), (OPERAND, other)) {
  return WK_MAP_RESULT(s, float_type(s, self, other),
                       "self == 0 && other == other ? 0 : self * log(other)", self, other);
}

/* The same with log1p. */
WK_OP(xlog1py, "special_xlog1py", "special_xlog1py.out", (OPERAND, self), (OPERAND, other)) {
  return WK_MAP_RESULT(s, float_type(s, self, other),
                       "self == 0 && other == other ? 0 : self * log1p(other)", self, other);
}

/* log(p / (1 - p)), where p is `self`, kept `eps` away from 0 and 1. */
WK_OP(logit, "logit logit_", "logit.out", (OPERAND, self), (SCALAR, eps, None)) {
  double low = eps.dtype && wk_scalar_to_double(eps) >= 0 ? wk_scalar_to_double(eps) : -INFINITY;
  double high = 1 - low;
  return WK_MAP_RESULT(s, float_type(s, self, NULL),
                       "logit_of(self < low ? low : minimum(self, high))", self, low, high);
}

WK_OP(logit_backward, "logit_backward", "logit_backward.grad_input", (OPERAND, grad_output),
      (OPERAND, self), (SCALAR, eps, None)) {
  bool is_bounded = eps.dtype && wk_scalar_to_double(eps) >= 0;
  double low = is_bounded ? wk_scalar_to_double(eps) : 0;
  double outside = is_bounded ? 0 : NAN;
  return WK_MAP_RESULT(s, float_type(s, grad_output, self),
                       "self < low || self > 1 - low ? outside : grad_output / (self * (1 - self))",
                       grad_output, self, low, outside);
}

/* The nth derivative of digamma. */
WK_OP(polygamma, "polygamma", "polygamma.out", (INT, n), (OPERAND, self)) {
  if (n < 0) return wk_fail(s, WK_ERROR_VALUE, "`n` must not be negative, got %" PRId64, n);
  if (n == 0) return wk_pointwise(s, WK_F_digamma, WK_TENSORS(self));
  double order = (double)n + 1;
  double factor = n % 2 ? tgamma(order) : -tgamma(order);
  return WK_MAP_RESULT(s, float_type(s, self, NULL), "factor * zeta(order, self)", self, factor,
                       order);
}

/* The logarithm of the gamma function of `p` dimensions. */
WK_OP(mvlgamma, "mvlgamma mvlgamma_", "mvlgamma.out", (TENSOR, self), (INT, p)) {
  if (p < 1) return wk_fail(s, WK_ERROR_VALUE, "`p` must be positive, got %" PRId64, p);
  if (self->dtype == WK_BOOL) return wk_fail_dtype(s, self->dtype);
  wk_dtype dtype = float_type(s, self, NULL);
  wk_tensor *x = wk_unsqueeze(s, self, -1);
  wk_tensor *j = wk_counting_along(s, p, 1);
  wk_tensor *terms = WK_MAP(s, wk_compute_dtype(dtype), "lgamma(x - j / 2)", x, j);
  wk_tensor *sum = wk_sum(s, terms, WK_DIMS(-1), false, WK_DTYPE_NONE);
  double constant = (double)p * (double)(p - 1) * log(M_PI) / 4;
  return WK_MAP_RESULT(s, dtype, "sum + constant", sum, constant);
}

WK_OP(modified_bessel_i0, "special_modified_bessel_i0", "special_modified_bessel_i0.out",
      (OPERAND, self)) {
  return wk_pointwise(s, WK_F_i0, WK_TENSORS(self));
}

WK_OP(modified_bessel_i1, "special_modified_bessel_i1", "special_modified_bessel_i1.out",
      (OPERAND, self)) {
  return wk_pointwise(s, WK_F_i1, WK_TENSORS(self));
}

WK_OP(airy_ai, "special_airy_ai", "special_airy_ai.out", (OPERAND, x)) {
  return wk_pointwise(s, WK_F_airy_ai, WK_TENSORS(x));
}

/* exp(x) times the modified Bessel function of the second kind. */
WK_OP(scaled_modified_bessel_k0, "special_scaled_modified_bessel_k0",
      "special_scaled_modified_bessel_k0.out", (OPERAND, x)) {
  return WK_MAP_RESULT(s, float_type(s, x, NULL), "scaled_bessel_k(0, x)", x);
}

WK_OP(scaled_modified_bessel_k1, "special_scaled_modified_bessel_k1",
      "special_scaled_modified_bessel_k1.out", (OPERAND, x)) {
  return WK_MAP_RESULT(s, float_type(s, x, NULL), "scaled_bessel_k(1, x)", x);
}

/* sin(x) / x */
WK_OP(spherical_bessel_j0, "special_spherical_bessel_j0", "special_spherical_bessel_j0.out",
      (OPERAND, x)) {
  return WK_MAP_RESULT(s, float_type(s, x, NULL), "x == 0 ? 1 : isinf(x) ? 0 : sin(x) / x", x);
}

/* Orthogonal polynomials of degree `n`, which is rounded toward 0. A negative one gives 0. */
WK_OP(chebyshev_polynomial_t, "special_chebyshev_polynomial_t",
      "special_chebyshev_polynomial_t.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(0, x, n)", x, n);
}

WK_OP(chebyshev_polynomial_u, "special_chebyshev_polynomial_u",
      "special_chebyshev_polynomial_u.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(1, x, n)", x, n);
}

WK_OP(chebyshev_polynomial_v, "special_chebyshev_polynomial_v",
      "special_chebyshev_polynomial_v.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(2, x, n)", x, n);
}

WK_OP(chebyshev_polynomial_w, "special_chebyshev_polynomial_w",
      "special_chebyshev_polynomial_w.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(3, x, n)", x, n);
}

WK_OP(shifted_chebyshev_polynomial_t, "special_shifted_chebyshev_polynomial_t",
      "special_shifted_chebyshev_polynomial_t.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(0, x + x - 1, n)", x, n);
}

WK_OP(shifted_chebyshev_polynomial_u, "special_shifted_chebyshev_polynomial_u",
      "special_shifted_chebyshev_polynomial_u.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(1, x + x - 1, n)", x, n);
}

WK_OP(shifted_chebyshev_polynomial_v, "special_shifted_chebyshev_polynomial_v",
      "special_shifted_chebyshev_polynomial_v.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(2, x + x - 1, n)", x, n);
}

WK_OP(shifted_chebyshev_polynomial_w, "special_shifted_chebyshev_polynomial_w",
      "special_shifted_chebyshev_polynomial_w.out", (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "chebyshev(3, x + x - 1, n)", x, n);
}

WK_OP(hermite_polynomial_h, "special_hermite_polynomial_h", "special_hermite_polynomial_h.out",
      (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "hermite(2, x, n)", x, n);
}

WK_OP(hermite_polynomial_he, "special_hermite_polynomial_he", "special_hermite_polynomial_he.out",
      (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "hermite(1, x, n)", x, n);
}

WK_OP(legendre_polynomial_p, "special_legendre_polynomial_p", "special_legendre_polynomial_p.out",
      (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "legendre(0, x, n)", x, n);
}

WK_OP(laguerre_polynomial_l, "special_laguerre_polynomial_l", "special_laguerre_polynomial_l.out",
      (OPERAND, x), (OPERAND, n)) {
  return WK_MAP_RESULT(s, float_type(s, x, n), "legendre(1, x, n)", x, n);
}

/* From the modified Bessel function. A periodic window is one longer, without its last value. */
WK_OP(kaiser_window, "kaiser_window kaiser_window.periodic kaiser_window.beta", "",
      (INT, window_length), (BOOL, periodic, True), (FLOAT, beta, 12), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  wk_tensor *out = wk_ones(s, WK_DIMS(window_length), dtype, device);
  if (!wk_check_float(s, out) || window_length < 2) return out;
  wk_tensor *i = wk_counting_along(s, window_length, 1);
  wk_tensor *middle =
      wk_full(s, WK_NO_DIMS, wk_scalar_float((double)(window_length - !periodic) / 2),
              wk_compute_dtype(out->dtype), out->device);
  wk_tensor *x =
      WK_MAP(s, middle->dtype, "abs(beta) * sqrt(i * (2 * middle - i)) / middle", beta, i, middle);
  return WK_MAP_INTO(s, out, "i0e(x) / i0e(beta) * exp(x - abs(beta))", x, beta);
}
