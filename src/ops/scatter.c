/* Writing along one dimension, by one tensor of indices. Indices must lie from 0 to the size
 * less 1. A GPU reports one that does not at the next wait. */
#include "ops/along.h"
#include "ops/notation.h"

#include <string.h>

/* What a scatter does with the values that meet in one place. */
typedef struct reduction {
  wk_index_form form;
  bool averages, replaces; /* the second leaves out what was there */
} reduction;

/* The ops that take a reduction's name. Each has its own list. */
enum { IN_SCATTER = 1, IN_SCATTER_REDUCE = 2, IN_INDEX_REDUCE = 4, IN_BOTH = 6 };

static reduction reduction_of(wk_scope *s, const char *name, int op, bool include_self) {
  static const struct {
    const char *name;
    wk_index_form form;
    int ops;
  } known[] = {{"add", WK_SCATTER_ADD, IN_SCATTER},        {"multiply", WK_SCATTER_MUL, IN_SCATTER},
               {"sum", WK_SCATTER_ADD, IN_SCATTER_REDUCE}, {"prod", WK_SCATTER_MUL, IN_BOTH},
               {"mean", WK_SCATTER_ADD, IN_BOTH},          {"amax", WK_SCATTER_MAX, IN_BOTH},
               {"max", WK_SCATTER_MAX, IN_SCATTER_REDUCE}, {"amin", WK_SCATTER_MIN, IN_BOTH},
               {"min", WK_SCATTER_MIN, IN_SCATTER_REDUCE}};
  if (!name) return (reduction){WK_SCATTER};
  for (int i = 0; i < WK_COUNT(known); i++)
    if (known[i].ops & op && strcmp(name, known[i].name) == 0)
      return (reduction){known[i].form, strcmp(name, "mean") == 0, !include_self};
  wk_fail(s, WK_ERROR_VALUE, "`reduce` must be %s%s, got \"%s\"",
          op == IN_SCATTER_REDUCE ? "sum, " : "",
          op == IN_SCATTER ? "add or multiply" : "prod, mean, amax or amin", name);
  return (reduction){WK_SCATTER};
}

static wk_tensor *filled_like(wk_scope *s, const wk_tensor *x, wk_scalar value, wk_dtype dtype) {
  return wk_expand(s, wk_full(s, WK_NO_DIMS, value, dtype, x->device), wk_sizes(x), false);
}

/* `src` and `index` have the same sizes. */
static wk_tensor *reduce_along(wk_scope *s, reduction how, wk_tensor *self, int dim,
                               wk_tensor *index, wk_tensor *src, wk_status fault) {
  if (s->target && s->target != self) wk_check_out(s, self->dtype, 0, WK_TENSORS(src, index));
  if (how.averages && self->dtype == WK_BOOL) wk_fail_dtype(s, self->dtype);
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_CONTIGUOUS);
  if (!wk_check_distinct(s, out) || wk_numel(index) == 0) return out;
  index = wk_apart_from(s, index, out);
  src = wk_apart_from(s, src, out);

  /* A mean of a half type is only rounded once it is divided. */
  wk_dtype dtype =
      how.averages && wk_is_float(out->dtype) ? wk_compute_dtype(out->dtype) : out->dtype;
  wk_tensor *totals = wk_cast(s, out, dtype);
  if (how.replaces)
    wk_move_along(s, WK_SCATTER,
                  filled_like(s, src, wk_fold_identity(wk_index_formula(how.form), dtype), dtype),
                  totals, dim, index, fault);
  wk_move_along(s, how.form, wk_cast(s, src, dtype), totals, dim, index, fault);
  if (!how.averages) return out;

  wk_tensor *counts =
      wk_full(s, wk_sizes(out), wk_scalar_int(!how.replaces), WK_INT64, out->device);
  wk_move_along(s, WK_SCATTER_ADD, filled_like(s, src, WK_ONE, WK_INT64), counts, dim, index,
                fault);
  return WK_MAP_INTO(s, out,
                     wk_is_integral(dtype) ? "floor_divide(totals, maximum(counts, 1))"
                                           : "totals / maximum(counts, 1)",
                     totals, counts);
}

static wk_tensor *scatter_into(wk_scope *s, reduction how, wk_tensor *self, int64_t dim,
                               wk_tensor *index, wk_tensor *src) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_check_indices(s, index);
  wk_check_dtype(s, src, "src", self->dtype);
  wk_check_covers(s, self, "self", index, d);
  wk_check_covers(s, src, "src", index, -1);
  int64_t strides[WK_MAX_RANK];
  for (int i = 0; i < index->rank; i++)
    strides[i] = wk_stride(src, i);
  src = wk_restride(s, src, src->offset, wk_sizes(index), strides);
  return reduce_along(s, how, self, d, index, src, WK_ERROR_VALUE);
}

/* out[index[i][j]][j] = src[i][j], for dim 0. `reduce` may make that += by "add" or *= by
 * "multiply". Which of several writes to one place wins is open; under WK_DETERMINISTIC it is the
 * last. */
WK_OP(scatter, "scatter.src scatter_.src scatter.reduce scatter_.reduce",
      "scatter.src_out scatter.reduce_out", (TENSOR, self), (INT, dim), (TENSOR, index),
      (TENSOR, src), (STRING, reduce, None)) {
  return scatter_into(s, reduction_of(s, reduce, IN_SCATTER, true), self, dim, index, src);
}

/* wk_scatter() of one value. */
WK_OP(scatter_value, "scatter.value scatter_.value scatter.value_reduce scatter_.value_reduce",
      "scatter.value_out scatter.value_reduce_out", (TENSOR, self), (INT, dim), (TENSOR, index),
      (SCALAR, value), (STRING, reduce, None)) {
  reduction how = reduction_of(s, reduce, IN_SCATTER, true);
  return scatter_into(s, how, self, dim, index, filled_like(s, index, value, self->dtype));
}

/* out[index[i][j]][j] += src[i][j], for dim 0. A GPU adds in no fixed order, unless
 * WK_DETERMINISTIC is set. */
WK_OP(scatter_add, "scatter_add scatter_add_", "scatter_add.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, src)) {
  return scatter_into(s, (reduction){WK_SCATTER_ADD}, self, dim, index, src);
}

/* wk_scatter_add() by "sum", "prod", "mean", "amax" or "amin". The mean of integers is rounded
 * down. */
WK_OP(scatter_reduce, "scatter_reduce.two scatter_reduce_.two", "scatter_reduce.two_out",
      (TENSOR, self), (INT, dim), (TENSOR, index), (TENSOR, src), (STRING, reduce),
      (BOOL, include_self, True)) {
  reduction how = reduction_of(s, reduce, IN_SCATTER_REDUCE, include_self);
  return scatter_into(s, how, self, dim, index, src);
}

static wk_tensor *write_slices(wk_scope *s, reduction how, wk_tensor *self, int64_t dim,
                               wk_tensor *index, wk_tensor *source) {
  int d = wk_wrap_dim(s, dim, self->rank);
  wk_shape shape = wk_picked_shape(s, self, d, index);
  wk_dims sizes = wk_shape_dims(&shape);
  wk_check_dtype(s, source, "source", self->dtype);
  if (source->rank <= 1 && self->rank <= 1 && wk_numel(source) == 1)
    source = wk_view(s, source, wk_unit_sizes(self->rank));
  if (!wk_same_dims(wk_sizes(source), sizes)) {
    bool miscounted = how.form == WK_SCATTER && wk_size(source, d) != wk_numel(index);
    return wk_fail(s, miscounted ? WK_ERROR_INDEX : WK_ERROR_VALUE,
                   "expected `source` to have sizes %s, got %s", wk_show(sizes).text,
                   wk_show(wk_sizes(source)).text);
  }
  return reduce_along(s, how, self, d, wk_spread_indices(s, index, d, sizes), source,
                      WK_ERROR_INDEX);
}

/* Writes slice i of `source` to slice index[i] along `dim`. */
WK_OP(index_copy, "index_copy index_copy_", "index_copy.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, source)) {
  return write_slices(s, (reduction){WK_SCATTER}, self, dim, index, source);
}

/* Adds alpha times slice i of `source` to slice index[i] along `dim`. */
WK_OP(index_add, "index_add index_add_", "index_add.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, source), (SCALAR, alpha, 1)) {
  if (!wk_scalar_equals(alpha, 1) && wk_check_fits(s, alpha, source->dtype))
    source = wk_mul(s, source, wk_tensor_constant(s, alpha, source->dtype));
  return write_slices(s, (reduction){WK_SCATTER_ADD}, self, dim, index, source);
}

/* Sets the slices along `dim` that a vector of indices names, negative ones from the end, to a
 * value with no dimensions. */
WK_OP(index_fill,
      "index_fill.int_Scalar index_fill.int_Tensor index_fill_.int_Scalar index_fill_.int_Tensor",
      "", (TENSOR, self), (INT, dim), (TENSOR, index), (OPERAND, value)) {
  int d = wk_wrap_dim(s, dim, self->rank);
  if (index->rank > 1 || index->dtype != WK_INT64)
    wk_fail(s, index->rank > 1 ? WK_ERROR_VALUE : WK_ERROR_INDEX,
            "`index` must be a vector of int64, got sizes %s of %s", wk_show(wk_sizes(index)).text,
            wk_dtype_name(index->dtype));
  if (wk_is_complex(value->dtype) && !wk_is_complex(self->dtype))
    wk_fail(s, WK_ERROR_TYPE, "`value` is complex, which %s cannot hold",
            wk_dtype_name(self->dtype));
  wk_tensor *values = wk_fill_(s, wk_new(s, self->device, self->dtype, WK_NO_DIMS), value);
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_PRESERVE);
  wk_tensor *table = out->rank ? out : wk_unsqueeze(s, out, 0);
  wk_tensor *indices[WK_MAX_RANK] = {NULL};
  indices[d] = index;
  wk_index_put_out(s, table, table, (wk_tensors){indices, d + 1}, values, false, false);
  return out;
}

/* wk_index_add() by "prod", "mean", "amax" or "amin". */
WK_OP(index_reduce, "index_reduce index_reduce_", "index_reduce.out", (TENSOR, self), (INT, dim),
      (TENSOR, index), (TENSOR, source), (STRING, reduce), (BOOL, include_self, True)) {
  reduction how = reduction_of(s, reduce, IN_INDEX_REDUCE, include_self);
  return write_slices(s, how, self, dim, index, source);
}

/* `self`, with the elements of `source`, in order, where `mask` is true. If there are too few, that
 * is reported as a bad index is. */
WK_OP(masked_scatter, "masked_scatter masked_scatter_", "", (TENSOR, self), (TENSOR, mask),
      (TENSOR, source)) {
  wk_check_dtype(s, mask, "mask", WK_BOOL);
  wk_check_dtype(s, source, "source", self->dtype);
  wk_shape shape = wk_broadcast(s, WK_TENSORS(self, mask));
  wk_dims sizes = wk_shape_dims(&shape);
  mask = wk_expand(s, mask, sizes, false);
  wk_tensor *counts = wk_cumsum(s, wk_reshape(s, mask, WK_DIMS(wk_numel(mask))), 0, WK_INT64);
  wk_tensor *picked = wk_new(s, self->device, self->dtype, wk_sizes(counts));
  int64_t size = wk_numel(source);
  if (size == 0)
    wk_prim_check(s, counts, 0, 0, WK_AN_INDEX);
  else
    wk_move_along(s, WK_GATHER, picked, wk_reshape(s, source, WK_DIMS(size)), 0,
                  wk_clamp_min(s, wk_sub(s, counts, wk_int(s, 1), WK_ONE), wk_int(s, 0)),
                  WK_ERROR_VALUE);
  return wk_where_out(s, wk_new(s, self->device, self->dtype, sizes), mask,
                      wk_view(s, picked, sizes), self);
}

/* Appends a dimension of `num_classes` that is 1 at each index. With -1 it is as small as can be,
 * which waits for the device. */
WK_OP(one_hot, "~one_hot", "", (TENSOR, self), (INT, num_classes, -1)) {
  wk_check_dtype(s, self, "self", WK_INT64);
  if (num_classes == -1)
    num_classes =
        wk_tensor_item(s, wk_add(s, wk_amax(s, self, WK_NO_DIMS, false), wk_int(s, 1), WK_ONE))
            .integer;
  wk_shape shape = wk_shape_of(self);
  wk_shape_push(s, &shape, num_classes);
  wk_tensor *out = wk_zeros(s, wk_shape_dims(&shape), WK_INT64, self->device);
  return wk_scatter_value_out(s, out, out, -1, wk_unsqueeze(s, self, -1), WK_ONE, NULL);
}
