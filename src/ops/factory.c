/* Ops that make a tensor from nothing. */
#include "ops/expression.h"

#include <math.h>

/* Unset elements. */
WK_OP(empty, "empty.memory_format", "", (DIMS, size), (DTYPE, dtype, None), (DEVICE, device, None),
      (FORMAT, memory_format, None)) {
  return wk_new_in_format(s, device, dtype ? dtype : s->default_dtype, size, memory_format);
}

WK_OP(empty_strided, "empty_strided", "", (DIMS, size), (DIMS, stride), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  return wk_new_strided(s, device, dtype ? dtype : s->default_dtype, size, stride);
}

/* With no dtype, that of the value's class. */
WK_OP(full, "full", "", (DIMS, size), (SCALAR, fill_value), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  wk_tensor *value = wk_tensor_number(s, fill_value);
  return wk_fill_(s, wk_new(s, device, dtype ? dtype : wk_result_type(s, WK_TENSORS(value)), size),
                  value);
}

/* No dimensions. A value beyond a half type becomes infinite, as masking with -1e9 expects. */
WK_OP(scalar_tensor, "scalar_tensor", "", (SCALAR, s_), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  if (!dtype) dtype = s->default_dtype;
  bool may_overflow = (dtype == WK_FLOAT16 || dtype == WK_BFLOAT16) && s_.imag == 0;
  return wk_full(s, WK_NO_DIMS, may_overflow ? wk_scalar_round(s_, dtype) : s_, dtype, device);
}

WK_OP(zeros, "zeros", "", (DIMS, size), (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_full(s, size, wk_scalar_int(0), dtype ? dtype : s->default_dtype, device);
}

WK_OP(ones, "ones", "", (DIMS, size), (DTYPE, dtype, None), (DEVICE, device, None)) {
  return wk_full(s, size, WK_ONE, dtype ? dtype : s->default_dtype, device);
}

static int64_t range_length(wk_scope *s, wk_scalar start, wk_scalar end, wk_scalar step,
                            bool exact) {
  double from = wk_scalar_to_double(start);
  double to = wk_scalar_to_double(end);
  double by = wk_scalar_to_double(step);
  double length = ceil((to - from) / by);
  if (by == 0 || !isfinite(by) || !isfinite(from) || !isfinite(to) ||
      (by > 0 ? to < from : to > from) || !(length < 0x1p62))
    wk_fail(s, WK_ERROR_VALUE, "cannot go from %g to %g in steps of %g", from, to, by);
  if (!wk_ok(s)) return 0;
  if (!exact) return (int64_t)length;
  uint64_t distance = (uint64_t)end.integer - (uint64_t)start.integer;
  uint64_t stride = (uint64_t)step.integer;
  if (by < 0) {
    distance = -distance;
    stride = -stride;
  }
  return (int64_t)(distance / stride + (distance % stride != 0));
}

/* start + place * step at each place of `out`, computed in `dtype`. */
static int progression(wk_scope *s, wk_terms *terms, const wk_tensor *out, wk_scalar start,
                       wk_scalar step, wk_dtype dtype) {
  int value = wk_term(terms, wk_positions(s, 0, wk_sizes(out), (int64_t[]){1}), dtype);
  if (!wk_scalar_equals(step, 1))
    value = wk_apply(s, terms, WK_F_mul, dtype, value,
                     wk_term(terms, wk_tensor_number(s, step), dtype), 0);
  if (!wk_scalar_equals(start, 0))
    value = wk_apply(s, terms, WK_F_add, dtype, value,
                     wk_term(terms, wk_tensor_number(s, start), dtype), 0);
  return value;
}

/* The same in 61-bit fixed point, which every device has, and rounded to float32 only then. It is
 * anchored at the value nearest zero, so that the small values keep their digits too. */
static int fixed_point_progression(wk_scope *s, wk_terms *terms, const wk_tensor *out, double start,
                                   double step) {
  double last = (double)wk_greater(wk_numel(out) - 1, 0);
  if (last == 0) step = 0;
  double nearest = fmin(fmax(rint(-start / step), 0), last);
  double distance = nearest * step;
  int exponent = 0;
  frexp(fmax(fabs(start), fabs(start + last * step)), &exponent);
  exponent -= 61;

  int64_t stride = llrint(ldexp(step, -exponent));
  int64_t origin = llrint(ldexp(start + distance, -exponent)) - (int64_t)nearest * stride;
  int value = progression(s, terms, out, wk_scalar_int(origin), wk_scalar_int(stride), WK_INT64);
  /* The unit itself may be too small for float32. */
  const int halves[] = {exponent / 2, exponent - exponent / 2};
  for (int i = 0; i < WK_COUNT(halves); i++)
    value = wk_apply(s, terms, WK_F_mul, WK_FLOAT32, value,
                     wk_term(terms, wk_float(s, ldexp(1, halves[i])), WK_FLOAT32), 0);
  return value;
}

/* start, start + step, ... up to `end`, which is left out. Integer bounds are computed exactly, and
 * no error builds up in the others. */
WK_OP(arange, "arange arange.start arange.start_step", "arange.out arange.start_out",
      (SCALAR, start, 0), (SCALAR, end), (SCALAR, step, 1), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  bool whole_steps = wk_is_integral(start.dtype) && wk_is_integral(step.dtype);
  bool exact = whole_steps && wk_is_integral(end.dtype);
  if (!dtype) dtype = exact ? WK_INT64 : s->default_dtype;
  if (dtype == WK_BOOL) return wk_fail_dtype(s, dtype);
  if (start.imag != 0 || end.imag != 0 || step.imag != 0)
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "the bounds and the step must be real");
  wk_tensor *out = wk_new(s, device, dtype, WK_DIMS(range_length(s, start, end, step, exact)));
  if (!wk_ok(s)) return wk_poison;

  wk_terms terms = {0};
  int value = 0;
  if (whole_steps || wk_is_integral(dtype))
    value = progression(s, &terms, out, start, step, WK_INT64);
  else if (wk_real_dtype(dtype) == WK_FLOAT64)
    value = progression(s, &terms, out, start, step, dtype);
  else
    value = fixed_point_progression(s, &terms, out, wk_scalar_to_double(start),
                                    wk_scalar_to_double(step));
  wk_prim_map(s, out, &terms, value);
  return out;
}

/* Ones on the diagonal of `n` rows and `m` columns. If `m` is None it is `n`. */
WK_OP(eye, "~eye ~eye.m", "", (INT, n), (SCALAR, m, None), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  wk_tensor *out = wk_zeros(s, WK_DIMS(n, m.dtype ? m.integer : n), dtype, device);
  wk_fill_(s, wk_diagonal(s, out, 0, 0, 1), wk_int(s, 1));
  return out;
}

/* `steps` evenly spaced real numbers. Each half counts from its own end, so that both are exact. */
WK_OP(linspace, "~linspace", "", (SCALAR, start), (SCALAR, end), (INT, steps), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  if (!dtype) dtype = s->default_dtype;
  if (dtype == WK_BOOL || wk_is_complex(start.dtype) || wk_is_complex(end.dtype))
    return wk_fail(s, WK_ERROR_UNSUPPORTED, "takes only real numbers, and gives no bools");
  if (!wk_check_sizes(s, WK_DIMS(steps))) return wk_poison;
  double first = wk_scalar_to_double(wk_scalar_round(start, wk_real_dtype(dtype)));
  double last = steps > 1 ? wk_scalar_to_double(wk_scalar_round(end, wk_real_dtype(dtype))) : first;
  bool is_wide = (wk_is_integral(dtype) || wk_real_dtype(dtype) == WK_FLOAT64) &&
                 wk_device_has_dtype(device, WK_FLOAT64);
  wk_writer e = {s, is_wide ? WK_FLOAT64 : WK_FLOAT32};
  int step = wk_number(&e, wk_scalar_float((last - first) / (double)wk_greater(steps - 1, 1)));
  int place = wk_counting(&e, 0, steps);
  int back = wk_with_int(&e, place, WK_F_sub, steps - 1);
  int rising = wk_with(&e, wk_join(&e, place, WK_F_mul, step), WK_F_add, first);
  int falling = wk_with(&e, wk_join(&e, back, WK_F_mul, step), WK_F_add, last);
  int is_early = wk_with_int(&e, place, WK_F_lt, steps / 2);
  return wk_stored(&e, wk_either(&e, is_early, rising, falling), device, dtype);
}
