/* Softmax and layer normalization. Half types are computed in float32. */
#include "ops/ops.h"

#include <math.h>

static wk_tensor *softmax_as(wk_scope *s, wk_tensor *x, int64_t dim, wk_dtype dtype,
                             wk_softmax_form form) {
  int d = wk_wrap_dim(s, dim, x->rank);
  x = wk_cast(s, x, dtype);
  if (wk_numel(x) > 0) wk_check_float(s, x);
  return wk_prim_packed(s, wk_prim_softmax(s, x, d, form), dtype);
}

/* exp(self) / sum(exp(self)) along `dim`. With `half_to_float` a half type gives float32. */
WK_OP(softmax, "_softmax", "_softmax.out", (TENSOR, self), (INT, dim), (BOOL, half_to_float)) {
  return softmax_as(s, self, dim, half_to_float ? wk_compute_dtype(self->dtype) : self->dtype,
                    WK_SOFTMAX_PLAIN);
}

/* The logarithm of the softmax. */
WK_OP(log_softmax, "_log_softmax", "_log_softmax.out", (TENSOR, self), (INT, dim),
      (BOOL, half_to_float)) {
  return softmax_as(s, self, dim, half_to_float ? wk_compute_dtype(self->dtype) : self->dtype,
                    WK_SOFTMAX_LOG);
}

/* The softmax, but zeros where all the inputs are -inf. */
WK_OP(safe_softmax, "_safe_softmax", "", (TENSOR, self), (INT, dim), (DTYPE, dtype, None)) {
  return softmax_as(s, self, dim, dtype ? dtype : self->dtype, WK_SOFTMAX_SAFE);
}

static void check_parameter(wk_scope *s, const wk_tensor *x, const char *name, wk_dims sizes,
                            wk_dtype dtype) {
  if (!x || !wk_check_dtype(s, x, name, dtype) || wk_same_dims(wk_sizes(x), sizes)) return;
  wk_fail(s, WK_ERROR_VALUE, "expected `%s` to have sizes %s, got %s", name, wk_show(sizes).text,
          wk_show(wk_sizes(x)).text);
}

/* Normalizes over the last dimensions. Also gives the mean and 1 / sqrt(variance + eps). A half
 * input may have float32 parameters, and then its statistics are float32 too. */
WK_OP3(native_layer_norm, "native_layer_norm", "", (TENSOR, input), (DIMS, normalized_shape),
       (TENSOR, weight, None), (TENSOR, bias, None), (FLOAT, eps)) {
  int outer = input->rank - normalized_shape.count;
  if (normalized_shape.count == 0 || outer < 0 ||
      !wk_same_dims((wk_dims){input->sizes + outer, normalized_shape.count}, normalized_shape))
    wk_fail(s, WK_ERROR_VALUE, "expected the input's sizes to end in %s, got %s",
            wk_show(normalized_shape).text, wk_show(wk_sizes(input)).text);
  const wk_tensor *parameter = weight ? weight : bias;
  bool mixed = parameter && parameter->dtype == wk_compute_dtype(input->dtype);
  wk_dtype dtype = mixed ? parameter->dtype : input->dtype;
  check_parameter(s, weight, "weight", normalized_shape, dtype);
  check_parameter(s, bias, "bias", normalized_shape, dtype);
  if (!wk_check_float(s, input)) return WK_FAILED3;

  wk_shape shape = wk_shape_of(input);
  for (int d = outer; d < input->rank; d++)
    shape.sizes[d] = 1;
  wk_triple out = {wk_new(s, input->device, input->dtype, wk_sizes(input)),
                   wk_new(s, input->device, dtype, wk_shape_dims(&shape)),
                   wk_new(s, input->device, dtype, wk_shape_dims(&shape))};
  int64_t length = wk_product(normalized_shape);
  if (length == 0) {
    wk_zero_(s, out.second);
    wk_fill_(s, out.third, wk_float(s, NAN));
  }
  wk_prim_norm(s, out, input, length, weight, bias, eps);
  return out;
}
