/* Scopes, tensors, devices and memory, through the public API. */
#include "harness.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

static size_t allocated(wk_scope *s) {
  return wk_memory_bytes(cpu_device(s), WK_MEMORY_ALLOCATED);
}

static void the_first_error_wins_and_can_be_cleared(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = counting(s, cpu_device(s), 3);
  wk_tensor *failed = wk_mul(s, x, counting(s, cpu_device(s), 4));
  assert_non_null(wk_softmax(s, failed, 7, false));
  assert_non_null(wk_sort(s, failed, true, 0, false).second);
  expect_failure(s, WK_ERROR_VALUE, "mul: sizes [4] do not broadcast");

  assert_true(total_of(s, x) == 3);
  wk_exp(s, failed);
  expect_failure(s, WK_ERROR_VALUE, "`self` is the result of a failed call");
}

static void frames_free_all_but_what_is_kept(void **state) {
  wk_scope *s = *state;
  size_t before = allocated(s);
  wk_frame outer = wk_frame_open(s);
  wk_frame inner = wk_frame_open(s);
  wk_tensor *tail = wk_select(s, wk_neg(s, counting(s, cpu_device(s), 1024)), 0, -1);
  tail = wk_frame_close(s, inner, tail);
  assert_int_equal(allocated(s), before + 4096);
  assert_true(wk_tensor_item(s, tail).real == -1023);
  wk_frame_close(s, outer, NULL);
  assert_int_equal(allocated(s), before);
}

static void a_retained_tensor_outlives_its_scope(void **state) {
  wk_scope *brief = wk_scope_open();
  wk_tensor *x = wk_tensor_retain(counting(brief, cpu_device(brief), 5));
  wk_scope_close(brief);
  assert_true(total_of(*state, x) == 10);
  wk_tensor_release(x);
}

static void none_has_no_facts(void **state) {
  (void)state;
  assert_true(!wk_tensor_dtype(NULL) && !wk_tensor_device(NULL) && !wk_tensor_buffer(NULL));
  assert_true(!wk_tensor_offset(NULL) && !wk_tensor_numel(NULL));
  assert_true(!wk_tensor_sizes(NULL).count && !wk_tensor_strides(NULL).count);
  assert_true(!wk_tensor_is_sparse(NULL) && !wk_tensor_is_coalesced(NULL));
}

static void bad_descriptions_are_refused(void **state) {
  wk_scope *s = *state;
  wk_device *cpu = cpu_device(s);
  wk_buffer *buffer = wk_tensor_buffer(counting(s, cpu, 6));
  wk_tensor_from_buffer(s, buffer, WK_FLOAT32, 1, WK_DIMS(2, 3), WK_DIMS(3, 1));
  expect_failure(s, WK_ERROR_VALUE, "out of bounds for a buffer of 24 bytes");
  wk_tensor_from_buffer(s, buffer, WK_FLOAT32, 0, WK_DIMS(3, 3), WK_DIMS(INT64_MAX, 1));
  expect_failure(s, WK_ERROR_VALUE, "negative or too large");
  wk_zeros(s, WK_DIMS(INT64_MAX, INT64_MAX), WK_FLOAT32, cpu);
  expect_failure(s, WK_ERROR_VALUE, "too large");
  wk_zeros(s, WK_DIMS(2), (wk_dtype)99, cpu);
  expect_failure(s, WK_ERROR_TYPE, "99 is not a dtype");
  wk_tensor_from_host(s, cpu, WK_INT8, WK_DIMS(2), NULL);
  expect_failure(s, WK_ERROR_VALUE, "got NULL");
  float one;
  wk_tensor_to_host(s, counting(s, cpu, 2), &one, sizeof one);
  expect_failure(s, WK_ERROR_VALUE, "expected room for 8 bytes, got 4");
  wk_device_get(s, "vulkan", 0);
  expect_failure(s, WK_ERROR_VALUE, "must be metal, cuda, opencl or cpu");
}

static void memory_is_reused_and_limited(void **state) {
  wk_scope *s = *state;
  wk_device *cpu = cpu_device(s);
  wk_buffer *first = wk_buffer_create(s, cpu, 100000);
  uintptr_t address = wk_buffer_address(first);
  wk_buffer_release(first);
  wk_buffer *second = wk_buffer_create(s, cpu, 100100);
  assert_int_equal(wk_buffer_address(second), address);

  wk_memory_set_limit(cpu, allocated(s) + 1000);
  assert_null(wk_buffer_create(s, cpu, 2000));
  expect_failure(s, WK_ERROR_MEMORY, "out of memory on cpu:0");
  wk_buffer_release(second);
  wk_buffer_release(wk_buffer_create(s, cpu, 2000));
  wk_memory_set_limit(cpu, wk_memory_bytes(cpu, WK_MEMORY_TOTAL));
}

static void growing_sizes_leave_a_bounded_cache(void **state) {
  wk_scope *s = *state;
  const size_t mebibyte = 1 << 20;
  for (size_t size = 1; size <= 128; size++)
    wk_buffer_release(wk_buffer_create(s, cpu_device(s), size * mebibyte));
  /* Keeping one buffer of each class would come to over 2,800 MiB. */
  assert_in_range(wk_memory_bytes(cpu_device(s), WK_MEMORY_PEAK_RESERVED), 128 * mebibyte,
                  700 * mebibyte);
  wk_memory_empty_cache(cpu_device(s));
}

enum { LARGE = 1 << 20 };

static void *sum_many_times(void *right) {
  wk_scope *s = wk_scope_open();
  *(bool *)right = true;
  for (int i = 0; i < 20; i++) {
    wk_frame frame = wk_frame_open(s);
    *(bool *)right &= total_of(s, counting(s, cpu_device(s), LARGE)) == LARGE * (LARGE - 1.0) / 2;
    wk_frame_close(s, frame, NULL);
  }
  wk_scope_close(s);
  return NULL;
}

static void threads_and_forks_share_the_pool(void **state) {
  (void)state;
  pthread_t threads[3];
  bool right[3];
  for (int i = 0; i < 3; i++)
    pthread_create(&threads[i], NULL, sum_many_times, &right[i]);
  for (int i = 0; i < 3; i++) {
    pthread_join(threads[i], NULL);
    assert_true(right[i]);
  }
  pid_t child = fork();
  if (child == 0) {
    sum_many_times(right);
    _exit(!right[0]);
  }
  int status = -1;
  waitpid(child, &status, 0);
  assert_int_equal(status, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED(the_first_error_wins_and_can_be_cleared),
      SCOPED(frames_free_all_but_what_is_kept),
      SCOPED(a_retained_tensor_outlives_its_scope),
      SCOPED(none_has_no_facts),
      SCOPED(bad_descriptions_are_refused),
      SCOPED(memory_is_reused_and_limited),
      SCOPED(growing_sizes_leave_a_bounded_cache),
      SCOPED(threads_and_forks_share_the_pool),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
