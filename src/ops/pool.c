/* Pooling over the last one, two or three dimensions of [batch, channels, ...] or [channels, ...].
 * A list of one entry stands for all of those dimensions, and an empty `stride` for `kernel_size`.
 * Results keep a channels-last format. A maximum is NaN if its window holds one, and its index
 * counts places in its own channel. */
#include "ops/pool.h"

/* Finding a window costs more than reading it, so items share one once there are enough of them. */
enum { MANY_ITEMS = 1 << 19, MOST_PLANES = 8 };

/* The axes that are not pooled have one place. */
static wk_pool_args new_args(int form, wk_dtype dtype) {
  const wk_pool_axis unit = {.in = 1, .out = 1, .taps = 1, .stride = 1, .dilation = 1};
  wk_scalar lowest = wk_fold_identity(WK_F_maximum, dtype);
  return (wk_pool_args){{unit, unit, unit}, .lowest = wk_bits_of(lowest, dtype).low, .form = form};
}

static wk_pool_axis *pooled_axes(wk_pool_args *args, int count) {
  return args->axes + WK_COUNT(args->axes) - count;
}

static wk_pair run_in_format(wk_scope *s, wk_tensor *x, wk_dims sizes, wk_format format,
                             wk_pool_args args) {
  wk_pair out = {wk_new_in_format(s, x->device, x->dtype, sizes, format), NULL};
  if (args.form == WK_POOL_MAX_AND_PLACE)
    out.second = wk_new_in_format(s, x->device, WK_INT64, sizes, format);
  x = wk_in_format(s, x, format);
  if (!wk_ok(s) || wk_numel(out.first) == 0) return out;

  args.inner = format == WK_FORMAT_CONTIGUOUS ? 1 : x->sizes[1];
  args.span = wk_pool_span(x, args.inner);
  args.items_per_place = args.inner / args.span;
  int64_t items = wk_numel(out.first) / args.span;
  int64_t outer =
      wk_numel(out.first) / args.inner / (args.axes[0].out * args.axes[1].out * args.axes[2].out);
  args.planes = args.inner == 1 && items >= MANY_ITEMS ? wk_lesser(outer & -outer, MOST_PLANES) : 1;
  wk_prim_flat(s, WK_FLAT_pool, x->dtype, items / args.planes, WK_TENSORS(out.first, x, out.second),
               &(wk_flat_args){.pool = args});
  return out;
}

static wk_pair run(wk_scope *s, wk_tensor *x, int count, wk_pool_args args) {
  if (!wk_ok(s)) return WK_FAILED_PAIR;
  bool is_batched = x->rank == count + 2;
  if (count == 1 && is_batched) { /* a line has no format of its own, but can have a plane's */
    wk_pair out = run(s, wk_unsqueeze(s, x, 2), 2, args);
    return (wk_pair){wk_select(s, out.first, 2, 0),
                     out.second ? wk_select(s, out.second, 2, 0) : NULL};
  }
  wk_shape shape = wk_shape_of(x);
  for (int i = 0; i < count; i++)
    shape.sizes[x->rank - count + i] = pooled_axes(&args, count)[i].out;
  wk_format format = wk_pooled_format(x, count);
  if (!is_batched || !wk_pool_wants_channels_last(x->device, x->sizes[1]))
    return run_in_format(s, x, wk_shape_dims(&shape), format, args);

  wk_format last = count == 2 ? WK_FORMAT_CHANNELS_LAST : WK_FORMAT_CHANNELS_LAST_3D;
  wk_pair out = run_in_format(s, x, wk_shape_dims(&shape), last, args);
  return (wk_pair){wk_in_format(s, out.first, format),
                   out.second ? wk_in_format(s, out.second, format) : NULL};
}

bool wk_check_pooled(wk_scope *s, const wk_tensor *x, int count, int first_filled) {
  if (x->rank != count + 1 && x->rank != count + 2)
    wk_fail(s, WK_ERROR_VALUE, "expected an input of %d or %d dimensions, got sizes %s", count + 1,
            count + 2, wk_show(wk_sizes(x)).text);
  for (int d = first_filled; wk_ok(s) && d < x->rank; d++)
    if (x->sizes[d] == 0)
      wk_fail(s, WK_ERROR_VALUE, "the input has sizes %s, but dimension %d must not be empty",
              wk_show(wk_sizes(x)).text, d);
  return wk_ok(s);
}

wk_pool_axis wk_sliding_axis(wk_scope *s, int64_t size, wk_windows w, int i) {
  wk_pool_axis axis = {.in = size};
  axis.taps = wk_entry(s, w.kernel_size, "kernel_size", i, w.count, 1);
  axis.stride = w.stride.count ? wk_entry(s, w.stride, "stride", i, w.count, 1) : axis.taps;
  axis.padding = wk_entry(s, w.padding, "padding", i, w.count, 0);
  axis.dilation = wk_entry(s, w.dilation, "dilation", i, w.count, 1);
  if (axis.padding > axis.taps / 2)
    wk_fail(s, WK_ERROR_VALUE, "`padding` %s must be at most half of `kernel_size` %s",
            wk_show(w.padding).text, wk_show(w.kernel_size).text);

  /* In ceil mode the last window may hang over the end, but must not start in the padding. */
  int64_t reach = (axis.taps - 1) * axis.dilation + 1;
  int64_t room = size + 2 * axis.padding - reach + (w.ceil_mode ? axis.stride - 1 : 0);
  axis.out = room < 0 ? 0 : room / axis.stride + 1;
  if (w.ceil_mode && (axis.out - 1) * axis.stride >= size + axis.padding) axis.out--;
  if (axis.out < 1)
    wk_fail(s, WK_ERROR_VALUE,
            "the output is too small: a window that spans %" PRId64 " does not fit in %" PRId64,
            reach, size + 2 * axis.padding);
  return axis;
}

static wk_pair slide(wk_scope *s, wk_tensor *x, wk_windows w, wk_pool_args args) {
  if (!wk_check_pooled(s, x, w.count, x->rank - w.count - 1)) return WK_FAILED_PAIR;
  for (int i = 0; i < w.count; i++)
    pooled_axes(&args, w.count)[i] = wk_sliding_axis(s, wk_size(x, i - w.count), w, i);
  return run(s, x, w.count, args);
}

static wk_pair max_pool(wk_scope *s, wk_tensor *x, wk_windows w, int form) {
  if (x->dtype == WK_BOOL || wk_is_complex(x->dtype)) wk_fail_dtype(s, x->dtype);
  return slide(s, x, w, new_args(form, x->dtype));
}

static wk_tensor *average_pool(wk_scope *s, wk_tensor *x, wk_windows w, bool counts_padding,
                               wk_scalar divisor) {
  if (w.count == 2) wk_wrap_dim(s, -3, x->rank); /* ATen looks for the channels first */
  if (x->dtype != WK_INT64) wk_check_float(s, x);
  wk_pool_args args = new_args(WK_POOL_AVERAGE, x->dtype);
  args.counts_padding = counts_padding;
  args.divisor = divisor.dtype ? wk_scalar_to_int(divisor) : 0;
  if (divisor.dtype && args.divisor == 0)
    return wk_fail(s, WK_ERROR_VALUE, "`divisor_override` must not be 0");
  for (int i = 0; w.count == 3 && i < w.count; i++) /* ATen asks this only of volumes */
    if (wk_size(x, i - w.count) < wk_entry(s, w.kernel_size, "kernel_size", i, w.count, 1))
      wk_fail(s, WK_ERROR_VALUE, "the input's sizes %s are smaller than `kernel_size` %s",
              wk_show(wk_sizes(x)).text, wk_show(w.kernel_size).text);
  return slide(s, x, w, args).first;
}

static wk_pair adapt(wk_scope *s, wk_tensor *x, int count, wk_dims sizes, int form) {
  if (sizes.count != count)
    wk_fail(s, WK_ERROR_VALUE, "`output_size` must have %d entries, got %s", count,
            wk_show(sizes).text);
  bool may_lack_channels = form == WK_POOL_AVERAGE && count < 3;
  wk_check_pooled(s, x, count, may_lack_channels ? x->rank - count : 1);
  if (!wk_check_float(s, x) || !wk_check_sizes(s, sizes)) return WK_FAILED_PAIR;
  wk_pool_args args = new_args(form, x->dtype);
  for (int i = 0; i < count; i++)
    pooled_axes(&args, count)[i] =
        (wk_pool_axis){.in = wk_size(x, i - count), .out = sizes.values[i], .dilation = 1};
  return run(s, x, count, args);
}

/* One window over everything is a mean, which many threads can share. */
static wk_tensor *adaptive_average(wk_scope *s, wk_tensor *x, int count, wk_dims sizes) {
  if (x->rank <= count || !wk_same_dims(sizes, wk_unit_sizes(count)))
    return adapt(s, x, count, sizes, WK_POOL_AVERAGE).first;
  wk_tensor *mean = wk_mean(s, x, (wk_dims){(int64_t[]){-1, -2, -3}, count}, true, WK_DTYPE_NONE);
  if (wk_pooled_format(x, count) == WK_FORMAT_CONTIGUOUS) return mean;
  int64_t channels = x->sizes[1];
  return wk_restride(s, mean, mean->offset, wk_sizes(mean),
                     (int64_t[]){channels, 1, channels, channels, channels});
}

WK_OP(max_pool1d, "max_pool1d", "", (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []),
      (DIMS, padding, 0), (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {1, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX).first;
}

WK_OP(max_pool2d, "max_pool2d", "", (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []),
      (DIMS, padding, 0), (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {2, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX).first;
}

WK_OP(max_pool3d, "max_pool3d", "", (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []),
      (DIMS, padding, 0), (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {3, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX).first;
}

WK_OP2(max_pool1d_with_indices, "max_pool1d_with_indices", "", (TENSOR, self), (DIMS, kernel_size),
       (DIMS, stride, []), (DIMS, padding, 0), (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {1, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX_AND_PLACE);
}

WK_OP2(max_pool2d_with_indices, "max_pool2d_with_indices", "max_pool2d_with_indices.out",
       (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []), (DIMS, padding, 0),
       (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {2, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX_AND_PLACE);
}

WK_OP2(max_pool3d_with_indices, "max_pool3d_with_indices", "max_pool3d_with_indices.out",
       (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []), (DIMS, padding, 0),
       (DIMS, dilation, 1), (BOOL, ceil_mode, False)) {
  wk_windows w = {3, kernel_size, stride, padding, dilation, ceil_mode};
  return max_pool(s, self, w, WK_POOL_MAX_AND_PLACE);
}

WK_OP(avg_pool1d, "avg_pool1d", "", (TENSOR, self), (DIMS, kernel_size), (DIMS, stride, []),
      (DIMS, padding, 0), (BOOL, ceil_mode, False), (BOOL, count_include_pad, True)) {
  wk_windows w = {1, kernel_size, stride, padding, WK_DIMS(1), ceil_mode};
  return average_pool(s, self, w, count_include_pad, WK_NO_SCALAR);
}

WK_OP(avg_pool2d, "avg_pool2d", "avg_pool2d.out", (TENSOR, self), (DIMS, kernel_size),
      (DIMS, stride, []), (DIMS, padding, 0), (BOOL, ceil_mode, False),
      (BOOL, count_include_pad, True), (SCALAR, divisor_override, None)) {
  wk_windows w = {2, kernel_size, stride, padding, WK_DIMS(1), ceil_mode};
  return average_pool(s, self, w, count_include_pad, divisor_override);
}

WK_OP(avg_pool3d, "avg_pool3d", "avg_pool3d.out", (TENSOR, self), (DIMS, kernel_size),
      (DIMS, stride, []), (DIMS, padding, 0), (BOOL, ceil_mode, False),
      (BOOL, count_include_pad, True), (SCALAR, divisor_override, None)) {
  wk_windows w = {3, kernel_size, stride, padding, WK_DIMS(1), ceil_mode};
  return average_pool(s, self, w, count_include_pad, divisor_override);
}

WK_OP2(adaptive_max_pool1d, "adaptive_max_pool1d", "", (TENSOR, self), (DIMS, output_size)) {
  return adapt(s, self, 1, output_size, WK_POOL_MAX_AND_PLACE);
}

WK_OP2(adaptive_max_pool2d, "adaptive_max_pool2d", "adaptive_max_pool2d.out", (TENSOR, self),
       (DIMS, output_size)) {
  return adapt(s, self, 2, output_size, WK_POOL_MAX_AND_PLACE);
}

WK_OP2(adaptive_max_pool3d, "adaptive_max_pool3d", "adaptive_max_pool3d.out", (TENSOR, self),
       (DIMS, output_size)) {
  return adapt(s, self, 3, output_size, WK_POOL_MAX_AND_PLACE);
}

WK_OP(adaptive_avg_pool1d, "adaptive_avg_pool1d", "", (TENSOR, self), (DIMS, output_size)) {
  return adaptive_average(s, self, 1, output_size);
}

WK_OP(adaptive_avg_pool2d, "adaptive_avg_pool2d _adaptive_avg_pool2d", "adaptive_avg_pool2d.out",
      (TENSOR, self), (DIMS, output_size)) {
  return adaptive_average(s, self, 2, output_size);
}

WK_OP(adaptive_avg_pool3d, "adaptive_avg_pool3d _adaptive_avg_pool3d", "adaptive_avg_pool3d.out",
      (TENSOR, self), (DIMS, output_size)) {
  return adaptive_average(s, self, 3, output_size);
}
