/* Scans, sorts, searches and indexing. */
#include "family.h"

WORKLOAD(scanning) {
  return wk_cumsum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), 1, WK_DTYPE_NONE);
}

WORKLOAD(sorting) {
  return wk_sort(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 100), true, 1, n[2]).second;
}

WORKLOAD(ranking) {
  return wk_topk(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 200), n[2], 1, false, true)
      .first;
}

WORKLOAD(searching) {
  wk_tensor *sorted =
      wk_sort(s, numbers(s, device, dtype, WK_DIMS(n[1]), 50), true, 0, false).first;
  return wk_bucketize(s, numbers(s, device, dtype, WK_DIMS(n[0]), 60), sorted, false, true);
}

WORKLOAD(grouping) {
  wk_tensor *rows = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2);
  return wk_unique_dim(s, wk_cat(s, WK_TENSORS(rows, rows), 0), 0, true, true, true).second;
}

WORKLOAD(repeating) {
  wk_tensor *counts = numbers(s, wk_device_get(s, "cpu", 0), WK_INT64, WK_DIMS(n[0]), n[1]);
  wk_scalar total = wk_tensor_item(s, wk_sum(s, counts, WK_NO_DIMS, false, WK_DTYPE_NONE));
  counts = wk_to_copy(s, counts, WK_INT64, device, false, WK_FORMAT_NONE);
  return wk_repeat_interleave(s, numbers(s, device, dtype, WK_DIMS(n[0]), 99), counts, WK_NO_SCALAR,
                              total);
}

WORKLOAD(masking) {
  return wk_nonzero(s, numbers(s, device, dtype, WK_DIMS(n[0]), 2));
}

/* Rows, columns, the rows of the table, and whether to take the greatest rather than the sum. */
WORKLOAD(folding) {
  wk_tensor *table = numbers(s, device, dtype, WK_DIMS(n[2], n[1]), 3);
  wk_tensor *rows = numbers(s, device, WK_INT64, WK_DIMS(n[0]), n[2]);
  wk_tensor *values = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), n[3] ? 100 : 2);
  return n[3] ? wk_index_reduce(s, table, 0, rows, values, "amax", true)
              : wk_index_add(s, table, 0, rows, values, ONE);
}

WORKLOAD(indexing) {
  wk_tensor *table = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3);
  wk_tensors rows = WK_TENSORS(numbers(s, device, WK_INT64, WK_DIMS(20), n[0]));
  wk_tensor *picked = wk_index(s, table, rows);
  table = wk_index_put(s, table, WK_TENSORS(numbers(s, device, WK_INT32, WK_DIMS(1), n[0])),
                       wk_select(s, picked, 0, 0), false, false);
  return wk_index_put(s, table, rows, picked, true, false);
}

const workload orders_workloads[] = {
    ROW(scan, scanning, BOOL, 9, 10),
    ROW(scan, scanning, COMPLEX64, 9, 300),
    ROW(scan, scanning, FLOAT32, 1, 8300),
    ROW(sort, sorting, FLOAT16, 30, 37, true),
    ROW(sort, sorting, INT8, 1, 6200, false),
    ROW(sort, sorting, INT64, 1, 260, false),
    ROW(sort, sorting, BFLOAT16, 2, 300, false),
    ROW(sort, ranking, INT16, 1, 4101, 5),
    ROW(search, searching, FLOAT16, 300, 20),
    ROW(unique, grouping, INT64, 20, 3),
    ROW(unique, grouping, INT64, 3, 130),
    ROW(repeat, repeating, FLOAT32, 100, 5),
    ROW(repeat, masking, BOOL, 100),
    ROW(index, folding, FLOAT16, 280, 5, 1, false),
    ROW(index, folding, FLOAT32, 40, 8, 3, false),
    ROW(index, folding, INT8, 40, 3, 3, true),
    ROW(index, indexing, BOOL, 7, 3),
    ROW(index, indexing, BFLOAT16, 7, 16),
    ROW(index, indexing, FLOAT32, 7, 3),
    ROW(index, indexing, INT64, 7, 2),
    ROW(index, indexing, COMPLEX64, 7, 3),
    ROW(index, indexing, COMPLEX128, 7, 3),
    {NULL},
};
