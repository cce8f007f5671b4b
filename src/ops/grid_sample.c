/* Reading images of [batch, channels, sizes...] between their pixels, at the places of a grid. */
#include "ops/notation.h"
#include "ops/resize.h"

enum { LINEAR, NEAREST, CUBIC };
enum { ZEROS, BORDER, REFLECTION };
enum { MOST_TAPS = 4 };

/* One of the pixels along an axis that go into each value. All are [batch, 1, the grid's sizes]. */
typedef struct tap {
  wk_tensor *pixels, *is_inside;
  wk_tensor *weights, *slopes; /* the second is the first's derivative by the grid */
} tap;

typedef struct sampling {
  int64_t mode, padding;
  bool aligns_corners, wants_slopes;
  wk_tensor *input;
  wk_shape shape; /* of the result */
  int axes, taps_per_axis;
  tap taps[WK_AXES][MOST_TAPS];
  wk_tensor
      *fractions[WK_AXES]; /* how far each place lies beyond a pixel; NaN if it is not finite */
} sampling;

/* Brings places from outside the image into it, as the padding says, and follows their slopes.
 * NaN comes to the first pixel. */
static wk_tensor *brought_in(wk_scope *s, const sampling *g, wk_tensor *x, int64_t size,
                             wk_tensor **slopes) {
  if (g->padding == ZEROS) return x;
  double last = (double)size - 1;
  double margin = g->aligns_corners ? 0 : 0.5;
  double period = 2 * (last + 2 * margin);
  wk_tensor *slope = slopes ? *slopes : NULL;
  if (g->padding == REFLECTION && period > 0) {
    wk_tensor *phase = WK_MAP(s, x->dtype, "fmod(abs(x + margin), period)", x, margin, period);
    if (slope)
      slope = WK_MAP(s, x->dtype, "(x + margin < 0) == (phase < period - phase) ? -slope : slope",
                     x, margin, phase, period, slope);
    x = WK_MAP(s, x->dtype, "minimum(phase, period - phase) - margin", phase, period, margin);
  }
  if (slope) *slopes = WK_MAP(s, x->dtype, "x > 0 && x < last ? slope : 0", x, last, slope);
  return WK_MAP(s, x->dtype, "minimum(fmax(x, 0), last)", x, last);
}

/* `t` is how far the place lies beyond the tap. */
static void weigh(wk_scope *s, const sampling *g, tap *out, wk_tensor *t, int offset,
                  wk_tensor *slope) {
  double a = -0.75;
  int side = offset > 0 ? -1 : 1;
  wk_tensor *d = wk_abs(s, t);
  out->weights = g->mode == CUBIC ? wk_keys_cubic(s, d, a) : WK_MAP(s, d->dtype, "1 - d", d);
  if (!g->wants_slopes) return;
  wk_tensor *fall = g->mode == LINEAR
                        ? wk_int(s, -1)
                        : WK_MAP(s, d->dtype,
                                 offset == 0 || offset == 1 ? "(3 * (a + 2) * d - 2 * (a + 3)) * d"
                                                            : "a * (d - 2) * (3 * d - 4)",
                                 d, a);
  out->slopes = WK_MAP_INTO(s, wk_new(s, d->device, d->dtype, wk_sizes(d)), "fall * side * slope",
                            fall, side, slope);
}

/* `grid` runs from -1 to 1 across an axis of `size`. Gives the fractions. */
static wk_tensor *find_taps(wk_scope *s, const sampling *g, wk_tensor *grid, int64_t size,
                            tap *taps) {
  wk_dtype dtype = wk_compute_dtype(grid->dtype);
  double scale = ((double)size - g->aligns_corners) / 2;
  double shift = g->aligns_corners ? 0 : 0.5;
  wk_tensor *x = WK_MAP(s, dtype, "(grid + 1) * scale - shift", grid, scale, shift);
  wk_tensor *slope = wk_float(s, scale);
  if (g->mode != CUBIC) x = brought_in(s, g, x, size, g->wants_slopes ? &slope : NULL);
  wk_tensor *first = g->mode == NEAREST ? wk_round(s, x) : wk_floor(s, x);
  wk_tensor *beyond = wk_sub(s, x, first, WK_ONE); /* far out, a tap's own place is rounded */
  for (int i = 0; i < g->taps_per_axis; i++) {
    int offset = i - (g->mode == CUBIC);
    wk_tensor *at = wk_add(s, first, wk_int(s, offset), WK_ONE);
    if (g->mode != NEAREST)
      weigh(s, g, &taps[i], wk_sub(s, beyond, wk_int(s, offset), WK_ONE), offset, slope);
    if (g->mode == CUBIC) at = brought_in(s, g, at, size, NULL);
    taps[i].is_inside = WK_MAP(s, WK_BOOL, "at >= 0 && at < size", at, size);
    taps[i].pixels = WK_MAP(s, WK_INT64, "at >= 0 && at < size ? at : 0", at, size);
  }
  return beyond;
}

/* Gives how many pixels go into each value. */
static int prepare(wk_scope *s, sampling *g, wk_tensor *grid) {
  const wk_tensor *x = g->input;
  g->axes = x->rank - 2;
  bool fits = (g->axes == 2 || g->axes == 3) && grid->rank == x->rank &&
              grid->sizes[0] == x->sizes[0] && wk_size(grid, -1) == g->axes;
  if (!fits || wk_product((wk_dims){x->sizes + 2, g->axes}) == 0)
    wk_fail(
        s, WK_ERROR_VALUE,
        "expected [batch, channels, n sizes] and [batch, n sizes, n] for an n of 2 or 3, got %s "
        "and %s",
        wk_show(wk_sizes(x)).text, wk_show(wk_sizes(grid)).text);
  if (g->mode < LINEAR || g->mode > CUBIC || g->padding < ZEROS || g->padding > REFLECTION)
    wk_fail(s, WK_ERROR_VALUE, "expected modes from 0 to 2, got %s",
            wk_show(WK_DIMS(g->mode, g->padding)).text);
  if (!wk_check_float(s, x) || !wk_check_dtype(s, grid, "grid", x->dtype)) return 0;

  g->shape = wk_shape_of(x);
  g->taps_per_axis = (int[]){2, 1, MOST_TAPS}[g->mode];
  int count = 1;
  for (int axis = 0; axis < g->axes; axis++, count *= g->taps_per_axis) {
    g->shape.sizes[2 + axis] = grid->sizes[1 + axis];
    g->fractions[axis] =
        find_taps(s, g, wk_unsqueeze(s, wk_select(s, grid, -1, g->axes - 1 - axis), 1),
                  x->sizes[2 + axis], g->taps[axis]);
  }
  return count;
}

static const tap *tap_along(const sampling *g, int corner, int axis) {
  for (int i = 0; i < axis; i++)
    corner /= g->taps_per_axis;
  return &g->taps[axis][corner % g->taps_per_axis];
}

/* Moves between `values` and a corner's pixels of `image`. */
static wk_tensor *move_corner(wk_scope *s, const sampling *g, int corner, wk_index_form form,
                              wk_tensor *values, wk_tensor *image) {
  wk_indexing indexing = {g->axes, .fault = WK_ERROR_INDEX};
  for (int axis = 0; axis < g->axes; axis++) {
    indexing.indices[axis] = tap_along(g, corner, axis)->pixels;
    indexing.axes[axis] = (wk_axis){image->sizes[2 + axis], image->strides[2 + axis]};
  }
  int64_t strides[2 + WK_AXES] = {image->strides[0], image->strides[1]};
  wk_prim_index(s, form, values, wk_restride(s, image, image->offset, wk_sizes(values), strides),
                &indexing);
  return values;
}

/* `x` times a corner's weight, or its derivative along an axis, and 0 where it is outside. */
static wk_tensor *weighted(wk_scope *s, const sampling *g, int corner, wk_tensor *x,
                           int sloping_axis) {
  wk_tensor *inside = NULL;
  wk_tensor *weight = wk_int(s, 1);
  for (int axis = 0; axis < g->axes; axis++) {
    const tap *t = tap_along(g, corner, axis);
    inside = inside ? wk_logical_and(s, inside, t->is_inside) : t->is_inside;
    if (t->weights) weight = wk_mul(s, weight, axis == sloping_axis ? t->slopes : t->weights);
  }
  return WK_MAP(s, wk_compute_dtype(x->dtype), "inside ? x * weight : 0", inside, x, weight);
}

static wk_tensor *corner_values(wk_scope *s, const sampling *g, int corner) {
  wk_tensor *values = wk_new(s, g->input->device, g->input->dtype, wk_shape_dims(&g->shape));
  return move_corner(s, g, corner, WK_GATHER, values, g->input);
}

/* Zeros, but as on ATen's CPU a plane that is interpolated at no finite place gives NaN. */
static wk_tensor *new_totals(wk_scope *s, const sampling *g) {
  wk_tensor *totals =
      wk_new(s, g->input->device, wk_compute_dtype(g->input->dtype), wk_shape_dims(&g->shape));
  if (g->axes != 2 || g->mode == NEAREST) return wk_zero_(s, totals);
  wk_tensor *down = g->fractions[0];
  wk_tensor *across = g->fractions[1];
  return WK_MAP_INTO(s, totals, "0 * (down + across)", down, across);
}

/* The grid holds x, y and perhaps z, which run from -1 to 1. The interpolation is linear (0),
 * nearest (1) or cubic (2). Outside lie zeros (0), the border (1) or a reflection (2). */
WK_OP(grid_sampler, "~grid_sampler grid_sampler_2d grid_sampler_3d", "", (TENSOR, input),
      (TENSOR, grid), (INT, interpolation_mode), (INT, padding_mode), (BOOL, align_corners)) {
  sampling g = {interpolation_mode, padding_mode, align_corners, false, input};
  int corners = prepare(s, &g, grid);
  wk_tensor *total = new_totals(s, &g);
  for (int i = 0; i < corners && wk_ok(s); i++) {
    wk_frame frame = wk_frame_open(s);
    wk_add_out(s, total, total, weighted(s, &g, i, corner_values(s, &g, i), -1), WK_ONE);
    wk_frame_close(s, frame, NULL);
  }
  return wk_cast(s, total, input->dtype);
}

/* The gradients of the input, which is NULL unless `output_mask` asks for it, and of the grid. */
WK_OP2(grid_sampler_backward, "grid_sampler_2d_backward grid_sampler_3d_backward", "",
       (TENSOR, grad_output), (TENSOR, input), (TENSOR, grid), (INT, interpolation_mode),
       (INT, padding_mode), (BOOL, align_corners), (DIMS, output_mask)) {
  sampling g = {interpolation_mode, padding_mode, align_corners, true, input};
  int corners = prepare(s, &g, grid);
  wk_check_has_sizes(s, grad_output, "grad_output", wk_shape_dims(&g.shape));
  if (!wk_check_dtype(s, grad_output, "grad_output", input->dtype) ||
      !wk_check_flags(s, output_mask, 2))
    return WK_FAILED_PAIR;
  wk_dtype dtype = wk_compute_dtype(input->dtype);
  wk_tensor *of_input =
      output_mask.values[0] ? wk_zeros(s, wk_sizes(input), dtype, input->device) : NULL;
  wk_tensor *of_grid = wk_zeros(s, wk_sizes(grid), dtype, input->device);
  for (int i = 0; i < corners && wk_ok(s); i++) {
    wk_frame frame = wk_frame_open(s);
    if (of_input)
      move_corner(s, &g, i, WK_SCATTER_ADD, weighted(s, &g, i, grad_output, -1), of_input);
    wk_tensor *values = corner_values(s, &g, i);
    wk_tensor *pull = wk_sum(s, WK_MAP(s, dtype, "values * grad_output", values, grad_output),
                             WK_DIMS(1), true, dtype);
    for (int axis = 0; g.mode != NEAREST && axis < g.axes; axis++) {
      wk_tensor *sums = wk_unsqueeze(s, wk_select(s, of_grid, -1, g.axes - 1 - axis), 1);
      wk_add_out(s, sums, sums, weighted(s, &g, i, pull, axis), WK_ONE);
    }
    wk_frame_close(s, frame, NULL);
  }
  return (wk_pair){of_input ? wk_cast(s, of_input, input->dtype) : NULL,
                   wk_cast(s, of_grid, input->dtype)};
}
