/* Sparse tensors through the C API. */
#include "harness.h"

static const wk_scalar one = {WK_INT64, 1, 0, 0};

/* [[0, 2, 0], [0, 0, 4]], with the 4 given as 1 + 3. */
static wk_tensor *example(wk_scope *s) {
  const int64_t indices[] = {1, 0, 1, 2, 1, 2};
  const float values[] = {1, 2, 3};
  return wk_tensor_from_coo(
      s, wk_tensor_from_host(s, cpu_device(s), WK_INT64, WK_DIMS(2, 3), indices),
      wk_tensor_from_host(s, cpu_device(s), WK_FLOAT32, WK_DIMS(3), values), WK_DIMS(2, 3), false);
}

static void check_elements(wk_scope *s, wk_tensor *x, const float *expected, size_t size_bytes) {
  float elements[16] = {0};
  if (wk_tensor_is_sparse(x)) x = wk_to_dense(s, x, WK_DTYPE_NONE, false);
  wk_tensor_to_host(s, wk_to_copy(s, x, WK_FLOAT32, NULL, false, WK_FORMAT_NONE), elements,
                    size_bytes);
  assert_string_equal(wk_scope_message(s), "");
  assert_memory_equal(elements, expected, size_bytes);
}

#define EXPECT_ELEMENTS(s, x, ...)                                                                 \
  check_elements(s, x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}))

static void coalescing_orders_and_sums(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = wk_coalesce(s, example(s));
  assert_true(wk_tensor_is_coalesced(x));
  assert_null(wk_tensor_buffer(x));
  EXPECT_ELEMENTS(s, wk_tensor_indices(s, x), 0, 1, 1, 2);
  EXPECT_ELEMENTS(s, wk_tensor_values(s, x), 2, 4);
}

static void the_usual_functions_take_sparse_tensors(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = example(s);
  wk_tensor *dense = wk_view(s, counting(s, cpu_device(s), 6), WK_DIMS(2, 3));
  EXPECT_ELEMENTS(s, wk_add(s, dense, x, one), 0, 3, 2, 3, 4, 9);
  EXPECT_ELEMENTS(s, wk_mul(s, x, wk_to_sparse(s, dense, 2)), 0, 2, 0, 0, 0, 20);
  EXPECT_ELEMENTS(s, wk_mm(s, dense, wk_transpose(s, x, 0, 1)), 2, 8, 8, 20);
  EXPECT_ELEMENTS(s, wk_sum(s, x, WK_DIMS(0), false, WK_DTYPE_NONE), 0, 2, 4);
  EXPECT_ELEMENTS(s, wk_sign(s, x), 0, 1, 0, 0, 0, 1);
  EXPECT_ELEMENTS(s, wk_to_copy(s, x, WK_INT8, NULL, false, WK_FORMAT_NONE), 0, 2, 0, 0, 0, 4);
}

static void writing_gives_a_tensor_other_entries(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = example(s);
  wk_tensor *old_values = wk_tensor_values(s, x);
  assert_ptr_equal(wk_add_out(s, x, x, x, one), x);
  EXPECT_ELEMENTS(s, x, 0, 4, 0, 0, 0, 8);
  EXPECT_ELEMENTS(s, old_values, 1, 2, 3);
  assert_int_equal(wk_tensor_numel(wk_tensor_values(s, wk_zero_(s, x))), 0);
  EXPECT_ELEMENTS(s, wk_copy_(s, x, example(s), false), 0, 2, 0, 0, 0, 4);
}

static void the_wrong_layout_is_an_error(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = example(s);
  wk_tensor *dense = wk_to_dense(s, x, WK_DTYPE_NONE, false);
  float elements[6];
  wk_tensor_to_host(s, x, elements, sizeof elements);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "to be dense, got a sparse tensor");
  wk_cumsum(s, x, 0, WK_DTYPE_NONE);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "cumsum: takes only dense tensors, but `self` is sparse");
  wk_cos(s, x);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "does not map 0 to 0");
  wk_coalesce(s, dense);
  expect_failure(s, WK_ERROR_UNSUPPORTED, "to be sparse, got a dense tensor");
  wk_neg_out(s, x, dense);
  expect_failure(s, WK_ERROR_VALUE, "sparse output");
  wk_tensor_from_coo(s, wk_tensor_indices(s, x), wk_tensor_values(s, x), WK_DIMS(6), false);
  expect_failure(s, WK_ERROR_VALUE, "do not make sizes [6]");
}

static int64_t below(int64_t limit) {
  static uint64_t seed = 1;
  seed = seed * 6364136223846793005U + 1442695040888963407U;
  return (int64_t)(seed >> 33) % limit;
}

/* Mostly sparse, now and then with an index out of range or a false claim to be coalesced. */
static wk_tensor *odd_tensor(wk_scope *s, wk_dtype dtype, int rank) {
  if (below(8) == 0) return wk_tensor_number(s, wk_scalar_int(below(3)));
  if (below(4) == 0) rank = (int)below(4);
  int64_t sizes[WK_MAX_RANK + 1];
  for (int d = 0; d < rank; d++)
    sizes[d + 1] = d > 2 ? 1 : below(8) ? 2 : below(4);
  wk_dims shape = {sizes + 1, rank};
  if (below(4) == 0) return wk_ones(s, shape, below(2) ? dtype : WK_INT64, cpu_device(s));

  int sparse_rank = below(2) || rank == 0 ? rank : (int)below(rank) + (rank == WK_MAX_RANK);
  int64_t count = below(4);
  int64_t places[3 * WK_MAX_RANK];
  for (int i = 0; i < 3 * WK_MAX_RANK; i++)
    places[i] = below(32) ? below(2) : below(2) ? INT64_MAX : INT64_MIN;
  int64_t value_sizes[WK_MAX_RANK + 1] = {count};
  for (int d = sparse_rank; d < rank; d++)
    value_sizes[d - sparse_rank + 1] = shape.values[d];
  return wk_tensor_from_coo(
      s, wk_tensor_from_host(s, cpu_device(s), WK_INT64, WK_DIMS(sparse_rank, count), places),
      wk_ones(s, (wk_dims){value_sizes, rank - sparse_rank + 1}, dtype, cpu_device(s)), shape,
      below(2));
}

static wk_value odd_value(wk_scope *s, wk_kind kind, wk_dtype dtype, int rank, int64_t *list) {
  for (int i = 0; i < 4; i++)
    list[i] = below(16) ? below(4) - 1 : INT64_MAX;
  if (kind == WK_KIND_TENSOR) return (wk_value){.tensor = odd_tensor(s, dtype, rank)};
  if (kind == WK_KIND_DIMS) return (wk_value){.dims = {list, (int)below(5)}};
  if (kind == WK_KIND_SCALAR) return (wk_value){.scalar = wk_scalar_int(list[0])};
  return (wk_value){.integer = kind == WK_KIND_INT ? list[0] : 0};
}

/* The sanitizers are the main check here: a call gives results or an error, and nothing worse. */
static void every_op_survives_odd_sparse_tensors(void **state) {
  wk_scope *s = *state;
  size_t before = wk_memory_bytes(cpu_device(s), WK_MEMORY_ALLOCATED);
  for (int i = 0; wk_op_at(i); i++) {
    const wk_op *op = wk_op_at(i);
    for (int round = 0; round < (wk_op_takes_sparse(op) ? 600 : 10); round++) {
      wk_frame frame = wk_frame_open(s);
      wk_dtype dtype = (wk_dtype)(1 + below(WK_COMPLEX128));
      int rank = below(16) ? (int)below(4) : WK_MAX_RANK;
      int64_t lists[WK_MAX_ARGUMENTS][4];
      wk_value arguments[WK_MAX_ARGUMENTS];
      for (int a = 0; a < wk_op_argument_count(op); a++)
        if (!wk_op_argument_default(op, a, &arguments[a]) || below(2))
          arguments[a] = odd_value(s, wk_op_argument_kind(op, a), dtype, rank, lists[a]);
      wk_tensor *outs[WK_MAX_RESULTS] = {odd_tensor(s, dtype, rank)};
      wk_tensor *results[WK_MAX_RESULTS] = {NULL};
      assert_string_equal(wk_scope_message(s), "");

      wk_op_call(s, op, arguments, wk_op_form(op) == WK_FORM_OUT ? outs : NULL, results);
      assert_true(results[0] || wk_op_result_count(op) == 0);
      wk_scope_clear(s);
      wk_frame_close(s, frame, NULL);
    }
  }
  wk_generator_set(wk_device_generator(cpu_device(s)), 0, 0);
  assert_int_equal(wk_memory_bytes(cpu_device(s), WK_MEMORY_ALLOCATED), before);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED(coalescing_orders_and_sums),           SCOPED(the_usual_functions_take_sparse_tensors),
      SCOPED(writing_gives_a_tensor_other_entries), SCOPED(the_wrong_layout_is_an_error),
      SCOPED(every_op_survives_odd_sparse_tensors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
