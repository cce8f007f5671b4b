/* Reducing runs of slices along an axis, by "sum", "mean", "prod", "max" or "min". The runs are
 * given by their lengths or their offsets, along the last dimension of those. */
#include "ops/notation.h"

#include <math.h>
#include <string.h>

typedef struct segments {
  int axis;
  wk_shape shape;     /* of the result, with one more run for the slices that are in none */
  wk_tensor *runs;    /* the run of each element */
  wk_tensor *lengths; /* these broadcast to the result */
} segments;

typedef enum reduction { SUM, MEAN, PROD, MAX, MIN } reduction;

static reduction reduction_of(wk_scope *s, const char *name) {
  static const struct {
    const char *name;
    reduction how;
  } known[] = {{"sum", SUM},  {"mean", MEAN}, {"prod", PROD}, {"max", MAX},
               {"amax", MAX}, {"min", MIN},   {"amin", MIN}};
  for (int i = 0; i < WK_COUNT(known); i++)
    if (strcmp(name, known[i].name) == 0) return known[i].how;
  wk_fail(s, WK_ERROR_VALUE, "`reduce` must be sum, mean, prod, max or min, got \"%s\"", name);
  return SUM;
}

static wk_tensor *with_rank(wk_scope *s, wk_tensor *x, int rank) {
  while (wk_ok(s) && x->rank < rank)
    x = wk_unsqueeze(s, x, -1);
  return x;
}

static segments segments_of(wk_scope *s, wk_tensor *data, wk_tensor *lengths, wk_tensor *offsets,
                            int64_t axis, bool must_cover) {
  segments g = {wk_wrap_dim(s, axis, data->rank), wk_shape_of(data), wk_poison, wk_poison};
  const wk_tensor *given = offsets ? offsets : lengths;
  if (!given || given->rank != g.axis + 1 || !wk_is_integral(given->dtype))
    wk_fail(s, WK_ERROR_VALUE,
            "expected integer `lengths` or `offsets` whose last dimension is `axis`");
  if (!given || !wk_check_float(s, data)) return g;
  if (!offsets)
    offsets =
        wk_constant_pad_nd(s, wk_cumsum(s, lengths, -1, WK_INT64), WK_DIMS(1, 0), wk_scalar_int(0));
  offsets = wk_cast(s, offsets, WK_INT64);
  lengths = wk_diff(s, offsets, 1, -1, NULL, NULL);
  int64_t size = wk_size(data, g.axis);
  int64_t count = wk_size(lengths, -1);
  wk_prim_check(s, lengths, 0, size, WK_A_COUNT);
  if (must_cover) wk_prim_check(s, wk_select(s, offsets, -1, -1), size, size, WK_A_LENGTH);
  wk_prim_check(s, offsets, 0, size, WK_A_COUNT);

  wk_tensor *places = wk_new(s, data->device, WK_INT64, (wk_dims){data->sizes, g.axis + 1});
  wk_prim_copy(s, places, wk_counting_along(s, size, 1));
  wk_tensor *run = wk_searchsorted(s, offsets, places, false, true, NULL, NULL);
  run = WK_MAP(s, WK_INT64, "run == 0 ? count : run - 1", run, count);
  g.shape.sizes[g.axis] = count + 1;
  g.runs = wk_expand(s, with_rank(s, run, data->rank), wk_sizes(data), false);
  g.lengths = with_rank(s, lengths, data->rank);
  return g;
}

static wk_tensor *fold_runs(wk_scope *s, const segments *g, wk_tensor *x, const char *reduce,
                            wk_scalar initial) {
  wk_dtype dtype = wk_compute_dtype(x->dtype);
  wk_tensor *out = wk_full(s, wk_shape_dims(&g->shape), initial, dtype, x->device);
  return wk_scatter_reduce_out(s, out, out, g->axis, g->runs, wk_cast(s, x, dtype), reduce, true);
}

/* For each element, the value of its run, or 0. */
static wk_tensor *spread(wk_scope *s, const segments *g, wk_tensor *values) {
  wk_tensor *all = wk_zeros(s, wk_shape_dims(&g->shape), values->dtype, values->device);
  wk_copy_(s, wk_narrow(s, all, g->axis, 0, g->shape.sizes[g->axis] - 1), values, false);
  return wk_gather(s, all, g->axis, g->runs, false);
}

/* Each run starts from `initial`. Lengths are checked as a bad index is, and unless `unsafe` they
 * must add up to the size of the axis. */
WK_OP(segment_reduce, "segment_reduce", "", (TENSOR, data), (STRING, reduce),
      (TENSOR, lengths, None), (TENSOR, indices, None), (TENSOR, offsets, None), (INT, axis, 0),
      (BOOL, unsafe, False), (SCALAR, initial, None)) {
  if (indices)
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "takes `lengths` or `offsets`, and no `indices`");
  static const double identities[] = {[PROD] = 1, [MAX] = -INFINITY, [MIN] = INFINITY};
  reduction how = reduction_of(s, reduce);
  segments g = segments_of(s, data, lengths, offsets, axis, !offsets && !unsafe);
  wk_tensor *out = fold_runs(s, &g, data, how == MEAN ? "sum" : reduce,
                             initial.dtype ? initial : wk_scalar_float(identities[how]));
  out = wk_narrow(s, out, g.axis, 0, g.shape.sizes[g.axis] - 1);
  if (how == MEAN) out = wk_div(s, out, wk_clamp_min(s, g.lengths, wk_int(s, initial.dtype != 0)));
  return wk_prim_packed(s, out, data->dtype);
}

/* Equal extremes share their gradient. */
WK_OP(segment_reduce_backward, "_segment_reduce_backward", "", (TENSOR, grad), (TENSOR, output),
      (TENSOR, data), (STRING, reduce), (TENSOR, lengths, None), (TENSOR, offsets, None),
      (INT, axis, 0), (SCALAR, initial, None)) {
  reduction how = reduction_of(s, reduce);
  segments g = segments_of(s, data, lengths, offsets, axis, false);
  wk_dtype dtype = data->dtype;
  if (how == MEAN) grad = wk_div(s, grad, g.lengths);
  grad = spread(s, &g, grad);
  if (how == SUM || how == MEAN) return wk_cast(s, grad, dtype);

  bool multiplies = how == PROD;
  output = multiplies ? wk_int(s, 0) : spread(s, &g, output);
  wk_tensor *hit = WK_MAP(s, dtype, "data == output || data != data", data, output);
  wk_tensor *hits =
      wk_gather(s, fold_runs(s, &g, hit, "sum", wk_scalar_int(0)), g.axis, g.runs, false);
  if (!multiplies) return WK_MAP(s, dtype, "hit != 0 ? grad / hits : 0", hit, grad, hits);
  wk_tensor *factor = WK_MAP(s, dtype, "hit != 0 ? 1 : data", hit, data);
  wk_tensor *rest = wk_gather(s, fold_runs(s, &g, factor, "prod", initial.dtype ? initial : WK_ONE),
                              g.axis, g.runs, false);
  return WK_MAP(s, dtype, "hits == hit ? grad * rest / factor : 0", hits, hit, grad, rest, factor);
}
