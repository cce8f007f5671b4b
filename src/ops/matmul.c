/* Matrix products. Half types are summed in float32. With beta = 0 the addend is not read. */
#include "ops/matmul.h"

static bool check_factors(wk_scope *s, const wk_tensor *a, const wk_tensor *b) {
  if (a->dtype != b->dtype)
    wk_fail(s, WK_ERROR_TYPE, "expected both factors to have the same dtype, got %s and %s",
            wk_dtype_name(a->dtype), wk_dtype_name(b->dtype));
  if (a->dtype == WK_BOOL) wk_fail(s, WK_ERROR_UNSUPPORTED, "not implemented for 'Bool'");
  if (wk_size(a, -1) != wk_size(b, -2) || wk_size(a, -3) != wk_size(b, -3))
    wk_fail(s, WK_ERROR_VALUE, "sizes %s and %s cannot be multiplied", wk_show(wk_sizes(a)).text,
            wk_show(wk_sizes(b)).text);
  return wk_ok(s);
}

wk_shape wk_product_shape(wk_scope *s, int rank, const wk_tensor *addend, const wk_tensor *a,
                          const wk_tensor *b, wk_scalar beta, wk_scalar alpha) {
  wk_check_rank(s, a, "the first factor", rank);
  wk_check_rank(s, b, "the second factor", rank);
  if (!check_factors(s, a, b)) return (wk_shape){0};
  wk_shape shape = wk_shape_of(a);
  shape.sizes[rank - 1] = wk_size(b, -1);
  if (addend) {
    wk_check_dtype(s, addend, "the addend", a->dtype);
    wk_check_expands(s, addend, "the addend", wk_shape_dims(&shape));
    wk_check_fits(s, alpha, wk_compute_dtype(a->dtype));
    wk_check_fits(s, beta, wk_compute_dtype(a->dtype));
  }
  return shape;
}

static wk_tensor *product(wk_scope *s, int rank, wk_tensor *addend, wk_tensor *a, wk_tensor *b,
                          wk_scalar beta, wk_scalar alpha) {
  wk_shape shape = wk_product_shape(s, rank, addend, a, b, beta, alpha);
  wk_tensor *out = wk_new(s, a->device, a->dtype, wk_shape_dims(&shape));
  wk_prim_matmul(s, out, a, b, addend, alpha, beta);
  return out;
}

/* [m, k] @ [k, n] */
WK_OP(mm, "mm", "mm.out", (TENSOR, self), (TENSOR, mat2)) {
  return product(s, 2, NULL, self, mat2, WK_ONE, WK_ONE);
}

/* beta * self + alpha * mat1 @ mat2 */
WK_OP(addmm, "addmm addmm_", "addmm.out", (TENSOR, self), (TENSOR, mat1), (TENSOR, mat2),
      (SCALAR, beta, 1), (SCALAR, alpha, 1)) {
  return product(s, 2, self, mat1, mat2, beta, alpha);
}

/* [batch, m, k] @ [batch, k, n] */
WK_OP(bmm, "bmm", "bmm.out", (TENSOR, self), (TENSOR, mat2)) {
  return product(s, 3, NULL, self, mat2, WK_ONE, WK_ONE);
}

/* beta * self + alpha * batch1 @ batch2 */
WK_OP(baddbmm, "baddbmm baddbmm_", "baddbmm.out", (TENSOR, self), (TENSOR, batch1),
      (TENSOR, batch2), (SCALAR, beta, 1), (SCALAR, alpha, 1)) {
  return product(s, 3, self, batch1, batch2, beta, alpha);
}

/* beta * self + alpha * mat @ vec */
WK_OP(addmv, "addmv addmv_", "addmv.out", (TENSOR, self), (TENSOR, mat), (TENSOR, vec),
      (SCALAR, beta, 1), (SCALAR, alpha, 1)) {
  wk_check_rank(s, vec, "vec", 1);
  return wk_select(
      s, product(s, 2, wk_unsqueeze(s, self, -1), mat, wk_unsqueeze(s, vec, 1), beta, alpha), 1, 0);
}

/* The sum of the products of two vectors' elements. */
WK_OP(dot, "dot", "", (TENSOR, self), (TENSOR, tensor)) {
  wk_check_rank(s, self, "self", 1);
  wk_check_rank(s, tensor, "tensor", 1);
  return wk_view(s, wk_mm(s, wk_unsqueeze(s, self, 0), wk_unsqueeze(s, tensor, 1)), WK_NO_DIMS);
}

/* The first dimensions of `x`, as a tensor that stands only for its sizes. */
static wk_tensor *batches_of(wk_scope *s, wk_tensor *x) {
  return wk_only_dims(s, x, (1U << (x->rank - 2)) - 1);
}

/* The matrices of `x`, broadcast to `batches` and then in one row. */
static wk_tensor *in_one_batch(wk_scope *s, wk_tensor *x, wk_shape batches) {
  wk_shape_push(s, &batches, wk_size(x, -2));
  wk_shape_push(s, &batches, wk_size(x, -1));
  return wk_flatten(s, wk_expand(s, x, wk_shape_dims(&batches), false), 0, -3);
}

/* Products of matrices, whose batches broadcast. A vector is a row on the left and a column on the
 * right, and adds no dimension to the result. */
WK_OP(matmul, "~matmul ~linalg_matmul", "", (TENSOR, self), (TENSOR, other)) {
  if (self->rank == 0 || other->rank == 0)
    return wk_fail(s, WK_ERROR_VALUE, "both factors need a dimension, got sizes %s and %s",
                   wk_show(wk_sizes(self)).text, wk_show(wk_sizes(other)).text);
  wk_tensor *a = self->rank == 1 ? wk_unsqueeze(s, self, 0) : self;
  wk_tensor *b = other->rank == 1 ? wk_unsqueeze(s, other, 1) : other;
  if (!wk_ok(s)) return wk_poison;
  wk_shape shape = wk_broadcast(s, WK_TENSORS(batches_of(s, a), batches_of(s, b)));
  wk_tensor *out = b->rank == 2 ? wk_mm(s, wk_flatten(s, a, 0, -2), b)
                                : wk_bmm(s, in_one_batch(s, a, shape), in_one_batch(s, b, shape));
  if (self->rank > 1) wk_shape_push(s, &shape, wk_size(a, -2));
  if (other->rank > 1) wk_shape_push(s, &shape, wk_size(b, -1));
  return wk_view(s, out, wk_shape_dims(&shape));
}

/* [m, k] @ [k] */
WK_OP(mv, "~mv", "", (TENSOR, self), (TENSOR, vec)) {
  wk_check_rank(s, self, "self", 2);
  wk_check_rank(s, vec, "vec", 1);
  return wk_matmul(s, self, vec);
}

/* The product of each element of one vector with each of another. */
WK_OP(outer, "~outer ~ger", "", (TENSOR, self), (TENSOR, vec2)) {
  wk_check_rank(s, self, "self", 1);
  wk_check_rank(s, vec2, "vec2", 1);
  return wk_mul(s, wk_unsqueeze(s, self, 1), vec2);
}

/* input @ weight^T + bias, for an input of [..., k] and a weight of [n, k] or [k]. */
WK_OP(linear, "linear", "", (TENSOR, input), (TENSOR, weight), (TENSOR, bias, None)) {
  if (input->rank == 0 || weight->rank == 0 || weight->rank > 2)
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected an input of [..., k] and a weight of [n, k] or [k], got %s and %s",
                   wk_show(wk_sizes(input)).text, wk_show(wk_sizes(weight)).text);
  int64_t rows = wk_product((wk_dims){input->sizes, input->rank - 1});
  wk_tensor *a = wk_reshape(s, input, WK_DIMS(rows, wk_size(input, -1)));
  wk_tensor *b =
      wk_restride(s, weight, weight->offset, WK_DIMS(wk_size(weight, -1), wk_size(weight, -2)),
                  (int64_t[]){wk_stride(weight, -1), wk_stride(weight, -2)});
  bool fused = bias && bias->rank <= 1 && weight->rank == 2;
  wk_tensor *out = product(s, 2, fused ? bias : NULL, a, b, WK_ONE, WK_ONE);

  wk_shape shape = wk_shape_of(input);
  shape.sizes[shape.rank - 1] = wk_size(b, 1);
  shape.rank -= weight->rank == 1;
  out = wk_view(s, out, wk_shape_dims(&shape));
  return bias && !fused ? wk_add_out(s, out, out, bias, WK_ONE) : out;
}
