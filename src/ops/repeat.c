/* Taking each element as many times as a count says, or a mask, which counts 0 or 1. */
#include "ops/notation.h"

/* `total` elements of the vector `values`, or if that is NULL their places, by the counts' running
 * sums. */
static wk_tensor *repeated(wk_scope *s, wk_tensor *ends, int64_t total, wk_tensor *values,
                           wk_dtype dtype) {
  wk_tensor *out = wk_new(s, ends->device, dtype, WK_DIMS(total));
  if (!wk_ok(s)) return wk_poison;
  wk_flat_args args = {.repeat = {wk_numel(ends), total, values != NULL}};
  wk_prim_flat(s, WK_FLAT_repeat, wk_bits_dtype(dtype),
               wk_ceil_div(total, wk_flat_span(out->device, WK_FLAT_repeat)),
               WK_TENSORS(out, ends, values ? wk_prim_packed(s, values, dtype) : NULL), &args);
  return out;
}

static int64_t last_of(wk_scope *s, wk_tensor *ends) {
  return wk_numel(ends) ? wk_tensor_item(s, wk_select(s, ends, 0, -1)).integer : 0;
}

static wk_tensor *by_counts(wk_scope *s, wk_tensor *counts, wk_scalar output_size,
                            wk_tensor *values, wk_dtype dtype) {
  if (counts->dtype != WK_INT32 && counts->dtype != WK_INT64)
    return wk_fail(s, WK_ERROR_TYPE, "`repeats` must be int32 or int64, got %s",
                   wk_dtype_name(counts->dtype));
  int64_t total = wk_scalar_to_int(output_size);
  if (!wk_check_sizes(s, WK_DIMS(total))) return wk_poison;
  if (wk_numel(counts) == 0 && total > 0)
    wk_fail_subject(s, WK_ERROR_VALUE, s->op, WK_A_TOTAL, 0, total + 1);
  int64_t summable = INT64_MAX / (wk_numel(counts) + 2);
  wk_prim_check(s, counts, 0, summable, WK_A_COUNT);
  wk_tensor *ends = wk_prim_scan(s, counts, 0, WK_F_add, WK_INT64);
  if (!output_size.dtype)
    total = last_of(s, ends);
  else if (wk_numel(ends) > 0)
    wk_prim_check(s, wk_select(s, ends, 0, -1), total, total, WK_A_TOTAL);
  return repeated(s, ends, total, values, dtype);
}

/* Each place of the vector `repeats`, as many times as it says. This waits, unless it is told the
 * total. A GPU then reports a wrong total or a negative count at the next wait. */
WK_OP(repeat_interleave_indices, "repeat_interleave.Tensor", "", (TENSOR, repeats),
      (SCALAR, output_size, None)) {
  if (!wk_check_rank(s, repeats, "repeats", 1)) return wk_poison;
  return by_counts(s, repeats, output_size, NULL, repeats->dtype);
}

/* The dimension to repeat along. With None, `x` is flattened. */
static int repeated_dim(wk_scope *s, wk_tensor **x, wk_scalar dim) {
  if (!dim.dtype) *x = wk_reshape(s, *x, WK_DIMS(wk_numel(*x)));
  if ((*x)->rank == 0)
    wk_fail(s, WK_ERROR_INDEX, "a 0-dim tensor has no dimension to repeat along");
  return wk_wrap_dim(s, wk_scalar_to_int(dim), (*x)->rank);
}

/* Each slice along `dim`, or with None each element, as many times as its count says. One count may
 * stand for all. It waits and reports as wk_repeat_interleave_indices() does. */
WK_OP(repeat_interleave, "repeat_interleave.self_Tensor", "", (TENSOR, self), (TENSOR, repeats),
      (SCALAR, dim, None), (SCALAR, output_size, None)) {
  int d = repeated_dim(s, &self, dim);
  wk_dims sizes = WK_DIMS(wk_size(self, d));
  if (!wk_check_expands(s, repeats, "repeats", sizes)) return wk_poison;
  repeats = wk_expand(s, repeats, sizes, false);
  if (self->rank == 1) return by_counts(s, repeats, output_size, self, self->dtype);
  return wk_index_select(s, self, d, by_counts(s, repeats, output_size, NULL, WK_INT64));
}

/* wk_repeat_interleave() with one count that the host knows. */
WK_OP(repeat_interleave_int, "repeat_interleave.self_int", "", (TENSOR, self), (INT, repeats),
      (SCALAR, dim, None), (SCALAR, output_size, None)) {
  int d = repeated_dim(s, &self, dim);
  if (repeats < 0) wk_fail_subject(s, WK_ERROR_VALUE, s->op, WK_A_COUNT, repeats, 0);
  wk_tensor *spread = wk_unsqueeze(s, self, d + 1);
  if (!wk_ok(s)) return wk_poison;
  wk_shape shape = wk_shape_of(spread);
  shape.sizes[d + 1] = repeats;
  spread = wk_expand(s, spread, wk_shape_dims(&shape), false);
  if (!wk_check_sizes(s, WK_DIMS(wk_scalar_to_int(output_size)))) return wk_poison;
  shape = wk_shape_of(self);
  shape.sizes[d] *= repeats;
  if (output_size.dtype && wk_scalar_to_int(output_size) != shape.sizes[d])
    wk_fail_subject(s, WK_ERROR_VALUE, s->op, WK_A_TOTAL, shape.sizes[d],
                    wk_scalar_to_int(output_size) + 1);
  return wk_view(s, wk_prim_clone(s, spread, self->dtype), wk_shape_dims(&shape));
}

/* The elements of `values` where the mask is set, or if that is NULL their places. */
static wk_tensor *by_mask(wk_scope *s, wk_tensor *mask, wk_tensor *values, wk_dtype dtype) {
  mask = wk_prim_packed(s, mask, WK_BOOL);
  if (!wk_ok(s)) return wk_poison;
  int64_t spans = wk_ceil_div(wk_numel(mask), wk_flat_span(mask->device, WK_FLAT_compact));
  wk_tensor *counts = wk_new(s, mask->device, WK_INT64, WK_DIMS(spans));
  wk_flat_args args = {.compact = {wk_numel(mask), true, values != NULL}};
  wk_prim_flat(s, WK_FLAT_compact, wk_bits_dtype(dtype), spans, WK_TENSORS(counts, mask), &args);

  wk_tensor *ends = wk_prim_scan(s, counts, 0, WK_F_add, WK_INT64);
  wk_tensor *out = wk_new(s, mask->device, dtype, WK_DIMS(last_of(s, ends)));
  if (values) values = wk_prim_packed(s, values, dtype);
  args.compact.only_counts = false;
  wk_prim_flat(s, WK_FLAT_compact, wk_bits_dtype(dtype), wk_numel(out) ? spans : 0,
               WK_TENSORS(out, mask, ends, values), &args);
  return out;
}

wk_tensor *wk_coordinates_of(wk_scope *s, wk_tensor *places, wk_dims sizes, wk_dtype dtype) {
  wk_tensor *out = wk_new(s, places->device, WK_INT64, WK_DIMS(sizes.count, wk_numel(places)));
  int64_t step = 1;
  for (int d = sizes.count - 1; d >= 0; step *= sizes.values[d--]) {
    wk_terms terms = {0};
    int index = wk_term(&terms, places, dtype);
    if (d < sizes.count - 1)
      index = wk_apply(s, &terms, WK_F_trunc_divide, dtype, index,
                       wk_term(&terms, wk_int(s, step), dtype), 0);
    if (d > 0)
      index = wk_apply(s, &terms, WK_F_fmod, dtype, index,
                       wk_term(&terms, wk_int(s, sizes.values[d]), dtype), 0);
    wk_prim_map(s, wk_select(s, out, 0, d), &terms, index);
  }
  return out;
}

/* The coordinates of the elements that are not zero, a row to each, in row-major order.
 * This waits. */
WK_OP(nonzero, "nonzero", "nonzero.out", (TENSOR, self)) {
  if (s->target) wk_check_dtype(s, s->target, "out", WK_INT64);
  wk_tensor *places = by_mask(s, self, NULL, WK_INT64);
  if (self->rank == 1) return wk_unsqueeze(s, places, 1);
  wk_dtype dtype = wk_numel(self) > INT32_MAX ? WK_INT64 : WK_INT32;
  return wk_transpose(s, wk_coordinates_of(s, places, wk_sizes(self), dtype), 0, 1);
}

/* wk_nonzero(), cut or filled to `size` rows, so that it need not wait. */
WK_OP(nonzero_static, "nonzero_static", "nonzero_static.out", (TENSOR, self), (INT, size),
      (INT, fill_value, -1)) {
  if (s->target) wk_check_dtype(s, s->target, "out", WK_INT64);
  wk_tensor *out =
      wk_full(s, WK_DIMS(size, self->rank), wk_scalar_int(fill_value), WK_INT64, self->device);
  int64_t step = wk_numel(self);
  if (!wk_ok(s) || step == 0) return out;
  wk_tensor *counts = wk_cumsum(s, wk_flatten(s, wk_cast(s, self, WK_BOOL), 0, -1), 0, WK_INT64);
  wk_tensor *ranks = wk_counted(s, size, WK_INT64, self->device);
  wk_tensor *place = wk_bucketize(s, ranks, counts, false, true);
  int64_t end = step;
  for (int d = 0; d < self->rank; d++) {
    int64_t length = self->sizes[d];
    step /= length;
    WK_MAP_INTO(s, wk_select(s, out, 1, d),
                "place < end ? trunc_divide(place, step) % length : fill_value", place, end, step,
                length, fill_value);
  }
  return out;
}

/* The elements where the mask is true, as a vector. The two broadcast together. This waits. */
WK_OP(masked_select, "masked_select", "masked_select.out", (TENSOR, self), (TENSOR, mask)) {
  wk_check_dtype(s, mask, "mask", WK_BOOL);
  wk_check_out(s, self->dtype, 0, WK_TENSORS(self, mask));
  wk_shape shape = wk_broadcast(s, WK_TENSORS(self, mask));
  wk_dims sizes = wk_shape_dims(&shape);
  mask = wk_expand(s, mask, sizes, false);
  self = wk_expand(s, self, sizes, false);
  if (!wk_repeats_elements(self)) return by_mask(s, mask, self, self->dtype);
  /* Packing a tensor that repeats itself could take far more room than the result. */
  wk_tensor *coordinates = wk_nonzero(s, mask);
  wk_tensor *indices[WK_MAX_RANK];
  for (int d = 0; d < shape.rank; d++)
    indices[d] = wk_select(s, coordinates, 1, d);
  return wk_index(s, self, (wk_tensors){indices, shape.rank});
}
