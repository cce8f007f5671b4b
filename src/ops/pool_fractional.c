/* Max pooling whose windows are spread unevenly, by a random number for each channel and axis. */
#include "ops/notation.h"
#include "ops/pool.h"

/* The places [planes, windows, taps] along one axis. */
static wk_tensor *places_along(wk_scope *s, wk_tensor *u, int64_t in, int64_t out, int64_t taps) {
  if (out + taps - 1 > in)
    return wk_fail(s, WK_ERROR_VALUE, "%" PRId64 " windows of %" PRId64 " do not fit in %" PRId64,
                   out, taps, in);
  int64_t last = in - taps;
  wk_tensor *step = wk_float(s, out > 1 ? (double)last / (double)(out - 1) : 0);
  wk_tensor *i = wk_counting_along(s, out, 2);
  wk_tensor *first =
      WK_MAP(s, WK_INT64, "i + 1 == out ? last : trunc((i + u) * step) - trunc(u * step)", i, out,
             last, u, step);
  return wk_add(s, first, wk_counted(s, taps, WK_INT64, u->device), WK_ONE);
}

static wk_pair pool(wk_scope *s, wk_tensor *x, int count, wk_dims kernel_size, wk_dims output_size,
                    wk_tensor *samples) {
  wk_check_pooled(s, x, count, 1);
  wk_check_float(s, x);
  wk_check_dtype(s, samples, "random_samples", x->dtype);
  int64_t batch = wk_size(x, -count - 2);
  int64_t channels = wk_size(x, -count - 1);
  if (!wk_check_has_sizes(s, samples, "random_samples",
                          WK_DIMS(wk_greater(batch, wk_size(samples, 0)), channels, count)))
    return WK_FAILED_PAIR;
  samples =
      wk_reshape(s, wk_narrowed(s, samples, 0, 0, batch), WK_DIMS(batch * channels, 1, 1, count));

  /* Places in a channel, as [planes, windows, taps], one more axis at a time. */
  wk_shape shape = wk_shape_of(x);
  wk_tensor *places = wk_zeros(s, WK_DIMS(1, 1, 1), WK_INT64, x->device);
  for (int i = 0; i < count; i++) {
    int64_t in = wk_size(x, i - count);
    int64_t out = shape.sizes[x->rank - count + i] =
        wk_entry(s, output_size, "output_size", i, count, 0);
    wk_tensor *u = wk_select(s, samples, 3, count == 2 ? 1 - i : i); /* as in ATen */
    wk_tensor *own =
        places_along(s, u, in, out, wk_entry(s, kernel_size, "kernel_size", i, count, 1));
    own = wk_unsqueeze(s, wk_unsqueeze(s, own, 1), 3);
    places = wk_unsqueeze(s, wk_unsqueeze(s, places, 2), 4);
    places = WK_MAP(s, WK_INT64, "places * in + own", places, in, own);
    places = wk_flatten(s, wk_flatten(s, places, 3, 4), 1, 2);
  }
  wk_tensor *planes = wk_flatten(s, wk_flatten(s, x, -count, -1), 0, -2);
  wk_tensor *values = wk_gather(s, planes, 1, wk_flatten(s, places, 1, 2), false);
  wk_pair best = wk_max_dim(s, wk_reshape(s, values, wk_sizes(places)), 2, true);
  return (wk_pair){
      wk_reshape(s, best.first, wk_shape_dims(&shape)),
      wk_reshape(s, wk_gather(s, places, 2, best.second, false), wk_shape_dims(&shape))};
}

/* The maxima, and their places in their channels. */
WK_OP2(fractional_max_pool2d, "fractional_max_pool2d", "fractional_max_pool2d.output",
       (TENSOR, self), (DIMS, kernel_size), (DIMS, output_size), (TENSOR, random_samples)) {
  return pool(s, self, 2, kernel_size, output_size, random_samples);
}

WK_OP2(fractional_max_pool3d, "fractional_max_pool3d", "fractional_max_pool3d.output",
       (TENSOR, self), (DIMS, kernel_size), (DIMS, output_size), (TENSOR, random_samples)) {
  return pool(s, self, 3, kernel_size, output_size, random_samples);
}
