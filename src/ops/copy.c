/* Copies, conversions and fills. */
#include "ops/format.h"

/* Copies `src`, which broadcasts to `self` and may have another dtype and device. */
WK_MUTATOR(copy_, "copy_", (TENSOR, self), (SOURCE, src), (BOOL, non_blocking, False)) {
  if (self->dtype == src->dtype && wk_overlap_of(self, src) == WK_OVERLAP_SAME &&
      self->rank >= src->rank)
    return self;
  wk_check_expands(s, src, "src", wk_sizes(self));
  wk_check_distinct(s, self);
  wk_check_apart(s, self, src);
  wk_prim_transfer(s, self, src);
  return self;
}

/* A copy. What is None stays as `self` has it, and that includes the order of its dimensions. */
WK_OP(to_copy, "_to_copy clone", "", (TENSOR, self), (DTYPE, dtype, None), (DEVICE, device, None),
      (BOOL, non_blocking, False), (FORMAT, memory_format, None)) {
  wk_tensor *copy = wk_new_after(s, self, dtype, device, memory_format);
  wk_prim_transfer(s, copy, self);
  return copy;
}

/* `self` if it is as asked already, and else, or with `copy`, wk_to_copy() of it. */
WK_VIEW(to, "~to.dtype ~to.device ~to.dtype_layout", (TENSOR, self), (DTYPE, dtype, None),
        (DEVICE, device, None), (BOOL, non_blocking, False), (BOOL, copy, False),
        (FORMAT, memory_format, None)) {
  bool suits = (!dtype || dtype == self->dtype) && device == self->device &&
               (wk_preserves(memory_format) || memory_format == wk_suggested_format(self));
  return suits && !copy ? self : wk_to_copy(s, self, dtype, device, false, memory_format);
}

/* wk_to() with the dtype and the device of `other`. */
WK_VIEW(type_as, "~type_as ~to.other", (TENSOR, self), (SOURCE, other), (BOOL, non_blocking, False),
        (BOOL, copy, False), (FORMAT, memory_format, None)) {
  return wk_to(s, self, other->dtype, other->device, false, copy, memory_format);
}

/* `self` if it is dense in the format, which is row-major if None, and else a copy that is. */
WK_VIEW(contiguous, "~contiguous", (TENSOR, self), (FORMAT, memory_format, None)) {
  if (memory_format == WK_FORMAT_PRESERVE && !wk_is_contiguous(self))
    return wk_fail(s, WK_ERROR_VALUE, "the memory format must name an order, and not preserve one");
  return wk_in_format(s, self, wk_preserves(memory_format) ? WK_FORMAT_CONTIGUOUS : memory_format);
}

/* What wk_copy_() would make of `self`. */
WK_OP(copy, "~copy", "", (TENSOR, self), (SOURCE, src), (BOOL, non_blocking, False)) {
  return wk_copy_(s, s->target == self ? self : wk_new_like(s, self, self->device, self->dtype),
                  src, false);
}

/* Sets every element to `value`, which has no dimensions. */
WK_MUTATOR(fill_, "fill_.Scalar fill_.Tensor", (TENSOR, self), (OPERAND, value)) {
  wk_check_rank(s, value, "value", 0);
  if (value->is_number) wk_check_fits(s, value->value, self->dtype);
  wk_prim_copy(s, self, value);
  return self;
}

WK_MUTATOR(zero_, "zero_", (TENSOR, self)) {
  wk_prim_copy(s, self, wk_int(s, 0));
  return self;
}

/* What wk_fill_() would make of `self`. */
WK_OP(fill, "~fill.Scalar ~fill.Tensor", "", (TENSOR, self), (OPERAND, value)) {
  return wk_fill_(s, wk_new_like(s, self, self->device, self->dtype), value);
}

/* Gives `whole`, after writing `src` over a view of it. */
static wk_tensor *overwrite(wk_scope *s, wk_tensor *whole, wk_tensor *part, wk_tensor *src) {
  wk_check_has_sizes(s, src, "src", wk_sizes(part));
  wk_check_distinct(s, part);
  wk_prim_copy(s, part, src);
  return whole;
}

/* `self`, but with `src` in the place of what wk_slice() would give. */
WK_OP(slice_scatter, "~slice_scatter", "", (TENSOR, self), (TENSOR, src), (INT, dim, 0),
      (SCALAR, start, None), (SCALAR, end, None), (INT, step, 1)) {
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_PRESERVE);
  return overwrite(s, out, wk_slice(s, out, dim, start, end, step), src);
}

/* The same for wk_select(). */
WK_OP(select_scatter, "~select_scatter", "", (TENSOR, self), (TENSOR, src), (INT, dim),
      (INT, index)) {
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_PRESERVE);
  return overwrite(s, out, wk_select(s, out, dim, index), src);
}

/* The same for wk_diagonal(). */
WK_OP(diagonal_scatter, "~diagonal_scatter", "", (TENSOR, self), (TENSOR, src), (INT, offset, 0),
      (INT, dim1, 0), (INT, dim2, 1)) {
  wk_tensor *out = wk_result_from(s, self, WK_FORMAT_PRESERVE);
  return overwrite(s, out, wk_diagonal(s, out, offset, dim1, dim2), src);
}
