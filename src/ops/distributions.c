/* Further random distributions. A NULL generator means the device's own. */
#include "ops/notation.h"
#include "ops/random.h"

#include <math.h>

/* Unset, in the precision that numbers of `like` are drawn in. */
static wk_tensor *new_draws(wk_scope *s, const wk_tensor *like) {
  if (wk_is_complex(like->dtype)) return wk_fail_dtype(s, like->dtype);
  return wk_new(s, like->device, like->dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32,
                wk_sizes(like));
}

/* 1 with the probabilities `p`, which broadcast. One outside 0 to 1 is reported as a bad index is.
 */
WK_MUTATOR(bernoulli_tensor_, "bernoulli_.Tensor", (TENSOR, self), (SOURCE, p),
           (GENERATOR, generator, None)) {
  wk_check_float(s, p);
  wk_check_distinct(s, self);
  p = wk_place(s, p, self->device);
  WK_REQUIRE(s, WK_A_PROBABILITY, "p >= 0 && p <= 1", p);
  wk_tensor *chance = wk_uniform_(s, new_draws(s, self), 0, 1, generator);
  return WK_MAP_INTO(s, self, "chance < p", chance, p);
}

/* The same with `self` as the probabilities. */
WK_OP(bernoulli, "bernoulli", "bernoulli.out", (TENSOR, self), (GENERATOR, generator, None)) {
  return wk_bernoulli_tensor_(s, wk_new(s, self->device, self->dtype, wk_sizes(self)), self,
                              generator);
}

WK_MUTATOR(cauchy_, "cauchy_", (TENSOR, self), (FLOAT, median, 0), (FLOAT, sigma, 1),
           (GENERATOR, generator, None)) {
  if (!(sigma > 0)) return wk_fail(s, WK_ERROR_VALUE, "`sigma` must be positive, got %g", sigma);
  wk_check_float(s, self);
  wk_check_distinct(s, self);
  wk_tensor *angle = wk_uniform_(s, new_draws(s, self), -M_PI / 2, M_PI / 2, generator);
  return WK_MAP_INTO(s, self, "median + sigma * tan(angle)", median, sigma, angle);
}

/* The number of the first trial that succeeds, from 1 on. */
WK_MUTATOR(geometric_, "geometric_", (TENSOR, self), (FLOAT, p), (GENERATOR, generator, None)) {
  if (!(p > 0 && p < 1))
    return wk_fail(s, WK_ERROR_VALUE, "`p` must lie between 0 and 1, got %g", p);
  wk_check_distinct(s, self);
  wk_tensor *time = wk_exponential_(s, new_draws(s, self), -log1p(-p), generator);
  return WK_MAP_INTO(s, self, "ceil(time)", time);
}

/* The exponential of a normal number with this mean and deviation. */
WK_MUTATOR(log_normal_, "log_normal_", (TENSOR, self), (FLOAT, mean, 1), (FLOAT, std, 2),
           (GENERATOR, generator, None)) {
  if (!(std > 0)) return wk_fail(s, WK_ERROR_VALUE, "`std` must be positive, got %g", std);
  wk_check_float(s, self);
  wk_check_distinct(s, self);
  wk_tensor *x = wk_normal_(s, new_draws(s, self), mean, std, generator);
  return WK_MAP_INTO(s, self, "exp(x)", x);
}

/* In the compute type. The second parameter may be NULL. */
static wk_tensor *sample(wk_scope *s, int distribution, wk_tensor *first, wk_tensor *second,
                         wk_generator *generator) {
  wk_dtype dtype = wk_compute_dtype(wk_real_type(s, first, NULL));
  wk_tensor *out = wk_new(s, first->device, dtype, wk_sizes(first));
  if (second) second = wk_prim_packed(s, wk_expand(s, second, wk_sizes(first), false), dtype);
  wk_draw(s, WK_FLAT_sample, dtype, wk_numel(out),
          (wk_triple){out, wk_prim_packed(s, first, dtype), second},
          &(wk_flat_args){.sample = {distribution}}, generator);
  return out;
}

/* With the rates `self`. A negative one is reported as a bad index is. */
WK_OP(poisson, "poisson", "", (TENSOR, self), (GENERATOR, generator, None)) {
  WK_REQUIRE(s, WK_A_RATE, "self >= 0", self);
  return wk_cast(s, sample(s, WK_POISSON, self, NULL, generator), self->dtype);
}

WK_OP(binomial, "binomial", "", (TENSOR, count), (TENSOR, prob), (GENERATOR, generator, None)) {
  wk_check_dtype(s, prob, "prob", count->dtype);
  return wk_cast(s, sample(s, WK_BINOMIAL, count, prob, generator), count->dtype);
}

/* The least normal number, above which samples are kept so that they have a logarithm. */
static double least_of(wk_dtype dtype) {
  return dtype == WK_FLOAT64 ? 0x1p-1022 : dtype == WK_FLOAT16 ? 0x1p-14 : 0x1p-126;
}

/* With the shapes `self` and a rate of 1. */
WK_OP(standard_gamma, "_standard_gamma", "", (TENSOR, self), (GENERATOR, generator, None)) {
  wk_tensor *x = sample(s, WK_GAMMA, self, NULL, generator);
  double least = least_of(self->dtype);
  return WK_MAP(s, self->dtype, "maximum(x, least)", x, least);
}

/* The derivative of such a sample, `output`, by its shape. */
WK_OP(standard_gamma_grad, "_standard_gamma_grad", "", (TENSOR, self), (TENSOR, output)) {
  return WK_MAP(s, wk_real_type(s, self, output), "gamma_drift(self, output)", self, output);
}

/* With the concentrations along the last dimension of `self`. */
WK_OP(sample_dirichlet, "_sample_dirichlet", "", (TENSOR, self), (GENERATOR, generator, None)) {
  wk_tensor *x = wk_standard_gamma(s, wk_cast(s, self, wk_compute_dtype(self->dtype)), generator);
  wk_tensor *total = wk_sum(s, x, WK_DIMS(-1), true, WK_DTYPE_NONE);
  double least = least_of(self->dtype);
  double most = 1 - (self->dtype == WK_FLOAT64 ? 0x1p-53 : 0x1p-24);
  return WK_MAP(s, self->dtype, "minimum(maximum(x / total, least), most)", x, total, least, most);
}

/* The derivative of a share `x` by its concentration, over 1 - x. */
WK_OP(dirichlet_grad, "_dirichlet_grad", "", (TENSOR, x), (TENSOR, alpha), (TENSOR, total)) {
  return WK_MAP(s, wk_real_type(s, x, alpha), "beta_drift(x, alpha, total - alpha)", x, alpha,
                total);
}
