/* Places and weights are worked out in the compute type, as ATen does. */
#include "ops/resize.h"
#include "ops/along.h"
#include "ops/band.h"
#include "ops/format.h"

#include <math.h>

typedef struct axis {
  int64_t from, to;
  double step;       /* input pixels for each of the result's */
  wk_tensor *pixels; /* a column of the result's, in the compute type */
} axis;

static axis axis_of(wk_scope *s, const wk_tensor *x, const wk_resizing *how, int i, int64_t from,
                    int64_t to) {
  double factor = how->factors[i].dtype ? wk_scalar_to_double(how->factors[i]) : 0;
  axis a = {from, to, factor > 0 ? 1 / factor : (double)from / (double)to};
  if (how->aligns_corners) a.step = to > 1 ? (double)(from - 1) / (double)(to - 1) : 0;
  if (how->filter == WK_LINEAR && from == to) a.step = 1;
  a.pixels = wk_new(s, x->device, x->dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32, WK_DIMS(to, 1));
  wk_prim_copy(s, a.pixels, wk_counting_along(s, to, 2));
  return a;
}

static wk_tensor *nearest_pixels(wk_scope *s, wk_filter filter, axis a) {
  wk_tensor *i = a.pixels;
  double shift = filter == WK_NEAREST_EXACT ? 0.5 : 0;
  double step = a.step;
  wk_tensor *pixels = WK_MAP(s, WK_INT64, "(i + shift) * step", i, shift, step);
  return wk_clamp(s, pixels, wk_int(s, 0), wk_int(s, a.from - 1));
}

static wk_band interpolating_band(wk_scope *s, const wk_resizing *how, axis a) {
  bool is_cubic = how->filter == WK_CUBIC;
  wk_tensor *i = a.pixels;
  double step = a.step;
  double shift = how->aligns_corners ? 0 : 0.5;
  double least = is_cubic ? -INFINITY : 0;
  wk_tensor *place =
      WK_MAP(s, i->dtype, "maximum(step * (i + shift) - shift, least)", i, step, shift, least);
  wk_tensor *first = WK_MAP(s, WK_INT64, "floor(place) - is_cubic", place, is_cubic);
  wk_tensor *tap = wk_counting_along(s, is_cubic ? 4 : 2, 1);
  wk_tensor *d = WK_MAP(s, i->dtype, "abs(first + tap - place)", first, tap, place);
  return (wk_band){first, is_cubic ? wk_keys_cubic(s, d, -0.75) : WK_MAP(s, i->dtype, "1 - d", d),
                   a.from};
}

wk_tensor *wk_keys_cubic(wk_scope *s, wk_tensor *d, double a) {
  return WK_MAP(
      s, d->dtype,
      "d < 1 ? (d - 1) * ((a + 2) * d * d - d - 1) : d < 2 ? a * (d - 1) * (d - 2) * (d - 2) : 0",
      d, a);
}

static wk_band smoothing_band(wk_scope *s, wk_filter filter, axis a) {
  wk_tensor *i = a.pixels;
  double step = a.step;
  double width = fmax(step, 1);
  double reach = width * (filter - WK_SMOOTH_LINEAR + 1);
  int64_t size = a.from;
  wk_tensor *center = WK_MAP(s, i->dtype, "step * (i + 0.5)", i, step);
  wk_tensor *first = WK_MAP(s, WK_INT64, "maximum(center - reach + 0.5, 0)", center, reach);
  wk_tensor *tap = wk_counting_along(s, (int64_t)fmin(2 * ceil(reach) + 1, (double)size), 1);
  wk_tensor *d =
      WK_MAP(s, i->dtype, "first + tap < size ? abs(first + tap - center + 0.5) / width : 3", first,
             tap, size, center, width);
  wk_tensor *weights = filter == WK_SMOOTH_CUBIC ? wk_keys_cubic(s, d, -0.5)
                                                 : WK_MAP(s, i->dtype,
                                                          filter == WK_SMOOTH_LINEAR
                                                              ? "maximum(1 - d, 0)"
                                                              : "d < 3 ? sinc(d) * sinc(d / 3) : 0",
                                                          d);
  wk_tensor *total = wk_sum(s, weights, WK_DIMS(1), true, WK_DTYPE_NONE);
  return (wk_band){first, WK_MAP(s, i->dtype, "total == 0 ? 0 : weights / total", weights, total),
                   size};
}

static wk_band band_of(wk_scope *s, const wk_resizing *how, axis a) {
  if (how->filter >= WK_SMOOTH_LINEAR) return smoothing_band(s, how->filter, a);
  if (how->filter >= WK_LINEAR) return interpolating_band(s, how, a);
  return (wk_band){nearest_pixels(s, how->filter, a),
                   wk_ones(s, WK_DIMS(a.to, 1), a.pixels->dtype, a.pixels->device), a.from};
}

static wk_shape resized_shape(wk_scope *s, wk_dims input, wk_dims sizes, int count) {
  wk_shape shape = {0};
  bool fits = input.count == count + 2 && sizes.count == count;
  for (int d = 0; fits && d < input.count; d++) {
    wk_shape_push(s, &shape, d < 2 ? input.values[d] : sizes.values[d - 2]);
    fits = d == 0 || (input.values[d] > 0 && shape.sizes[d] > 0);
  }
  if (!fits)
    wk_fail(s, WK_ERROR_VALUE,
            "expected a batch, channels and %d sizes, and as many new sizes, all but the first "
            "positive, got %s and %s",
            count, wk_show(input).text, wk_show(sizes).text);
  return shape;
}

wk_tensor *wk_resize(wk_scope *s, wk_tensor *x, wk_dims sizes, wk_resizing how) {
  wk_shape shape = resized_shape(s, wk_sizes(x), sizes, how.count);
  bool interpolates = how.filter >= WK_LINEAR;
  if (interpolates && x->dtype != WK_UINT8) wk_check_float(s, x);
  wk_tensor *out =
      wk_new_in_format(s, x->device, x->dtype, wk_shape_dims(&shape), wk_suggested_format(x));
  wk_tensor *nearest[WK_AXES] = {NULL};
  for (int i = how.count - 1; i >= 0 && wk_ok(s); i--) {
    axis a = axis_of(s, out, &how, i, wk_size(x, i + 2), sizes.values[i]);
    if (!interpolates)
      nearest[i] = nearest_pixels(s, how.filter, a);
    else if (a.from != a.to || a.step != 1)
      x = wk_apply_band(s, x, i + 2, band_of(s, &how, a));
    if (interpolates && out->dtype == WK_UINT8)
      x = WK_MAP(s, WK_UINT8, "minimum(maximum(x + 0.5, 0), 255)", x);
  }
  if (interpolates)
    wk_prim_copy(s, out, x);
  else
    wk_take_places(s, out, x, (wk_tensors){nearest, how.count});
  return out;
}

wk_tensor *wk_resize_adjoint(wk_scope *s, wk_tensor *grad, wk_dims sizes, wk_dims input_size,
                             wk_resizing how) {
  wk_shape shape = resized_shape(s, input_size, sizes, how.count);
  wk_check_has_sizes(s, grad, "grad_output", wk_shape_dims(&shape));
  wk_check_float(s, grad);
  wk_dtype dtype = grad->dtype;
  for (int i = 0; i < how.count && wk_ok(s); i++) {
    axis a = axis_of(s, grad, &how, i, input_size.values[i + 2], sizes.values[i]);
    grad = wk_apply_band_adjoint(s, grad, i + 2, band_of(s, &how, a));
  }
  return wk_cast(s, grad, dtype);
}
