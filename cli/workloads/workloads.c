#include "family.h"

wk_tensor *numbers(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes, int64_t limit) {
  wk_generator *generator = wk_generator_create(s, (uint64_t)(sizes.values[0] + limit));
  wk_tensor *x = wk_empty(s, sizes, WK_INT64, wk_device_get(s, "cpu", 0), WK_FORMAT_NONE);
  wk_random_(s, x, 0, wk_scalar_int(limit), generator);
  wk_generator_destroy(generator);
  return wk_to_copy(s, x, dtype, device, false, WK_FORMAT_NONE);
}

bool workload_at(int index, workload *work) {
  static const workload *const families[] = {
      maps_workloads,    reductions_workloads, orders_workloads,  products_workloads,
      linears_workloads, attention_workloads,  convoys_workloads, queue_workloads};
  for (int i = 0; i < WK_COUNT(families); i++) {
    for (const workload *row = families[i]; row->run; row++) {
      if (index-- > 0) continue;
      *work = *row;
      return true;
    }
  }
  return formula_workload_at(index, work);
}
