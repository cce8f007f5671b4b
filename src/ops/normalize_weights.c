/* Weight normalization: v * g / norm(v), with a norm for each place along `dim`. */
#include "ops/normalize.h"

/* There is one norm for all if `dim` is -1. */
WK_OP(weight_norm, "~_weight_norm", "", (TENSOR, v), (TENSOR, g), (INT, dim, 0)) {
  unsigned others = dim == -1 ? ~0U : ~(1U << wk_wrap_dim(s, dim, v->rank));
  if (!wk_check_float(s, v)) return wk_poison;
  wk_tensor *squares = WK_SUM(s, wk_compute_dtype(v->dtype), others, "v * v", v);
  return WK_MAP(s, v->dtype, "v * (g / sqrt(squares))", v, g, squares);
}

/* Also gives the norms, in the sizes of `g` and the compute type. */
WK_OP2(weight_norm_interface, "_weight_norm_interface", "", (TENSOR, v), (TENSOR, g),
       (INT, dim, 0)) {
  unsigned others = ~(1U << wk_wrap_dim(s, dim, v->rank));
  if (!wk_check_float(s, v)) return WK_FAILED_PAIR;
  wk_tensor *norms = wk_sqrt(s, WK_SUM(s, wk_compute_dtype(v->dtype), others, "v * v", v));
  wk_tensor *gains = wk_parameter_as(s, g, "g", wk_sizes(norms));
  wk_tensor *out = wk_new(s, v->device, v->dtype, wk_sizes(v));
  WK_MAP_INTO(s, out, "v * (gains / norms)", v, gains, norms);
  return (wk_pair){out, wk_view(s, norms, wk_sizes(g))};
}

/* The gradients of `v` and `g`. */
WK_OP2(weight_norm_interface_backward, "_weight_norm_interface_backward", "", (TENSOR, grad_w),
       (TENSOR, saved_v), (TENSOR, saved_g), (TENSOR, saved_norms), (INT, dim)) {
  wk_tensor *v = saved_v;
  unsigned others = ~(1U << wk_wrap_dim(s, dim, v->rank));
  wk_check_has_sizes(s, grad_w, "grad_w", wk_sizes(v));
  wk_check_dtype(s, grad_w, "grad_w", v->dtype);
  if (!wk_check_float(s, v)) return WK_FAILED_PAIR;
  wk_tensor *dots = WK_SUM(s, wk_compute_dtype(v->dtype), others, "grad_w * v", grad_w, v);
  wk_tensor *g = wk_parameter_as(s, saved_g, "saved_g", wk_sizes(dots));
  wk_tensor *norms = wk_parameter_as(s, saved_norms, "saved_norms", wk_sizes(dots));
  wk_tensor *of_v = wk_new(s, v->device, v->dtype, wk_sizes(v));
  WK_MAP_INTO(s, of_v, "(grad_w - v * (dots / (norms * norms))) * (g / norms)", grad_w, v, dots,
              norms, g);
  wk_tensor *of_g = wk_new(s, v->device, saved_g->dtype, wk_sizes(dots));
  WK_MAP_INTO(s, of_g, "dots / norms", dots, norms);
  return (wk_pair){of_v, wk_view(s, of_g, wk_sizes(saved_g))};
}
