/* The functions that the dialect supplies where a language lacks them, against the C library's. */
#include "core/half.h"
#include "harness.h"
#include "prim/arguments.h"

#include <tgmath.h>

static double exact_log1p(double x) {
  return log1p(x);
}

static double exact_expm1(double x) {
  return expm1(x);
}

static double exact_hypot(double x, double y) {
  return hypot(x, y);
}

static double exact_erfc(double x) {
  return erfc(x);
}

static double exact_erf(double x) {
  return erf(x);
}

#undef log1p
#undef hypot
#undef erf
#undef erfc
#undef expm1
#define INLINE static
#define UNROLL
#define HAS_BF16_ROUNDING
#define LACKS_SPECIAL_FUNCTIONS
#include "gpu/kernels/supplied.h"

static void assert_near(float actual, double expected, float x) {
  bool same = actual == (float)expected || (isnan(actual) && isnan(expected));
  if (!same && !(fabs(actual - expected) <= 4e-7 * fabs(expected)))
    fail_msg("at %g: expected %.9g, got %.9g", x, expected, actual);
}

static void check_at(float x) {
  assert_near(log1p(x), exact_log1p(x), x);
  assert_near(expm1(x), exact_expm1(x), x);
  assert_near(erf(x), exact_erf(x), x);
  if (x < 9) assert_near(erfc(x), exact_erfc(x), x);
  assert_near(hypot(x, 3), exact_hypot(x, 3), x);
  assert_near(hypot(-x / 3, x), exact_hypot(x / 3, x), x);
}

static void they_are_within_a_few_roundings(void **state) {
  (void)state;
  const float specials[] = {0, 1, -1, INFINITY, -INFINITY, NAN};
  for (size_t i = 0; i < sizeof specials / sizeof *specials; i++)
    check_at(specials[i]);
  for (uint32_t word = bits_of_f32(1e-30F); word < bits_of_f32(1e38F); word += 9973) {
    check_at(f32_of_bits(word));
    check_at(-f32_of_bits(word));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(they_are_within_a_few_roundings)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
