/* Losses of scores [batch, classes, ...] or [classes] against the numbers of classes, and their
 * gradients. A class out of range is reported as a bad index is. */
#include "ops/along.h"
#include "ops/losses.h"

/* Each sample's class and its weight, with a dimension of 1 in the place of the classes. */
typedef struct labels {
  int dim;
  wk_tensor *classes, *weights;
  wk_tensor *counts; /* false for a sample that is ignored */
} labels;

static labels labels_of(wk_scope *s, wk_tensor *scores, wk_tensor *target, wk_tensor *weight,
                        wk_scalar ignored, wk_status fault) {
  labels l = {scores->rank > 1, wk_poison, wk_poison, wk_poison};
  wk_shape shape = wk_shape_of(scores);
  shape.sizes[l.dim] = 1;
  wk_tensor *samples = wk_only_dims(s, scores, ~(1U << l.dim));
  if (target->rank > 1 || wk_numel(target) != 1 || wk_numel(samples) != 1)
    wk_check_has_sizes(s, target, "target", wk_sizes(samples));
  if (target->dtype != WK_UINT8) wk_check_dtype(s, target, "target", WK_INT64);
  if (weight) wk_check_dtype(s, weight, "weight", scores->dtype);
  wk_check_has_sizes(s, weight, "weight", WK_DIMS(wk_size(scores, l.dim)));
  if (!wk_check_float(s, scores)) return l;

  target = wk_reshape(s, target, wk_shape_dims(&shape));
  l.counts =
      ignored.dtype ? WK_MAP(s, WK_BOOL, "target != ignored", target, ignored) : wk_int(s, 1);
  wk_tensor *counts = l.counts;
  l.classes = WK_MAP(s, WK_INT64, "counts ? target : 0", counts, target);
  l.weights = weight ? wk_new(s, weight->device, weight->dtype, wk_sizes(target)) : wk_int(s, 1);
  if (weight)
    wk_move_along(s, WK_GATHER, wk_flatten(s, l.weights, 0, -1), weight, 0,
                  wk_flatten(s, l.classes, 0, -1), fault);
  return l;
}

static wk_tensor *own_scores(wk_scope *s, wk_tensor *scores, const labels *l, wk_status fault) {
  wk_tensor *own = wk_new(s, scores->device, scores->dtype, wk_sizes(l->classes));
  wk_move_along(s, WK_GATHER, own, scores, l->dim, l->classes, fault);
  return own;
}

/* The gradient of reduced losses, or of each, so that it broadcasts over the classes. */
static wk_tensor *for_each_sample(wk_scope *s, wk_tensor *grad, const wk_tensor *samples,
                                  int64_t reduction) {
  return wk_reshape(s, grad, reduction == WK_EACH_LOSS ? wk_sizes(samples) : WK_NO_DIMS);
}

static labels likelihood_labels(wk_scope *s, wk_tensor *scores, wk_tensor *target,
                                wk_tensor *weight, int64_t ignored) {
  if (scores->rank == 0 || (scores->rank > 2 && scores->rank != 4))
    wk_fail(s, WK_ERROR_VALUE, "expected scores of 1, 2 or 4 dimensions, got sizes %s",
            wk_show(wk_sizes(scores)).text);
  return labels_of(s, scores, target, weight, wk_scalar_int(ignored), WK_ERROR_INDEX);
}

static wk_tensor *sum_of_weights(wk_scope *s, const labels *l, wk_dtype dtype) {
  wk_tensor *counts = l->counts;
  wk_tensor *weight = l->weights;
  return wk_sum(s, WK_MAP(s, dtype, "counts ? weight : 0", counts, weight), WK_NO_DIMS, false,
                dtype);
}

/* Minus each sample's score for its class, times that class's weight; and the sum of the weights,
 * by which a mean divides. */
WK_OP2(nll_loss_forward, "nll_loss_forward nll_loss2d_forward",
       "nll_loss_forward.output nll_loss2d_forward.output", (TENSOR, self), (TENSOR, target),
       (TENSOR, weight, None), (INT, reduction), (INT, ignore_index)) {
  labels l = likelihood_labels(s, self, target, weight, ignore_index);
  wk_dtype compute = wk_compute_dtype(self->dtype);
  wk_tensor *own = own_scores(s, self, &l, WK_ERROR_INDEX);
  wk_tensor *counts = l.counts;
  weight = l.weights;
  wk_tensor *losses = WK_MAP(s, compute, "counts ? -own * weight : 0", counts, own, weight);
  losses = wk_select(s, losses, l.dim, 0);
  wk_tensor *total = reduction == WK_EACH_LOSS && self->rank > 1
                         ? wk_zeros(s, WK_NO_DIMS, compute, self->device)
                         : sum_of_weights(s, &l, compute);
  if (reduction == WK_MEAN_LOSS) {
    losses = wk_div(s, wk_sum(s, losses, WK_NO_DIMS, false, compute), total);
    reduction = WK_EACH_LOSS;
  }
  return (wk_pair){wk_reduce_losses(s, losses, reduction, self->dtype),
                   wk_cast(s, total, self->dtype)};
}

/* In float16 the saved sum of the weights may have overflowed, and is then worked out again. */
static wk_tensor *divisor_of_mean(wk_scope *s, const labels *l, wk_tensor *saved) {
  saved = wk_reshape(s, saved, WK_NO_DIMS);
  bool may_be_large =
      l->weights->device || (double)wk_numel(l->classes) > wk_dtypes[WK_FLOAT16].highest;
  if (saved->dtype != WK_FLOAT16 || !may_be_large) return saved;
  wk_tensor *whole = sum_of_weights(s, l, WK_FLOAT32);
  return WK_MAP(s, WK_FLOAT32, "isinf(saved) ? whole : saved", saved, whole);
}

WK_OP(nll_loss_backward, "nll_loss_backward nll_loss2d_backward",
      "nll_loss_backward.grad_input nll_loss2d_backward.grad_input", (TENSOR, grad_output),
      (TENSOR, self), (TENSOR, target), (TENSOR, weight, None), (INT, reduction),
      (INT, ignore_index), (TENSOR, total_weight)) {
  labels l = likelihood_labels(s, self, target, weight, ignore_index);
  wk_tensor *grad = for_each_sample(s, grad_output, l.classes, reduction);
  wk_tensor *total =
      reduction == WK_MEAN_LOSS ? divisor_of_mean(s, &l, total_weight) : wk_int(s, 1);
  wk_tensor *counts = l.counts;
  weight = l.weights;
  grad = WK_MAP(s, self->dtype, "counts ? -grad / total * weight : 0", counts, grad, total, weight);
  wk_tensor *out = wk_zeros(s, wk_sizes(self), self->dtype, self->device);
  wk_move_along(s, WK_SCATTER, grad, out, l.dim, l.classes, WK_ERROR_INDEX);
  return out;
}

/* As [batch, classes]. */
static wk_tensor *score_matrix(wk_scope *s, wk_tensor *scores) {
  if (scores->rank > 2 || wk_size(scores, -1) == 0)
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected scores for some classes, and at most a batch, got %s",
                   wk_show(wk_sizes(scores)).text);
  wk_check_float(s, scores);
  return wk_reshape(s, scores, WK_DIMS(wk_size(scores, -2), wk_size(scores, -1)));
}

/* By how much each other class comes too near to a sample's own, or 0. */
static wk_tensor *shortfalls(wk_scope *s, wk_tensor *x, const labels *l, wk_scalar p,
                             wk_scalar margin) {
  if (!wk_scalar_equals(p, 1) && !wk_scalar_equals(p, 2))
    return wk_fail(s, WK_ERROR_VALUE, "`p` must be 1 or 2, got %g", wk_scalar_to_double(p));
  wk_tensor *own = own_scores(s, x, l, WK_ERROR_VALUE);
  wk_tensor *each = wk_counting_along(s, wk_size(x, 1), 1);
  wk_tensor *label = l->classes;
  return WK_MAP(s, wk_compute_dtype(x->dtype), "each == label ? 0 : fmax(margin - own + x, 0)",
                each, label, margin, own, x);
}

/* The mean over the classes of max(0, margin - own score + other score) ** p. */
WK_OP(multi_margin_loss, "multi_margin_loss", "multi_margin_loss.out", (TENSOR, self),
      (TENSOR, target), (SCALAR, p, 1), (SCALAR, margin, 1), (TENSOR, weight, None),
      (INT, reduction, 1)) {
  wk_tensor *x = score_matrix(s, self);
  labels l = labels_of(s, x, target, weight, WK_NO_SCALAR, WK_ERROR_VALUE);
  wk_tensor *lack = shortfalls(s, x, &l, p, margin);
  weight = l.weights;
  lack = WK_MAP(s, lack->dtype, "(p == 1 ? lack : lack * lack) * weight", p, lack, weight);
  wk_tensor *losses = wk_mean(s, lack, WK_DIMS(1), false, WK_DTYPE_NONE);
  return wk_reduce_losses(s, wk_reshape(s, losses, wk_sizes(target)), reduction, self->dtype);
}

WK_OP(multi_margin_loss_backward, "multi_margin_loss_backward",
      "multi_margin_loss_backward.grad_input", (TENSOR, grad_output), (TENSOR, self),
      (TENSOR, target), (SCALAR, p), (SCALAR, margin), (TENSOR, weight, None),
      (INT, reduction, 1)) {
  wk_tensor *x = score_matrix(s, self);
  labels l = labels_of(s, x, target, weight, WK_NO_SCALAR, WK_ERROR_VALUE);
  wk_tensor *lack = shortfalls(s, x, &l, p, margin);
  wk_tensor *grad = for_each_sample(s, grad_output, l.classes, reduction);
  double share = wk_loss_share(s, reduction, wk_size(x, 0)) / (double)wk_size(x, 1);
  weight = l.weights;
  wk_tensor *out = WK_MAP(s, lack->dtype,
                          wk_scalar_equals(p, 1) ? "sign(lack) * weight * grad * share"
                                                 : "2 * lack * weight * grad * share",
                          lack, weight, grad, share);
  wk_tensor *own = wk_neg(s, wk_sum(s, out, WK_DIMS(1), true, WK_DTYPE_NONE));
  wk_move_along(s, WK_SCATTER, own, out, 1, l.classes, WK_ERROR_VALUE);
  return wk_cast(s, wk_reshape(s, out, wk_sizes(self)), self->dtype);
}

/* A sample's labels end at the first negative one. */
typedef struct label_sets {
  wk_tensor *classes, *is_target;
  wk_tensor *shortfalls; /* [batch, label, class] */
} label_sets;

static label_sets compare_sets(wk_scope *s, wk_tensor *scores, wk_tensor *target) {
  wk_tensor *x = score_matrix(s, scores);
  if (scores->rank > 1 || target->rank > 1)
    wk_check_has_sizes(s, target, "target", wk_sizes(scores));
  wk_check_dtype(s, target, "target", WK_INT64);
  target = wk_reshape(s, target, wk_sizes(x));
  wk_prim_check(s, target, -1, wk_size(x, 1) - 1, WK_A_CLASS);
  wk_tensor *counts = wk_cumprod(s, wk_ge(s, target, wk_int(s, 0)), 1, WK_INT32);
  wk_tensor *classes = wk_mul(s, target, counts);
  wk_tensor *hits = wk_zeros(s, wk_sizes(x), WK_INT32, x->device);
  wk_move_along(s, WK_SCATTER_MAX, counts, hits, 1, classes, WK_ERROR_VALUE);

  wk_tensor *own = wk_unsqueeze(s, wk_gather(s, x, 1, classes, false), 2);
  wk_tensor *other = wk_unsqueeze(s, x, 1);
  wk_tensor *is_target = wk_unsqueeze(s, hits, 1);
  counts = wk_unsqueeze(s, counts, 2);
  return (label_sets){classes, hits,
                      WK_MAP(s, wk_compute_dtype(x->dtype),
                             "counts && !is_target ? fmax(1 - own + other, 0) : 0", counts,
                             is_target, own, other)};
}

/* The sum of max(0, 1 - a label's score + another class's), over the number of classes; and which
 * classes are labels. It takes room for the square of the classes. */
WK_OP2(multilabel_margin_loss_forward, "multilabel_margin_loss_forward",
       "multilabel_margin_loss_forward.output", (TENSOR, self), (TENSOR, target),
       (INT, reduction)) {
  label_sets sets = compare_sets(s, self, target);
  wk_tensor *losses = wk_div(s, wk_sum(s, sets.shortfalls, WK_DIMS(1, 2), false, WK_DTYPE_NONE),
                             wk_int(s, wk_size(self, -1)));
  if (self->rank < 2) losses = wk_reshape(s, losses, WK_NO_DIMS);
  return (wk_pair){wk_reduce_losses(s, losses, reduction, self->dtype),
                   wk_cast(s, wk_reshape(s, sets.is_target, wk_sizes(target)), self->dtype)};
}

WK_OP(multilabel_margin_loss_backward, "multilabel_margin_loss_backward",
      "multilabel_margin_loss_backward.grad_input", (TENSOR, grad_output), (TENSOR, self),
      (TENSOR, target), (INT, reduction), (TENSOR, is_target)) {
  label_sets sets = compare_sets(s, self, target);
  wk_tensor *pairs = wk_sign(s, sets.shortfalls);
  wk_tensor *out = wk_sum(s, pairs, WK_DIMS(1), false, WK_DTYPE_NONE);
  wk_move_along(s, WK_SCATTER_ADD, wk_neg(s, wk_sum(s, pairs, WK_DIMS(2), false, WK_DTYPE_NONE)),
                out, 1, sets.classes, WK_ERROR_VALUE);
  wk_tensor *grad = for_each_sample(s, grad_output, wk_narrowed(s, out, 1, 0, 1), reduction);
  double share = wk_loss_share(s, reduction, wk_size(out, 0)) / (double)wk_size(out, 1);
  return wk_reshape(s, WK_MAP(s, self->dtype, "out * share * grad", out, share, grad),
                    wk_sizes(self));
}
