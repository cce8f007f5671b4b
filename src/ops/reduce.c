/* Reductions. Where `dim` is a list, None and the empty list mean all. */
#include "ops/statistics.h"

wk_tensor *wk_new_reduced(wk_scope *s, const wk_tensor *x, unsigned dims, wk_dtype dtype) {
  wk_shape shape = wk_shape_of(x);
  for (int d = 0; d < x->rank; d++)
    if (dims >> d & 1) shape.sizes[d] = 1;
  return wk_new(s, x->device, dtype, wk_shape_dims(&shape));
}

wk_tensor *wk_as_asked(wk_scope *s, wk_tensor *reduced, unsigned dims, bool keepdim) {
  return keepdim ? reduced : wk_only_dims(s, reduced, ~dims);
}

wk_tensor *wk_fold_input(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  bool rounds = dtype != wk_compute_dtype(dtype) && x->dtype != WK_BOOL;
  return rounds ? wk_cast(s, x, dtype) : x;
}

static wk_tensor *fold(wk_scope *s, wk_tensor *x, unsigned dims, bool keepdim, wk_formula formula,
                       wk_dtype dtype, bool mean) {
  wk_tensor *out = wk_new_reduced(s, x, dims, dtype);
  wk_prim_reduce(s, out, wk_fold_input(s, x, dtype), dims, wk_fold_of(formula, dtype), mean);
  return wk_as_asked(s, out, dims, keepdim);
}

wk_dtype wk_total_dtype(const wk_tensor *x, wk_dtype asked) {
  if (asked) return asked;
  return wk_is_integral(x->dtype) ? WK_INT64 : x->dtype;
}

/* Integers give int64 unless a dtype is asked for, and half types are summed in float32. */
WK_OP(sum, "sum sum.dim_IntList", "sum.IntList_out", (TENSOR, self), (DIMS, dim, None),
      (BOOL, keepdim, False), (DTYPE, dtype, None)) {
  return fold(s, self, wk_wrap_dims(s, dim, self->rank), keepdim, WK_F_add,
              wk_total_dtype(self, dtype), false);
}

/* The sum with NaN counted as 0. */
WK_OP(nansum, "nansum", "nansum.out", (TENSOR, self), (DIMS, dim, None), (BOOL, keepdim, False),
      (DTYPE, dtype, None)) {
  if (!wk_is_integral(self->dtype) && dtype && wk_is_integral(dtype))
    return wk_fail_dtype(s, dtype);
  if (!wk_is_integral(self->dtype)) self = wk_masked_fill(s, self, wk_isnan(s, self), wk_int(s, 0));
  return wk_sum(s, self, dim, keepdim, dtype);
}

WK_OP(prod, "prod prod.dim_int", "prod.int_out", (TENSOR, self), (DIMS, dim, None),
      (BOOL, keepdim, False), (DTYPE, dtype, None)) {
  return fold(s, self, wk_wrap_dims(s, dim, self->rank), keepdim, WK_F_mul,
              wk_total_dtype(self, dtype), false);
}

/* Of floats or complex numbers. The mean of nothing is NaN. */
WK_OP(mean, "mean mean.dim", "mean.out", (TENSOR, self), (DIMS, dim, None), (BOOL, keepdim, False),
      (DTYPE, dtype, None)) {
  if (!dtype) dtype = self->dtype;
  if (wk_is_integral(dtype))
    return wk_fail(s, WK_ERROR_TYPE, "needs a floating point or complex dtype, got %s",
                   wk_dtype_name(dtype));
  return fold(s, self, wk_wrap_dims(s, dim, self->rank), keepdim, WK_F_add, dtype, true);
}

static wk_tensor *truth(wk_scope *s, wk_tensor *x, wk_dims dim, bool keepdim, wk_formula formula) {
  unsigned dims = wk_wrap_listed_dims(s, dim, x->rank);
  wk_tensor *out = wk_new_reduced(s, x, dims, x->dtype == WK_UINT8 ? WK_UINT8 : WK_BOOL);
  if (s->target && s->target->dtype != WK_UINT8) wk_check_dtype(s, s->target, "out", WK_BOOL);
  wk_prim_reduce(s, out, x, dims, wk_fold_of(formula, WK_BOOL), false);
  return wk_as_asked(s, out, dims, keepdim);
}

/* Whether any element is not zero. Here an empty list of dimensions reduces none. */
WK_OP(any, "any any.dim any.dims", "any.all_out any.out any.dims_out", (TENSOR, self),
      (DIMS, dim, None), (BOOL, keepdim, False)) {
  return truth(s, self, dim, keepdim, WK_F_logical_or);
}

/* Whether no element is zero. Here an empty list of dimensions reduces none. */
WK_OP(all, "all all.dim all.dims", "all.all_out all.out all.dims_out", (TENSOR, self),
      (DIMS, dim, None), (BOOL, keepdim, False)) {
  return truth(s, self, dim, keepdim, WK_F_logical_and);
}

/* A bool constant: whether the sizes and all the elements are equal. This waits. */
WK_OP(equal, "equal", "", (TENSOR, self), (TENSOR, other)) {
  if (!wk_same_dims(wk_sizes(self), wk_sizes(other)))
    return wk_tensor_number(s, wk_scalar_bool(false));
  return wk_tensor_number(s,
                          wk_tensor_item(s, wk_all(s, wk_eq(s, self, other), WK_NO_DIMS, false)));
}

/* The dimensions of a reduction that has no value for an empty set. */
static unsigned nonempty_dims(wk_scope *s, const wk_tensor *x, wk_dims dim, wk_status status) {
  unsigned dims = wk_wrap_dims(s, dim, x->rank);
  for (int d = 0; d < x->rank; d++)
    if (dims >> d & 1 && x->sizes[d] == 0)
      wk_fail(s, dim.count ? WK_ERROR_INDEX : status,
              "cannot reduce dimension %d, which has size 0", d);
  return dims;
}

/* The greatest value, or NaN if there is one. */
WK_OP(amax, "amax max", "amax.out max.unary_out", (TENSOR, self), (DIMS, dim, []),
      (BOOL, keepdim, False)) {
  if (s->target) wk_check_dtype(s, s->target, "out", self->dtype);
  return fold(s, self, nonempty_dims(s, self, dim, WK_ERROR_VALUE), keepdim, WK_F_maximum,
              self->dtype, false);
}

/* The least value, or NaN if there is one. */
WK_OP(amin, "amin min", "amin.out min.unary_out", (TENSOR, self), (DIMS, dim, []),
      (BOOL, keepdim, False)) {
  if (s->target) wk_check_dtype(s, s->target, "out", self->dtype);
  return fold(s, self, nonempty_dims(s, self, dim, WK_ERROR_VALUE), keepdim, WK_F_minimum,
              self->dtype, false);
}

WK_OP2(aminmax, "aminmax", "aminmax.out", (TENSOR, self), (DIMS, dim, None),
       (BOOL, keepdim, False)) {
  return (wk_pair){wk_amin(s, self, dim, keepdim), wk_amax(s, self, dim, keepdim)};
}

WK_OP(count_nonzero, "count_nonzero count_nonzero.dim_IntList", "", (TENSOR, self),
      (DIMS, dim, None)) {
  return wk_sum(s, wk_cast(s, self, WK_BOOL), dim, false, WK_INT64);
}

static wk_pair best_along(wk_scope *s, wk_tensor *x, int64_t dim, bool keepdim, wk_formula better) {
  unsigned dims = nonempty_dims(s, x, WK_DIMS(dim), WK_ERROR_INDEX);
  wk_pair out = {wk_new_reduced(s, x, dims, x->dtype), wk_new_reduced(s, x, dims, WK_INT64)};
  wk_prim_select(s, out, x, wk_wrap_dim(s, dim, x->rank), better);
  return (wk_pair){wk_as_asked(s, out.first, dims, keepdim),
                   wk_as_asked(s, out.second, dims, keepdim)};
}

/* The greatest values along `dim`, and where each first occurs. NaN is greatest. */
WK_OP2(max_dim, "max.dim", "max.dim_max", (TENSOR, self), (INT, dim), (BOOL, keepdim, False)) {
  return best_along(s, self, dim, keepdim, WK_F_gt);
}

/* The least values along `dim`, and where each first occurs. NaN is least. */
WK_OP2(min_dim, "min.dim", "min.dim_min", (TENSOR, self), (INT, dim), (BOOL, keepdim, False)) {
  return best_along(s, self, dim, keepdim, WK_F_lt);
}

static wk_tensor *best_place(wk_scope *s, wk_tensor *x, wk_scalar dim, bool keepdim,
                             wk_formula better) {
  if (x->dtype == WK_BOOL) return wk_fail_dtype(s, x->dtype);
  if (dim.dtype) return best_along(s, x, wk_scalar_to_int(dim), keepdim, better).second;
  wk_tensor *place = best_along(s, wk_reshape(s, x, WK_DIMS(wk_numel(x))), 0, false, better).second;
  return keepdim ? wk_view(s, place, wk_unit_sizes(x->rank)) : place;
}

/* Where the greatest value first occurs along `dim`, or with None in row-major order. */
WK_OP(argmax, "argmax", "argmax.out", (TENSOR, self), (SCALAR, dim, None), (BOOL, keepdim, False)) {
  return best_place(s, self, dim, keepdim, WK_F_gt);
}

/* Where the least value first occurs along `dim`, or with None in row-major order. */
WK_OP(argmin, "argmin", "argmin.out", (TENSOR, self), (SCALAR, dim, None), (BOOL, keepdim, False)) {
  return best_place(s, self, dim, keepdim, WK_F_lt);
}

/* log(sum(exp(self))) without overflow. Integers give the default float, and nothing gives -inf. */
WK_OP(logsumexp, "logsumexp", "logsumexp.out", (TENSOR, self), (DIMS, dim),
      (BOOL, keepdim, False)) {
  wk_dtype dtype = wk_float_dtype(s, self->dtype);
  wk_tensor *x = wk_cast(s, self, wk_compute_dtype(dtype));

  /* Shift by the peak so that exp stays finite. An infinite peak would give inf - inf. */
  wk_tensor *peak = wk_int(s, 0);
  if (wk_numel(x) > 0) {
    peak = wk_amax(s, wk_cast(s, x, wk_real_dtype(x->dtype)), dim, true);
    peak = wk_masked_fill(s, peak, wk_isinf(s, peak), wk_int(s, 0));
  }
  wk_tensor *total = wk_sum(s, wk_exp(s, wk_sub(s, x, peak, WK_ONE)), dim, true, WK_DTYPE_NONE);
  wk_tensor *y = wk_cast(s, wk_add(s, wk_log(s, total), peak, WK_ONE), dtype);
  return wk_as_asked(s, y, wk_wrap_dims(s, dim, self->rank), keepdim);
}
