/* Batches on a driver that can capture: what is launched, captured and discarded, and when. */
#include "harness.h"
#include "recorder.h"

#include "prim/batch.h"
#include "prim/prim.h"

#include <stdlib.h>

static struct {
  int begun, launched, alive;
  bool declines, is_stale;
} captures;

static bool begin(wk_context *context) {
  (void)context;
  captures.begun++;
  return true;
}

static wk_captured *end(wk_context *context, bool is_wanted) {
  (void)context;
  if (!is_wanted || captures.declines) return NULL;
  captures.alive++;
  return malloc(1);
}

static bool launch(wk_scope *s, wk_context *context, wk_captured *work) {
  (void)s, (void)context, (void)work;
  captures.launched += !captures.is_stale;
  return !captures.is_stale;
}

static void discard(wk_context *context, wk_captured *work) {
  (void)context;
  captures.alive--;
  free(work);
}

/* One long sum, which takes two launches and work space. Its input can be pointed elsewhere. */
enum { LENGTH = 1 << 20, LAUNCHES = 2 };
typedef struct fixture {
  wk_device *device;
  wk_buffer input, *movable;
  wk_command command;
  wk_batch batch;
} fixture;

static void set_up(wk_scope *s, fixture *f) {
  static const wk_capturing capturing = {begin, end, launch, discard};
  memset(&captures, 0, sizeof captures);
  memset(f, 0, sizeof *f);
  recorded = (recording){.capturing = &capturing};
  f->device = f->input.device = recorder_open(s, &wk_text_cuda_prelude, true);
  wk_tensor *out = wk_new(s, f->device, WK_FLOAT32, WK_NO_DIMS);
  f->movable = &f->input;
  f->command.primitive = WK_PRIM_reduce;
  f->command.reduce = (wk_reduce_command){
      .loop = {1, 2, .operands = {{&f->input, WK_FLOAT32}, wk_operand_of(out)}, .sizes = {1}},
      .length = LENGTH,
      .step = 1,
      .fold = wk_fold_of(WK_F_add, WK_FLOAT32)};
  f->batch = (wk_batch){&f->command, 1, &f->movable, 1};
}

/* Gives the launches that the run made, whether or not they were captured. */
static int run_at(wk_scope *s, fixture *f, uintptr_t address) {
  int before = recorded.launched;
  f->input.address = address;
  wk_batch_run(s, f->device, &f->batch);
  return recorded.launched - before;
}

static void tear_down(fixture *f) {
  wk_batch_forget(f->device, &f->batch);
  assert_int_equal(captures.alive, 0);
}

static void addresses_that_come_again_are_captured_once(void **state) {
  fixture f;
  set_up(*state, &f);
  for (int run = 0; run < 3; run++)
    assert_int_equal(run_at(*state, &f, 256), LAUNCHES);
  int built = recorded.compiled + recorded.loaded;
  for (int run = 0; run < 5; run++)
    assert_int_equal(run_at(*state, &f, 256), 0);
  assert_int_equal(captures.begun, 1);
  assert_int_equal(captures.launched, 6);
  assert_int_equal(recorded.may_start_early, 3 * LAUNCHES);

  assert_int_equal(run_at(*state, &f, 512), LAUNCHES);
  assert_int_equal(captures.launched, 6);
  assert_int_equal(run_at(*state, &f, 256), 0);
  assert_int_equal(recorded.compiled + recorded.loaded, built);
  tear_down(&f);
}

static void captures_are_bounded(void **state) {
  fixture f;
  set_up(*state, &f);
  for (uintptr_t run = 2; run < 200; run++)
    run_at(*state, &f, run / 2 * 256);
  assert_in_range(captures.begun, 90, 100);
  assert_in_range(captures.alive, 1, 8);
  tear_down(&f);
}

static void a_driver_that_declines_still_gets_the_launches(void **state) {
  fixture f;
  set_up(*state, &f);
  captures.declines = true;
  run_at(*state, &f, 256);
  run_at(*state, &f, 256);
  assert_int_equal(run_at(*state, &f, 256), 2 * LAUNCHES);
  assert_int_equal(run_at(*state, &f, 256), LAUNCHES);
  assert_int_equal(captures.begun, 1);
  tear_down(&f);
}

static void a_stale_capture_is_made_anew(void **state) {
  fixture f;
  set_up(*state, &f);
  for (int run = 0; run < 3; run++)
    run_at(*state, &f, 256);
  captures.is_stale = true;
  assert_int_equal(run_at(*state, &f, 256), LAUNCHES);
  assert_int_equal(captures.alive, 0);
  captures.is_stale = false;
  run_at(*state, &f, 256);
  assert_int_equal(run_at(*state, &f, 256), 0);
  tear_down(&f);
}

static void an_evicted_kernel_is_not_launched(void **state) {
  fixture f;
  set_up(*state, &f);
  wk_gpu *gpu = (wk_gpu *)f.device;
  gpu->kernels.capacity = LAUNCHES;
  for (int run = 0; run < 3; run++)
    run_at(*state, &f, 256);
  counting(*state, f.device, 5);
  assert_int_equal(recorded.unloaded, 1);
  assert_int_equal(run_at(*state, &f, 256), LAUNCHES);
  assert_int_equal(captures.alive, 0);
  tear_down(&f);
}

static void work_space_stays_with_its_batch(void **state) {
  fixture f;
  set_up(*state, &f);
  size_t before_bytes = wk_memory_bytes(f.device, WK_MEMORY_ALLOCATED);
  run_at(*state, &f, 256);
  size_t with_bytes = wk_memory_bytes(f.device, WK_MEMORY_ALLOCATED);
  assert_true(with_bytes > before_bytes);
  for (int run = 0; run < 4; run++)
    run_at(*state, &f, 256);
  assert_int_equal(wk_memory_bytes(f.device, WK_MEMORY_ALLOCATED), with_bytes);
  tear_down(&f);
  assert_int_equal(wk_memory_bytes(f.device, WK_MEMORY_ALLOCATED), before_bytes);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED(addresses_that_come_again_are_captured_once),
      SCOPED(captures_are_bounded),
      SCOPED(a_driver_that_declines_still_gets_the_launches),
      SCOPED(a_stale_capture_is_made_anew),
      SCOPED(an_evicted_kernel_is_not_launched),
      SCOPED(work_space_stays_with_its_batch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
