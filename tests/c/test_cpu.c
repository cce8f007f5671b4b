/* The cpu backend against plain loops in double, for processors where PyTorch is not at hand. The
 * sizes leave a tail after every vector width. */
#include "harness.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS = 5, LENGTH = 331, COUNT = ROWS * LENGTH };

typedef struct precision {
  wk_dtype dtype;
  double tolerance;
} precision;

static const precision floats[] = {
    {WK_FLOAT16, 1e-3}, {WK_BFLOAT16, 8e-3}, {WK_FLOAT32, 1e-5}, {WK_FLOAT64, 1e-12}};
static const precision *const floats_end = floats + sizeof floats / sizeof *floats;

static wk_tensor *as(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  return wk_to_copy(s, x, dtype, NULL, false, WK_FORMAT_NONE);
}

/* Sixteenths from -2 to 2, which every float dtype holds exactly. */
static double value_at(int64_t row, int64_t column) {
  return (double)((row * 131 + column * column * 7 + column) % 65 - 32) / 16;
}

static wk_tensor *matrix(wk_scope *s, int64_t rows, int64_t columns, wk_dtype dtype) {
  double *values = malloc((size_t)(rows * columns) * sizeof *values);
  for (int64_t i = 0; values && i < rows * columns; i++)
    values[i] = value_at(i / columns, i % columns);
  wk_tensor *x = wk_tensor_from_host(s, cpu_device(s), WK_FLOAT64, WK_DIMS(rows, columns), values);
  free(values);
  return as(s, x, dtype);
}

static void expect_values(wk_scope *s, wk_tensor *x, const double *expected, int64_t count,
                          double tolerance) {
  static double actual[1 << 16];
  assert_in_range(count, 1, sizeof actual / sizeof *actual);
  wk_tensor_to_host(s, as(s, x, WK_FLOAT64), actual, (size_t)count * sizeof *actual);
  if (!wk_ok(s)) fail_msg("%s", wk_scope_message(s));
  for (int64_t i = 0; i < count; i++) {
    bool same = actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i]));
    if (same || fabs(actual[i] - expected[i]) < tolerance * fmax(fabs(expected[i]), 1)) continue;
    fail_msg("%s element %ld: expected %.9g, got %.9g", wk_dtype_name(wk_tensor_dtype(x)), (long)i,
             expected[i], actual[i]);
  }
}

static double decode(int word, int fraction_bits) {
  int largest = 0x7fff >> fraction_bits;
  int exponent = (word & 0x7fff) >> fraction_bits;
  double fraction = ldexp(word & ((1 << fraction_bits) - 1), -fraction_bits);
  double size = exponent ? ldexp(1 + fraction, exponent) : 2 * fraction;
  if (exponent == largest) size = fraction == 0 ? INFINITY : NAN;
  return ldexp(word >> 15 ? -size : size, -largest / 2);
}

static void halves_widen_exactly_and_round_to_even(void **state) {
  wk_scope *s = *state;
  enum { WORDS = 1 << 16, TIES = 0x7bff };
  static uint16_t words[WORDS];
  static double values[WORDS];
  static float ties[TIES];
  for (int bits = 7; bits <= 10; bits += 3) {
    wk_dtype dtype = bits == 7 ? WK_BFLOAT16 : WK_FLOAT16;
    for (int word = 0; word < WORDS; word++) {
      words[word] = (uint16_t)word;
      values[word] = decode(word, bits);
    }
    wk_tensor *every = wk_tensor_from_host(s, cpu_device(s), dtype, WK_DIMS(WORDS), words);
    expect_values(s, as(s, every, WK_FLOAT32), values, WORDS, 0);

    for (int word = 0; word < TIES; word++) {
      ties[word] = (float)((decode(word, bits) + decode(word + 1, bits)) / 2);
      values[word] = decode(word + word % 2, bits);
    }
    wk_tensor *between = wk_tensor_from_host(s, cpu_device(s), WK_FLOAT32, WK_DIMS(TIES), ties);
    expect_values(s, as(s, between, dtype), values, TIES, 0);
  }
}

static void maps_follow_the_c_library(void **state) {
  wk_scope *s = *state;
  const struct {
    wk_tensor *(*op)(wk_scope *, wk_tensor *);
    double (*reference)(double);
  } pairs[] = {{wk_exp, exp}, {wk_log, log}, {wk_tanh, tanh}, {wk_cos, cos}, {wk_sqrt, sqrt}};
  double expected[COUNT];
  for (size_t n = 0; n < sizeof pairs / sizeof *pairs; n++) {
    for (int i = 0; i < COUNT; i++)
      expected[i] = pairs[n].reference(value_at(i / LENGTH, i % LENGTH));
    for (const precision *p = floats; p < floats_end; p++)
      expect_values(s, pairs[n].op(s, matrix(s, ROWS, LENGTH, p->dtype)), expected, COUNT,
                    p->tolerance);
  }
}

/* `char` is unsigned on Arm, and a negative float does not wrap by itself there. */
static void small_integers_keep_their_sign_and_wrap(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = wk_arange(s, wk_scalar_int(-100), wk_scalar_int(100), wk_scalar_int(1), WK_INT8,
                           cpu_device(s));
  double squares[200];
  double bytes[200];
  for (int i = 0; i < 200; i++) {
    squares[i] = ((i - 100) * (i - 100) + 128) % 256 - 128;
    bytes[i] = (i + 156) % 256;
  }
  expect_values(s, wk_mul(s, x, x), squares, 200, 0);
  expect_values(s, as(s, as(s, x, WK_FLOAT32), WK_UINT8), bytes, 200, 0);
}

static void rows_are_summed_scanned_and_normalized(void **state) {
  wk_scope *s = *state;
  static double sums[ROWS], scans[COUNT], weights[COUNT], normals[COUNT];
  for (int row = 0; row < ROWS; row++) {
    double powers = 0;
    double squares = 0;
    for (int i = 0; i < LENGTH; i++) {
      scans[row * LENGTH + i] = sums[row] += value_at(row, i);
      powers += exp(value_at(row, i));
      squares += value_at(row, i) * value_at(row, i);
    }
    double mean = sums[row] / LENGTH;
    for (int i = 0; i < LENGTH; i++) {
      weights[row * LENGTH + i] = value_at(row, i) - log(powers);
      normals[row * LENGTH + i] = (value_at(row, i) - mean) / sqrt(squares / LENGTH - mean * mean);
    }
  }
  for (const precision *p = floats; p < floats_end; p++) {
    wk_tensor *x = matrix(s, ROWS, LENGTH, p->dtype);
    expect_values(s, wk_sum(s, x, WK_DIMS(1), false, WK_DTYPE_NONE), sums, ROWS, p->tolerance);
    expect_values(s, wk_cumsum(s, x, 1, WK_DTYPE_NONE), scans, COUNT, p->tolerance);
    expect_values(s, wk_log_softmax(s, x, 1, false), weights, COUNT, p->tolerance);
    expect_values(s, wk_native_layer_norm(s, x, WK_DIMS(LENGTH), NULL, NULL, 0).first, normals,
                  COUNT, p->tolerance);
  }
}

static void sorts_are_stable(void **state) {
  wk_scope *s = *state;
  double order[LENGTH];
  for (int i = 0; i < LENGTH; i++) {
    int rank = 0;
    for (int j = 0; j < LENGTH; j++)
      rank += j < i ? value_at(0, j) <= value_at(0, i) : value_at(0, j) < value_at(0, i);
    order[rank] = i;
  }
  for (const precision *p = floats; p < floats_end; p++)
    expect_values(s, wk_sort(s, matrix(s, 1, LENGTH, p->dtype), true, 1, false).second, order,
                  LENGTH, 0);
}

static double dot(int64_t first, int64_t second) {
  double total = 0;
  for (int i = 0; i < LENGTH; i++)
    total += value_at(first, i) * value_at(second, i);
  return total;
}

/* One row, a few and many, by a factor in rows and in columns. */
static void products_take_every_path(void **state) {
  wk_scope *s = *state;
  enum { TALL = 70, WIDE = 83 };
  static double expected[TALL * WIDE];
  for (int i = 0; i < TALL * WIDE; i++)
    expected[i] = dot(i / WIDE, i % WIDE);
  const int64_t heights[] = {1, 3, TALL};
  for (const precision *p = floats; p < floats_end; p++) {
    wk_tensor *b = wk_transpose(s, matrix(s, WIDE, LENGTH, p->dtype), 0, 1);
    wk_tensor *in_rows = wk_to_copy(s, b, p->dtype, NULL, false, WK_FORMAT_CONTIGUOUS);
    for (int i = 0; i < 6; i++) {
      wk_tensor *a = matrix(s, heights[i / 2], LENGTH, p->dtype);
      wk_tensor *product = wk_mm(s, a, i % 2 ? b : in_rows);
      expect_values(s, product, expected, heights[i / 2] * WIDE, p->tolerance);
    }
  }
}

static void attention_is_causal(void **state) {
  wk_scope *s = *state;
  const double scale = 0.002;
  static double expected[COUNT];
  for (int query = 0; query < ROWS; query++) {
    double total = 0;
    for (int key = 0; key <= query; key++)
      total += exp(scale * dot(query, key));
    for (int key = 0; key <= query; key++)
      for (int i = 0; i < LENGTH; i++)
        expected[query * LENGTH + i] += exp(scale * dot(query, key)) / total * value_at(key, i);
  }
  for (const precision *p = floats; p < floats_end; p++) {
    wk_tensor *x = matrix(s, ROWS, LENGTH, p->dtype);
    wk_tensor *mixed =
        wk_scaled_dot_product_attention(s, x, x, x, NULL, 0, true, wk_scalar_float(scale), false);
    expect_values(s, mixed, expected, COUNT, p->tolerance);
  }
}

/* The result is linear in the values, so their gradient times them gives its sum again. */
static void attention_drops_the_same_weights_backward(void **state) {
  wk_scope *s = *state;
  wk_tensor *x = matrix(s, LENGTH, ROWS, WK_FLOAT64);
  wk_tensor *ones = wk_ones(s, WK_DIMS(LENGTH, ROWS), WK_FLOAT64, cpu_device(s));
  wk_triple forward =
      wk_scaled_dot_product_attention_forward(s, x, x, x, NULL, 0.5, false, WK_NO_SCALAR, false);
  wk_triple gradients =
      wk_scaled_dot_product_attention_backward(s, ones, x, x, x, NULL, 0.5, false, WK_NO_SCALAR,
                                               false, forward.second, forward.first, forward.third);
  assert_true(fabs(total_of(s, wk_mul(s, gradients.third, x)) - total_of(s, forward.first)) < 1e-9);

  wk_scaled_dot_product_attention_backward(s, ones, x, x, x, NULL, 0.5, false, WK_NO_SCALAR, false,
                                           NULL, NULL, NULL);
  expect_failure(s, WK_ERROR_VALUE, "`seed`");
  wk_scaled_dot_product_attention_backward(s, wk_transpose(s, ones, 0, 1), x, x, x, NULL, 0, false,
                                           WK_NO_SCALAR, false, NULL, NULL, NULL);
  expect_failure(s, WK_ERROR_VALUE, "`grad_out` to have sizes");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      SCOPED(halves_widen_exactly_and_round_to_even),
      SCOPED(maps_follow_the_c_library),
      SCOPED(small_integers_keep_their_sign_and_wrap),
      SCOPED(rows_are_summed_scanned_and_normalized),
      SCOPED(sorts_are_stable),
      SCOPED(products_take_every_path),
      SCOPED(attention_is_causal),
      SCOPED(attention_drops_the_same_weights_backward),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
