/* The workloads on the device that WICK_DEVICE names, against the cpu backend. Run under Oclgrind
 * this checks the kernels for races, and under the sanitizers it checks both backends' host code.
 */
#include "harness.h"
#include "workload.h"

static void matches_the_cpu(void **state) {
  const workload *work = *state;
  wk_scope *s = wk_scope_open();
  wk_device *cpu = cpu_device(s);
  wk_tensor *expected = work->run(s, cpu, work->dtype, work->sizes);
  wk_tensor *actual = work->run(s, wk_device_get(s, NULL, 0), work->dtype, work->sizes);
  actual = wk_to_copy(s, actual, WK_COMPLEX128, cpu, false, WK_FORMAT_NONE);

  wk_dtype dtype = wk_tensor_dtype(expected);
  double tolerance = dtype == WK_BFLOAT16  ? 8e-3
                     : dtype == WK_FLOAT16 ? 1e-3
                     : dtype < WK_FLOAT16  ? 0
                                           : 1e-5;
  wk_tensor *errors = wk_abs(s, wk_add(s, actual, expected, wk_scalar_int(-1)));
  double error = wk_tensor_item(s, wk_amax(s, errors, WK_NO_DIMS, false)).real;
  double size = wk_tensor_item(s, wk_amax(s, wk_abs(s, actual), WK_NO_DIMS, false)).real;
  if (!wk_ok(s)) fail_msg("%s", wk_scope_message(s));
  wk_scope_close(s);
  if (!(size > 0 && error <= tolerance * size))
    fail_msg("off by %g, in values up to %g", error, size);
}

/* An argument is a pattern that picks workloads by name. */
int main(int argc, char **argv) {
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  wk_scope *s = wk_scope_open();
  print_message("on %s\n", wk_device_name(wk_device_get(s, NULL, 0)));
  wk_scope_close(s);
  struct CMUnitTest tests[128];
  size_t count = 0;
  for (const workload *work = workloads; work->name && count < 128; work++)
    tests[count++] =
        (struct CMUnitTest){work->name, matches_the_cpu, .initial_state = (void *)work};
  return _cmocka_run_group_tests("kernels", tests, count, NULL, NULL);
}
