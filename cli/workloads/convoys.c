/* Many tensors in few launches. */
#include "family.h"

enum { MOST = 40 };

/* n[0] tensors of rising lengths. Every third starts inside a pack. */
static wk_tensors ragged(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n,
                         wk_tensor **list) {
  for (int i = 0; i < n[0]; i++) {
    wk_tensor *x = numbers(s, device, dtype, WK_DIMS(3 + i * n[1]), 3);
    list[i] = wk_slice(s, x, 0, wk_scalar_int(i % 3 == 2), WK_NO_SCALAR, 1);
  }
  return (wk_tensors){list, (int)n[0]};
}

WORKLOAD(scaling) {
  wk_tensor *list[MOST];
  wk_value arguments[MOST][3];
  wk_tensors all = ragged(s, device, dtype, n, list);
  wk_tensor *single = numbers(s, device, dtype, WK_DIMS(1), 5);
  for (int i = 0; i < all.count; i++) {
    arguments[i][0].tensor = list[i];
    arguments[i][1].tensor = single;
    arguments[i][2].scalar = wk_scalar_int(i + 2);
  }
  wk_op_call_each(s, wk_op_find("add.Tensor"), all.count, (const wk_value *)arguments, list);
  return wk_cat(s, all, 0);
}

WORKLOAD(measuring) {
  wk_tensor *list[MOST];
  wk_value arguments[MOST][5] = {0};
  wk_tensors all = ragged(s, device, dtype, n, list);
  for (int i = 0; i < all.count; i++) {
    arguments[i][0].tensor = list[i];
    arguments[i][1].scalar = wk_scalar_int(2);
  }
  wk_op_call_each(s, wk_op_find("linalg_vector_norm"), all.count, (const wk_value *)arguments,
                  list);
  return wk_stack(s, all, 0);
}

const workload convoys_workloads[] = {
    ROW(convoy, scaling, FLOAT32, 30, 151),
    ROW(convoy, scaling, BFLOAT16, 5, 37),
    ROW(convoy, measuring, FLOAT32, 4, 5501),
    {NULL},
};
