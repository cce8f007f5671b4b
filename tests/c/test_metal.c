/* The metal driver's queue and limits. Run it under tests/metal/run, which also fails on any misuse
 * of Metal. */
#include "core/library.h"
#include "harness.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static int (*stand_in_count)(const char *class_name, bool dead_too);

static wk_device *metal(wk_scope *s) {
  return wk_device_get(s, "metal", 0);
}

static wk_tensor *doubled(wk_scope *s, wk_tensor *x) {
  return wk_add_out(s, x, x, x, wk_scalar_int(1));
}

static double last_of(wk_scope *s, wk_tensor *x) {
  return wk_tensor_item(s, wk_select(s, x, 0, -1)).real;
}

static int batches_so_far(void) {
  return stand_in_count("MTLCommandBuffer", true);
}

static void fail_the_next_batch(wk_scope *s, const char *code) {
  char number[16];
  wk_device_wait(s, metal(s));
  snprintf(number, sizeof number, "%d", batches_so_far() + 1);
  setenv("STAND_IN_FAILING_BATCH", number, true);
  setenv("STAND_IN_FAILURE", code, true);
}

static void launches_are_batched_and_a_long_queue_is_bounded(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = counting(s, metal(s), 4);
  wk_tensor *total = counting(s, metal(s), 4);
  int before = batches_so_far();
  for (int i = 0; i < 3000; i++)
    wk_add_out(s, total, x, total, wk_scalar_int(1));
  assert_in_range(batches_so_far() - before, 3000 / 50, 3000 / 20);
  assert_true(last_of(s, total) == 3 * 3001);
  assert_int_equal(stand_in_count("MTLCommandBuffer", false), 0);
}

static void queued_work_keeps_its_buffers(void **state) {
  wk_scope *s = *state;
  wk_memory_empty_cache(metal(s));
  int before = stand_in_count("MTLBuffer", false);
  wk_frame frame = wk_frame_open(s);
  wk_tensor *x = wk_frame_close(s, frame, wk_neg(s, counting(s, metal(s), 9)));
  wk_memory_empty_cache(metal(s));
  assert_int_equal(stand_in_count("MTLBuffer", false), before + 2);
  assert_true(last_of(s, x) == -8);
  assert_int_equal(stand_in_count("MTLBuffer", false), before + 1);
}

static void the_host_waits_before_it_refills_a_buffer(void **state) {
  wk_scope *s = *state;
  const float first = 1;
  const float second = 2;
  wk_frame frame = wk_frame_open(s);
  wk_tensor *x = wk_tensor_from_host(s, metal(s), WK_FLOAT32, WK_DIMS(1), &first);
  uintptr_t address = wk_buffer_address(wk_tensor_buffer(x));
  wk_tensor *negated = wk_frame_close(s, frame, wk_neg(s, x));
  x = wk_tensor_from_host(s, metal(s), WK_FLOAT32, WK_DIMS(1), &second);
  assert_int_equal(wk_buffer_address(wk_tensor_buffer(x)), address);
  assert_true(last_of(s, negated) == -first);
}

static void a_failed_batch_is_reported_once_at_the_wait(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = counting(s, metal(s), 2);
  fail_the_next_batch(s, "2");
  for (int i = 0; i < 1000; i++)
    doubled(s, x);
  assert_true(wk_ok(s));
  wk_device_wait(s, metal(s));
  expect_failure(s, WK_ERROR_DEVICE, "a planted GPU failure");

  fail_the_next_batch(s, "8");
  last_of(s, doubled(s, x));
  expect_failure(s, WK_ERROR_MEMORY, "results since the last wait may be wrong");
  assert_true(last_of(s, counting(s, metal(s), 7)) == 6);
}

static void an_event_is_reached_without_a_wait(void **state) {
  wk_scope *s = *state;
  counting(s, metal(s), 2);
  wk_event *event = wk_event_record(s, metal(s));
  int polls = 0;
  while (!wk_event_is_reached(s, event) && polls < 100)
    polls++;
  assert_in_range(polls, 1, 99);
  wk_event_destroy(event);

  wk_event_destroy(wk_event_record(s, metal(s)));
  fail_the_next_batch(s, "2");
  event = wk_event_record(s, metal(s));
  for (int i = 0; i < 100; i++)
    wk_event_is_reached(s, event);
  expect_failure(s, WK_ERROR_DEVICE, "a planted GPU failure");
  wk_event_destroy(event);
}

static void *double_it(void *x) {
  wk_scope *s = wk_scope_open();
  doubled(s, x);
  wk_scope_close(s);
  return NULL;
}

static void a_batch_outlives_the_thread_that_opened_it(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = counting(s, metal(s), 2);
  wk_device_wait(s, metal(s));
  int before = batches_so_far();
  pthread_t threads[4];
  for (int i = 0; i < 4; i++)
    pthread_create(&threads[i], NULL, double_it, x);
  for (int i = 0; i < 4; i++)
    pthread_join(threads[i], NULL);
  assert_true(last_of(s, doubled(s, x)) == 32);
  assert_int_equal(batches_so_far(), before + 1);
}

static void the_devices_limits_become_errors(void **state) {
  wk_scope *s = *state;
  wk_buffer_release(wk_buffer_create(s, metal(s), 96 << 20));
  assert_true(wk_ok(s));
  wk_buffer_create(s, metal(s), 103000000);
  expect_failure(s, WK_ERROR_MEMORY, "MiB in one buffer");

  setenv("STAND_IN_MAX_THREADS", "512", true);
  const char *source = "KERNEL void idle(ARGS(no_args), BUFFER(1, f32, x)) {}";
  wk_kernel *kernel = wk_kernel_compile(s, metal(s), source, NULL, 1024);
  wk_kernel_launch(s, kernel, 1, WK_TENSORS(counting(s, metal(s), 1)), WK_NO_SCALARS);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "512 threads in a group, not 1024");
  wk_kernel_destroy(kernel);

  wk_kernel_compile(s, metal(s), "KERNEL void f(ARGS(no_args), BUFFER(1, f32, x)) {} // \xff", NULL,
                    32);
  expect_failure(s, WK_ERROR_VALUE, "UTF-8");
}

int main(void) {
  const char *symbol = "stand_in_count";
  void *stand_in = wk_library_providing(symbol);
  if (!stand_in || wk_library_bind(stand_in, &symbol, 1, (void *)&stand_in_count)) {
    fputs("run this under tests/metal/run\n", stderr);
    return 1;
  }
  setenv("STAND_IN_MAX_BUFFER_BYTES", "104000000", true);
  const struct CMUnitTest tests[] = {
      SCOPED(launches_are_batched_and_a_long_queue_is_bounded),
      SCOPED(queued_work_keeps_its_buffers),
      SCOPED(the_host_waits_before_it_refills_a_buffer),
      SCOPED(a_failed_batch_is_reported_once_at_the_wait),
      SCOPED(an_event_is_reached_without_a_wait),
      SCOPED(a_batch_outlives_the_thread_that_opened_it),
      SCOPED(the_devices_limits_become_errors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
