/* cmocka, with a fresh scope for each test. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#include <wick/wick.h>

static inline int open_scope(void **state) {
  *state = wk_scope_open();
  return 0;
}

/* A test must not leave an error behind that it did not expect. */
static inline int close_scope(void **state) {
  bool ok = wk_scope_status(*state) == WK_OK;
  if (!ok) print_error("%s\n", wk_scope_message(*state));
  wk_scope_close(*state);
  return ok ? 0 : 1;
}

#define SCOPED(test) cmocka_unit_test_setup_teardown(test, open_scope, close_scope)

/* Expects a failure whose message holds `text`, and clears it. */
static inline void expect_failure(wk_scope *s, wk_status status, const char *text) {
  assert_int_equal(wk_scope_status(s), status);
  if (!strstr(wk_scope_message(s), text))
    fail_msg("\"%s\" lacks \"%s\"", wk_scope_message(s), text);
  wk_scope_clear(s);
}

static inline wk_device *cpu_device(wk_scope *s) {
  return wk_device_get(s, "cpu", 0);
}

/* 0, 1, 2, ... as float32. */
static inline wk_tensor *counting(wk_scope *s, wk_device *device, int64_t count) {
  return wk_arange(s, wk_scalar_int(0), wk_scalar_int(count), wk_scalar_int(1), WK_FLOAT32, device);
}

static inline double total_of(wk_scope *s, wk_tensor *x) {
  return wk_tensor_item(s, wk_sum(s, x, WK_NO_DIMS, false, WK_FLOAT64)).real;
}
