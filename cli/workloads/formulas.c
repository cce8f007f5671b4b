/* Each formula on awkward values, since each language brings its own math library. */
#include "family.h"
#include "prim/prim.h"

#include <math.h>

static const double integers[] = {0, 1, 2, 3, -1, -2, 7, -7, 100};
static const double reals[] = {0,  -0.0, 1,   -1,   0.5,      -2.5,      3,  1e-3,
                               -9, 12.5, 100, -100, INFINITY, -INFINITY, NAN};
static const double complexes[][2] = {{1, 0}, {0, 1}, {-1.5, 0.5}, {0.25, -2}, {-0.5, -0.125}};

static wk_tensor *awkward_values(wk_scope *s, wk_device *device, wk_dtype dtype) {
  wk_device *cpu = wk_device_get(s, "cpu", 0);
  wk_tensor *x = NULL;
  if (wk_is_complex(dtype)) {
    x = wk_tensor_from_host(s, cpu, WK_COMPLEX128, WK_DIMS(WK_COUNT(complexes)), complexes);
  } else if (wk_is_float(dtype)) {
    x = wk_tensor_from_host(s, cpu, WK_FLOAT64, WK_DIMS(WK_COUNT(reals)), reals);
  } else {
    x = wk_tensor_from_host(s, cpu, WK_FLOAT64, WK_DIMS(WK_COUNT(integers)), integers);
    x = wk_prim_clone(s, x, WK_INT64);
  }
  return wk_to_copy(s, x, dtype, device, false, WK_FORMAT_NONE);
}

/* On every pair of the values. */
static wk_tensor *apply(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *sizes) {
  wk_formula formula = (wk_formula)sizes[0];
  wk_tensor *x = awkward_values(s, device, dtype);
  int64_t count = wk_numel(x);
  wk_terms terms = {0};
  int across = wk_term(&terms, x, dtype);
  int down = wk_term(&terms, wk_unsqueeze(s, x, 1), dtype);
  wk_tensor *out = wk_new(s, device, wk_formula_result(formula, dtype), WK_DIMS(count, count));
  wk_prim_map(s, out, &terms, wk_apply(s, &terms, formula, dtype, across, down, across));
  return out;
}

/* float32 shows a math library's errors best. The integer dtypes take turns. */
bool formula_workload_at(int index, workload *work) {
  static const wk_dtype integer_dtypes[] = {WK_INT64, WK_UINT8, WK_INT32, WK_INT16, WK_INT8};
  for (wk_formula formula = 0; formula < WK_FORMULA_COUNT; formula++) {
    const wk_dtype dtypes[WK_CLASS_COUNT] = {
        WK_BOOL, integer_dtypes[formula % WK_COUNT(integer_dtypes)], WK_FLOAT32, WK_COMPLEX64};
    for (int i = 0; i < WK_CLASS_COUNT; i++) {
      if (!wk_formulas[formula].text[i] || index-- > 0) continue;
      *work = (workload){"formulas", wk_formulas[formula].name, apply, dtypes[i], {formula}};
      return true;
    }
  }
  return false;
}
