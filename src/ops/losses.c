/* Losses that compare element with element, and their gradients. A `reduction` is 0 for none, 1 for
 * the mean and 2 for the sum. */
#include "ops/losses.h"

double wk_loss_share(wk_scope *s, int64_t reduction, int64_t count) {
  if (reduction < WK_EACH_LOSS || reduction > WK_TOTAL_LOSS)
    wk_fail(s, WK_ERROR_VALUE, "`reduction` must be 0, 1 or 2, got %" PRId64, reduction);
  return reduction == WK_MEAN_LOSS ? 1 / (double)count : 1;
}

wk_tensor *wk_reduce_losses(wk_scope *s, wk_tensor *losses, int64_t reduction, wk_dtype dtype) {
  wk_loss_share(s, reduction, 1);
  if (reduction != WK_EACH_LOSS)
    losses =
        (reduction == WK_MEAN_LOSS ? wk_mean : wk_sum)(s, losses, WK_NO_DIMS, false, WK_DTYPE_NONE);
  return wk_cast(s, losses, dtype);
}

WK_OP(mse_loss, "mse_loss", "mse_loss.out", (TENSOR, self), (TENSOR, target), (INT, reduction, 1)) {
  wk_dtype dtype = wk_real_type(s, self, target);
  wk_tensor *losses =
      WK_MAP(s, wk_compute_dtype(dtype), "(self - target) * (self - target)", self, target);
  return wk_reduce_losses(s, losses, reduction, dtype);
}

WK_OP(mse_loss_backward, "mse_loss_backward", "mse_loss_backward.grad_input", (TENSOR, grad_output),
      (TENSOR, self), (TENSOR, target), (INT, reduction)) {
  double share = 2 * wk_loss_share(s, reduction, wk_numel(self));
  return WK_MAP_RESULT(s, wk_real_type(s, self, target), "share * (self - target) * grad_output",
                       grad_output, self, target, share);
}

/* Square within `bend` of the target, and beyond it straight with the given slope. */
static wk_tensor *bent_loss(wk_scope *s, wk_tensor *x, wk_tensor *y, int64_t reduction, double bend,
                            double slope) {
  wk_dtype dtype = wk_real_type(s, x, y);
  wk_tensor *losses = WK_MAP(
      s, wk_compute_dtype(dtype),
      "slope * (abs(x - y) < bend ? 0.5 * (x - y) * (x - y) / bend : abs(x - y) - 0.5 * bend)", x,
      y, bend, slope);
  return wk_reduce_losses(s, losses, reduction, dtype);
}

static wk_tensor *bent_loss_backward(wk_scope *s, wk_tensor *grad, wk_tensor *x, wk_tensor *y,
                                     int64_t reduction, double bend, double slope) {
  slope *= wk_loss_share(s, reduction, wk_numel(x));
  return WK_MAP_RESULT(s, wk_real_type(s, x, y),
                       "slope * grad * (abs(x - y) >= bend ? sign(x - y) : (x - y) / bend)", grad,
                       x, y, bend, slope);
}

WK_OP(smooth_l1_loss, "smooth_l1_loss", "smooth_l1_loss.out", (TENSOR, self), (TENSOR, target),
      (INT, reduction, 1), (FLOAT, beta, 1)) {
  if (!(beta >= 0)) return wk_fail(s, WK_ERROR_VALUE, "`beta` must not be negative, got %g", beta);
  return bent_loss(s, self, target, reduction, beta, 1);
}

WK_OP(smooth_l1_loss_backward, "smooth_l1_loss_backward", "smooth_l1_loss_backward.grad_input",
      (TENSOR, grad_output), (TENSOR, self), (TENSOR, target), (INT, reduction), (FLOAT, beta)) {
  return bent_loss_backward(s, grad_output, self, target, reduction, beta, 1);
}

WK_OP(huber_loss, "huber_loss", "huber_loss.out", (TENSOR, self), (TENSOR, target),
      (INT, reduction, 1), (FLOAT, delta, 1)) {
  if (!(delta > 0)) return wk_fail(s, WK_ERROR_VALUE, "`delta` must be positive, got %g", delta);
  return bent_loss(s, self, target, reduction, delta, delta);
}

WK_OP(huber_loss_backward, "huber_loss_backward", "huber_loss_backward.out", (TENSOR, grad_output),
      (TENSOR, self), (TENSOR, target), (INT, reduction), (FLOAT, delta)) {
  return bent_loss_backward(s, grad_output, self, target, reduction, delta, delta);
}

/* Logarithms stop at -100. A probability outside 0 to 1 is reported as a bad index is. */
WK_OP(binary_cross_entropy, "binary_cross_entropy", "binary_cross_entropy.out", (TENSOR, self),
      (TENSOR, target), (TENSOR, weight, None), (INT, reduction, 1)) {
  wk_check_float(s, self);
  wk_check_dtype(s, target, "target", self->dtype);
  wk_tensor *p = self;
  wk_tensor *y = wk_reshape(s, target, wk_sizes(self));
  WK_REQUIRE(s, WK_A_PROBABILITY, "p >= 0 && p <= 1 && y >= 0 && y <= 1", p, y);
  weight = wk_given_or(s, weight, 1);
  wk_tensor *losses = wk_new(s, self->device, wk_compute_dtype(self->dtype), wk_sizes(self));
  double least = -100;
  WK_MAP_INTO(s, losses,
              "weight * ((y - 1) * maximum(log1p(-p), least) - y * maximum(log(p), least))", p, y,
              weight, least);
  return wk_reduce_losses(s, losses, reduction, self->dtype);
}

WK_OP(binary_cross_entropy_backward, "binary_cross_entropy_backward",
      "binary_cross_entropy_backward.grad_input", (TENSOR, grad_output), (TENSOR, self),
      (TENSOR, target), (TENSOR, weight, None), (INT, reduction, 1)) {
  double share = wk_loss_share(s, reduction, wk_numel(self));
  double least = 1e-12F;
  wk_tensor *p = self;
  wk_tensor *y = wk_reshape(s, target, wk_sizes(self));
  weight = wk_given_or(s, weight, 1);
  return WK_MAP_RESULT(s, wk_real_type(s, self, NULL),
                       "grad_output * (p - y) / maximum((1 - p) * p, least) * weight * share",
                       grad_output, p, y, weight, share, least);
}
