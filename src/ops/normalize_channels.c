/* Batch, group and instance normalization of [batch, channels, ...], with parameters for each
 * channel. Half types are computed in float32, and a half input may have float32 parameters. Batch
 * and group norm keep a channels-last format. `cudnn_enabled` is ignored. */
#include "ops/format.h"
#include "ops/normalize.h"

typedef struct parameters {
  wk_tensor *weight, *bias, *running_mean, *running_var;
  double momentum, epsilon;
} parameters;

/* Gives their dtype. */
static wk_dtype check_parameters(wk_scope *s, const wk_tensor *input, const parameters *p) {
  static const char *const names[] = {"weight", "bias", "running_mean", "running_var"};
  wk_tensor *each[] = {p->weight, p->bias, p->running_mean, p->running_var};
  for (int i = 0; i < WK_COUNT(each); i++)
    if (each[i] && input->rank > 1 && wk_numel(each[i]) != wk_size(input, 1))
      wk_fail(s, WK_ERROR_VALUE, "expected `%s` to have a value for each channel of %s, got %s",
              names[i], wk_show(wk_sizes(input)).text, wk_show(wk_sizes(each[i])).text);
  return wk_parameter_dtype(s, input, (wk_tensors){each, WK_COUNT(each)});
}

/* running += momentum * (factor * value - running) */
static void blend(wk_scope *s, wk_tensor *running, wk_tensor *value, double factor,
                  double momentum) {
  if (!running || !wk_check_distinct(s, running)) return;
  value = wk_reshape(s, value, wk_sizes(running));
  double keep = 1 - momentum;
  double gain = momentum * factor;
  WK_MAP_INTO(s, running, "running * keep + value * gain", running, keep, value, gain);
}

/* The running variance is an unbiased one, of `count` samples. */
static void update_running(wk_scope *s, const parameters *p, wk_moments moments, int64_t count) {
  blend(s, p->running_mean, moments.mean, 1, p->momentum);
  blend(s, p->running_var, moments.variance, (double)count / (double)(count - 1), p->momentum);
}

/* out = weight / sqrt(variance + epsilon), where the weight may be NULL. */
static wk_tensor *scale_into(wk_scope *s, wk_tensor *out, wk_tensor *variance, double epsilon,
                             wk_tensor *weight) {
  return WK_MAP_INTO(s, out,
                     weight ? "rsqrt(variance + epsilon) * weight" : "rsqrt(variance + epsilon)",
                     variance, epsilon, weight);
}

/* The mean and 1 / sqrt(variance + epsilon), as the native forms give them. */
static wk_triple with_statistics(wk_scope *s, wk_tensor *out, wk_moments moments, double epsilon,
                                 wk_dtype dtype, wk_dims sizes) {
  wk_tensor *scale = wk_new(s, out->device, dtype, sizes);
  return (wk_triple){out, wk_cast(s, wk_view(s, moments.mean, sizes), dtype),
                     scale_into(s, scale, wk_view(s, moments.variance, sizes), epsilon, NULL)};
}

/* Parameters are read in `dtype`. */
static wk_tensor *normalize_by(wk_scope *s, wk_tensor *input, const parameters *p,
                               wk_moments moments, wk_dtype dtype) {
  wk_format format = wk_is_contiguous(input) ? WK_FORMAT_CONTIGUOUS : wk_suggested_format(input);
  wk_tensor *out = wk_new_in_format(s, input->device, input->dtype, wk_sizes(input), format);
  int64_t run = format == WK_FORMAT_CONTIGUOUS ? wk_places_of(input) : 1;
  wk_prim_norm(s, out, wk_in_format(s, input, format),
               (wk_normalization){WK_NORM_CHANNELS, wk_size(input, 1) * run, run, dtype, p->weight,
                                  p->bias, moments.mean, moments.variance, p->epsilon});
  return out;
}

/* In training, `moments` gets the batch's own. */
static wk_tensor *normalize_batch(wk_scope *s, wk_tensor *input, const parameters *p, bool training,
                                  wk_moments *moments) {
  if (wk_numel(input) > 0) wk_wrap_dim(s, 1, input->rank);
  wk_dtype dtype = check_parameters(s, input, p);
  if (!training && (!p->running_mean || !p->running_var))
    wk_fail(s, WK_ERROR_VALUE, "outside training, `running_mean` and `running_var` must be given");
  if (!wk_ok(s)) return wk_poison;
  if (!training)
    return normalize_by(s, input, p, (wk_moments){p->running_mean, p->running_var}, dtype);

  *moments = wk_moments_of(s, input, ((1U << input->rank) - 1) & ~2U);
  wk_tensor *out = normalize_by(s, input, p, *moments, moments->mean->dtype);
  if (wk_numel(input) > 0) update_running(s, p, *moments, input->sizes[0] * wk_places_of(input));
  return out;
}

/* (input - mean) / sqrt(variance + eps) * weight + bias. In training these are the batch's own, and
 * the running ones, if given, move toward them by `momentum`. Otherwise they are the
 * running ones. */
WK_OP(batch_norm, "batch_norm", "", (TENSOR, input), (TENSOR, weight, None), (TENSOR, bias, None),
      (TENSOR, running_mean, None), (TENSOR, running_var, None), (BOOL, training),
      (FLOAT, momentum), (FLOAT, eps), (BOOL, cudnn_enabled)) {
  parameters p = {weight, bias, running_mean, running_var, momentum, eps};
  return normalize_batch(s, input, &p, training, &(wk_moments){NULL, NULL});
}

/* Also gives the batch's mean and 1 / sqrt(variance + eps), in the compute type. They are empty
 * outside training. */
WK_OP3(native_batch_norm,
       "native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats "
       "_native_batch_norm_legit_no_training",
       "native_batch_norm.out _native_batch_norm_legit.out _native_batch_norm_legit.no_stats_out",
       (TENSOR, input), (TENSOR, weight, None), (TENSOR, bias, None), (TENSOR, running_mean, None),
       (TENSOR, running_var, None), (BOOL, training, False), (FLOAT, momentum), (FLOAT, eps)) {
  if (training && wk_numel(input) == 0)
    wk_fail(s, WK_ERROR_VALUE, "training needs at least one element, got sizes %s",
            wk_show(wk_sizes(input)).text);
  parameters p = {weight, bias, running_mean, running_var, momentum, eps};
  wk_moments moments = {wk_poison, wk_poison};
  wk_tensor *out = normalize_batch(s, input, &p, training, &moments);
  wk_dtype dtype = wk_compute_dtype(input->dtype);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  if (training) return with_statistics(s, out, moments, eps, dtype, WK_DIMS(input->sizes[1]));
  return (wk_triple){out, wk_new(s, input->device, dtype, WK_DIMS(0)),
                     wk_new(s, input->device, dtype, WK_DIMS(0))};
}

static wk_tuple with_empty_reserve(wk_scope *s, wk_triple made) {
  return (wk_tuple){made.first, made.second, made.third,
                    wk_new(s, made.first->device, WK_UINT8, WK_DIMS(0))};
}

/* wk_native_batch_norm() in training. The last result is empty. */
WK_OP4(batch_norm_with_update, "_batch_norm_with_update", "_batch_norm_with_update.out",
       (TENSOR, input), (TENSOR, weight, None), (TENSOR, bias, None), (TENSOR, running_mean),
       (TENSOR, running_var), (FLOAT, momentum), (FLOAT, eps)) {
  return with_empty_reserve(s, wk_native_batch_norm(s, input, weight, bias, running_mean,
                                                    running_var, true, momentum, eps));
}

/* The same outside training. */
WK_OP4(batch_norm_no_update, "_batch_norm_no_update", "", (TENSOR, input), (TENSOR, weight, None),
       (TENSOR, bias, None), (TENSOR, running_mean, None), (TENSOR, running_var, None),
       (FLOAT, momentum), (FLOAT, eps)) {
  return with_empty_reserve(s, wk_native_batch_norm(s, input, weight, bias, running_mean,
                                                    running_var, false, momentum, eps));
}

bool wk_check_groups(wk_scope *s, const wk_tensor *input, int64_t groups) {
  if (input->rank < 2 || groups < 1 || input->sizes[1] % groups != 0)
    wk_fail(s, WK_ERROR_VALUE,
            "expected channels that divide into %" PRId64 " groups, got sizes %s", groups,
            wk_show(wk_sizes(input)).text);
  return wk_ok(s);
}

bool wk_check_planes(wk_scope *s, const wk_tensor *input, wk_dims batch_channels_places) {
  if (!wk_same_dims(batch_channels_places,
                    WK_DIMS(wk_size(input, 0), wk_size(input, 1), wk_places_of(input))))
    wk_fail(s, WK_ERROR_VALUE, "`N`, `C` and `HxW` are %s, but the input has sizes %s",
            wk_show(batch_channels_places).text, wk_show(wk_sizes(input)).text);
  return wk_ok(s);
}

wk_tensor *wk_in_groups(wk_scope *s, wk_tensor *x, wk_format format, int64_t groups) {
  int64_t channels = wk_size(x, 1);
  int64_t places = wk_places_of(x);
  int64_t step = format == WK_FORMAT_CONTIGUOUS ? places : 1;
  return wk_restride(s, x, x->offset, WK_DIMS(x->sizes[0], groups, channels / groups, places),
                     (int64_t[]){channels * places, channels / groups * step, step,
                                 format == WK_FORMAT_CONTIGUOUS ? 1 : channels});
}

static wk_tensor *normalize_groups(wk_scope *s, wk_tensor *input, wk_format format, int64_t groups,
                                   const parameters *p, wk_moments *moments) {
  wk_check_groups(s, input, groups);
  check_parameters(s, input, p);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *x = wk_in_groups(s, wk_in_format(s, input, format), format, groups);
  *moments = wk_moments_of(s, x, 1U << 2 | 1U << 3);

  /* With a mean and a scale for every channel, the last pass need not know of groups. */
  wk_dtype dtype = wk_compute_dtype(input->dtype);
  wk_dims each_channel = WK_DIMS(x->sizes[0], groups, x->sizes[2], 1);
  wk_dims of_parameter = {each_channel.values + 1, 3};
  wk_tensor *mean = wk_prim_packed(s, wk_expand(s, moments->mean, each_channel, false), dtype);
  wk_tensor *scale =
      scale_into(s, wk_new(s, input->device, dtype, each_channel), moments->variance, p->epsilon,
                 p->weight ? wk_reshape(s, p->weight, of_parameter) : NULL);
  wk_tensor *bias = p->bias ? wk_reshape(s, p->bias, of_parameter) : NULL;
  wk_tensor *out = wk_new_in_format(s, input->device, input->dtype, wk_sizes(input), format);
  WK_MAP_INTO(s, wk_in_groups(s, out, format, groups),
              bias ? "(x - mean) * scale + bias" : "(x - mean) * scale", x, mean, scale, bias);
  return out;
}

/* Normalizes each group of adjacent channels in each sample. */
WK_OP(group_norm, "group_norm", "", (TENSOR, input), (INT, num_groups), (TENSOR, weight, None),
      (TENSOR, bias, None), (FLOAT, eps, 1e-05), (BOOL, cudnn_enabled, True)) {
  if (wk_size(input, 1) == 0 || wk_places_of(input) == 0)
    return wk_fail(s, WK_ERROR_VALUE, "only the batch may be empty, got sizes %s",
                   wk_show(wk_sizes(input)).text);
  parameters p = {weight, bias, .epsilon = eps};
  return normalize_groups(s, input, wk_suggested_format(input), num_groups, &p,
                          &(wk_moments){NULL, NULL});
}

/* Of `N` samples of `C` channels of `HxW` places. Also gives each group's mean and
 * 1 / sqrt(variance + eps). */
WK_OP3(native_group_norm, "native_group_norm", "", (TENSOR, input), (TENSOR, weight, None),
       (TENSOR, bias, None), (INT, N), (INT, C), (INT, HxW), (INT, group), (FLOAT, eps)) {
  wk_check_planes(s, input, WK_DIMS(N, C, HxW));
  parameters p = {weight, bias, .epsilon = eps};
  wk_moments moments = {wk_poison, wk_poison};
  wk_tensor *out = normalize_groups(s, input, wk_suggested_format(input), group, &p, &moments);
  if (!wk_ok(s)) return WK_FAILED_TRIPLE;
  return with_statistics(s, out, moments, eps, check_parameters(s, input, &p), WK_DIMS(N, group));
}

/* Normalizes each channel of each sample, and updates running statistics as batch norm does.
 * Without `use_input_stats` it normalizes by those. */
WK_OP(instance_norm, "instance_norm", "", (TENSOR, input), (TENSOR, weight, None),
      (TENSOR, bias, None), (TENSOR, running_mean, None), (TENSOR, running_var, None),
      (BOOL, use_input_stats), (FLOAT, momentum), (FLOAT, eps), (BOOL, cudnn_enabled)) {
  parameters p = {weight, bias, running_mean, running_var, momentum, eps};
  wk_moments moments = {wk_poison, wk_poison};
  wk_wrap_dim(s, 1, input->rank);
  if (!use_input_stats || wk_numel(input) == 0)
    return normalize_batch(s, wk_prim_packed(s, input, input->dtype), &p, use_input_stats,
                           &moments);
  wk_tensor *out =
      normalize_groups(s, input, WK_FORMAT_CONTIGUOUS, wk_size(input, 1), &p, &moments);
  if (running_mean) moments.mean = wk_mean(s, moments.mean, WK_DIMS(0), false, WK_DTYPE_NONE);
  if (running_var)
    moments.variance = wk_mean(s, moments.variance, WK_DIMS(0), false, WK_DTYPE_NONE);
  update_running(s, &p, moments, wk_places_of(input));
  return out;
}
