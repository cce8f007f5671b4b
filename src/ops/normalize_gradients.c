/* The gradients of the normalizations: of the input, the weight and the bias, each NULL unless
 * `output_mask` asks for it. Statistics may have the input's dtype or its compute type. */
#include "ops/format.h"
#include "ops/normalize.h"

static bool check_gradient(wk_scope *s, const wk_tensor *grad, const wk_tensor *input,
                           wk_dims output_mask, int flags) {
  wk_check_float(s, input);
  wk_check_has_sizes(s, grad, "grad_out", wk_sizes(input));
  wk_check_dtype(s, grad, "grad_out", input->dtype);
  return wk_check_flags(s, output_mask, flags);
}

/* `sums` as the gradient of a parameter, if that is wanted. */
static wk_tensor *of_parameter(wk_scope *s, bool is_wanted, wk_tensor *sums, wk_dtype dtype,
                               wk_dims sizes) {
  return is_wanted ? wk_view(s, wk_prim_packed(s, sums, dtype), sizes) : NULL;
}

/* Of a layer norm, or of an RMS norm if there is no mean. */
static wk_triple row_gradients(wk_scope *s, wk_tensor *grad, wk_tensor *x, wk_dims sizes,
                               wk_normalization how, const bool *wanted) {
  unsigned dims = wk_last_dims(s, x, sizes);
  wk_shape each_row = wk_shape_of(x);
  for (int d = 0; d < x->rank; d++)
    if (dims >> d & 1) each_row.sizes[d] = 1;
  wk_tensor *mean = wk_parameter_as(s, how.mean, "mean", wk_shape_dims(&each_row));
  wk_tensor *scale = wk_parameter_as(s, how.spread, "rstd", wk_shape_dims(&each_row));
  wk_check_has_sizes(s, how.weight, "weight", sizes);
  wk_check_has_sizes(s, how.bias, "bias", sizes);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  wk_dtype compute = wk_compute_dtype(x->dtype);
  wk_triple out = {NULL, NULL, NULL};
  how.length = wk_product(sizes);
  if (wanted[0]) out.first = wk_prim_row_gradient(s, grad, x, WK_OF_NORM, how);
  if (!mean && wanted[1])
    out.second = wk_view(
        s, WK_SUM(s, how.parameter_dtype, ~dims, "grad * x * scale", grad, x, scale), sizes);
  if (!mean || (!wanted[1] && !wanted[2])) return out;
  wk_pair sums =
      WK_SUMS(s, compute, ~dims, "grad * (x - mean) * scale", "grad", grad, x, mean, scale);
  out.second = of_parameter(s, wanted[1], sums.first, how.parameter_dtype, sizes);
  out.third = of_parameter(s, wanted[2], sums.second, how.parameter_dtype, sizes);
  return out;
}

WK_OP3(native_layer_norm_backward, "native_layer_norm_backward", "", (TENSOR, grad_out),
       (TENSOR, input), (DIMS, normalized_shape), (TENSOR, mean), (TENSOR, rstd),
       (TENSOR, weight, None), (TENSOR, bias, None), (DIMS, output_mask)) {
  if (!check_gradient(s, grad_out, input, output_mask, 3)) return WK_FAILED_TRIPLE;
  wk_normalization how = {WK_NORM_LAYER, .weight = weight, .bias = bias, .mean = mean,
                          .spread = rstd};
  how.parameter_dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight, bias));
  const int64_t *flags = output_mask.values;
  return row_gradients(s, grad_out, input, normalized_shape, how,
                       (bool[]){flags[0], flags[1], flags[2]});
}

WK_OP2(fused_rms_norm_backward, "_fused_rms_norm_backward", "", (TENSOR, grad_out), (TENSOR, input),
       (DIMS, normalized_shape), (TENSOR, rstd), (TENSOR, weight, None), (DIMS, output_mask)) {
  if (!check_gradient(s, grad_out, input, output_mask, 2)) return WK_FAILED_PAIR;
  wk_normalization how = {WK_NORM_RMS, .weight = weight, .spread = rstd};
  how.parameter_dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight));
  wk_triple out = row_gradients(s, grad_out, input, normalized_shape, how,
                                (bool[]){output_mask.values[0], output_mask.values[1], false});
  return (wk_pair){out.first, out.second};
}

/* In training it takes the saved statistics, and otherwise the running ones. */
WK_OP3(native_batch_norm_backward, "native_batch_norm_backward", "", (TENSOR, grad_out),
       (TENSOR, input), (TENSOR, weight, None), (TENSOR, running_mean, None),
       (TENSOR, running_var, None), (TENSOR, save_mean, None), (TENSOR, save_invstd, None),
       (BOOL, train), (FLOAT, eps), (DIMS, output_mask)) {
  check_gradient(s, grad_out, input, output_mask, 3);
  wk_wrap_dim(s, 1, input->rank);
  wk_dtype dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight, running_mean, running_var));
  wk_dtype compute = wk_compute_dtype(input->dtype);
  wk_shape shape = wk_shape_of(input);
  for (int d = 0; d < shape.rank; d++)
    if (d != 1) shape.sizes[d] = 1;
  wk_dims each = wk_shape_dims(&shape);
  wk_tensor *mean = wk_parameter_as(s, train ? save_mean : running_mean, "mean", each);
  wk_tensor *spread = wk_parameter_as(s, train ? save_invstd : running_var, "variance", each);
  weight = wk_given_or(s, wk_parameter_as(s, weight, "weight", each), 1);
  if (!mean || !spread)
    wk_fail(s, WK_ERROR_VALUE, "the %s statistics must be given", train ? "saved" : "running");
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  if (!train) spread = WK_MAP(s, compute, "rsqrt(spread + eps)", spread, eps);

  const int64_t *wanted = output_mask.values;
  wk_tensor *total = NULL;
  wk_tensor *dot = NULL;
  if (train || wanted[1] || wanted[2]) {
    wk_pair sums = WK_SUMS(s, compute, ~2U, "grad_out", "grad_out * (input - mean) * spread",
                           grad_out, input, mean, spread);
    total = wk_prim_packed(s, sums.first, compute);
    dot = wk_prim_packed(s, sums.second, compute);
  }
  wk_triple out = {NULL, of_parameter(s, wanted[1], dot, dtype, WK_DIMS(input->sizes[1])),
                   of_parameter(s, wanted[2], total, dtype, WK_DIMS(input->sizes[1]))};
  if (!wanted[0]) return out;
  out.first =
      wk_new_in_format(s, input->device, input->dtype, wk_sizes(input), wk_suggested_format(input));
  wk_tensor *scale = WK_MAP(s, compute, "spread * weight", spread, weight);
  if (!train) {
    WK_MAP_INTO(s, out.first, "grad_out * scale", grad_out, scale);
    return out;
  }
  double share = 1 / (double)(input->sizes[0] * wk_places_of(input));
  wk_tensor *slope = WK_MAP(s, compute, "dot * spread", dot, spread);
  WK_MAP_INTO(s, out.first, "(grad_out - (total + (input - mean) * slope) * share) * scale",
              grad_out, total, input, mean, slope, share, scale);
  return out;
}

/* The same for wk_batch_norm_with_update(), whose `save_var` is 1 / sqrt(variance + eps). */
WK_OP3(batch_norm_backward, "batch_norm_backward", "", (TENSOR, grad_out), (TENSOR, input),
       (TENSOR, weight, None), (TENSOR, running_mean, None), (TENSOR, running_var, None),
       (TENSOR, save_mean, None), (TENSOR, save_var, None), (BOOL, update), (FLOAT, eps),
       (DIMS, output_mask), (TENSOR, reserve, None)) {
  return wk_native_batch_norm_backward(s, grad_out, input, weight, running_mean, running_var,
                                       save_mean, save_var, update, eps, output_mask);
}

WK_OP3(native_group_norm_backward, "native_group_norm_backward", "", (TENSOR, grad_out),
       (TENSOR, input), (TENSOR, mean), (TENSOR, rstd), (TENSOR, weight, None), (INT, N), (INT, C),
       (INT, HxW), (INT, group), (DIMS, output_mask)) {
  check_gradient(s, grad_out, input, output_mask, 3);
  wk_check_planes(s, input, WK_DIMS(N, C, HxW));
  wk_dtype dtype = wk_parameter_dtype(s, input, WK_TENSORS(weight ? weight : mean));
  if (!wk_check_groups(s, input, group) || !wk_check_sizes(s, WK_DIMS(N, group)))
    return WK_FAILED_TRIPLE;
  mean = wk_parameter_as(s, mean, "mean", WK_DIMS(N, group, 1, 1));
  rstd = wk_parameter_as(s, rstd, "rstd", WK_DIMS(N, group, 1, 1));
  weight = wk_given_or(s, wk_parameter_as(s, weight, "weight", WK_DIMS(group, C / group, 1)), 1);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  wk_dtype compute = wk_compute_dtype(input->dtype);
  wk_format format = wk_suggested_format(input);
  wk_tensor *x = wk_in_groups(s, wk_in_format(s, input, format), format, group);
  wk_tensor *grad = wk_in_groups(s, wk_in_format(s, grad_out, format), format, group);

  wk_pair sums =
      WK_SUMS(s, compute, 1U << 3, "grad", "grad * (x - mean) * rstd", grad, x, mean, rstd);
  wk_tensor *total = sums.first;
  wk_tensor *dot = sums.second;
  const int64_t *wanted = output_mask.values;
  wk_triple out = {NULL, NULL, NULL};
  if (wanted[1]) out.second = wk_view(s, WK_SUM(s, dtype, 1, "dot", dot), WK_DIMS(C));
  if (wanted[2]) out.third = wk_view(s, WK_SUM(s, dtype, 1, "total", total), WK_DIMS(C));
  if (!wanted[0]) return out;

  double share = (double)group / (double)(C * HxW);
  wk_tensor *shift = WK_SUM(s, compute, 1U << 2, "total * weight * share", total, weight, share);
  wk_tensor *slope =
      WK_SUM(s, compute, 1U << 2, "dot * weight * rstd * share", dot, weight, rstd, share);
  out.first = wk_new_in_format(s, input->device, input->dtype, wk_sizes(input), format);
  WK_MAP_INTO(s, wk_in_groups(s, out.first, format, group),
              "(grad * weight - shift - (x - mean) * slope) * rstd", grad, weight, shift, x, mean,
              slope, rstd);
  return out;
}
