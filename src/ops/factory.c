/* Ops that make a tensor from nothing. */
#include "ops/notation.h"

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
WK_OP(eye, "eye eye.m", "eye.out eye.m_out", (INT, n), (SCALAR, m, None), (DTYPE, dtype, None),
      (DEVICE, device, None)) {
  wk_tensor *out = wk_zeros(s, WK_DIMS(n, m.dtype ? m.integer : n), dtype, device);
  wk_fill_(s, wk_diagonal(s, out, 0, 0, 1), wk_int(s, 1));
  return out;
}

/* In the widest type that the result's precision calls for. */
static wk_tensor *evenly_spaced(wk_scope *s, wk_scalar first, wk_scalar last, int64_t steps,
                                wk_dtype dtype, wk_device *device) {
  if (dtype == WK_BOOL || (!wk_is_complex(dtype) && (first.imag != 0 || last.imag != 0)))
    return wk_fail_dtype(s, dtype);
  if (!wk_check_sizes(s, WK_DIMS(steps))) return wk_poison;
  if (steps < 2) last = first;
  double gaps = (double)wk_greater(steps - 1, 1);
  double rise = (wk_scalar_to_double(last) - wk_scalar_to_double(first)) / gaps;
  wk_scalar step = wk_is_complex(dtype) ? wk_scalar_complex(rise, (last.imag - first.imag) / gaps)
                                        : wk_scalar_float(rise);
  if (wk_is_integral(dtype))
    dtype = wk_device_has_dtype(device, WK_FLOAT64) ? WK_FLOAT64 : WK_FLOAT32;
  wk_tensor *i = wk_counting_along(s, steps, 1);
  int64_t half = steps / 2;
  int64_t end = steps - 1;
  return WK_MAP_INTO(s, wk_new(s, device, wk_compute_dtype(dtype), WK_DIMS(steps)),
                     "i < half ? first + i * step : last + (i - end) * step", i, half, first, step,
                     last, end);
}

static wk_dtype spaced_dtype(wk_scope *s, wk_scalar start, wk_scalar end, wk_dtype asked) {
  if (asked) return asked;
  return wk_is_complex(start.dtype) || wk_is_complex(end.dtype) ? wk_complex_dtype(s->default_dtype)
                                                                : s->default_dtype;
}

/* `steps` evenly spaced numbers. Each half counts from its own end, so that both are exact. */
WK_OP(linspace, "linspace", "linspace.out", (SCALAR, start), (SCALAR, end), (INT, steps),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  dtype = spaced_dtype(s, start, end, dtype);
  wk_check_fits(s, start, dtype);
  wk_check_fits(s, end, dtype);
  return wk_cast(s,
                 evenly_spaced(s, wk_scalar_round(start, dtype), wk_scalar_round(end, dtype), steps,
                               dtype, device),
                 dtype);
}

/* `base` to the power of each of those. */
WK_OP(logspace, "logspace", "logspace.out", (SCALAR, start), (SCALAR, end), (INT, steps),
      (FLOAT, base, 10), (DTYPE, dtype, None), (DEVICE, device, None)) {
  dtype = spaced_dtype(s, start, end, dtype);
  wk_dtype wide = dtype != WK_BOOL && wk_device_has_dtype(device, WK_FLOAT64)
                      ? wk_promote(dtype, WK_FLOAT64)
                      : dtype;
  if (wk_is_integral(dtype) && start.imag == 0 && end.imag == 0) {
    start = wk_scalar_round(start, dtype);
    end = wk_scalar_round(end, dtype);
  }
  wk_tensor *power = evenly_spaced(s, start, end, steps, wide, device);
  if (!wk_is_integral(dtype) || base != trunc(base))
    return WK_MAP(s, dtype, "pow(base, power)", base, power);
  /* A GPU's pow can fall just short of a whole result, which the cast would round down. */
  return WK_MAP(s, dtype, "power == abs(trunc(power)) ? round(pow(base, power)) : pow(base, power)",
                base, power);
}

/* wk_arange() with `end` included, by default of the default float. */
WK_OP(range, "range range.step", "range.out", (SCALAR, start), (SCALAR, end), (SCALAR, step, 1),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  double from = wk_scalar_to_double(start);
  double by = wk_scalar_to_double(step);
  range_length(s, start, end, step, false);
  double beyond = from + (floor((wk_scalar_to_double(end) - from) / by) + 0.5) * by;
  return wk_arange(s, start, wk_scalar_float(beyond), step, dtype ? dtype : s->default_dtype,
                   device);
}

static wk_tensor *triangle_places(wk_scope *s, bool is_upper, int64_t rows, int64_t columns,
                                  int64_t offset, wk_dtype dtype, wk_device *device) {
  wk_tensor *all = wk_ones(s, WK_DIMS(rows, columns), WK_BOOL, device);
  int64_t count = 0;
  offset = wk_lesser(wk_greater(offset, -wk_size(all, 0) - 1), wk_size(all, 1) + 1);
  for (int64_t row = 0; wk_ok(s) && columns > 0 && row < rows; row++)
    count +=
        wk_lesser(wk_greater(is_upper ? columns - row - offset : row + offset + 1, 0), columns);
  wk_tensor *places =
      wk_nonzero_static(s, (is_upper ? wk_triu : wk_tril)(s, all, offset), count, 0);
  return wk_prim_clone(s, wk_t(s, places), dtype ? dtype : WK_INT64);
}

/* The rows and the columns of what wk_tril() keeps, by default in int64; and of wk_triu(). */
WK_OP(tril_indices, "tril_indices", "", (INT, row), (INT, col), (INT, offset, 0),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  return triangle_places(s, false, row, col, offset, dtype, device);
}

WK_OP(triu_indices, "triu_indices", "", (INT, row), (INT, col), (INT, offset, 0),
      (DTYPE, dtype, None), (DEVICE, device, None)) {
  return triangle_places(s, true, row, col, offset, dtype, device);
}
