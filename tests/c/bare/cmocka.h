/* The part of cmocka that these tests use, for a target that has no build of it. The first failure
 * ends the program. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define print_error(...) fprintf(stderr, __VA_ARGS__)
#define fail_msg(...) (print_error(__VA_ARGS__), exit(1))

#define assert_true(x) ((x) ? (void)0 : fail_msg("%s:%d: expected %s\n", __FILE__, __LINE__, #x))
#define assert_false(x) assert_true(!(x))
#define assert_null(x) assert_true((x) == NULL)
#define assert_non_null(x) assert_true((x) != NULL)
#define assert_int_equal(a, b) assert_true((uintmax_t)(a) == (uintmax_t)(b))
#define assert_in_range(x, low, high)                                                              \
  assert_true((uintmax_t)(x) - (uintmax_t)(low) <= (uintmax_t)(high) - (uintmax_t)(low))
#define assert_ptr_equal(a, b) assert_true((const void *)(a) == (const void *)(b))
#define assert_memory_equal(a, b, size) assert_true(memcmp(a, b, size) == 0)
#define assert_string_equal(a, b) assert_true(strcmp(a, b) == 0)

typedef int cmocka_fixture(void **state);
struct CMUnitTest {
  const char *name;
  void (*run)(void **state);
  cmocka_fixture *set_up, *tear_down;
};

#define cmocka_unit_test_setup_teardown(test, set_up, tear_down)                                   \
  { #test, test, set_up, tear_down }
#define cmocka_unit_test(test) cmocka_unit_test_setup_teardown(test, NULL, NULL)
#define cmocka_run_group_tests(tests, set_up, tear_down)                                           \
  run_group(tests, sizeof(tests) / sizeof *(tests), set_up, tear_down)

static inline int run_group(const struct CMUnitTest *tests, size_t count, cmocka_fixture *set_up,
                            cmocka_fixture *tear_down) {
  void *shared = NULL;
  assert_false(set_up && set_up(&shared));
  for (const struct CMUnitTest *test = tests; test < tests + count; test++) {
    void *state = shared;
    printf("[ RUN      ] %s\n", test->name);
    assert_false(test->set_up && test->set_up(&state));
    test->run(&state);
    assert_false(test->tear_down && test->tear_down(&state));
  }
  assert_false(tear_down && tear_down(&shared));
  printf("[  PASSED  ] %zu test(s).\n", count);
  return 0;
}
