/* Copies, conversions and fills. */
#include "ops/ops.h"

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
  if (!dtype) dtype = self->dtype;
  bool preserves = memory_format == WK_FORMAT_NONE || memory_format == WK_FORMAT_PRESERVE;
  wk_tensor *copy = preserves ? wk_new_like(s, self, device, dtype)
                              : wk_new_in_format(s, device, dtype, wk_sizes(self), memory_format);
  wk_prim_transfer(s, copy, self);
  return copy;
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
