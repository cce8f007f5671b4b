/* Scans, sorts, searches and indexing. */
#include "family.h"

WORKLOAD(scanning) {
  return wk_cumsum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), 1, WK_DTYPE_NONE);
}

WORKLOAD(sorting) {
  return wk_sort(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 100), true, 1, n[2]).second;
}

WORKLOAD(searching) {
  wk_tensor *set = numbers(s, device, dtype, WK_DIMS(n[1]), 50);
  return wk_isin(s, numbers(s, device, dtype, WK_DIMS(n[0]), 60), set, false, false);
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
    ROW(sort, sorting, INT64, 1, 2100, false),
    ROW(search, searching, FLOAT32, 300, 20),
    ROW(index, indexing, BOOL, 7, 3),
    ROW(index, indexing, BFLOAT16, 7, 16),
    ROW(index, indexing, FLOAT32, 7, 3),
    ROW(index, indexing, INT64, 7, 2),
    ROW(index, indexing, COMPLEX64, 7, 3),
    ROW(index, indexing, COMPLEX128, 7, 3),
    {NULL},
};
