/* Attention. */
#include "family.h"

/* Heads to a key head, queries, keys, depth, and the mask's dtype, with none for causal. */
WORKLOAD(attending) {
  wk_tensor *q = numbers(s, device, dtype, WK_DIMS(1, n[0], n[1], n[3]), 2);
  wk_tensor *k = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 3);
  wk_tensor *v = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 7);
  wk_tensor *mask = n[4] ? numbers(s, device, (wk_dtype)n[4], WK_DIMS(n[1], n[2]), 2) : NULL;
  return wk_scaled_dot_product_attention(s, q, k, v, mask, 0, !mask, WK_NO_SCALAR, true);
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
    {NULL},
};
