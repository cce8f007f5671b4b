/* The forms that a row takes, and every row under arguments that make no sense. */
#include "harness.h"

#include <math.h>

static void a_call_by_name_takes_defaults(void **state) {
  wk_scope *s = *state;
  const wk_op *op = wk_op_find("add_.Tensor");
  wk_value arguments[] = {{.tensor = counting(s, cpu_device(s), 3)},
                          {.tensor = wk_tensor_number(s, wk_scalar_float(0.5))},
                          {.integer = 0}};
  assert_string_equal(wk_op_argument_default(op, 2, &arguments[2]), "1");
  assert_null(wk_op_argument_default(op, 0, NULL));
  wk_tensor *result = NULL;
  wk_op_call(s, op, arguments, NULL, &result);
  assert_ptr_equal(result, arguments[0].tensor);
  assert_true(total_of(s, result) == 4.5);

  assert_null(wk_op_find("add"));
  wk_op_call(s, wk_op_find("add.out"), arguments, NULL, &result);
  expect_failure(s, WK_ERROR_VALUE, "add.out needs output tensors");
}

static void a_failed_call_leaves_its_output_alone(void **state) {
  wk_scope *s = *state;
  wk_tensor *out = counting(s, cpu_device(s), 4);
  wk_exp_out(s, out, counting(s, cpu_device(s), 5));
  expect_failure(s, WK_ERROR_VALUE, "the output has sizes [4], but the result has [5]");
  assert_true(total_of(s, out) == 6);
}

static uint64_t next_random(void) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return seed >> 33;
}

#define ONE_OF(...)                                                                                \
  ((const int64_t[]){__VA_ARGS__})[next_random() % (sizeof((int64_t[]){__VA_ARGS__}) / 8)]

static int64_t odd_integer(void) {
  return ONE_OF(0, 0, 0, 1, 1, 1, 2, 2, 3, -1, -1, -2, 17, INT64_MAX, INT64_MIN);
}

static wk_tensor *odd_tensor(wk_scope *s, wk_dtype usual) {
  if (next_random() % 32 == 0) return NULL;
  if (next_random() % 16 == 0) return wk_tensor_number(s, wk_scalar_int(odd_integer()));
  int64_t sizes[WK_MAX_RANK];
  wk_dims shape = {sizes, (int)ONE_OF(0, 1, 1, 2, 2, 2, 3, 4, WK_MAX_RANK)};
  for (int d = 0; d < shape.count; d++)
    sizes[d] = d > 3 ? 1 : ONE_OF(0, 1, 2, 2, 2, 2, 2, 3);
  wk_dtype dtype = (wk_dtype)ONE_OF(usual, usual, usual, WK_INT64, WK_BOOL);
  return wk_full(s, shape, wk_scalar_int(ONE_OF(0, 1, 1, 5)), dtype, cpu_device(s));
}

typedef struct room {
  int64_t integers[3];
  wk_scalar scalars[3];
  wk_tensor *tensors[3];
} room;

static wk_value odd_value(wk_scope *s, wk_kind kind, wk_dtype usual, room *lists) {
  const char *words[] = {NULL,      "floor",     "tanh",  "",     "same",
                         "reflect", "...i,i...", "ii->i", "a,b,a"};
  int count = (int)(next_random() % 4);
  const double reals[] = {0, 0, 0.5, 1, -1, NAN, INFINITY, 1e300};
  double real = reals[next_random() % 8];
  for (int i = 0; i < count; i++) {
    lists->integers[i] = odd_integer();
    lists->scalars[i] = wk_scalar_float(reals[next_random() % 8]);
    lists->tensors[i] =
        kind == WK_KIND_TENSORS || kind == WK_KIND_INDICES ? odd_tensor(s, usual) : NULL;
  }
  switch (kind) {
  case WK_KIND_TENSOR:
    return (wk_value){.tensor = odd_tensor(s, usual)};
  case WK_KIND_TENSORS:
  case WK_KIND_INDICES:
    return (wk_value){.tensors = {lists->tensors, count}};
  case WK_KIND_SCALAR:
    return (wk_value){.scalar = count > 1 ? wk_scalar_int(odd_integer())
                                : count   ? wk_scalar_float(real)
                                          : WK_NO_SCALAR};
  case WK_KIND_INT:
    return (wk_value){.integer = odd_integer()};
  case WK_KIND_FLOAT:
    return (wk_value){.real = real};
  case WK_KIND_BOOL:
    return (wk_value){.boolean = count % 2};
  case WK_KIND_DIMS:
    return (wk_value){.dims = {lists->integers, count}};
  case WK_KIND_SCALARS:
    return (wk_value){.scalars = {lists->scalars, count}};
  case WK_KIND_DTYPE:
    return (wk_value){.dtype = (wk_dtype)(next_random() % (WK_COMPLEX128 + 2))};
  case WK_KIND_DEVICE:
    return (wk_value){.device = cpu_device(s)};
  case WK_KIND_FORMAT:
    return (wk_value){.format = (wk_format)(next_random() % 6)};
  case WK_KIND_STRING:
    return (wk_value){.string = words[next_random() % (sizeof words / sizeof *words)]};
  default:
    return (wk_value){.generator = NULL};
  }
}

/* The sanitizers are the main check here: a call gives results or an error, and nothing worse. */
static void every_op_survives_odd_arguments(void **state) {
  wk_scope *s = *state;
  size_t before = wk_memory_bytes(cpu_device(s), WK_MEMORY_ALLOCATED);
  for (int i = 0; wk_op_at(i / 1500); i++) {
    const wk_op *op = wk_op_at(i / 1500);
    wk_frame frame = wk_frame_open(s);
    wk_dtype usual = (wk_dtype)(1 + next_random() % WK_COMPLEX128);
    room lists[WK_MAX_ARGUMENTS];
    wk_value arguments[WK_MAX_ARGUMENTS];
    for (int a = 0; a < wk_op_argument_count(op); a++)
      if (next_random() % 2 || !wk_op_argument_default(op, a, &arguments[a]))
        arguments[a] = odd_value(s, wk_op_argument_kind(op, a), usual, &lists[a]);
    wk_tensor *outs[WK_MAX_RESULTS] = {odd_tensor(s, usual), odd_tensor(s, WK_INT64), NULL};
    wk_tensor *results[WK_MAX_RESULTS] = {NULL};
    assert_true(wk_ok(s));

    wk_op_call(s, op, arguments, wk_op_form(op) == WK_FORM_OUT ? outs : NULL, results);
    assert_true(results[0] || wk_op_result_count(op) == 0);
    assert_true(wk_ok(s) == (*wk_scope_message(s) == '\0'));
    wk_scope_clear(s);
    wk_frame_close(s, frame, NULL);
  }
  wk_generator_set(wk_device_generator(cpu_device(s)), 0, 0);
  assert_int_equal(wk_memory_bytes(cpu_device(s), WK_MEMORY_ALLOCATED), before);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED(a_call_by_name_takes_defaults),
      SCOPED(a_failed_call_leaves_its_output_alone),
      SCOPED(every_op_survives_odd_arguments),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
