/* Arithmetic on sparse tensors. An elementwise op of one tensor takes a sparse one if it maps 0 to
 * 0. It coalesces first, so in place it needs a tensor that is coalesced already. */
#include "ops/sparse.h"
#include "ops/statistics.h"

/* What a row gives for `x` in place of its first argument. */
static wk_tensor *call_on(wk_scope *s, const wk_row *row, const wk_value *given, wk_tensor *x) {
  wk_value values[WK_MAX_ARGUMENTS] = {{.tensor = x}};
  for (int i = 1; i < row->argument_count; i++)
    values[i] = given[i];
  wk_tensor *result = NULL;
  wk_row_call(s, row, values, NULL, false, &result);
  return result;
}

wk_tensor *wk_sparse_unary(wk_scope *s, const wk_row *row, const wk_value *values) {
  wk_tensor *x = values[0].tensor;
  wk_tensor *zero = wk_zeros(s, WK_DIMS(1), x->dtype, wk_device_get(s, "cpu", 0));
  if (!wk_scalar_equals(wk_tensor_item(s, call_on(s, row, values, zero)), 0))
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "does not map 0 to 0, so it takes only dense tensors");
  if (x == s->target && !x->is_coalesced)
    return wk_fail(s, WK_ERROR_VALUE, "in place, this op requires coalesced input");
  x = wk_coalesced(s, x);
  return wk_with_values(s, x, call_on(s, row, values, x->values));
}

/* It need not coalesce. */
WK_SPARSE(neg, (OPERAND, self)) {
  return wk_with_values(s, self, wk_neg(s, self->values));
}

/* It need not coalesce. */
WK_SPARSE(conj_physical, (OPERAND, self)) {
  return wk_with_values(s, self, wk_conj_physical(s, self->values));
}

static wk_tensor *add_to_dense(wk_scope *s, wk_tensor *dense, wk_tensor *x) {
  wk_tensor *out = dense;
  if (dense != s->target || dense->dtype != x->dtype) {
    out = wk_new_like(s, dense, x->device, x->dtype);
    wk_prim_copy(s, out, dense);
  }
  wk_check_distinct(s, out);
  wk_move_entries(s, WK_SCATTER_ADD, x->values, out, wk_apart_from(s, x->indices, out));
  return out;
}

static wk_tensor *add_to_sparse(wk_scope *s, wk_tensor *a, wk_tensor *b) {
  wk_check_same_places(s, a, b);
  bool are_coalesced = a->is_coalesced && b->is_coalesced;
  bool one_is_empty = wk_entry_count(a) == 0 || wk_entry_count(b) == 0;
  wk_tensor *sum = wk_tensor_from_coo(s, wk_cat(s, WK_TENSORS(a->indices, b->indices), 1),
                                      wk_cat(s, WK_TENSORS(a->values, b->values), 0), wk_sizes(a),
                                      are_coalesced && one_is_empty);
  if (!wk_ok(s)) return wk_poison;
  /* A running total must not grow without bound. */
  return are_coalesced || wk_entry_count(sum) > wk_place_count(sum) ? wk_coalesced(s, sum) : sum;
}

static wk_tensor *add_scaled(wk_scope *s, __typeof__(wk_add) *combine, wk_tensor *self,
                             wk_tensor *other, wk_scalar alpha) {
  if (!wk_is_sparse(other))
    return wk_fail(s, WK_ERROR_VALUE,
                   "add(sparse, dense) is not supported. Use add(dense, sparse) instead");
  wk_check_same_sizes(s, self, other);
  /* A zero stands in for `self`, so that the dense op does the promoting and the checking. */
  wk_tensor *zero = wk_zeros(s, WK_DIMS(1), self->dtype, other->device);
  wk_tensor *term = wk_tensor_from_coo(s, other->indices, combine(s, zero, other->values, alpha),
                                       wk_sizes(other), other->is_coalesced);
  if (!wk_ok(s)) return wk_poison;
  return wk_is_sparse(self) ? add_to_sparse(s, self, term) : add_to_dense(s, self, term);
}

/* `other` must be sparse, with the sizes of `self`, whose layout the result has. The sum of two
 * coalesced tensors is coalesced. */
WK_SPARSE(add, (OPERAND, self), (OPERAND, other), (SCALAR, alpha)) {
  return add_scaled(s, wk_add, self, other, alpha);
}

/* As wk_add() does. */
WK_SPARSE(sub, (OPERAND, self), (OPERAND, other), (SCALAR, alpha)) {
  return add_scaled(s, wk_sub, self, other, alpha);
}

/* The values of `x` in the dtype that it has with `other`. They always have a dimension, so they
 * would not promote as a 0-dim `x` does. */
static wk_tensor *promoted_values(wk_scope *s, wk_tensor *x, wk_tensor *other) {
  return x->rank ? x->values : wk_cast(s, x->values, wk_result_type(s, WK_TENSORS(x, other)));
}

static wk_tensor *times_dense(wk_scope *s, wk_tensor *x, wk_tensor *dense) {
  if (dense->rank == 0) return wk_with_values(s, x, wk_mul(s, promoted_values(s, x, dense), dense));
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(x, dense));
  wk_shape shape = wk_broadcast(s, WK_TENSORS(x, dense));
  if (!wk_same_dims(wk_sizes(x), wk_shape_dims(&shape))) {
    wk_tensor *spread = wk_sparse_broadcast_to(s, x, wk_shape_dims(&shape));
    if (!wk_ok(s)) return wk_poison;
    x = x->is_coalesced ? wk_coalesced(s, spread) : spread;
  }
  wk_tensor *factors = wk_values_at(s, dense, x);
  return wk_with_values(s, x, wk_mul(s, wk_cast(s, x->values, dtype), factors));
}

/* As in ATen, the product of coalesced factors has the entries that both have. Otherwise it has
 * those of the factor that would be the costlier to search, or else of the one with fewer. */
static wk_tensor *times_sparse(wk_scope *s, wk_tensor *a, wk_tensor *b) {
  if (a->rank == 0) return times_dense(s, b, wk_to_dense(s, a, WK_DTYPE_NONE, false));
  if (b->rank == 0) return times_dense(s, a, wk_to_dense(s, b, WK_DTYPE_NONE, false));
  wk_shape shape = wk_broadcast(s, WK_TENSORS(a, b));
  bool searches_a =
      a->is_coalesced != b->is_coalesced ? a->is_coalesced : wk_entry_count(a) >= wk_entry_count(b);
  wk_tensor *x = searches_a ? b : a;
  wk_pair factors = wk_search_entries(s, searches_a ? a : b, x);
  wk_tensor *values = wk_mul(s, x->values, factors.first);
  if (!x->is_coalesced && wk_entry_count(a) > 0 && wk_entry_count(b) > 0)
    return wk_tensor_from_coo(s, wk_prim_clone(s, x->indices, WK_INT64),
                              wk_zero_unless(s, factors.second, values), wk_shape_dims(&shape),
                              false);
  wk_tensor *shared = wk_select(s, wk_nonzero(s, factors.second), 1, 0);
  return wk_tensor_from_coo(s, wk_index_select(s, x->indices, 1, shared),
                            wk_index_select(s, values, 0, shared), wk_shape_dims(&shape), true);
}

/* The result is sparse, unless it replaces a dense `self`. Two sparse factors must agree in their
 * sparse dimensions. */
WK_SPARSE(mul, (OPERAND, self), (OPERAND, other)) {
  if (wk_is_sparse(self) && wk_is_sparse(other)) return times_sparse(s, self, other);
  if (wk_is_sparse(self)) {
    wk_tensor *x = times_dense(s, self, other);
    if (!wk_ok(s) || !s->target || x->indices != s->target->indices) return x;
    /* With indices of its own the product replaces the values, as in ATen, and leaves shared ones
     * be. */
    return wk_tensor_from_coo(s, wk_prim_clone(s, x->indices, WK_INT64), x->values, wk_sizes(x),
                              x->is_coalesced);
  }
  wk_tensor *product = times_dense(s, other, self);
  return self == s->target ? wk_to_dense(s, product, WK_DTYPE_NONE, false) : product;
}

static bool check_single(wk_scope *s, const wk_tensor *x, const char *name) {
  if (wk_is_sparse(x) || x->rank > 0)
    wk_fail(s, WK_ERROR_VALUE, "with a sparse tensor `%s` must be a number or 0-dim and dense",
            name);
  return wk_ok(s);
}

/* `other` must be dense, and have no dimensions. Rounding coalesces. */
WK_SPARSE(div_mode, (OPERAND, self), (OPERAND, other), (STRING, rounding_mode)) {
  if (!check_single(s, other, "other")) return wk_poison;
  wk_tensor *x = rounding_mode ? wk_coalesced(s, self) : self;
  return wk_with_values(s, x, wk_div_mode(s, promoted_values(s, x, other), other, rounding_mode));
}

/* As wk_div_mode() does. */
WK_SPARSE(div, (OPERAND, self), (OPERAND, other)) {
  return div_mode_sparse_body(s, self, other, NULL);
}

/* As wk_div_mode() does. */
WK_SPARSE(floor_divide, (OPERAND, self), (OPERAND, other)) {
  return div_mode_sparse_body(s, self, other, "floor");
}

/* `exponent` must be a number other than 0. It coalesces, and changes only the entries. */
WK_SPARSE(pow, (OPERAND, self), (OPERAND, exponent)) {
  if (!exponent->is_number || wk_scalar_equals(exponent->value, 0))
    return wk_fail(s, WK_ERROR_VALUE, "a sparse tensor's exponent must be a number other than 0");
  wk_tensor *x = wk_coalesced(s, self);
  return wk_with_values(s, x, wk_pow(s, x->values, exponent));
}

/* Sums in `dtype` over the dimensions whose bits are set. */
static wk_tensor *sum_over(wk_scope *s, wk_tensor *x, unsigned dims, wk_dtype dtype) {
  int sparse_rank = wk_sparse_rank(x);
  unsigned sparse_dims = (1U << sparse_rank) - 1;
  bool is_dense = (dims & sparse_dims) == sparse_dims;
  wk_shape kept = {0};
  wk_shape summed = {.rank = is_dense}; /* dimensions of the values, of which 0 is the entries */
  wk_shape shape = {0};
  for (int d = 0; d < x->rank; d++) {
    if (!(dims >> d & 1)) wk_shape_push(s, &shape, x->sizes[d]);
    if (!(dims >> d & 1) && d < sparse_rank) wk_shape_push(s, &kept, d);
    if (dims >> d & 1 && d >= sparse_rank) wk_shape_push(s, &summed, d - sparse_rank + 1);
  }
  wk_tensor *values = summed.rank ? wk_sum(s, x->values, wk_shape_dims(&summed), false, dtype)
                                  : wk_cast(s, x->values, dtype);
  if (is_dense) return values;
  wk_tensor *indices = wk_pick_dims(s, x, wk_shape_dims(&kept));
  bool stays_coalesced = x->is_coalesced && kept.rank == sparse_rank;
  return wk_coalesce(
      s, wk_tensor_from_coo(s, indices, values, wk_shape_dims(&shape), stays_coalesced));
}

/* The result is dense if no sparse dimension is left. An empty list sums over no dimension. */
WK_SPARSE(sum, (TENSOR, self), (DIMS, dim), (BOOL, keepdim), (DTYPE, dtype)) {

  unsigned dims = wk_wrap_listed_dims(s, dim, self->rank);
  wk_tensor *total = sum_over(s, self, dims, wk_total_dtype(self, dtype));
  for (int d = 0; keepdim && d < self->rank; d++)
    if (dims >> d & 1) total = wk_unsqueeze(s, total, d);
  return total;
}

/* As wk_sum(), except that a sparse result has the dtype of `self`. */
WK_OP(sparse_sum, "_sparse_sum.dim", "", (SPARSE, self), (DIMS, dim)) {
  wk_tensor *total = wk_sum(s, self, dim, false, WK_DTYPE_NONE);
  if (!wk_is_sparse(total) || total->dtype == self->dtype) return total;
  return wk_to_copy(s, total, self->dtype, NULL, false, WK_FORMAT_NONE);
}
