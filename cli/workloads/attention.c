/* Attention, and dropout. */
#include "family.h"

/* Heads to a key head, queries, keys, depth, and the mask's dtype, with none for causal. */
WORKLOAD(attending) {
  wk_tensor *q = numbers(s, device, dtype, WK_DIMS(1, n[0], n[1], n[3]), 2);
  wk_tensor *k = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 3);
  wk_tensor *v = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 7);
  wk_tensor *mask = n[4] ? numbers(s, device, (wk_dtype)n[4], WK_DIMS(n[1], n[2]), 2) : NULL;
  return wk_scaled_dot_product_attention(s, q, k, v, mask, 0, !mask, WK_NO_SCALAR, true);
}

/* Numbers from -1 to 1 that every float holds, with the heads of a position side by side. */
static wk_tensor *features(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                           int64_t steps) {
  wk_tensor *x = numbers(s, device, dtype, sizes, 2 * steps + 1);
  x = wk_mul(s, wk_sub(s, x, wk_tensor_number(s, wk_scalar_int(steps)), ONE),
             wk_tensor_number(s, wk_scalar_float(0.125)));
  return wk_transpose(s, x, 1, 2);
}

/* As above, for two key heads, and then the chance of dropout in tenths, and whether to take the
 * formula backward. Gives the result and the three gradients in a row. */
WORKLOAD(training) {
  wk_tensor *q = features(s, device, dtype, WK_DIMS(1, n[1], 2 * n[0], n[3]), 8);
  wk_tensor *k = features(s, device, dtype, WK_DIMS(1, n[2], 2, n[3]), 7);
  wk_tensor *v = features(s, device, dtype, WK_DIMS(1, n[2], 2, n[3]), 3);
  wk_tensor *of_out = features(s, device, dtype, WK_DIMS(1, n[1], 2 * n[0], n[3]), 2);
  wk_tensor *mask = n[4] ? numbers(s, device, (wk_dtype)n[4], WK_DIMS(n[1], n[2]), 2) : NULL;
  double dropout = (double)n[5] / 10;
  wk_generator_set(wk_device_generator(device), 1, 0);
  wk_triple made =
      wk_scaled_dot_product_attention_forward(s, q, k, v, mask, dropout, !mask, WK_NO_SCALAR, true);
  wk_triple found = wk_scaled_dot_product_attention_backward(s, of_out, q, k, v, mask, dropout,
                                                             !mask, WK_NO_SCALAR, true, made.second,
                                                             n[6] ? NULL : made.first, made.third);
  wk_tensor *eight = wk_tensor_number(s, wk_scalar_int(8)); /* brings them near the tolerance's 1 */
  wk_tensor *all[] = {made.first, wk_mul(s, found.first, eight), wk_mul(s, found.second, eight),
                      found.third};
  for (int i = 0; i < WK_COUNT(all); i++)
    all[i] = wk_flatten(s, all[i], 0, -1);
  return wk_cat(s, (wk_tensors){all, WK_COUNT(all)}, 0);
}

WORKLOAD(dropping) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0]), 9);
  wk_generator_set(wk_device_generator(device), 1, 0);
  wk_pair made = wk_native_dropout(s, x, 0.5, WK_NO_SCALAR);
  return wk_add(s, made.first, made.second, ONE);
}

const workload attention_workloads[] = {
    ROW(attention, attending, FLOAT32, 1, 1, 150, 16, WK_BOOL),
    ROW(attention, attending, BFLOAT16, 4, 2, 1030, 8, WK_BFLOAT16),
    ROW(attention, attending, FLOAT16, 2, 6, 9, 5, WK_DTYPE_NONE),
    ROW(attention, attending, FLOAT64, 1, 30, 140, 4, WK_FLOAT32),
    ROW(attention, attending, FLOAT32, 3, 9, 70, 6, WK_FLOAT32),
    ROW(attention, attending, BFLOAT16, 2, 33, 40, 72, WK_DTYPE_NONE),
    ROW(attention, attending, FLOAT16, 1, 2, 1160, 64, WK_BOOL),
    ROW(attention, attending, BFLOAT16, 1, 1, 300, 40, WK_BFLOAT16),
    ROW(training, training, BFLOAT16, 1, 130, 130, 64, WK_DTYPE_NONE, 1),
    ROW(training, training, FLOAT16, 2, 9, 70, 72, WK_FLOAT32, 0),
    ROW(training, training, FLOAT32, 1, 3, 1100, 5, WK_BOOL, 5, true),
    ROW(training, dropping, BFLOAT16, 2051),
    {NULL},
};
