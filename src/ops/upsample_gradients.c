/* The gradients of resized images. The arguments are those of the ops that resized them. */
#include "ops/resize.h"

WK_OP(upsample_nearest1d_backward, "upsample_nearest1d_backward",
      "upsample_nearest1d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_NEAREST, 1, false, {scales}});
}

WK_OP(upsample_nearest2d_backward, "upsample_nearest2d_backward",
      "upsample_nearest2d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales_h, None), (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_NEAREST, 2, false, {scales_h, scales_w}});
}

WK_OP(upsample_nearest3d_backward, "upsample_nearest3d_backward",
      "upsample_nearest3d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales_d, None), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_NEAREST, 3, false, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_nearest_exact1d_backward, "_upsample_nearest_exact1d_backward",
      "_upsample_nearest_exact1d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_NEAREST_EXACT, 1, false, {scales}});
}

WK_OP(upsample_nearest_exact2d_backward, "_upsample_nearest_exact2d_backward",
      "_upsample_nearest_exact2d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales_h, None), (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_NEAREST_EXACT, 2, false, {scales_h, scales_w}});
}

WK_OP(upsample_nearest_exact3d_backward, "_upsample_nearest_exact3d_backward",
      "_upsample_nearest_exact3d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (SCALAR, scales_d, None), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(
      s, grad_output, output_size, input_size,
      (wk_resizing){WK_NEAREST_EXACT, 3, false, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_linear1d_backward, "upsample_linear1d_backward",
      "upsample_linear1d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_LINEAR, 1, align_corners, {scales}});
}

WK_OP(upsample_bilinear2d_backward, "upsample_bilinear2d_backward",
      "upsample_bilinear2d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_LINEAR, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_trilinear3d_backward, "upsample_trilinear3d_backward",
      "upsample_trilinear3d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_d, None), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(
      s, grad_output, output_size, input_size,
      (wk_resizing){WK_LINEAR, 3, align_corners, {scales_d, scales_h, scales_w}});
}

WK_OP(upsample_bicubic2d_backward, "upsample_bicubic2d_backward",
      "upsample_bicubic2d_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_CUBIC, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_bilinear2d_aa_backward, "_upsample_bilinear2d_aa_backward",
      "_upsample_bilinear2d_aa_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_SMOOTH_LINEAR, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_bicubic2d_aa_backward, "_upsample_bicubic2d_aa_backward",
      "_upsample_bicubic2d_aa_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(s, grad_output, output_size, input_size,
                           (wk_resizing){WK_SMOOTH_CUBIC, 2, align_corners, {scales_h, scales_w}});
}

WK_OP(upsample_lanczos2d_aa_backward, "_upsample_lanczos2d_aa_backward",
      "_upsample_lanczos2d_aa_backward.grad_input", (TENSOR, grad_output), (DIMS, output_size),
      (DIMS, input_size), (BOOL, align_corners), (SCALAR, scales_h, None),
      (SCALAR, scales_w, None)) {
  return wk_resize_adjoint(
      s, grad_output, output_size, input_size,
      (wk_resizing){WK_SMOOTH_LANCZOS, 2, align_corners, {scales_h, scales_w}});
}
