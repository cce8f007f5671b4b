/* Resizing images of [batch, channels, sizes...]. With `align_corners` the first and last pixels
 * keep their middles, and otherwise their outer edges. A scale, if given, is the factor that led to
 * the size, and places the pixels. */
#include "ops/resize.h"

static wk_tensor *by_size_or_factors(wk_scope *s, wk_tensor *x, wk_filter filter, wk_dims sizes,
                                     bool aligns_corners, wk_scalars factors) {
  bool is_planar = filter > WK_LINEAR;
  wk_resizing how = {filter, is_planar ? 2 : (int)wk_lesser(wk_greater(x->rank - 2, 1), WK_AXES),
                     aligns_corners};
  if (sizes.count + factors.count != how.count || (sizes.count && factors.count))
    return wk_fail(s, WK_ERROR_VALUE, "expected either %d sizes or as many factors for sizes %s",
                   how.count, wk_show(wk_sizes(x)).text);
  int64_t scaled[WK_AXES];
  for (int i = 0; i < factors.count; i++) {
    how.factors[i] = factors.values[i];
    double size = (double)wk_size(x, i + 2) * wk_scalar_to_double(factors.values[i]);
    scaled[i] = size >= 1 && size < 0x1p53 ? (int64_t)size : 0;
  }
  return wk_resize(s, x, factors.count ? (wk_dims){scaled, how.count} : sizes, how);
}

/* To `output_size`, or by `scale_factors`. A pixel is the input's in which it starts. */
WK_OP(upsample_nearest, "~upsample_nearest1d.vec ~upsample_nearest2d.vec ~upsample_nearest3d.vec",
      "", (TENSOR, input), (DIMS, output_size, None), (SCALARS, scale_factors, None)) {
  return by_size_or_factors(s, input, WK_NEAREST, output_size, false, scale_factors);
}

/* The same by each pixel's middle. */
WK_OP(
    upsample_nearest_exact,
    "~_upsample_nearest_exact1d.vec ~_upsample_nearest_exact2d.vec ~_upsample_nearest_exact3d.vec",
    "", (TENSOR, input), (DIMS, output_size, None), (SCALARS, scale_factors, None)) {
  return by_size_or_factors(s, input, WK_NEAREST_EXACT, output_size, false, scale_factors);
}

/* The same with linear interpolation along each of one to three axes. */
WK_OP(upsample_linear, "~upsample_linear1d.vec ~upsample_bilinear2d.vec ~upsample_trilinear3d.vec",
      "", (TENSOR, input), (DIMS, output_size, None), (BOOL, align_corners),
      (SCALARS, scale_factors, None)) {
  return by_size_or_factors(s, input, WK_LINEAR, output_size, align_corners, scale_factors);
}

WK_OP(upsample_cubic, "~upsample_bicubic2d.vec", "", (TENSOR, input), (DIMS, output_size, None),
      (BOOL, align_corners), (SCALARS, scale_factors, None)) {
  return by_size_or_factors(s, input, WK_CUBIC, output_size, align_corners, scale_factors);
}

WK_OP(upsample_nearest1d, "upsample_nearest1d", "upsample_nearest1d.out", (TENSOR, self),
      (DIMS, output_size), (SCALAR, scales, None)) {
  return wk_resize(s, self, output_size, (wk_resizing){WK_NEAREST, 1, false, {scales}});
}

WK_OP(upsample_nearest2d, "upsample_nearest2d", "upsample_nearest2d.out", (TENSOR, self),
      (DIMS, output_size), (SCALAR, scales_h, None), (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size, (wk_resizing){WK_NEAREST, 2, false, {scales_h, scales_w}});
}

WK_OP(upsample_nearest3d, "upsample_nearest3d", "upsample_nearest3d.out", (TENSOR, self),
      (DIMS, output_size), (SCALAR, scales_d, None), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_NEAREST, 3, false, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_nearest_exact1d, "_upsample_nearest_exact1d", "_upsample_nearest_exact1d.out",
      (TENSOR, self), (DIMS, output_size), (SCALAR, scales, None)) {
  return wk_resize(s, self, output_size, (wk_resizing){WK_NEAREST_EXACT, 1, false, {scales}});
}

WK_OP(upsample_nearest_exact2d, "_upsample_nearest_exact2d", "_upsample_nearest_exact2d.out",
      (TENSOR, self), (DIMS, output_size), (SCALAR, scales_h, None), (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_NEAREST_EXACT, 2, false, {scales_h, scales_w}});
}

WK_OP(upsample_nearest_exact3d, "_upsample_nearest_exact3d", "_upsample_nearest_exact3d.out",
      (TENSOR, self), (DIMS, output_size), (SCALAR, scales_d, None), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_NEAREST_EXACT, 3, false, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_linear1d, "upsample_linear1d", "upsample_linear1d.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales, None)) {
  return wk_resize(s, self, output_size, (wk_resizing){WK_LINEAR, 1, align_corners, {scales}});
}

WK_OP(upsample_bilinear2d, "upsample_bilinear2d", "upsample_bilinear2d.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_LINEAR, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_trilinear3d, "upsample_trilinear3d", "upsample_trilinear3d.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_d, None),
      (SCALAR, scales_h, None), (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_LINEAR, 3, align_corners, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_bicubic2d, "upsample_bicubic2d", "upsample_bicubic2d.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_CUBIC, 2, align_corners, {scales_h, scales_w}});
}

/* Against aliasing, these widen their filters where the image shrinks. */
WK_OP(upsample_bilinear2d_aa, "_upsample_bilinear2d_aa", "_upsample_bilinear2d_aa.out",
      (TENSOR, self), (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_SMOOTH_LINEAR, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_bicubic2d_aa, "_upsample_bicubic2d_aa", "_upsample_bicubic2d_aa.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_SMOOTH_CUBIC, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_lanczos2d_aa, "_upsample_lanczos2d_aa", "_upsample_lanczos2d_aa.out", (TENSOR, self),
      (DIMS, output_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize(s, self, output_size,
                   (wk_resizing){WK_SMOOTH_LANCZOS, 2, align_corners, {scales_h, scales_w}});
}
