/* Normalization over the last dimensions. Half types are computed in float32, and a half input may
 * have float32 parameters. */
#include "ops/normalize.h"
#include "ops/format.h"

#include <math.h>

wk_dtype wk_parameter_dtype(wk_scope *s, const wk_tensor *input, wk_tensors parameters) {
  wk_dtype dtype = WK_DTYPE_NONE;
  for (int i = 0; i < parameters.count; i++) {
    const wk_tensor *x = parameters.values[i];
    if (!x) continue;
    if (!dtype) dtype = x->dtype == wk_compute_dtype(input->dtype) ? x->dtype : input->dtype;
    if (x->dtype != dtype)
      wk_fail(s, WK_ERROR_TYPE, "expected the parameters of a %s input to be %s, but one is %s",
              wk_dtype_name(input->dtype), wk_dtype_name(dtype), wk_dtype_name(x->dtype));
  }
  wk_check_float(s, input);
  return dtype ? dtype : input->dtype;
}

wk_tensor *wk_parameter_as(wk_scope *s, wk_tensor *x, const char *name, wk_dims sizes) {
  if (!x) return NULL;
  if (wk_numel(x) != wk_product(sizes))
    return wk_fail(s, WK_ERROR_VALUE, "expected `%s` to have %" PRId64 " values, got sizes %s",
                   name, wk_product(sizes), wk_show(wk_sizes(x)).text);
  return wk_check_float(s, x) ? wk_reshape(s, x, sizes) : wk_poison;
}

unsigned wk_last_dims(wk_scope *s, const wk_tensor *input, wk_dims sizes) {
  int outer = input->rank - sizes.count;
  if (sizes.count == 0 || outer < 0 ||
      !wk_same_dims((wk_dims){input->sizes + outer, sizes.count}, sizes))
    wk_fail(s, WK_ERROR_VALUE, "expected the input's sizes to end in %s, got %s",
            wk_show(sizes).text, wk_show(wk_sizes(input)).text);
  return wk_ok(s) ? (1U << input->rank) - (1U << outer) : 0;
}

static wk_tensor *normalize_rows(wk_scope *s, wk_tensor *input, wk_dims sizes,
                                 wk_normalization how) {
  wk_check_has_sizes(s, how.weight, "weight", sizes);
  wk_check_has_sizes(s, how.bias, "bias", sizes);
  if (!wk_ok(s)) return wk_poison;
  how.length = wk_product(sizes);
  how.run = 1;
  wk_tensor *out = wk_new(s, input->device, input->dtype, wk_sizes(input));
  wk_prim_norm(s, out, wk_prim_packed(s, input, input->dtype), how);
  return out;
}

/* (input - mean) / sqrt(variance + eps) * weight + bias. `cudnn_enable` is ignored. */
WK_OP(layer_norm, "layer_norm", "", (TENSOR, input), (DIMS, normalized_shape),
      (TENSOR, weight, None), (TENSOR, bias, None), (FLOAT, eps, 1e-05),
      (BOOL, cudnn_enable, True)) {
  wk_last_dims(s, input, normalized_shape);
  wk_normalization how = {WK_NORM_LAYER, .weight = weight, .bias = bias, .epsilon = eps};
  how.parameter_dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight, bias));
  return normalize_rows(s, input, normalized_shape, how);
}

/* Also gives the mean and 1 / sqrt(variance + eps), in the compute type. */
WK_OP3(native_layer_norm, "native_layer_norm", "", (TENSOR, input), (DIMS, normalized_shape),
       (TENSOR, weight, None), (TENSOR, bias, None), (FLOAT, eps)) {
  unsigned dims = wk_last_dims(s, input, normalized_shape);
  wk_normalization how = {WK_NORM_LAYER, .weight = weight, .bias = bias, .epsilon = eps};
  how.parameter_dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight, bias));
  how.mean = wk_new_reduced(s, input, dims, wk_compute_dtype(input->dtype));
  how.spread = wk_new_reduced(s, input, dims, wk_compute_dtype(input->dtype));
  if (wk_numel(input) == 0) {
    wk_zero_(s, how.mean);
    wk_fill_(s, how.spread, wk_float(s, NAN));
  }
  return (wk_triple){normalize_rows(s, input, normalized_shape, how), how.mean, how.spread};
}

/* As in ATen, a complex number is squared, and not its size. */
static wk_pair plain_rms_norm(wk_scope *s, wk_tensor *input, unsigned dims, wk_tensor *weight,
                              double epsilon) {
  wk_tensor *x = wk_prim_packed(s, input, input->dtype);
  wk_tensor *mean = wk_new_reduced(s, x, dims, x->dtype);
  wk_prim_reduce(s, mean, wk_mul(s, x, x), dims, wk_fold_of(WK_F_add, x->dtype), true);
  wk_tensor *scale = wk_rsqrt(s, wk_add(s, mean, wk_float(s, epsilon), WK_ONE));
  wk_tensor *y = wk_mul(s, x, scale);
  return (wk_pair){wk_cast(s, weight ? wk_mul(s, y, weight) : y, input->dtype), scale};
}

/* Also gives each row's scale, if `keeps_scale`. */
static wk_pair normalize_by_rms(wk_scope *s, wk_tensor *input, wk_dims sizes, wk_tensor *weight,
                                wk_scalar eps, bool keeps_scale) {
  unsigned dims = wk_last_dims(s, input, sizes);
  wk_dtype compute = wk_compute_dtype(input->dtype);
  double epsilon = eps.dtype ? wk_scalar_to_double(eps) : wk_epsilon_of(compute);
  if (wk_is_complex(compute)) {
    wk_check_has_sizes(s, weight, "weight", sizes);
    return plain_rms_norm(s, input, dims, weight, epsilon);
  }
  wk_check_float(s, input);
  wk_normalization how = {WK_NORM_RMS, .weight = weight, .epsilon = epsilon};
  how.parameter_dtype = !weight || weight->dtype == input->dtype ? input->dtype : compute;
  if (keeps_scale) how.spread = wk_new_reduced(s, input, dims, compute);
  if (keeps_scale && wk_numel(input) == 0) wk_fill_(s, how.spread, wk_float(s, NAN));
  wk_tensor *out = normalize_rows(s, input, sizes, how);
  return wk_ok(s) ? (wk_pair){wk_in_format(s, out, wk_suggested_format(input)), how.spread}
                  : WK_FAILED_PAIR;
}

/* input / sqrt(mean(input ** 2) + eps) * weight. If None, `eps` is that of the compute type. */
WK_OP(rms_norm, "rms_norm", "", (TENSOR, input), (DIMS, normalized_shape), (TENSOR, weight, None),
      (SCALAR, eps, None)) {
  return normalize_by_rms(s, input, normalized_shape, weight, eps, false).first;
}

/* Also gives 1 / sqrt(mean(input ** 2) + eps), in the compute type. */
WK_OP2(fused_rms_norm, "_fused_rms_norm", "", (TENSOR, input), (DIMS, normalized_shape),
       (TENSOR, weight, None), (SCALAR, eps, None)) {
  return normalize_by_rms(s, input, normalized_shape, weight, eps, true);
}
