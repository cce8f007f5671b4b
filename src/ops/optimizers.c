/* The steps of optimizers, and the scaling of losses. Lists go entry by entry, and hold floats.
 *
 * A step first divides `grads` by `grad_scale`, in place. If `found_inf` is not zero, it changes
 * nothing. Those, `lr` and each of `state_steps` have one element, and are never read by the host.
 * The caller counts the step beforehand. */
#include "ops/notation.h"
#include "prim/convoy.h"

#include <math.h>

static void check_floats(wk_scope *s, wk_tensors list, const char *name, wk_tensors like) {
  if (list.count != like.count)
    wk_fail(s, WK_ERROR_VALUE, "expected %d tensors in `%s`, got %d", like.count, name, list.count);
  for (int i = 0; i < list.count && wk_ok(s); i++) {
    const wk_tensor *x = list.values[i];
    if (!x->device) wk_fail(s, WK_ERROR_VALUE, "`%s` holds a constant", name);
    wk_check_float(s, x);
    wk_check_has_sizes(s, x, name, wk_sizes(like.values[i]));
    wk_check_distinct(s, x);
  }
}

/* The only element of `x`, without dimensions. NULL gives 0. */
static wk_tensor *single(wk_scope *s, wk_tensor *x, const char *name) {
  if (!x) return wk_int(s, 0);
  if (wk_numel(x) != 1 || wk_is_complex(x->dtype))
    return wk_fail(s, WK_ERROR_VALUE, "expected `%s` to be one real number, got %s of sizes %s",
                   name, wk_dtype_name(x->dtype), wk_show(wk_sizes(x)).text);
  return x->device ? wk_only_dims(s, x, 0) : x;
}

static wk_tensor *written_single(wk_scope *s, wk_tensor *x, const char *name) {
  if (!x->device) return wk_fail(s, WK_ERROR_VALUE, "expected `%s` to be on the device", name);
  return single(s, x, name);
}

static wk_dtype widest_of(wk_tensors list) {
  for (int i = 0; i < list.count; i++)
    if (list.values[i]->dtype == WK_FLOAT64) return WK_FLOAT64;
  return WK_FLOAT32;
}

/* What the optimizers share. Each takes its gradient to be sign * (g + decay * p), and runs one map
 * over all tensors before it begins the next, so that each makes a convoy. */
typedef struct step {
  wk_tensors params, grads;
  wk_tensor *lr, *skips, *zero;
  wk_dtype dtype; /* of the numbers that are worked out on the device */
  double sign, decay;
  wk_convoy convoy;
} step;

static void prepare(wk_scope *s, step *t, wk_tensors params, wk_tensors grads, wk_tensor *lr,
                    double weight_decay, bool maximize, wk_tensor *found_inf) {
  if (params.count == 0) wk_fail(s, WK_ERROR_VALUE, "expected at least one tensor");
  check_floats(s, params, "self", params);
  check_floats(s, grads, "grads", params);
  t->params = params;
  t->grads = grads;
  t->lr = single(s, lr, "lr");
  t->skips = single(s, found_inf, "found_inf");
  t->zero = wk_int(s, 0);
  t->dtype = widest_of(params);
  t->sign = maximize ? -1 : 1;
  t->decay = t->sign * weight_decay;
  wk_convoy_open(s, &t->convoy);
}

#define EACH_TENSOR(i, list) for (int i = 0; wk_ok(s) && i < (list).count; i++)

static void unscale(wk_scope *s, const step *t, wk_tensor *grad_scale) {
  if (!grad_scale) return;
  wk_tensor *scale = single(s, grad_scale, "grad_scale");
  wk_tensor *skips = t->skips;
  EACH_TENSOR(i, t->grads) {
    wk_tensor *g = t->grads.values[i];
    WK_MAP_INTO(s, g, "skips ? g : g / scale", skips, g, scale);
  }
}

/* All the counts of steps, as one vector. */
static wk_tensor *gather_steps(wk_scope *s, const step *t, wk_tensors steps) {
  if (steps.count != t->params.count)
    wk_fail(s, WK_ERROR_VALUE, "expected %d tensors in `state_steps`, got %d", t->params.count,
            steps.count);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *all = wk_new(s, t->params.values[0]->device, t->dtype, WK_DIMS(steps.count));
  EACH_TENSOR(i, steps) {
    wk_prim_copy(s, wk_select(s, all, 0, i), single(s, steps.values[i], "state_steps"));
  }
  return all;
}

/* base + factor * lr, which is a constant if the rate is one. */
static wk_tensor *from_rate(wk_scope *s, const step *t, double base, double factor) {
  wk_tensor *lr = t->lr;
  if (!lr->device) return wk_float(s, base + factor * wk_scalar_to_double(lr->value));
  return WK_MAP(s, t->dtype, "base + factor * lr", base, factor, lr);
}

/* Each state becomes keep * state + gain * gradient, or the same with the gradient's square. */
static void accumulate(wk_scope *s, const step *t, wk_tensors states, double keep, double gain,
                       bool squares, bool is_first) {
  wk_tensor *skips = t->skips;
  double decay = t->decay;
  if (!squares) gain *= t->sign;
  EACH_TENSOR(i, states) {
    wk_tensor *old = is_first ? t->zero : states.values[i];
    wk_tensor *g = t->grads.values[i];
    wk_tensor *p = decay != 0 ? t->params.values[i] : t->zero;
    WK_MAP_INTO(s, states.values[i],
                squares ? "skips ? old : keep * old + gain * (g + decay * p) * (g + decay * p)"
                        : "skips ? old : keep * old + gain * (g + decay * p)",
                skips, old, keep, gain, g, decay, p);
  }
}

typedef struct adam_state {
  wk_tensors means, squares, peaks, steps;
  double beta1, beta2, eps;
  bool amsgrad;
} adam_state;

/* `shrinkage` is the weight decay that does not pass through the gradient. */
static void adam(wk_scope *s, step *t, adam_state a, double shrinkage, wk_tensor *grad_scale) {
  check_floats(s, a.means, "exp_avgs", t->params);
  check_floats(s, a.squares, "exp_avg_sqs", t->params);
  if (a.amsgrad) check_floats(s, a.peaks, "max_exp_avg_sqs", t->params);
  if (!(a.beta1 >= 0 && a.beta1 < 1 && a.beta2 >= 0 && a.beta2 < 1))
    wk_fail(s, WK_ERROR_VALUE, "expected betas in [0, 1), got %g and %g", a.beta1, a.beta2);

  /* 1 - beta ** steps would lose most of its digits in float32. */
  wk_tensor *steps = gather_steps(s, t, a.steps);
  wk_tensor *lr = t->lr;
  double log1 = log(a.beta1);
  double log2 = log(a.beta2);
  double eps = a.eps;
  wk_tensor *roots = WK_MAP(s, t->dtype, "sqrt(-expm1(steps * log2))", steps, log2);
  wk_tensor *rates =
      WK_MAP(s, t->dtype, "lr * roots / -expm1(steps * log1)", lr, roots, steps, log1);
  wk_tensor *margins = WK_MAP(s, t->dtype, "eps * roots", eps, roots);
  wk_tensor *keep = from_rate(s, t, 1, -shrinkage);
  wk_tensor *skips = t->skips;

  unscale(s, t, grad_scale);
  accumulate(s, t, a.means, a.beta1, 1 - a.beta1, false, false);
  accumulate(s, t, a.squares, a.beta2, 1 - a.beta2, true, false);
  EACH_TENSOR(i, a.amsgrad ? a.peaks : (wk_tensors){NULL}) {
    wk_tensor *peak = a.peaks.values[i];
    wk_tensor *v = a.squares.values[i];
    WK_MAP_INTO(s, peak, "skips ? peak : maximum(peak, v)", skips, peak, v);
  }
  EACH_TENSOR(i, t->params) {
    wk_tensor *p = t->params.values[i];
    wk_tensor *m = a.means.values[i];
    wk_tensor *v = (a.amsgrad ? a.peaks : a.squares).values[i];
    wk_tensor *rate = wk_select(s, rates, 0, i);
    wk_tensor *margin = wk_select(s, margins, 0, i);
    WK_MAP_INTO(s, p, "skips ? p : keep * p - rate * m / (sqrt(v) + margin)", skips, p, keep, rate,
                m, v, margin);
  }
  wk_convoy_close(s, &t->convoy);
}

/* A step of Adam. `max_exp_avg_sqs` counts only with `amsgrad`. */
WK_UPDATE(fused_adam_, "_fused_adam_ _fused_adam_.tensor_lr", (TENSORS, self), (TENSORS, grads),
          (TENSORS, exp_avgs), (TENSORS, exp_avg_sqs), (TENSORS, max_exp_avg_sqs),
          (TENSORS, state_steps), (OPERAND, lr), (FLOAT, beta1), (FLOAT, beta2),
          (FLOAT, weight_decay), (FLOAT, eps), (BOOL, amsgrad), (BOOL, maximize),
          (OPERAND, grad_scale, None), (OPERAND, found_inf, None)) {
  step t;
  prepare(s, &t, self, grads, lr, weight_decay, maximize, found_inf);
  adam_state a = {exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps, beta1, beta2, eps, amsgrad};
  adam(s, &t, a, 0, grad_scale);
}

/* The same, but the weights decay by themselves, and not through their gradients. */
WK_UPDATE(fused_adamw_, "_fused_adamw_ _fused_adamw_.tensor_lr", (TENSORS, self), (TENSORS, grads),
          (TENSORS, exp_avgs), (TENSORS, exp_avg_sqs), (TENSORS, max_exp_avg_sqs),
          (TENSORS, state_steps), (OPERAND, lr), (FLOAT, beta1), (FLOAT, beta2),
          (FLOAT, weight_decay), (FLOAT, eps), (BOOL, amsgrad), (BOOL, maximize),
          (OPERAND, grad_scale, None), (OPERAND, found_inf, None)) {
  step t;
  prepare(s, &t, self, grads, lr, 0, maximize, found_inf);
  adam_state a = {exp_avgs, exp_avg_sqs, max_exp_avg_sqs, state_steps, beta1, beta2, eps, amsgrad};
  adam(s, &t, a, weight_decay, grad_scale);
}

/* A step of gradient descent. The buffers count only with `momentum`. The first step does not read
 * them, and leaves zeros there if it is skipped. */
WK_UPDATE(fused_sgd_, "_fused_sgd_ _fused_sgd_.tensor_lr", (TENSORS, self), (TENSORS, grads),
          (TENSORS, momentum_buffer_list), (FLOAT, weight_decay), (FLOAT, momentum), (OPERAND, lr),
          (FLOAT, dampening), (BOOL, nesterov), (BOOL, maximize), (BOOL, is_first_step),
          (OPERAND, grad_scale, None), (OPERAND, found_inf, None)) {
  step t;
  prepare(s, &t, self, grads, lr, weight_decay, maximize, found_inf);
  bool coasts = momentum != 0;
  if (coasts) check_floats(s, momentum_buffer_list, "momentum_buffer_list", self);
  unscale(s, &t, grad_scale);
  if (coasts)
    accumulate(s, &t, momentum_buffer_list, momentum, is_first_step ? 1 : 1 - dampening, false,
               is_first_step);

  wk_tensor *rate = from_rate(s, &t, 0, t.sign);
  wk_tensor *push = from_rate(s, &t, 0, nesterov ? momentum : 1);
  wk_tensor *skips = t.skips;
  double decay = t.decay;
  EACH_TENSOR(i, self) {
    wk_tensor *p = self.values[i];
    wk_tensor *g = grads.values[i];
    wk_tensor *m = coasts ? momentum_buffer_list.values[i] : t.zero;
    WK_MAP_INTO(s, p,
                coasts && !nesterov ? "skips ? p : p - push * m"
                                    : "skips ? p : p - (rate * (g + decay * p) + push * m)",
                skips, p, rate, g, decay, push, m);
  }
  wk_convoy_close(s, &t.convoy);
}

/* A step of Adagrad. */
WK_UPDATE(fused_adagrad_, "_fused_adagrad_ _fused_adagrad_.tensor_lr", (TENSORS, self),
          (TENSORS, grads), (TENSORS, state_sums), (TENSORS, state_steps), (OPERAND, lr),
          (FLOAT, lr_decay), (FLOAT, weight_decay), (FLOAT, eps), (BOOL, maximize),
          (OPERAND, grad_scale, None), (OPERAND, found_inf, None)) {
  step t;
  prepare(s, &t, self, grads, lr, weight_decay, maximize, found_inf);
  check_floats(s, state_sums, "state_sums", self);
  wk_tensor *steps = gather_steps(s, &t, state_steps);
  lr = from_rate(s, &t, 0, t.sign);
  wk_tensor *rates = WK_MAP(s, t.dtype, "lr / (1 + (steps - 1) * lr_decay)", lr, steps, lr_decay);
  unscale(s, &t, grad_scale);
  accumulate(s, &t, state_sums, 1, 1, true, false);

  wk_tensor *skips = t.skips;
  double decay = t.decay;
  EACH_TENSOR(i, self) {
    wk_tensor *p = self.values[i];
    wk_tensor *g = grads.values[i];
    wk_tensor *sum = state_sums.values[i];
    wk_tensor *rate = wk_select(s, rates, 0, i);
    WK_MAP_INTO(s, p, "skips ? p : p - rate * (g + decay * p) / (sqrt(sum) + eps)", skips, p, rate,
                g, decay, sum, eps);
  }
  wk_convoy_close(s, &t.convoy);
}

/* Multiplies each tensor by `inv_scale`, and sets `found_inf` to 1 if one was not all finite. */
WK_UPDATE(amp_foreach_non_finite_check_and_unscale_, "_amp_foreach_non_finite_check_and_unscale_",
          (TENSORS, self), (OPERAND, found_inf), (TENSOR, inv_scale)) {
  check_floats(s, self, "self", self);
  wk_check_dtype(s, found_inf, "found_inf", WK_FLOAT32);
  wk_check_dtype(s, inv_scale, "inv_scale", WK_FLOAT32);
  wk_tensor *found = written_single(s, found_inf, "found_inf");
  wk_tensor *factor = single(s, inv_scale, "inv_scale");
  if (!wk_ok(s) || self.count == 0) return;

  /* NaN wins a maximum. */
  wk_dtype dtype = widest_of(self);
  wk_reduction greatest = {wk_fold_of(WK_F_maximum, dtype), WK_MEASURE_SIZE};
  wk_tensor *peaks = wk_full(s, WK_DIMS(self.count), wk_scalar_int(0), dtype, found->device);
  wk_convoy convoy;
  wk_convoy_open(s, &convoy);
  EACH_TENSOR(i, self) {
    wk_tensor *x = self.values[i];
    wk_tensor *peak = wk_view(s, wk_select(s, peaks, 0, i), wk_unit_sizes(x->rank));
    if (wk_numel(x) > 0) wk_prim_measure(s, peak, x, (1U << x->rank) - 1, greatest);
  }
  EACH_TENSOR(i, self) {
    wk_tensor *x = self.values[i];
    WK_MAP_INTO(s, x, "x * factor", x, factor);
  }
  wk_convoy_close(s, &convoy);
  wk_tensor *peak = wk_amax(s, peaks, WK_NO_DIMS, false);
  WK_MAP_INTO(s, found, "isnan(peak) || isinf(peak) ? 1 : found", peak, found);
}

/* Shrinks the scale `self` if `found_inf` is not zero, and grows it after `growth_interval` steps
 * without that, as far as it stays finite. `growth_tracker` counts those steps. */
WK_MUTATOR(amp_update_scale_, "_amp_update_scale_", (TENSOR, self), (OPERAND, growth_tracker),
           (TENSOR, found_inf), (FLOAT, scale_growth_factor), (FLOAT, scale_backoff_factor),
           (INT, growth_interval)) {
  wk_check_dtype(s, self, "self", WK_FLOAT32);
  wk_check_dtype(s, growth_tracker, "growth_tracker", WK_INT32);
  wk_check_dtype(s, found_inf, "found_inf", WK_FLOAT32);
  wk_tensor *scale = single(s, self, "self");
  wk_tensor *count = written_single(s, growth_tracker, "growth_tracker");
  wk_tensor *found = single(s, found_inf, "found_inf");
  double up = scale_growth_factor;
  double down = scale_backoff_factor;
  wk_tensor *is_due = WK_MAP(s, WK_BOOL, "count + 1 == growth_interval", count, growth_interval);
  WK_MAP_INTO(s, scale, "found ? scale * down : is_due && !isinf(scale * up) ? scale * up : scale",
              found, scale, down, is_due, up);
  WK_MAP_INTO(s, count, "found || is_due ? 0 : count + 1", found, is_due, count);
  return self;
}
