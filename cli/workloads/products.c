/* Matrix products and convolutions. */
#include "family.h"

/* m, k, n, and whether the second factor lies in columns. */
WORKLOAD(multiplying) {
  wk_tensor *a = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2);
  wk_tensor *b = n[3] ? wk_transpose(s, numbers(s, device, dtype, WK_DIMS(n[2], n[1]), 3), 0, 1)
                      : numbers(s, device, dtype, WK_DIMS(n[1], n[2]), 3);
  return wk_addmm(s, numbers(s, device, dtype, WK_DIMS(n[2]), 4), a, b, ONE, wk_scalar_int(2));
}

/* Stacks of products whose first factors lie in columns. */
WORKLOAD(stacking) {
  wk_tensor *a = numbers(s, device, dtype, WK_DIMS(n[0], n[2], n[1]), 5);
  wk_tensor *b = numbers(s, device, dtype, WK_DIMS(n[0], n[2], n[3]), 7);
  return wk_bmm(s, wk_transpose(s, a, 1, 2), b);
}

/* Channels in and out, groups, and whether channels lie last. */
static wk_tensor *images(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n,
                         int64_t batch) {
  if (!n[3]) return numbers(s, device, dtype, WK_DIMS(batch, n[0], 9, 7), 2);
  return wk_permute(s, numbers(s, device, dtype, WK_DIMS(batch, 9, 7, n[0]), 2),
                    WK_DIMS(0, 3, 1, 2));
}

static wk_tensor *slide(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n,
                        bool transposed) {
  wk_tensor *x = images(s, device, dtype, n, 2);
  wk_tensor *weight =
      numbers(s, device, dtype, WK_DIMS(n[!transposed], n[transposed] / n[2], 3, 2), 3);
  return wk_convolution(s, x, weight, numbers(s, device, dtype, WK_DIMS(n[1]), 4), WK_DIMS(2, 1),
                        WK_DIMS(1), WK_DIMS(1, 2), transposed, WK_DIMS(0), n[2]);
}

WORKLOAD(convolving) {
  return slide(s, device, dtype, n, false);
}

WORKLOAD(spreading) {
  return slide(s, device, dtype, n, true);
}

WORKLOAD(correlating) {
  wk_tensor *weight = numbers(s, device, dtype, WK_DIMS(n[1], n[0] / n[2], 3, 2), 3);
  wk_tensor *grad = numbers(s, device, dtype, WK_DIMS(9, n[1], 5, 7), 3);
  return wk_convolution_backward(s, grad, images(s, device, dtype, n, 9), weight, WK_NO_DIMS,
                                 WK_DIMS(2, 1), WK_DIMS(1), WK_DIMS(1, 2), false, WK_DIMS(0), n[2],
                                 WK_DIMS(false, true, false))
      .second;
}

const workload products_workloads[] = {
    ROW(matmul, multiplying, BFLOAT16, 1, 72, 11, true),
    ROW(matmul, multiplying, FLOAT32, 1, 4100, 2, true),
    ROW(matmul, multiplying, INT32, 6, 37, 9, true),
    ROW(matmul, multiplying, FLOAT16, 1, 24, 520, true),
    ROW(matmul, multiplying, FLOAT16, 1, 70, 72, false),
    ROW(matmul, multiplying, COMPLEX64, 5, 33, 9, false),
    ROW(matmul, multiplying, FLOAT32, 70, 21, 30, false),
    ROW(matmul, multiplying, COMPLEX128, 33, 9, 65, true),
    ROW(matmul, multiplying, BFLOAT16, 130, 9, 260, true),
    ROW(matmul, multiplying, FLOAT16, 257, 20, 256, false),
    ROW(matmul, multiplying, COMPLEX64, 40, 8, 24, false),
    ROW(matmul, stacking, FLOAT32, 3, 33, 18, 20),
    ROW(conv, convolving, FLOAT32, 6, 26, 2, false),
    ROW(conv, convolving, FLOAT16, 48, 32, 1, true),
    ROW(conv, convolving, BFLOAT16, 5, 5, 5, true),
    ROW(conv, spreading, FLOAT32, 2, 13, 1, false),
    ROW(conv, spreading, INT64, 4, 6, 2, false),
    ROW(conv, correlating, FLOAT32, 4, 6, 2, false),
    ROW(conv, correlating, BFLOAT16, 5, 5, 5, true),
    ROW(conv, correlating, FLOAT16, 16, 24, 1, true),
    {NULL},
};
