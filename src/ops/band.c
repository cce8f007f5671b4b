#include "ops/band.h"
#include "ops/format.h"

static wk_tensor *apply(wk_scope *s, wk_tensor *x, int dim, wk_band band, bool transposes) {
  wk_band_args args = {wk_numel(band.firsts), band.inputs, wk_size(band.weights, 1),
                       .transposes = transposes};
  wk_dtype dtype = band.weights->dtype;
  wk_format format = dim > 1 ? wk_suggested_format(x) : WK_FORMAT_CONTIGUOUS;
  if (wk_size(x, dim) != (transposes ? args.rows : args.columns))
    wk_fail(s, WK_ERROR_VALUE, "expected size %" PRId64 " in dimension %d, got sizes %s",
            transposes ? args.rows : args.columns, dim, wk_show(wk_sizes(x)).text);
  wk_shape shape = wk_shape_of(x);
  shape.sizes[dim] = transposes ? args.columns : args.rows;
  wk_tensor *out = wk_new_in_format(s, x->device, dtype, wk_shape_dims(&shape), format);
  if (!wk_ok(s) || wk_numel(x) == 0) return wk_zero_(s, out);

  args.inner = wk_stride(out, dim);
  args.span = wk_band_span(x->device, args.inner);
  wk_tensor *in = wk_in_format(s, wk_cast(s, x, dtype), format);
  wk_tensor *firsts = wk_prim_packed(s, band.firsts, WK_INT64);
  wk_prim_flat(s, WK_FLAT_band, dtype, wk_numel(out) / args.span,
               WK_TENSORS(out, in, firsts, wk_prim_packed(s, band.weights, dtype)),
               &(wk_flat_args){.band = args});
  return out;
}

wk_tensor *wk_apply_band(wk_scope *s, wk_tensor *x, int dim, wk_band band) {
  return apply(s, x, dim, band, false);
}

wk_tensor *wk_apply_band_adjoint(wk_scope *s, wk_tensor *x, int dim, wk_band band) {
  return apply(s, x, dim, band, true);
}
