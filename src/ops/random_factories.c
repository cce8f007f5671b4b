/* New tensors of random numbers, from the device's generator. */
#include "ops/ops.h"

/* Uniform in [0, 1). */
WK_OP(rand, "~rand", "", (DIMS, size), (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_uniform_(s, wk_empty(s, size, dtype, device, WK_FORMAT_NONE), 0, 1, NULL);
}

WK_OP(rand_like, "~rand_like", "", (TENSOR, self), (DTYPE, dtype, None), (DEVICE, device, None),
      (FORMAT, memory_format, None)) {
  return wk_uniform_(s, wk_empty_like(s, self, dtype, device, memory_format), 0, 1, NULL);
}

/* Standard normal. */
WK_OP(randn, "~randn", "", (DIMS, size), (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_normal_(s, wk_empty(s, size, dtype, device, WK_FORMAT_NONE), 0, 1, NULL);
}

WK_OP(randn_like, "~randn_like", "", (TENSOR, self), (DTYPE, dtype, None), (DEVICE, device, None),
      (FORMAT, memory_format, None)) {
  return wk_normal_(s, wk_empty_like(s, self, dtype, device, memory_format), 0, 1, NULL);
}

/* Uniform integers in [low, high), by default of int64. */
WK_OP(randint, "~randint ~randint.low", "", (INT, low, 0), (INT, high), (DIMS, size),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  wk_tensor *out = wk_new(s, device, dtype ? dtype : WK_INT64, size);
  return wk_random_(s, out, low, wk_scalar_int(high), NULL);
}

/* The integers below `n` in a random order, by default of int64. It is that of 63-bit keys. */
WK_OP(randperm, "randperm randperm.generator", "randperm.generator_out", (INT, n),
      (GENERATOR, generator, None), (DTYPE, dtype, None), (DEVICE, device, None)) {
  if (!dtype) dtype = WK_INT64;
  if (n > 0) wk_check_fits(s, wk_scalar_int(n - 1), dtype);
  wk_tensor *keys =
      wk_random_(s, wk_new(s, device, WK_INT64, WK_DIMS(n)), 0, WK_NO_SCALAR, generator);
  return wk_cast(s, wk_sort(s, keys, true, 0, false).second, dtype);
}
