#include "workload.h"

#define ONE wk_scalar_int(1)
#define WORKLOAD(name)                                                                             \
  static wk_tensor *name(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n)

static wk_tensor *convert(wk_scope *s, wk_tensor *x, wk_device *device, wk_dtype dtype) {
  return wk_to_copy(s, x, dtype, device, false, WK_FORMAT_NONE);
}

/* Whole numbers from 0 to `limit` less 1, so that sums are exact in any order. */
static wk_tensor *numbers(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                          int64_t limit) {
  wk_generator *generator = wk_generator_create(s, (uint64_t)(sizes.values[0] + limit));
  wk_tensor *x = wk_empty(s, sizes, WK_INT64, wk_device_get(s, "cpu", 0), WK_FORMAT_NONE);
  wk_random_(s, x, 0, wk_scalar_int(limit), generator);
  wk_generator_destroy(generator);
  return convert(s, x, device, dtype);
}

WORKLOAD(mapping) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5);
  return wk_tril(s, wk_add(s, x, wk_slice(s, x, 1, WK_NO_SCALAR, ONE, 1), wk_scalar_int(2)), 1);
}

WORKLOAD(summing) {
  return wk_sum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), WK_DIMS(n[2]), false,
                WK_DTYPE_NONE);
}

WORKLOAD(selecting) {
  return wk_max_dim(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5000), n[2], false).second;
}

WORKLOAD(scanning) {
  return wk_cumsum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), 1, WK_DTYPE_NONE);
}

WORKLOAD(sorting) {
  return wk_sort(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 100), true, 1, n[2]).second;
}

WORKLOAD(weighing) {
  return wk_log_softmax(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9), 1, false);
}

WORKLOAD(normalizing) {
  wk_tensor *weight = numbers(s, device, dtype, WK_DIMS(n[1]), 3);
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  return wk_native_layer_norm(s, x, WK_DIMS(n[1]), weight, weight, 1e-5).first;
}

WORKLOAD(indexing) {
  wk_tensor *table = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3);
  wk_tensors rows = WK_TENSORS(numbers(s, device, WK_INT64, WK_DIMS(20), n[0]));
  wk_tensor *picked = wk_index(s, table, rows);
  table = wk_index_put(s, table, WK_TENSORS(numbers(s, device, WK_INT32, WK_DIMS(1), n[0])),
                       wk_select(s, picked, 0, 0), false, false);
  return wk_index_put(s, table, rows, picked, true, false);
}

/* m, k, n, and whether the second factor lies in columns. */
WORKLOAD(multiplying) {
  wk_tensor *a = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2);
  wk_tensor *b = n[3] ? wk_transpose(s, numbers(s, device, dtype, WK_DIMS(n[2], n[1]), 3), 0, 1)
                      : numbers(s, device, dtype, WK_DIMS(n[1], n[2]), 3);
  return wk_addmm(s, numbers(s, device, dtype, WK_DIMS(n[2]), 4), a, b, ONE, wk_scalar_int(2));
}

/* Heads to a key head, queries, keys, depth, and the mask's dtype, with none for causal. */
WORKLOAD(attending) {
  wk_tensor *q = numbers(s, device, dtype, WK_DIMS(1, n[0], n[1], n[3]), 2);
  wk_tensor *k = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 3);
  wk_tensor *v = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 7);
  wk_tensor *mask = n[4] ? numbers(s, device, (wk_dtype)n[4], WK_DIMS(n[1], n[2]), 2) : NULL;
  return wk_scaled_dot_product_attention(s, q, k, v, mask, 0, !mask, WK_NO_SCALAR, true);
}

WORKLOAD(drawing) {
  wk_generator *generator = wk_generator_create(s, 11);
  wk_tensor *x = wk_empty(s, WK_DIMS(n[0]), dtype, device, WK_FORMAT_NONE);
  x = n[1] ? wk_random_(s, x, -9, wk_scalar_int(n[1]), generator)
           : wk_normal_(s, x, 0, 1, generator);
  wk_generator_destroy(generator);
  return x;
}

WORKLOAD(searching) {
  wk_tensor *set = numbers(s, device, dtype, WK_DIMS(n[1]), 50);
  return wk_isin(s, numbers(s, device, dtype, WK_DIMS(n[0]), 60), set, false, false);
}

#define ROW(run, dtype, ...)                                                                       \
  {                                                                                                \
#run " " #dtype " " #__VA_ARGS__, run, WK_##dtype, {                                           \
      __VA_ARGS__                                                                                  \
    }                                                                                              \
  }

const workload workloads[] = {
    ROW(mapping, INT8, 5, 7),
    ROW(mapping, BFLOAT16, 17, 1024),
    ROW(summing, FLOAT32, 20, 5, 1),
    ROW(summing, INT16, 11, 100, 1),
    ROW(summing, FLOAT32, 1, 9001, 1),
    ROW(summing, FLOAT16, 2, 2048, 1),
    ROW(summing, COMPLEX64, 100, 40, 0),
    ROW(summing, COMPLEX128, 3, 50, 1),
    ROW(selecting, BFLOAT16, 9, 70, 1),
    ROW(selecting, INT64, 1, 9000, 1),
    ROW(selecting, FLOAT32, 70, 33, 0),
    ROW(scanning, BOOL, 9, 10),
    ROW(scanning, COMPLEX64, 9, 300),
    ROW(scanning, FLOAT32, 1, 8300),
    ROW(sorting, FLOAT16, 30, 37, true),
    ROW(sorting, INT64, 1, 2100, false),
    ROW(weighing, FLOAT32, 9, 37),
    ROW(weighing, BFLOAT16, 2, 1032),
    ROW(normalizing, FLOAT16, 9, 40),
    ROW(normalizing, FLOAT32, 2, 1027),
    ROW(indexing, BOOL, 7, 3),
    ROW(indexing, BFLOAT16, 7, 16),
    ROW(indexing, FLOAT32, 7, 3),
    ROW(indexing, INT64, 7, 2),
    ROW(indexing, COMPLEX64, 7, 3),
    ROW(indexing, COMPLEX128, 7, 3),
    ROW(multiplying, BFLOAT16, 1, 72, 11, true),
    ROW(multiplying, FLOAT32, 1, 4100, 2, true),
    ROW(multiplying, INT32, 6, 37, 9, true),
    ROW(multiplying, FLOAT16, 1, 70, 72, false),
    ROW(multiplying, COMPLEX64, 5, 33, 9, false),
    ROW(multiplying, FLOAT32, 70, 21, 30, false),
    ROW(multiplying, COMPLEX128, 33, 9, 65, true),
    ROW(multiplying, BFLOAT16, 130, 9, 260, true),
    ROW(attending, FLOAT32, 1, 1, 150, 16, WK_BOOL),
    ROW(attending, BFLOAT16, 4, 1, 1030, 8, WK_BFLOAT16),
    ROW(attending, FLOAT16, 2, 6, 9, 5, WK_DTYPE_NONE),
    ROW(attending, FLOAT64, 1, 30, 140, 4, WK_FLOAT32),
    ROW(drawing, FLOAT32, 301, 0),
    ROW(drawing, FLOAT64, 30, 0),
    ROW(drawing, INT16, 301, 9),
    ROW(searching, FLOAT32, 300, 20),
    {NULL},
};
