/* Fails each allocation, compile and launch of each call in turn: `test_faults DRIVER CALLS
 * [MOST]`. Of a call that has more than MOST, that many fail, evenly spaced. LeakSanitizer answers
 * for the host's memory. */
#include "calls.h"
#include "faults.h"
#include "harness.h"
#include "shadow.h"

#include <stdlib.h>

static const call *calls;
static wk_device *device;
static int64_t most_trials = INT64_MAX;

typedef struct trial {
  const call *call;
  fault_kind kind;
  int64_t passing;
  bool persists;
} trial;

typedef struct outcome {
  wk_status status;
  uint64_t digest, retried_digest; /* the second is of a program that is run again */
  int64_t attempts;
  char message[256];
} outcome;

static outcome run(trial t) {
  outcome result = {0};
  wk_scope *s = wk_scope_open();
  attempt a;
  attempt_prepare(s, &a, t.call, device);
  if (t.kind == DEVICE_ALLOCATION) wk_memory_empty_cache(device);
  if (t.kind == COMPILE || t.kind == HOST_ALLOCATION) faults_forget_kernels();

  faults_arm(t.kind, t.passing, t.persists);
  attempt_run(s, &a);
  result.attempts = faults_disarm();
  result.digest = attempt_digest(s, &a);
  result.status = wk_scope_status(s);
  strncpy(result.message, wk_scope_message(s), sizeof result.message - 1);

  wk_scope_clear(s);
  if (a.program && result.status) {
    attempt_run(s, &a);
    result.retried_digest = attempt_digest(s, &a);
    result.retried_digest += !result.retried_digest;
  }
  wk_program_destroy(a.program);
  wk_generator_set(wk_device_generator(device), 0, 0); /* which frees its state, too */
  wk_scope_close(s);
  return result;
}

/* What is wrong with an outcome, or NULL. An allocation that only saves time may fail quietly. */
static const char *judge(trial t, outcome got, outcome clean) {
  bool is_allocation = t.kind == HOST_ALLOCATION || t.kind == DEVICE_ALLOCATION;
  if (wk_memory_bytes(device, WK_MEMORY_ALLOCATED)) return "device memory leaked";
  if (faults_lost_kernels()) return "a kernel leaked";
  if (got.retried_digest && got.retried_digest != clean.digest) return "the program is spoilt";
  if (got.status == WK_OK) return got.digest == clean.digest ? NULL : "the result differs";
  if (got.attempts <= t.passing) return "it failed with no fault";
  return got.status == (is_allocation ? WK_ERROR_MEMORY : WK_ERROR_DEVICE) ? NULL : "wrong error";
}

/* Gives the number of errors. The last trial has no fault: the device must still be right. */
static int64_t fail_in_turn(trial t, outcome clean) {
  int64_t errors = 0;
  int64_t step = 1 + clean.attempts / most_trials;
  for (t.passing = 0; t.passing < clean.attempts + step; t.passing += step) {
    outcome got = run(t);
    const char *wrong = judge(t, got, clean);
    if (wrong)
      fail_msg("%s, after %lld passed%s: %s (%s)", t.call->name, (long long)t.passing,
               t.persists ? " and no more" : "", wrong, got.message);
    errors += got.status != WK_OK;
  }
  return errors;
}

static void fail_each(fault_kind kind) {
  if (!strcmp(wk_device_driver(device), "cpu") && (kind == COMPILE || kind == LAUNCH)) skip();
  int64_t errors = 0;
  int count = 0;
  for (const call *c = calls; c->name; c++) {
    outcome clean = run((trial){c, kind, INT64_MAX / 2});
    if (clean.status) continue;
    count++;
    errors += fail_in_turn((trial){c, kind}, clean);
    if (kind == HOST_ALLOCATION) errors += fail_in_turn((trial){c, kind, .persists = true}, clean);
  }
  print_message("%lld errors in %d calls\n", (long long)errors, count);
  assert_true(errors > count / 2);
}

static void every_row_and_program_has_a_valid_call(void **state) {
  (void)state;
  int lacking = 0;
  bool is_valid = false;
  for (const call *c = calls; c->name; c++) {
    outcome got = is_valid ? (outcome){WK_OK} : run((trial){c, LAUNCH, INT64_MAX / 2});
    is_valid = got.status == WK_OK;
    if (c->op && c[1].op && wk_op_function(c[1].op) == wk_op_function(c->op)) continue;
    if (!is_valid) print_error("%s: %s\n", c->name, got.message);
    lacking += !is_valid;
    is_valid = false;
  }
  assert_int_equal(lacking, 0);
}

static void host_allocations_may_fail(void **state) {
  (void)state;
  fail_each(HOST_ALLOCATION);
}

static void device_allocations_may_fail(void **state) {
  (void)state;
  fail_each(DEVICE_ALLOCATION);
}

static void compiles_may_fail(void **state) {
  (void)state;
  fail_each(COMPILE);
}

static void launches_may_fail(void **state) {
  (void)state;
  fail_each(LAUNCH);
}

static void a_scope_that_cannot_open_has_failed(void **state) {
  (void)state;
  faults_arm(HOST_ALLOCATION, 0, false);
  wk_scope *s = wk_scope_open();
  faults_disarm();
  total_of(s, counting(s, device, 3));
  wk_scope_clear(s);
  assert_int_equal(wk_scope_status(s), WK_ERROR_MEMORY);
  wk_scope_close(s);
}

int main(int argc, char **argv) {
  wk_scope *s = wk_scope_open();
  device = argc > 2 ? device_named(s, argv[1]) : NULL;
  wk_scope_close(s);
  if (!device) return 2;
  calls = calls_read(argv[2]);
  if (argc > 3) most_trials = strtol(argv[3], NULL, 10);
  faults_install(device);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_row_and_program_has_a_valid_call),
      cmocka_unit_test(host_allocations_may_fail),
      cmocka_unit_test(device_allocations_may_fail),
      cmocka_unit_test(compiles_may_fail),
      cmocka_unit_test(launches_may_fail),
      cmocka_unit_test(a_scope_that_cannot_open_has_failed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
