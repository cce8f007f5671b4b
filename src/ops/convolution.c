/* Convolutions. Half types are summed in float32. */
#include "ops/convolution.h"

/* The messages are close to ATen's, which programs and tests look for. */
static bool check_dtypes(wk_scope *s, const wk_tensor *input, const wk_tensor *other,
                         const char *name) {
  if (input->dtype == WK_BOOL) wk_fail_dtype(s, input->dtype);
  if (other && other->dtype != input->dtype)
    wk_fail(s, WK_ERROR_TYPE, "Input type (%s) and %s type (%s) should be the same",
            wk_dtype_name(input->dtype), name, wk_dtype_name(other->dtype));
  return wk_ok(s);
}

/* A list has one value for all of `count` dimensions, or one for each. */
static void spread(wk_scope *s, int64_t *values, int count, wk_dims given, const char *name,
                   int64_t least, const char *rule) {
  if (given.count != 1 && given.count != count)
    wk_fail(s, WK_ERROR_VALUE,
            "expected %s to be a single integer value or a list of %d values, but got %s", name,
            count, wk_show(given).text);
  for (int i = 0; i < count && wk_ok(s); i++) {
    values[i] = given.values[given.count == 1 ? 0 : i];
    if (values[i] < least) wk_fail(s, WK_ERROR_VALUE, "%s, got %s", rule, wk_show(given).text);
    if (values[i] > INT32_MAX)
      wk_fail(s, WK_ERROR_VALUE, "expected %s to be below 2^31, got %s", name, wk_show(given).text);
  }
}

static int64_t out_channels(wk_scope *s, const wk_tensor *input, const wk_tensor *weight,
                            const wk_tensor *bias, const wk_sliding *sliding) {
  int64_t groups = sliding->groups;
  if (weight->sizes[0] < groups || weight->sizes[0] % groups != 0) {
    wk_fail(s, WK_ERROR_VALUE,
            "Given groups=%" PRId64 ", expected weight to be %s %" PRId64
            " at dimension 0, but got weight of size %s",
            groups, weight->sizes[0] < groups ? "at least" : "divisible by", groups,
            wk_show(wk_sizes(weight)).text);
    return 0;
  }
  int64_t in = sliding->transposed ? weight->sizes[0] : weight->sizes[1] * groups;
  int64_t out = sliding->transposed ? weight->sizes[1] * groups : weight->sizes[0];
  if (input->sizes[1] != in)
    wk_fail(s, WK_ERROR_VALUE,
            "Given groups=%" PRId64 ", weight of size %s, expected input%s to have %" PRId64
            " channels, but got %" PRId64 " channels instead",
            groups, wk_show(wk_sizes(weight)).text, wk_show(wk_sizes(input)).text, in,
            input->sizes[1]);
  if (bias && !wk_same_dims(wk_sizes(bias), WK_DIMS(out)))
    wk_fail(s, WK_ERROR_VALUE,
            "expected bias to be 1-dimensional with %" PRId64 " elements, but got bias of size %s",
            out, wk_show(wk_sizes(bias)).text);
  return in == 0 ? 0 : out; /* as in ATen */
}

static int64_t out_size(wk_scope *s, wk_sweep axis, bool transposed, int64_t output_padding) {
  if (axis.taps == 0) wk_fail(s, WK_ERROR_VALUE, "kernel size should be greater than zero");
  if ((double)axis.taps * (double)axis.dilation + (double)axis.inputs * (double)axis.stride >
      0x1p60)
    wk_fail(s, WK_ERROR_VALUE, "the stride or the dilation is so large that sizes overflow");
  if (!wk_ok(s)) return 0;

  int64_t window = (axis.taps - 1) * axis.dilation + 1;
  if (!transposed) {
    int64_t padded = axis.inputs + 2 * axis.padding;
    if (window > padded)
      wk_fail(s, WK_ERROR_VALUE,
              "Kernel size can't be greater than actual input size, got %" PRId64
              " with dilation and %" PRId64 " with padding",
              window, padded);
    return (padded - window) / axis.stride + 1;
  }
  if (output_padding >= axis.stride && output_padding >= axis.dilation)
    wk_fail(s, WK_ERROR_VALUE,
            "output padding must be smaller than either stride or dilation, but got %" PRId64,
            output_padding);
  int64_t size = (axis.inputs - 1) * axis.stride + window - 2 * axis.padding + output_padding;
  if (size < 0) wk_fail(s, WK_ERROR_VALUE, "Output size is too small: it would be %" PRId64, size);
  return size;
}

static wk_sliding sliding_of(wk_scope *s, const wk_convolution_call *call, int count,
                             int64_t *extra) {
  if (call->groups < 1) wk_fail(s, WK_ERROR_VALUE, "non-positive groups is not supported");
  wk_sliding sliding = {{1, 1, 1}, .groups = call->groups, .transposed = call->transposed};
  spread(s, sliding.stride, count, call->stride, "stride", 1,
         "non-positive stride is not supported");
  spread(s, sliding.padding, count, call->padding, "padding", 0,
         "negative padding is not supported");
  spread(s, sliding.dilation, count, call->dilation, "dilation", 1,
         "dilation should be greater than zero");
  spread(s, extra, count, call->output_padding, "output_padding", 0,
         "negative output_padding is not supported");
  return sliding;
}

/* As in ATen, only the weight of a line can have its channels last. */
static void make_image(wk_scope *s, wk_convolution_plan *plan) {
  wk_sliding line = plan->sliding;
  const int64_t *sizes = plan->result.sizes;
  plan->sliding = (wk_sliding){{1, line.stride[0]},
                               {0, line.padding[0]},
                               {1, line.dilation[0]},
                               line.groups,
                               line.transposed};
  plan->result = (wk_shape){4, {sizes[0], sizes[1], 1, sizes[2]}};
  plan->input = wk_unsqueeze(s, plan->input, 2);
  plan->weight = wk_unsqueeze(s, plan->weight, 2);
}

wk_convolution_plan wk_plan_convolution(wk_scope *s, const wk_convolution_call *call) {
  wk_tensor *input = call->input;
  wk_tensor *weight = call->weight;
  int count = weight->rank - 2;
  if (count < 1 || count > WK_AXES)
    wk_fail(s, WK_ERROR_VALUE,
            "weight should have at least three dimensions and at most five, got %s",
            wk_show(wk_sizes(weight)).text);
  int64_t extra[WK_AXES] = {0};
  wk_convolution_plan plan = {input, weight, sliding_of(s, call, count, extra), wk_shape_of(input),
                              .is_line = count == 1};
  if (input->rank != weight->rank)
    wk_fail(s, WK_ERROR_VALUE,
            "Expected %d-dimensional input for %d-dimensional weight %s, but got %s", weight->rank,
            weight->rank, wk_show(wk_sizes(weight)).text, wk_show(wk_sizes(input)).text);
  if (!check_dtypes(s, input, weight, "weight") || !check_dtypes(s, input, call->bias, "bias"))
    return plan;

  wk_sliding *sliding = &plan.sliding;
  plan.result.sizes[1] = out_channels(s, input, weight, call->bias, sliding);
  for (int i = 0; i < count; i++) {
    wk_sweep axis = {input->sizes[i + 2],  0,
                     weight->sizes[i + 2], sliding->stride[i],
                     sliding->padding[i],  sliding->dilation[i]};
    plan.result.sizes[i + 2] = out_size(s, axis, call->transposed, extra[i]);
  }
  if (wk_numel(input) == 0 && input->sizes[0] > 0 && input->sizes[1] > 0)
    wk_fail(s, WK_ERROR_VALUE, "Only zero batch or zero channel inputs are supported, but got %s",
            wk_show(wk_sizes(input)).text);
  if (plan.is_line) make_image(s, &plan);
  plan.format = wk_suggested_format(plan.weight);
  if (plan.format == WK_FORMAT_CONTIGUOUS) plan.format = wk_suggested_format(input);
  sliding->channels_last = plan.format != WK_FORMAT_CONTIGUOUS;
  return plan;
}

/* Slides a weight of [out, in / groups, taps...] over an input of [batch, in, sizes...] with one to
 * three sizes. If `transposed`, the weight is [in, out / groups, taps...], and this is the adjoint
 * of that. Each list has one value for all sizes, or one for each. The result has its channels last
 * if the weight has, or an input with two or three sizes. */
WK_OP(convolution, "convolution", "convolution.out", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride), (DIMS, padding), (DIMS, dilation), (BOOL, transposed),
      (DIMS, output_padding), (INT, groups)) {
  wk_convolution_call call = {input,    weight,         bias,   stride,    padding,
                              dilation, output_padding, groups, transposed};
  wk_convolution_plan plan = wk_plan_convolution(s, &call);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *out = wk_new_planned(s, &plan, wk_shape_dims(&plan.result));
  wk_prim_convolution(s, out, wk_in_format(s, plan.input, plan.format),
                      wk_in_format(s, plan.weight, plan.format), bias, &plan.sliding);
  return wk_unplanned(s, &plan, out);
}
