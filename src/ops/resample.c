/* Reading images of [batch, channels, sizes...] between their pixels: resizing and grid sampling.
 * Places and weights are worked out in the compute type. */
#include "ops/along.h"
#include "ops/expression.h"
#include "ops/format.h"

/* How many pixels along one axis go into a value. */
typedef enum kernel { NEAREST = 1, LINEAR = 2, CUBIC = 4 } kernel;

static int tap_offset(kernel how, int tap) {
  return tap - (how == CUBIC);
}

/* Of the pixel `tap_offset` beyond the last one before each place. The cubic is Keys's with -3/4.
 */
static wk_tensor *tap_weights(wk_scope *s, kernel how, int tap, wk_tensor *places) {
  const double a = -0.75;
  int offset = tap_offset(how, tap);
  wk_writer e = {s, places->dtype};
  int place = wk_input(&e, places);
  int fraction = wk_join(&e, place, WK_F_sub, wk_of(&e, WK_F_floor, place));
  int distance = wk_of(&e, WK_F_abs, wk_with(&e, fraction, WK_F_sub, offset));
  bool is_near = offset == 0 || offset == 1;
  const double *coefficients = how == LINEAR ? (double[]){-1, 1}
                               : is_near     ? (double[]){a + 2, -a - 3, 0, 1}
                                             : (double[]){a, -5 * a, 8 * a, -4 * a};
  int weight = wk_number(&e, wk_scalar_float(coefficients[0]));
  int degree = how == LINEAR ? 1 : 3;
  for (int i = 1; i <= degree; i++)
    weight = wk_with(&e, wk_join(&e, weight, WK_F_mul, distance), WK_F_add, coefficients[i]);
  return wk_result(&e, weight);
}

/* The pixels `offset` beyond the last before each place, or the nearest that exist. */
static wk_tensor *pixels_at(wk_scope *s, wk_tensor *places, int offset, int64_t size) {
  wk_writer e = {s, places->dtype};
  int pixel = wk_with(&e, wk_of(&e, WK_F_floor, wk_input(&e, places)), WK_F_add, offset);
  int zero = wk_number(&e, wk_scalar_float(0));
  pixel = wk_join(&e, wk_join(&e, pixel, WK_F_replace_nan, zero), WK_F_maximum, zero);
  pixel = wk_with(&e, pixel, WK_F_minimum, (double)size);
  pixel = wk_apply(s, &e.terms, WK_F_minimum, WK_INT64, pixel,
                   wk_term(&e.terms, wk_int(s, size - 1), WK_INT64), 0);
  return wk_stored(&e, pixel, places->device, WK_INT64);
}

static wk_tensor *add_weighted(wk_scope *s, wk_tensor *total, wk_tensor *x, wk_tensor *weights) {
  wk_writer e = {s, weights->dtype};
  int part = wk_input(&e, x);
  part = wk_join(&e, part, WK_F_mul, wk_input(&e, weights));
  return wk_result(&e, total ? wk_join(&e, wk_input(&e, total), WK_F_add, part) : part);
}

typedef struct resizing {
  kernel how;
  int count;
  bool aligns_corners;
  bool is_centered; /* a pixel stands for its middle, and not for its start */
} resizing;

/* Where in the input each pixel of the result lies. `factor` is 0 if none was given. */
static wk_tensor *source_places(wk_scope *s, const wk_tensor *x, resizing r, int64_t from,
                                int64_t to, double factor) {
  double step = factor > 0 ? 1 / factor : (double)from / (double)to;
  if (r.aligns_corners) step = to > 1 ? (double)(from - 1) / (double)(to - 1) : 0;
  wk_writer e = {s, x->dtype == WK_FLOAT64 ? WK_FLOAT64 : WK_FLOAT32};
  int place = wk_counting(&e, 0, to);
  bool shifts = r.is_centered && !r.aligns_corners;
  place = wk_with(&e, shifts ? wk_with(&e, place, WK_F_add, 0.5) : place, WK_F_mul, step);
  if (shifts && r.how != NEAREST) place = wk_with(&e, place, WK_F_sub, 0.5);
  if (r.how == LINEAR) place = wk_with(&e, place, WK_F_maximum, 0);
  return wk_stored(&e, place, x->device, e.dtype);
}

static wk_tensor *interpolate(wk_scope *s, wk_tensor *x, int dim, kernel how, wk_tensor *places) {
  wk_frame frame = wk_frame_open(s);
  wk_tensor *total = NULL;
  wk_shape along = {0};
  for (int d = dim; d < x->rank; d++)
    wk_shape_push(s, &along, d == dim ? wk_numel(places) : 1);
  for (int tap = 0; tap < (int)how; tap++) {
    wk_tensor *pixels = pixels_at(s, places, tap_offset(how, tap), wk_size(x, dim));
    total = add_weighted(s, total, wk_index_select(s, x, dim, pixels),
                         wk_view(s, tap_weights(s, how, tap, places), wk_shape_dims(&along)));
  }
  wk_frame_close(s, frame, total);
  return total;
}

static wk_shape resized_shape(wk_scope *s, const wk_tensor *x, int count, wk_dims sizes,
                              wk_scalars factors) {
  wk_shape shape = wk_shape_of(x);
  if (x->rank != count + 2 || sizes.count + factors.count != count ||
      (sizes.count && factors.count))
    wk_fail(s, WK_ERROR_VALUE,
            "expected an input of %d dimensions and either %d sizes or %d factors, got sizes %s",
            count + 2, count, count, wk_show(wk_sizes(x)).text);
  for (int i = 0; i < count && wk_ok(s); i++) {
    double size = sizes.count ? (double)sizes.values[i]
                              : (double)x->sizes[i + 2] * wk_scalar_to_double(factors.values[i]);
    if (!(size >= 1 && size < 0x1p53) || x->sizes[i + 2] == 0 || x->sizes[1] == 0)
      wk_fail(s, WK_ERROR_VALUE, "cannot resize dimension %d of %s to %g", i + 2,
              wk_show(wk_sizes(x)).text, size);
    else
      shape.sizes[i + 2] = (int64_t)size;
  }
  return shape;
}

static wk_tensor *resize(wk_scope *s, wk_tensor *x, resizing r, wk_dims sizes, wk_scalars factors) {
  wk_shape shape = resized_shape(s, x, r.count, sizes, factors);
  if (r.how != NEAREST && !wk_is_float(x->dtype))
    wk_fail(s, WK_ERROR_UNSUPPORTED, "interpolates only floats, got %s", wk_dtype_name(x->dtype));
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *out =
      wk_new_in_format(s, x->device, x->dtype, wk_shape_dims(&shape), wk_suggested_format(x));
  wk_tensor *nearest[WK_AXES] = {NULL};
  for (int i = r.count - 1; i >= 0; i--) {
    int64_t from = wk_size(x, i + 2);
    int64_t to = shape.sizes[i + 2];
    double factor = factors.count ? wk_scalar_to_double(factors.values[i]) : 0;
    wk_tensor *places = source_places(s, x, r, from, to, factor);
    if (r.how == NEAREST)
      nearest[i] = pixels_at(s, places, 0, from);
    else if (to != from || r.how == CUBIC)
      x = interpolate(s, x, i + 2, r.how, places);
  }
  if (r.how == NEAREST)
    wk_take_places(s, out, x, (wk_tensors){nearest, r.count});
  else
    wk_prim_copy(s, out, x);
  return out;
}

/* Resizes to `output_size`, or by `scale_factors`. A pixel is the input's in which it starts. */
WK_OP(upsample_nearest, "~upsample_nearest1d.vec ~upsample_nearest2d.vec ~upsample_nearest3d.vec",
      "", (TENSOR, input), (DIMS, output_size, None), (SCALARS, scale_factors, None)) {
  int count = (int)wk_lesser(wk_greater(input->rank - 2, 1), WK_AXES);
  return resize(s, input, (resizing){NEAREST, count}, output_size, scale_factors);
}

/* The same by each pixel's middle. */
WK_OP(
    upsample_nearest_exact,
    "~_upsample_nearest_exact1d.vec ~_upsample_nearest_exact2d.vec ~_upsample_nearest_exact3d.vec",
    "", (TENSOR, input), (DIMS, output_size, None), (SCALARS, scale_factors, None)) {
  int count = (int)wk_lesser(wk_greater(input->rank - 2, 1), WK_AXES);
  return resize(s, input, (resizing){NEAREST, count, false, true}, output_size, scale_factors);
}

/* The same with linear interpolation along each of one to three axes. With `align_corners` the
 * first and last pixels keep their middles, and otherwise their outer edges. */
WK_OP(upsample_linear, "~upsample_linear1d.vec ~upsample_bilinear2d.vec ~upsample_trilinear3d.vec",
      "", (TENSOR, input), (DIMS, output_size, None), (BOOL, align_corners),
      (SCALARS, scale_factors, None)) {
  int count = (int)wk_lesser(wk_greater(input->rank - 2, 1), WK_AXES);
  return resize(s, input, (resizing){LINEAR, count, align_corners, true}, output_size,
                scale_factors);
}

WK_OP(upsample_bicubic2d, "~upsample_bicubic2d.vec", "", (TENSOR, input), (DIMS, output_size, None),
      (BOOL, align_corners), (SCALARS, scale_factors, None)) {
  return resize(s, input, (resizing){CUBIC, 2, align_corners, true}, output_size, scale_factors);
}

enum { ZEROS, BORDER, REFLECTION };

typedef struct sampling {
  kernel how;
  int64_t padding;
  bool aligns_corners;
} sampling;

/* Brings places from outside the image into it, as the padding says. */
static wk_tensor *brought_in(wk_scope *s, sampling g, wk_tensor *places, int64_t size) {
  if (g.padding == ZEROS) return places;
  wk_writer e = {s, places->dtype};
  int place = wk_input(&e, places);
  double span = (double)size - g.aligns_corners;
  if (g.padding == REFLECTION && span > 0) {
    int margin = wk_number(&e, wk_scalar_float(g.aligns_corners ? 0 : 0.5));
    int period = wk_number(&e, wk_scalar_float(2 * span));
    place =
        wk_join(&e, wk_of(&e, WK_F_abs, wk_join(&e, place, WK_F_add, margin)), WK_F_fmod, period);
    place = wk_join(&e, place, WK_F_minimum, wk_join(&e, period, WK_F_sub, place));
    place = wk_join(&e, place, WK_F_sub, margin);
  }
  return wk_result(
      &e, wk_with(&e, wk_with(&e, place, WK_F_maximum, 0), WK_F_minimum, (double)size - 1));
}

typedef struct tap {
  wk_tensor *pixels, *weights, *is_inside;
} tap;

/* `grid` runs from -1 to 1 across an axis of `size`. */
static void find_taps(wk_scope *s, sampling g, wk_tensor *grid, int64_t size, tap *taps) {
  wk_writer e = {s, wk_compute_dtype(grid->dtype)};
  int place = wk_with(&e, wk_input(&e, grid), WK_F_add, 1);
  place = wk_with(&e, place, WK_F_mul, ((double)size - g.aligns_corners) / 2);
  wk_tensor *places = wk_result(&e, wk_with(&e, place, WK_F_sub, g.aligns_corners ? 0 : 0.5));
  if (g.how != CUBIC) places = brought_in(s, g, places, size);
  wk_tensor *first = g.how == NEAREST ? wk_round(s, places) : wk_floor(s, places);
  for (int i = 0; i < (int)g.how; i++) {
    wk_tensor *pixels = wk_add(s, first, wk_int(s, tap_offset(g.how, i)), WK_ONE);
    if (g.how == CUBIC) pixels = brought_in(s, g, pixels, size);
    taps[i].pixels = pixels_at(s, pixels, 0, size);
    taps[i].is_inside = wk_eq(s, taps[i].pixels, pixels);
    taps[i].weights = g.how == NEAREST ? NULL : tap_weights(s, g.how, i, places);
  }
}

static bool check_sampling(wk_scope *s, const wk_tensor *input, const wk_tensor *grid, int64_t mode,
                           int64_t padding) {
  if (input->rank == 5) wk_fail(s, WK_ERROR_UNSUPPORTED, "samples only images of two dimensions");
  if (input->rank != 4 || grid->rank != 4 || grid->sizes[0] != input->sizes[0] ||
      grid->sizes[3] != 2 || input->sizes[2] == 0 || input->sizes[3] == 0)
    wk_fail(s, WK_ERROR_VALUE,
            "expected sizes [batch, channels, height, width] and [batch, rows, columns, 2], got %s "
            "and %s",
            wk_show(wk_sizes(input)).text, wk_show(wk_sizes(grid)).text);
  if (mode < 0 || mode > 2 || padding < ZEROS || padding > REFLECTION)
    wk_fail(s, WK_ERROR_VALUE, "expected modes from 0 to 2, got %s",
            wk_show(WK_DIMS(mode, padding)).text);
  return wk_check_float(s, input) && wk_check_dtype(s, grid, "grid", input->dtype);
}

/* Reads each image at the places x, y of its grid, which run from -1 to 1. The interpolation is
 * linear (0), nearest (1) or cubic (2). Outside lie zeros (0), the border (1) or a reflection (2).
 */
WK_OP(grid_sampler, "~grid_sampler grid_sampler_2d", "", (TENSOR, input), (TENSOR, grid),
      (INT, interpolation_mode), (INT, padding_mode), (BOOL, align_corners)) {
  if (!check_sampling(s, input, grid, interpolation_mode, padding_mode)) return wk_poison;
  sampling g = {(kernel[]){LINEAR, NEAREST, CUBIC}[interpolation_mode], padding_mode,
                align_corners};
  tap taps[2][CUBIC];
  for (int axis = 0; axis < 2; axis++)
    find_taps(s, g, wk_unsqueeze(s, wk_select(s, grid, 3, 1 - axis), 1), input->sizes[2 + axis],
              taps[axis]);

  wk_dims sizes = WK_DIMS(input->sizes[0], input->sizes[1], grid->sizes[1], grid->sizes[2]);
  wk_tensor *table = wk_restride(s, input, input->offset, sizes,
                                 (int64_t[]){input->strides[0], input->strides[1], 0, 0});
  wk_tensor *total = NULL;
  wk_frame frame = wk_frame_open(s);
  for (int i = 0; i < (int)(g.how * g.how) && wk_ok(s); i++) {
    tap y = taps[0][i / (int)g.how];
    tap x = taps[1][i % (int)g.how];
    wk_tensor *values = wk_new(s, input->device, input->dtype, sizes);
    wk_prim_index(
        s, WK_GATHER, values, table,
        &(wk_indexing){2,
                       {y.pixels, x.pixels},
                       {{input->sizes[2], input->strides[2]}, {input->sizes[3], input->strides[3]}},
                       .fault = WK_ERROR_INDEX});
    values = wk_where(s, wk_logical_and(s, y.is_inside, x.is_inside), values, wk_int(s, 0));
    total = y.weights ? add_weighted(s, total, values, wk_mul(s, y.weights, x.weights)) : values;
    wk_frame_close(s, frame, total);
  }
  return total ? wk_prim_packed(s, total, input->dtype) : wk_poison;
}
