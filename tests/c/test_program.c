/* A program's C API, on a language model from export_llm: `test_program MODEL.pt2`. */
#include "harness.h"
#include "recorder.h"

#include "kernel_texts.h"
#include "program/mapping.h"

#include <stdlib.h>

static const char *path;

static wk_tensor *step(wk_scope *s, wk_program *program, int64_t count, int64_t position) {
  wk_device *device = wk_program_device(program);
  wk_tensor *ids = wk_ones(s, WK_DIMS(1, count), WK_INT64, device);
  wk_tensor *positions = wk_arange(s, wk_scalar_int(position), wk_scalar_int(position + count),
                                   wk_scalar_int(1), WK_INT64, device);
  wk_tensor *logits = NULL;
  wk_program_run(s, program, WK_TENSORS(ids, positions), &logits, 1);
  return logits;
}

static void steps(wk_scope *s, wk_program *program, int64_t first, int64_t end) {
  for (int64_t position = first; position < end; position++) {
    wk_frame frame = wk_frame_open(s);
    step(s, program, 1, position);
    wk_frame_close(s, frame, NULL);
  }
}

static void a_steady_step_allocates_and_compiles_nothing(void **state) {
  wk_scope *s = *state;
  wk_program *program =
      wk_program_load(s, recorder_open(s, &wk_text_cuda_prelude, true), path, NULL);
  steps(s, program, 1, 3);
  recording before = recorded;
  assert_true(before.allocated > 0 && before.compiled + before.loaded > 0);
  steps(s, program, 3, 20);
  assert_true(recorded.launched > before.launched);
  assert_int_equal(recorded.allocated, before.allocated);
  assert_int_equal(recorded.compiled + recorded.loaded, before.compiled + before.loaded);
  assert_int_equal(wk_program_measure(program, WK_PROGRAM_RECORDINGS), 1);
  wk_program_destroy(program);
}

static void the_oldest_recordings_make_room(void **state) {
  wk_scope *s = *state;
  wk_program *program = wk_program_load(s, cpu_device(s), path, NULL);
  for (int64_t count = 1; count <= 20; count++)
    step(s, program, count, 0);
  step(s, program, 19, 0);
  assert_int_equal(wk_program_measure(program, WK_PROGRAM_RECORDINGS), 20);
  step(s, program, 1, 0);
  assert_int_equal(wk_program_measure(program, WK_PROGRAM_RECORDINGS), 21);
  wk_program_destroy(program);
}

static void a_refused_call_changes_nothing(void **state) {
  wk_scope *s = *state;
  wk_program *program = wk_program_load(s, cpu_device(s), path, NULL);
  step(s, program, 3, 0);
  double expected = total_of(s, step(s, program, 1, 3));

  wk_tensor *x = counting(s, cpu_device(s), 1);
  wk_tensor *out = NULL;
  wk_program_run(s, program, WK_TENSORS(x), &out, 1);
  expect_failure(s, WK_ERROR_VALUE, "expected 2 inputs, got 1");
  wk_program_run(s, program, WK_TENSORS(x, x), &out, 1);
  expect_failure(s, WK_ERROR_TYPE, "expected `input_ids` to be int64, got float32");
  wk_program_run(s, program, WK_TENSORS(NULL, x), &out, 1);
  expect_failure(s, WK_ERROR_VALUE, "input_ids");
  wk_program_run(s, NULL, WK_TENSORS(x, x), &out, 1);
  expect_failure(s, WK_ERROR_VALUE, "expected a program");
  step(s, program, 0, 0);
  expect_failure(s, WK_ERROR_VALUE, "to be at least 1, got 0");
  assert_true(total_of(s, step(s, program, 1, 3)) == expected);

  wk_program_reset(s, program);
  assert_true(total_of(s, step(s, program, 1, 3)) != expected);
  wk_program_destroy(program);
}

static size_t next_random(size_t limit) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (size_t)(seed >> 33) % limit;
}

/* Most random bytes only break the JSON. Another digit or letter changes what it says. */
static void damage(char *data, size_t size_bytes, char *graph, size_t graph_bytes) {
  enum { DIRECTORY_BYTES = 4096 };
  size_t kind = next_random(8);
  char *at =
      data + (kind == 0 ? size_bytes - 1 - next_random(DIRECTORY_BYTES) : next_random(size_bytes));
  if (kind > 1) at = graph + next_random(graph_bytes);
  const char *alphabet = kind > 3 ? "0123456789" : "abcdefghijklmnopqrstuvwxyz";
  while (kind > 1 && at < graph + graph_bytes - 1 && !(*at && strchr(alphabet, *at)))
    at++;
  *at = (char)(kind > 1 ? (size_t)alphabet[next_random(strlen(alphabet))] : next_random(256));
}

/* The sanitizers are the main check here: a file gives a program or an error, and nothing worse. */
static void a_damaged_file_is_survived(void **state) {
  wk_scope *s = *state;
  wk_mapping file = wk_mapping_open(s, path);
  const char *key = "{\"graph_module\"";
  const char *start = memmem(file.data, file.size_bytes, key, strlen(key));
  char *data = malloc(file.size_bytes);
  assert_true(start && data);
  char *graph = data + (start - (const char *)file.data);
  const char *tries = getenv("TRIES");
  int outcomes[2] = {0};
  for (long i = tries ? strtol(tries, NULL, 10) : 300; i > 0; i--) {
    memcpy(data, file.data, file.size_bytes);
    size_t graph_bytes = strlen(graph);
    for (size_t count = 1 + next_random(4); count > 0; count--)
      damage(data, file.size_bytes, graph, graph_bytes);
    wk_frame frame = wk_frame_open(s);
    wk_program *program = wk_program_load_memory(s, cpu_device(s), data, file.size_bytes, NULL);
    assert_true(wk_ok(s) == (program != NULL));
    if (program) step(s, program, 1 + i % 2, 2);
    outcomes[wk_ok(s)]++;
    wk_scope_clear(s);
    wk_frame_close(s, frame, NULL);
    wk_program_destroy(program);
  }
  assert_true(outcomes[0] > 0 && outcomes[1] > 0);
  free(data);
  wk_mapping_close(file);
}

int main(int argc, char **argv) {
  path = argc > 1 ? argv[1] : "";
  const struct CMUnitTest tests[] = {
      SCOPED(a_steady_step_allocates_and_compiles_nothing),
      SCOPED(the_oldest_recordings_make_room),
      SCOPED(a_refused_call_changes_nothing),
      SCOPED(a_damaged_file_is_survived),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
