/* Variances and vector norms. Half types are accumulated in float32, and rounded once. Where `dim`
 * is a list, None and the empty list mean all. */
#include "ops/statistics.h"

#include "ops/notation.h"

#include <math.h>

static int64_t count_over(const wk_tensor *x, unsigned dims) {
  int64_t count = 1;
  for (int d = 0; d < x->rank; d++)
    if (dims >> d & 1) count *= x->sizes[d];
  return count;
}

/* Gives the mean, and the variance as a term. */
static wk_tensor *measure_spread(wk_scope *s, wk_tensor *x, unsigned dims, wk_terms *terms,
                                 int *variance) {
  wk_dtype compute = wk_compute_dtype(x->dtype);
  wk_dtype pair = wk_complex_dtype(compute);
  wk_tensor *mean = wk_new_reduced(s, x, dims, compute);
  wk_tensor *deviations = wk_new_reduced(s, x, dims, pair);
  wk_prim_reduce(s, mean, x, dims, wk_fold_of(WK_F_add, compute), true);
  wk_reduction how = {wk_fold_of(WK_F_add, pair), WK_MEASURE_DEVIATION, mean};
  wk_prim_measure(s, deviations, x, dims, how);
  int sums = wk_term(terms, deviations, pair);
  int count = wk_term(terms, wk_int(s, count_over(x, dims)), pair);
  *variance = wk_apply(s, terms, WK_F_variance, pair, sums, count, 0);
  return mean;
}

wk_moments wk_moments_of(wk_scope *s, wk_tensor *x, unsigned dims) {
  wk_terms terms = {0};
  int variance = 0;
  wk_moments moments = {measure_spread(s, x, dims, &terms, &variance),
                        wk_new_reduced(s, x, dims, wk_compute_dtype(x->dtype))};
  wk_prim_map(s, moments.variance, &terms, variance);
  return moments;
}

/* The variance or its root, and the mean in the compute type. */
static wk_pair spread(wk_scope *s, wk_tensor *x, wk_dims dim, wk_scalar correction, bool keepdim,
                      bool takes_root) {
  unsigned dims = wk_wrap_dims(s, dim, x->rank);
  if (wk_is_integral(x->dtype))
    wk_fail(s, WK_ERROR_TYPE, "needs a floating point or complex dtype, got %s",
            wk_dtype_name(x->dtype));
  if (!wk_ok(s)) return WK_FAILED_PAIR;
  wk_dtype real = wk_real_dtype(x->dtype);
  wk_dtype compute = wk_compute_dtype(real);

  wk_terms terms = {0};
  int value = 0;
  wk_tensor *mean = measure_spread(s, wk_cast(s, x, real), dims, &terms, &value);
  if (wk_is_complex(x->dtype)) {
    wk_tensor *turned = wk_mul(s, x, wk_tensor_number(s, wk_scalar_complex(0, -1)));
    int other = 0;
    mean = wk_complex(s, mean, measure_spread(s, wk_cast(s, turned, real), dims, &terms, &other));
    value = wk_apply(s, &terms, WK_F_add, compute, value, other, 0);
  }
  double count = (double)count_over(x, dims);
  double freedom = fmax(count - (correction.dtype ? wk_scalar_to_double(correction) : 1), 0);
  int factor = wk_term(&terms, wk_float(s, count / freedom), compute);
  value = wk_apply(s, &terms, WK_F_mul, compute, value, factor, 0);
  if (takes_root) value = wk_apply(s, &terms, WK_F_sqrt, compute, value, 0, 0);
  wk_tensor *out = wk_new_reduced(s, x, dims, real);
  wk_prim_map(s, out, &terms, value);
  return (wk_pair){wk_as_asked(s, out, dims, keepdim), wk_as_asked(s, mean, dims, keepdim)};
}

/* The sum of squared distances from the mean, over the count less `correction`, which is 1
 * if None. */
WK_OP(var, "var.correction", "var.correction_out", (TENSOR, self), (DIMS, dim, None),
      (SCALAR, correction, None), (BOOL, keepdim, False)) {
  return spread(s, self, dim, correction, keepdim, false).first;
}

/* The square root of the variance. */
WK_OP(std, "std.correction", "std.correction_out", (TENSOR, self), (DIMS, dim, None),
      (SCALAR, correction, None), (BOOL, keepdim, False)) {
  return spread(s, self, dim, correction, keepdim, true).first;
}

WK_OP2(var_mean, "var_mean.correction", "", (TENSOR, self), (DIMS, dim, None),
       (SCALAR, correction, None), (BOOL, keepdim, False)) {
  wk_pair out = spread(s, self, dim, correction, keepdim, false);
  return (wk_pair){out.first, wk_cast(s, out.second, self->dtype)};
}

WK_OP2(std_mean, "std_mean.correction", "", (TENSOR, self), (DIMS, dim, None),
       (SCALAR, correction, None), (BOOL, keepdim, False)) {
  wk_pair out = spread(s, self, dim, correction, keepdim, true);
  return (wk_pair){out.first, wk_cast(s, out.second, self->dtype)};
}

/* Of real floats. */
static void norm_into(wk_scope *s, wk_tensor *out, wk_tensor *x, unsigned dims, double order) {
  wk_dtype compute = wk_compute_dtype(out->dtype);
  wk_fold sum = wk_fold_of(WK_F_add, compute);
  if (order == 0) {
    wk_prim_reduce(s, out, wk_ne(s, x, wk_int(s, 0)), dims, sum, false);
  } else if (isinf(order) || count_over(x, dims) == 1) { /* a lone square must not overflow */
    wk_fold extreme = wk_fold_of(order > 0 ? WK_F_maximum : WK_F_minimum, compute);
    wk_prim_measure(s, out, x, dims, (wk_reduction){extreme, WK_MEASURE_SIZE});
  } else if (order == 1) {
    wk_prim_measure(s, out, x, dims, (wk_reduction){sum, WK_MEASURE_SIZE});
  } else if (order == 2) {
    wk_prim_measure(s, out, x, dims, (wk_reduction){sum, WK_MEASURE_SQUARE, .takes_root = true});
  } else {
    wk_tensor *powers = wk_new_like(s, x, x->device, compute);
    wk_tensor *total = wk_new_reduced(s, x, dims, compute);
    double root = 1 / order;
    WK_MAP_INTO(s, powers, "pow(abs(x), order)", x, order);
    wk_prim_reduce(s, total, powers, dims, sum, false);
    WK_MAP_INTO(s, out, "pow(total, root)", total, root);
  }
}

static bool check_norm_dtypes(wk_scope *s, wk_dtype input, wk_dtype asked) {
  if (wk_is_integral(input)) wk_fail_dtype(s, input);
  if (wk_class_of(asked) != wk_class_of(input) || wk_promote(input, asked) != asked)
    wk_fail(s, WK_ERROR_TYPE, "`dtype` must be of the input's class and hold all of %s, got %s",
            wk_dtype_name(input), wk_dtype_name(asked));
  return wk_ok(s);
}

static wk_tensor *vector_norm(wk_scope *s, wk_tensor *self, wk_scalar ord, wk_dims dim,
                              bool keepdim, wk_dtype dtype) {
  if (!dtype) dtype = self->dtype;
  if (s->target && wk_is_complex(self->dtype))
    dtype = wk_complex_dtype(dtype); /* it may be out's */
  if (wk_is_complex(ord.dtype))
    return wk_fail(s, WK_ERROR_TYPE, "expected `ord` to be real, got a complex number");
  unsigned dims = wk_wrap_dims(s, dim, self->rank);
  double order = wk_scalar_to_double(ord);
  if (count_over(self, dims) == 0 && (order < 0 || order == INFINITY))
    wk_fail(s, WK_ERROR_VALUE, "the norm of order %g has no value for the empty sizes %s", order,
            wk_show(wk_sizes(self)).text);
  if (!check_norm_dtypes(s, self->dtype, dtype)) return wk_poison;

  wk_tensor *out = wk_new_reduced(s, self, dims, wk_real_dtype(dtype));
  norm_into(s, out, wk_is_complex(dtype) ? wk_abs(s, wk_cast(s, self, dtype)) : self, dims, order);
  return wk_as_asked(s, out, dims, keepdim);
}

/* sum(abs(self) ** ord) ** (1 / ord), which is real. An order of 0 counts what is not zero, and
 * the infinite ones give the greatest and the least size. */
WK_OP(linalg_vector_norm, "linalg_vector_norm", "linalg_vector_norm.out", (TENSOR, self),
      (SCALAR, ord, 2), (DIMS, dim, None), (BOOL, keepdim, False), (DTYPE, dtype, None)) {
  return vector_norm(s, self, ord, dim, keepdim, dtype);
}

/* The same, under its older name. A `p` of None is 2. */
WK_OP(norm, "norm.ScalarOpt_dim norm.ScalarOpt_dim_dtype", "norm.out norm.dtype_out",
      (TENSOR, self), (SCALAR, p, None), (DIMS, dim), (BOOL, keepdim, False),
      (DTYPE, dtype, None)) {
  return vector_norm(s, self, p.dtype ? p : wk_scalar_int(2), dim, keepdim, dtype);
}

/* wk_var() with a correction of 1 or 0. */
WK_OP(var_dim, "~var ~var.dim", "", (TENSOR, self), (DIMS, dim, None), (BOOL, unbiased, True),
      (BOOL, keepdim, False)) {
  return wk_var(s, self, dim, wk_scalar_int(unbiased), keepdim);
}

/* The same for wk_std(). */
WK_OP(std_dim, "~std ~std.dim", "", (TENSOR, self), (DIMS, dim, None), (BOOL, unbiased, True),
      (BOOL, keepdim, False)) {
  return wk_std(s, self, dim, wk_scalar_int(unbiased), keepdim);
}
