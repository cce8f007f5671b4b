/* Counting values into bins. */
#include "ops/notation.h"

#include <math.h>

/* How often each integer from 0 on occurs, or the sum of its weights. Finding the greatest waits.
 */
WK_OP(bincount, "bincount", "", (TENSOR, self), (TENSOR, weights, None), (INT, minlength, 0)) {
  wk_check_rank(s, self, "self", 1);
  wk_check_has_sizes(s, weights, "weights", wk_sizes(self));
  if (wk_numel(self) == 0) return wk_zeros(s, WK_DIMS(minlength), WK_INT64, self->device);
  if (wk_class_of(self->dtype) != WK_CLASS_INTEGER) return wk_fail_dtype(s, self->dtype);
  int64_t least = wk_tensor_item(s, wk_amin(s, self, WK_NO_DIMS, false)).integer;
  int64_t most = wk_tensor_item(s, wk_amax(s, self, WK_NO_DIMS, false)).integer;
  if (least < 0 || minlength < 0 || most == INT64_MAX)
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected values and a `minlength` from 0 to 2^63 - 2, got %s",
                   wk_show(WK_DIMS(least, most, minlength)).text);
  bool is_wide =
      weights && weights->dtype != WK_FLOAT32 && wk_device_has_dtype(self->device, WK_FLOAT64);
  wk_dtype dtype = !weights ? WK_INT64 : is_wide ? WK_FLOAT64 : WK_FLOAT32;
  weights =
      weights ? wk_cast(s, weights, dtype) : wk_ones_like(s, self, dtype, NULL, WK_FORMAT_NONE);
  wk_tensor *out = wk_zeros(s, WK_DIMS(wk_greater(most + 1, minlength)), dtype, self->device);
  return wk_scatter_add_out(s, out, out, 0, wk_cast(s, self, WK_INT64), weights);
}

/* Counts points [..., n] into the cells between n vectors of rising edges. A cell holds its lower
 * edges, and the last of each dimension also its upper one. With `density` the result's integral
 * is 1.
 */
WK_OP(histogramdd, "_histogramdd_from_bin_tensors", "", (TENSOR, self), (TENSORS, bins),
      (TENSOR, weight, None), (BOOL, density, False)) {
  if (self->rank < 2 || wk_size(self, -1) != bins.count || bins.count == 0)
    return wk_fail(s, WK_ERROR_VALUE, "expected points of %d coordinates, got sizes %s", bins.count,
                   wk_show(wk_sizes(self)).text);
  wk_dims points = {self->sizes, self->rank - 1};
  wk_check_float(s, self);
  wk_check_has_sizes(s, weight, "weight", points);
  if (weight) wk_check_dtype(s, weight, "weight", self->dtype);
  wk_dtype dtype = wk_compute_dtype(self->dtype);
  wk_tensor *counted =
      weight ? wk_cast(s, weight, dtype) : wk_ones(s, points, WK_INT64, self->device);
  wk_tensor *cell = wk_int(s, 0);
  wk_tensor *volume = wk_ones(s, WK_NO_DIMS, dtype, self->device);
  for (int i = 0; i < bins.count && wk_ok(s); i++) {
    wk_tensor *edges = bins.values[i];
    int64_t count = wk_numel(edges) - 1;
    wk_check_dtype(s, edges, "bins", self->dtype);
    if (edges->rank != 1 || count < 1)
      return wk_fail(s, WK_ERROR_VALUE, "expected a vector of two edges or more, got sizes %s",
                     wk_show(wk_sizes(edges)).text);
    wk_tensor *x = wk_select(s, self, -1, i);
    wk_tensor *low = wk_select(s, edges, 0, 0);
    wk_tensor *high = wk_select(s, edges, 0, count);
    wk_tensor *bin = wk_bucketize(s, x, wk_narrow(s, edges, 0, 1, count - 1), false, true);
    counted =
        WK_MAP(s, counted->dtype, "x >= low && x <= high ? counted : 0", x, low, high, counted);
    cell = WK_MAP(s, WK_INT64, "cell * count + bin", cell, count, bin);
    volume = wk_mul(s, wk_unsqueeze(s, volume, -1), wk_diff(s, edges, 1, 0, NULL, NULL));
  }
  wk_tensor *sums = wk_zeros(s, wk_sizes(volume), counted->dtype, self->device);
  wk_put_(s, sums, cell, counted, true);
  if (!density) return wk_cast(s, sums, self->dtype);
  wk_tensor *total = wk_sum(s, sums, WK_NO_DIMS, false, WK_DTYPE_NONE);
  return WK_MAP(s, self->dtype, "sums / (total * 1.0) / volume", sums, total, volume);
}

/* The edges of `bins` equal bins over a `range` of two numbers, or else over the data, which waits.
 */
WK_OP(histogram_edges, "", "", (TENSOR, self), (INT, bins), (SCALARS, range, None)) {
  if (bins < 1 || bins == INT64_MAX || (range.count != 0 && range.count != 2))
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected some bins and a range of two numbers, got %" PRId64 " and %d", bins,
                   range.count);
  double ends[] = {0, 1};
  for (int i = 0; i < 2 && wk_check_float(s, self) && (range.count || wk_numel(self) > 0); i++)
    ends[i] = wk_scalar_to_double(
        range.count ? range.values[i]
                    : wk_tensor_item(s, (i ? wk_amax : wk_amin)(s, self, WK_NO_DIMS, false)));
  if (!(ends[0] <= ends[1] && isfinite(ends[1] - ends[0])))
    return wk_fail(s, WK_ERROR_VALUE, "the range from %g to %g is not finite and rising", ends[0],
                   ends[1]);
  double margin = ends[0] == ends[1] ? 0.5 : 0;
  return wk_linspace(s, wk_scalar_float(ends[0] - margin), wk_scalar_float(ends[1] + margin),
                     bins + 1, self->dtype, self->device);
}

/* wk_histogramdd() with such edges. The range has two numbers for each dimension. */
WK_OP(histogramdd_even, "_histogramdd_from_bin_cts", "", (TENSOR, self), (DIMS, bins),
      (SCALARS, range, None), (TENSOR, weight, None), (BOOL, density, False)) {
  if (bins.count > WK_MAX_RANK || (range.count && range.count != 2 * bins.count))
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected at most %d dimensions and two bounds for each, got %d and %d",
                   WK_MAX_RANK, bins.count, range.count);
  wk_tensor *edges[WK_MAX_RANK];
  for (int64_t i = 0; i < bins.count; i++)
    edges[i] = wk_histogram_edges(s, wk_select(s, self, -1, i), bins.values[i],
                                  range.count ? (wk_scalars){range.values + 2 * i, 2} : range);
  return wk_histogramdd(s, self, (wk_tensors){edges, bins.count}, weight, density);
}

/* The same two in one dimension, which also give the edges. */
WK_OP2(histogram, "histogram.bins_tensor", "histogram.bins_tensor_out", (TENSOR, self),
       (TENSOR, bins), (TENSOR, weight, None), (BOOL, density, False)) {
  wk_check_has_sizes(s, weight, "weight", wk_sizes(self));
  wk_tensor *points = wk_reshape(s, self, WK_DIMS(wk_numel(self), 1));
  return (wk_pair){wk_histogramdd(s, points, WK_TENSORS(bins),
                                  weight ? wk_flatten(s, weight, 0, -1) : NULL, density),
                   wk_prim_clone(s, bins, bins->dtype)};
}

WK_OP2(histogram_even, "histogram.bin_ct", "histogram.bin_ct_out", (TENSOR, self), (INT, bins, 100),
       (SCALARS, range, None), (TENSOR, weight, None), (BOOL, density, False)) {
  return wk_histogram(s, self, wk_histogram_edges(s, self, bins, range), weight, density);
}

/* Counts into `bins` equal bins from `min` to `max`, or over the data's range if those are equal,
 * which waits. Elements outside the range are passed over. */
WK_OP(histc, "histc", "histc.out", (TENSOR, self), (INT, bins, 100), (SCALAR, min, 0),
      (SCALAR, max, 0)) {
  if (self->dtype == WK_BOOL || wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  if (bins <= 0) return wk_fail(s, WK_ERROR_VALUE, "`bins` must be positive, got %" PRId64, bins);
  wk_tensor *x = wk_cast(s, self, wk_promote(self->dtype, WK_FLOAT32));
  x = wk_reshape(s, x, WK_DIMS(wk_numel(x)));
  double low = wk_scalar_to_double(min);
  double high = wk_scalar_to_double(max);
  if (low == high && wk_numel(x) > 0) {
    low = wk_tensor_item(s, wk_amin(s, x, WK_NO_DIMS, false)).real;
    high = wk_tensor_item(s, wk_amax(s, x, WK_NO_DIMS, false)).real;
  }
  double margin = low == high;
  if (!(low <= high && isfinite(high - low)))
    return wk_fail(s, WK_ERROR_VALUE, "the range from %g to %g is not finite and rising", low,
                   high);
  wk_tensor *start = wk_float(s, low - margin);

  wk_tensor *inside =
      wk_logical_and(s, wk_ge(s, x, start), wk_le(s, x, wk_float(s, high + margin)));
  wk_tensor *scaled = wk_mul(s, wk_sub(s, x, start, WK_ONE), wk_int(s, bins));
  scaled =
      wk_where(s, inside, wk_div(s, scaled, wk_float(s, high - low + 2 * margin)), wk_int(s, 0));
  wk_tensor *bin = wk_clamp_max(s, wk_cast(s, scaled, WK_INT64), wk_int(s, bins - 1));
  wk_tensor *counts = wk_zeros(s, WK_DIMS(bins), WK_INT64, x->device);
  return wk_cast(s, wk_scatter_add(s, counts, 0, bin, wk_cast(s, inside, WK_INT64)), self->dtype);
}
