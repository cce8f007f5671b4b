/* New tensors that take what is None from `self`: its dtype, its device, and in the _like forms its
 * sizes and the order of its dimensions. */
#include "ops/format.h"

WK_OP(empty_like, "~empty_like", "", (TENSOR, self), (DTYPE, dtype, None), (DEVICE, device, None),
      (FORMAT, memory_format, None)) {
  return wk_new_after(s, self, dtype, device, memory_format);
}

WK_OP(full_like, "~full_like", "", (TENSOR, self), (SCALAR, fill_value), (DTYPE, dtype, None),
      (DEVICE, device, None), (FORMAT, memory_format, None)) {
  return wk_fill_(s, wk_empty_like(s, self, dtype, device, memory_format),
                  wk_tensor_number(s, fill_value));
}

WK_OP(zeros_like, "~zeros_like ~zero", "", (TENSOR, self), (DTYPE, dtype, None),
      (DEVICE, device, None), (FORMAT, memory_format, None)) {
  return wk_full_like(s, self, wk_scalar_int(0), dtype, device, memory_format);
}

WK_OP(ones_like, "~ones_like", "", (TENSOR, self), (DTYPE, dtype, None), (DEVICE, device, None),
      (FORMAT, memory_format, None)) {
  return wk_full_like(s, self, WK_ONE, dtype, device, memory_format);
}

WK_OP(new_empty, "~new_empty", "", (TENSOR, self), (DIMS, size), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  return wk_new(s, device, dtype ? dtype : self->dtype, size);
}

WK_OP(new_empty_strided, "~new_empty_strided", "", (TENSOR, self), (DIMS, size), (DIMS, stride),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_new_strided(s, device, dtype ? dtype : self->dtype, size, stride);
}

WK_OP(new_full, "~new_full", "", (TENSOR, self), (DIMS, size), (SCALAR, fill_value),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_full(s, size, fill_value, dtype ? dtype : self->dtype, device);
}

WK_OP(new_zeros, "~new_zeros", "", (TENSOR, self), (DIMS, size), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  return wk_new_full(s, self, size, wk_scalar_int(0), dtype, device);
}

WK_OP(new_ones, "~new_ones", "", (TENSOR, self), (DIMS, size), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  return wk_new_full(s, self, size, WK_ONE, dtype, device);
}
