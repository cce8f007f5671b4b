/* Rounding to the levels of a quantized type and back, for training. A level is a number of steps
 * of `scale` from `zero_point`. The second result says where no level had to be clamped. */
#include "ops/notation.h"

static wk_pair through_levels(wk_scope *s, wk_tensor *x, wk_tensor *scale, wk_tensor *zero,
                              int64_t least, int64_t most) {
  if (least > most)
    wk_fail(s, WK_ERROR_VALUE, "expected `quant_min` <= `quant_max`, got %s",
            wk_show(WK_DIMS(least, most)).text);
  wk_check_float(s, x);
  wk_tensor *level = WK_MAP(s, wk_compute_dtype(x->dtype),
                            wk_is_integral(zero->dtype) ? "round(x * (1 / scale)) + zero"
                                                        : "round(x * (1 / scale) + zero)",
                            x, scale, zero);
  return (wk_pair){WK_MAP(s, x->dtype, "(fmin(fmax(level, least), most) - zero) * scale", level,
                          least, most, zero, scale),
                   WK_MAP(s, WK_BOOL, "level >= least && level <= most", level, least, most)};
}

WK_OP2(fake_quantize, "fake_quantize_per_tensor_affine_cachemask", "", (TENSOR, self),
       (FLOAT, scale), (INT, zero_point), (INT, quant_min), (INT, quant_max)) {
  if (zero_point < quant_min || zero_point > quant_max)
    wk_fail(s, WK_ERROR_VALUE, "expected `zero_point` among the levels, got %" PRId64, zero_point);
  return through_levels(s, self,
                        wk_full(s, WK_NO_DIMS, wk_scalar_float(scale), WK_FLOAT32, self->device),
                        wk_int(s, zero_point), quant_min, quant_max);
}

/* With tensors of one element each. Unless it is enabled, `self` passes as it is. */
WK_OP2(fake_quantize_tensor, "_fake_quantize_per_tensor_affine_cachemask_tensor_qparams", "",
       (TENSOR, self), (TENSOR, scale), (TENSOR, zero_point), (TENSOR, fake_quant_enabled),
       (INT, quant_min), (INT, quant_max)) {
  wk_tensor *zero = wk_cast(s, wk_reshape(s, zero_point, WK_NO_DIMS), WK_INT32);
  wk_pair out =
      through_levels(s, self, wk_reshape(s, scale, WK_NO_DIMS), zero, quant_min, quant_max);
  wk_tensor *is_off = wk_logical_not(s, wk_reshape(s, fake_quant_enabled, WK_NO_DIMS));
  return (wk_pair){wk_where(s, is_off, self, out.first), wk_logical_or(s, is_off, out.second)};
}

/* With a scale and a zero point for each place along `axis`. An integer zero point that is no
 * level is reported as a bad index is. */
WK_OP2(fake_quantize_channels, "fake_quantize_per_channel_affine_cachemask", "", (TENSOR, self),
       (TENSOR, scale), (TENSOR, zero_point), (INT, axis), (INT, quant_min), (INT, quant_max)) {
  int dim = wk_wrap_dim(s, axis, self->rank);
  wk_check_has_sizes(s, scale, "scale", WK_DIMS(wk_size(self, dim)));
  wk_check_has_sizes(s, zero_point, "zero_point", wk_sizes(scale));
  if (wk_is_integral(zero_point->dtype))
    WK_REQUIRE(s, WK_A_ZERO_POINT, "zero_point >= quant_min && zero_point <= quant_max", zero_point,
               quant_min, quant_max);
  wk_shape shape = {0};
  for (int d = dim; d < self->rank; d++)
    wk_shape_push(s, &shape, d == dim ? self->sizes[d] : 1);
  return through_levels(s, self, wk_reshape(s, scale, wk_shape_dims(&shape)),
                        wk_reshape(s, zero_point, wk_shape_dims(&shape)), quant_min, quant_max);
}
