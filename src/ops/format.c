#include "ops/format.h"

/* The dimension at each place of a channels-last order, innermost first. */
static int dim_at(const wk_tensor *x, int place) {
  return place == 0 ? 1 : place == x->rank - 1 ? 0 : x->rank - place;
}

wk_format wk_suggested_format(const wk_tensor *x) {
  if ((x->rank != 4 && x->rank != 5) || x->strides[1] == 0) return WK_FORMAT_CONTIGUOUS;
  int64_t reach = x->strides[1];
  for (int place = 0; place < x->rank; place++) {
    int d = dim_at(x, place);
    bool is_ambiguous = d == 0 && reach == x->strides[1];
    if (x->sizes[d] == 0 || x->strides[d] < reach || is_ambiguous) return WK_FORMAT_CONTIGUOUS;
    reach = x->strides[d] * x->sizes[d];
  }
  return x->rank == 4 ? WK_FORMAT_CHANNELS_LAST : WK_FORMAT_CHANNELS_LAST_3D;
}

static bool is_dense_in(const wk_tensor *x, wk_format format) {
  if (format == WK_FORMAT_CONTIGUOUS) return wk_is_contiguous(x);
  if (x->rank != (format == WK_FORMAT_CHANNELS_LAST ? 4 : 5)) return false;
  int64_t reach = 1;
  for (int place = 0; place < x->rank; place++) {
    int d = dim_at(x, place);
    if (x->sizes[d] != 1 && x->strides[d] != reach) return false;
    reach *= x->sizes[d];
  }
  return true;
}

wk_tensor *wk_in_format(wk_scope *s, wk_tensor *x, wk_format format) {
  if (is_dense_in(x, format)) return x;
  wk_tensor *copy = wk_new_in_format(s, x->device, x->dtype, wk_sizes(x), format);
  wk_prim_copy(s, copy, x);
  return copy;
}

wk_tensor *wk_new_after(wk_scope *s, wk_tensor *x, wk_dtype dtype, wk_device *device,
                        wk_format format) {
  if (!dtype) dtype = x->dtype;
  if (wk_preserves(format)) return wk_new_like(s, x, device, dtype);
  return wk_new_in_format(s, device, dtype, wk_sizes(x), format);
}
