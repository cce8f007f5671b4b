/* The shim's C API, on the package that is given: int64 tokens [2, n] in, and float32 logits out.
 */
#include "harness.h"

#include <stdio.h>
#include <wick/aoti.h>

static const char *path;

static double total_for(wk_scope *s, wk_aoti_model *model, int64_t token) {
  wk_frame frame = wk_frame_open(s);
  wk_tensor *ids =
      wk_full(s, WK_DIMS(2, 300), wk_scalar_int(token), WK_INT64, wk_aoti_device(model));
  wk_tensor *logits = NULL;
  wk_aoti_run(s, model, WK_TENSORS(ids), &logits, 1);
  double total = total_of(s, logits);
  wk_frame_close(s, frame, NULL);
  return total;
}

static void a_model_works_after_a_bad_token_and_holds_no_memory(void **state) {
  wk_scope *s = *state;
  wk_aoti_model *model = wk_aoti_load(s, NULL, path, "model");
  size_t held_bytes = wk_memory_bytes(wk_aoti_device(model), WK_MEMORY_ALLOCATED);
  assert_true(wk_aoti_input_count(model) == 1 && wk_aoti_output_count(model) == 1);
  double before = total_for(s, model, 5);
  assert_string_equal(wk_scope_message(s), "");
  total_for(s, model, 1 << 30);
  expect_failure(s, WK_ERROR_INDEX, "index out of bounds");
  assert_true(total_for(s, model, 5) == before && total_for(s, model, 6) != before);
  assert_int_equal(wk_memory_bytes(wk_aoti_device(model), WK_MEMORY_ALLOCATED), held_bytes);
  wk_aoti_destroy(model);
}

static int mappings_of_models(void) {
  int count = 0;
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4096]; maps && fgets(line, sizeof line, maps);)
    count += strstr(line, "/model.so") != NULL;
  if (maps) fclose(maps);
  return count;
}

/* The system may keep the first, whose C++ statics the others then share. */
static void a_destroyed_model_leaves_the_process(void **state) {
  wk_scope *s = *state;
  int counts[3];
  for (int i = 0; i < 3; i++) {
    wk_aoti_model *model = wk_aoti_load(s, NULL, path, NULL);
    total_for(s, model, 5);
    int loaded = mappings_of_models();
    wk_aoti_destroy(model);
    counts[i] = mappings_of_models();
    assert_true(i == 0 || counts[i] < loaded);
  }
  assert_int_equal(counts[2], counts[0]);
}

static void wrong_arguments_are_errors(void **state) {
  wk_scope *s = *state;
  assert_null(wk_aoti_load(s, NULL, path, "absent"));
  expect_failure(s, WK_ERROR_VALUE, "\"absent\"");
  wk_aoti_model *model = wk_aoti_load(s, NULL, path, NULL);
  wk_tensor *logits = NULL;
  wk_aoti_run(s, model, WK_TENSORS(wk_tensor_number(s, wk_scalar_int(1))), &logits, 1);
  expect_failure(s, WK_ERROR_VALUE, "dense tensor");
  assert_non_null(logits);
  wk_aoti_destroy(model);
  assert_null(wk_device_stream(s, cpu_device(s)));
  expect_failure(s, WK_ERROR_UNSUPPORTED, "a device of cuda");
}

int main(int argc, char **argv) {
  path = argc > 1 ? argv[1] : "";
  const struct CMUnitTest tests[] = {
      SCOPED(a_model_works_after_a_bad_token_and_holds_no_memory),
      SCOPED(a_destroyed_model_leaves_the_process),
      SCOPED(wrong_arguments_are_errors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
