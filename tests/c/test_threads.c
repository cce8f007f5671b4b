/* Eight threads with their own scopes on one device: `test_threads DRIVER CALLS`. Each result must
 * be that of one thread alone. ThreadSanitizer answers for the rest. */
#include "calls.h"
#include "harness.h"
#include "shadow.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

enum { THREADS = 8, MOST_CALLS = 2048 };

static const char *driver;
static const call *calls;
static int call_count;
static uint64_t digests[THREADS][MOST_CALLS];
static wk_tensor *shared;
static atomic_int wrong_count;

/* Gives each thread its number. */
static void together(void *(*work)(void *number)) {
  static int numbers[THREADS];
  pthread_t threads[THREADS];
  for (int t = 0; t < THREADS; t++) {
    numbers[t] = t;
    assert_int_equal(pthread_create(&threads[t], NULL, work, &numbers[t]), 0);
  }
  for (int t = 0; t < THREADS; t++)
    pthread_join(threads[t], NULL);
}

static uint64_t digest_of_call(wk_scope *s, const call *c) {
  wk_frame frame = wk_frame_open(s);
  attempt a;
  attempt_prepare(s, &a, c, device_named(s, driver));
  attempt_run(s, &a);
  uint64_t digest = attempt_digest(s, &a);
  wk_program_destroy(a.program);
  wk_scope_clear(s);
  wk_frame_close(s, frame, NULL);
  return digest;
}

/* Threads go in pairs, so that they meet both in one op and in different ones. */
static void *make_every_call(void *number) {
  int t = *(int *)number;
  wk_scope *s = wk_scope_open();
  for (int step = 0; step < call_count; step++) {
    int i = (step + t / 2 * call_count / 4) % call_count;
    if (calls[i].op) digests[t][i] = digest_of_call(s, &calls[i]);
  }
  wk_scope_close(s);
  return NULL;
}

static void *run_every_program(void *number) {
  wk_scope *s = wk_scope_open();
  for (int i = 0; i < call_count; i++)
    if (!calls[i].op) digests[*(int *)number][i] = digest_of_call(s, &calls[i]);
  wk_scope_close(s);
  return NULL;
}

/* Random ops share the device's generator, so their values depend on the order. */
static int compare_with_one_thread(wk_scope *s, bool of_programs) {
  wk_generator *generator = wk_device_generator(device_named(s, driver));
  int compared = 0;
  for (int i = 0; i < call_count; i++) {
    if (of_programs != !calls[i].op) continue;
    wk_generator_set(generator, 1, 0);
    uint64_t expected = digest_of_call(s, &calls[i]);
    if (!expected || wk_generator_offset(s, generator)) continue;
    for (int t = 0; t < THREADS; t++)
      if (digests[t][i] != expected) fail_msg("%s differs on thread %d\n", calls[i].name, t);
    compared++;
  }
  wk_generator_set(generator, 1, 0); /* which frees its state */
  assert_int_equal(wk_memory_bytes(device_named(s, driver), WK_MEMORY_ALLOCATED), 0);
  return compared;
}

/* This comes first, so that the threads also race to open the device and to fill its caches. */
static void threads_make_every_call(void **state) {
  together(make_every_call);
  assert_true(compare_with_one_thread(*state, false) > 400);
}

static void threads_run_programs(void **state) {
  together(run_every_program);
  assert_true(compare_with_one_thread(*state, true) > 1);
}

/* Large enough for the cpu's own threads to join in. */
enum { SIDE = 384 };

static void *use_what_is_shared(void *number) {
  wk_scope *s = wk_scope_open();
  wk_device *device = wk_tensor_device(shared);
  for (int turn = 0; turn < 4; turn++) {
    wk_frame frame = wk_frame_open(s);
    wk_tensor *x = wk_view(s, shared, WK_DIMS(SIDE, SIDE));
    wk_event *event = wk_event_record(s, device);
    wk_tensor *product = wk_mm(s, wk_narrow(s, x, 0, 0, 16), wk_neg(s, x));
    wrong_count += total_of(s, product) != -16.0 * SIDE * SIDE;
    wk_event_wait(s, event);
    wk_event_destroy(event);
    wrong_count += wk_buffer_find(device, wk_buffer_address(wk_tensor_buffer(x))) == NULL;
    wk_frame_close(s, frame, NULL);
    if (*(int *)number == turn) wk_memory_empty_cache(device);
    wk_memory_reset_peaks(device);
  }
  wrong_count += !wk_ok(s);
  wk_scope_close(s);
  return NULL;
}

static void threads_share_a_tensor_and_a_device(void **state) {
  wk_scope *s = *state;
  shared = wk_ones(s, WK_DIMS((int64_t)SIDE * SIDE), WK_FLOAT32, device_named(s, driver));
  together(use_what_is_shared);
  assert_int_equal(wrong_count, 0);
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  driver = argv[1];
  calls = calls_read(argv[2]);
  while (calls[call_count].name && call_count < MOST_CALLS)
    call_count++;
  const struct CMUnitTest tests[] = {
      SCOPED(threads_make_every_call),
      SCOPED(threads_run_programs),
      SCOPED(threads_share_a_tensor_and_a_device),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
