/* Random numbers. Element i of a tensor, in row-major order, gets number i of the draw, whatever
 * the strides and the device. A NULL generator means the device's own. */
#include "ops/random.h"

#include <math.h>

void wk_draw(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count, wk_triple operands,
             const wk_flat_args *args, wk_generator *generator) {
  if (!wk_ok(s)) return;
  wk_device *device = operands.first->device;
  if (!generator) generator = wk_device_generator(device);
  pthread_mutex_lock(&generator->lock);
  wk_tensor *state = wk_generator_state(s, generator, device);
  wk_prim_flat(s, kernel, dtype, count,
               WK_TENSORS(operands.first, state, operands.second, operands.third), args);
  wk_tensor *offset = wk_select(s, state, 0, 1);
  wk_add_out(s, offset, offset, wk_int(s, 1), WK_ONE);
  pthread_mutex_unlock(&generator->lock);
}

static wk_tensor *draw(wk_scope *s, wk_tensor *self, wk_random_args args, wk_generator *generator) {
  if (!wk_check_distinct(s, self) || wk_numel(self) == 0) return self;
  wk_dtype dtype = self->dtype;
  bool is_aligned = wk_starts_pack(wk_operand_of(self));
  wk_tensor *out =
      is_aligned && wk_is_contiguous(self) ? self : wk_new(s, self->device, dtype, wk_sizes(self));
  args.count = wk_numel(self);
  if (wk_is_complex(dtype)) { /* each part is drawn as a float */
    dtype = wk_real_dtype(dtype);
    args.count *= 2;
  }

  int64_t spans = wk_ceil_div(args.count, wk_flat_span(self->device, WK_FLAT_random));
  wk_draw(s, WK_FLAT_random, dtype, spans, (wk_triple){out}, &(wk_flat_args){.random = args},
          generator);
  wk_prim_copy(s, self, out);
  return self;
}

static wk_tensor *draw_floats(wk_scope *s, wk_tensor *self, int distribution, double first,
                              double second, wk_generator *generator) {
  if (wk_is_integral(self->dtype)) return wk_fail_dtype(s, self->dtype);
  wk_dtype real = wk_real_dtype(self->dtype);
  wk_random_args args = {.distribution = distribution,
                         .first = wk_bits_of(wk_scalar_float(first), real),
                         .second = wk_bits_of(wk_scalar_float(second), real)};
  return draw(s, self, args, generator);
}

/* Uniform floats in [from, to). */
WK_MUTATOR(uniform_, "uniform_", (TENSOR, self), (FLOAT, from, 0), (FLOAT, to, 1),
           (GENERATOR, generator, None)) {
  double highest = wk_dtypes[self->dtype].highest;
  if (!wk_is_integral(self->dtype) &&
      !(from <= to && from >= -highest && to <= highest && to - from <= highest))
    return wk_fail(s, WK_ERROR_VALUE, "[%g, %g) is not a range of %s", from, to,
                   wk_dtype_name(self->dtype));
  return draw_floats(s, self, WK_UNIFORM, from, to, generator);
}

static bool check_normal(wk_scope *s, wk_dtype dtype) {
  if (wk_is_integral(dtype))
    wk_fail(s, WK_ERROR_TYPE, "expected a floating point or complex dtype, got %s",
            wk_dtype_name(dtype));
  return wk_ok(s);
}

/* Normal floats. The two parts of a complex number each get half of the variance. */
WK_MUTATOR(normal_, "normal_", (TENSOR, self), (FLOAT, mean, 0), (FLOAT, std, 1),
           (GENERATOR, generator, None)) {
  if (!check_normal(s, self->dtype)) return wk_poison;
  if (!(std >= 0)) return wk_fail(s, WK_ERROR_VALUE, "`std` must not be negative, got %g", std);
  return draw_floats(s, self, WK_NORMAL, mean, wk_is_complex(self->dtype) ? std * sqrt(0.5) : std,
                     generator);
}

/* mean + std * a standard normal. A tensor of deviations is checked, which waits. */
WK_OP(normal, "normal.Tensor_Tensor normal.Tensor_float normal.float_Tensor",
      "normal.Tensor_Tensor_out normal.Tensor_float_out normal.float_Tensor_out", (OPERAND, mean),
      (OPERAND, std, 1), (GENERATOR, generator, None)) {
  const wk_tensor *like = mean->device ? mean : std;
  if (!check_normal(s, like->dtype)) return wk_poison;
  bool valid =
      std->device
          ? wk_tensor_item(s, wk_all(s, wk_ge(s, std, wk_int(s, 0)), WK_NO_DIMS, false)).integer
          : wk_scalar_to_double(std->value) >= 0;
  if (!valid) return wk_fail(s, WK_ERROR_VALUE, "`std` must not be negative");
  wk_shape shape = wk_broadcast(s, WK_TENSORS(mean, std));
  wk_tensor *out =
      wk_normal_(s, wk_new(s, like->device, like->dtype, wk_shape_dims(&shape)), 0, 1, generator);
  wk_mul_out(s, out, out, std);
  return wk_add_out(s, out, out, mean, WK_ONE);
}

/* Positive floats with the density lambd * exp(-lambd * x). */
WK_MUTATOR(exponential_, "exponential_", (TENSOR, self), (FLOAT, lambd, 1),
           (GENERATOR, generator, None)) {
  if (!(lambd > 0)) return wk_fail(s, WK_ERROR_VALUE, "`lambd` must be positive, got %g", lambd);
  wk_check_float(s, self);
  return draw_floats(s, self, WK_EXPONENTIAL, lambd, 0, generator);
}

/* 1 with probability `p`, else 0. */
WK_MUTATOR(bernoulli_, "bernoulli_.float", (TENSOR, self), (FLOAT, p, 0.5),
           (GENERATOR, generator, None)) {
  if (!(p >= 0 && p <= 1)) return wk_fail(s, WK_ERROR_VALUE, "`p` must be from 0 to 1, got %g", p);
  if (wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  wk_tensor *chance =
      wk_uniform_(s, wk_new(s, self->device, WK_FLOAT32, wk_sizes(self)), 0, 1, generator);
  return wk_lt_out(s, self, chance, wk_float(s, p));
}

/* The greatest integer below which `dtype` holds all. */
static int64_t greatest_whole(wk_dtype dtype) {
  static const int digits[WK_DTYPE_COUNT] = {
      [WK_FLOAT16] = 11, [WK_BFLOAT16] = 8, [WK_FLOAT32] = 24, [WK_FLOAT64] = 53};
  if (wk_is_float(dtype)) return (int64_t)1 << digits[dtype];
  return dtype == WK_INT64 ? INT64_MAX : (int64_t)wk_dtypes[dtype].highest;
}

/* The distance between the integers near `value` that `dtype` holds. */
static int64_t whole_step(wk_dtype dtype, int64_t value) {
  uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
  int64_t step = 1;
  while (wk_is_float(dtype) && size / (uint64_t)step >= (uint64_t)greatest_whole(dtype))
    step *= 2;
  return step;
}

/* Moves both ends inward to values of `dtype`, so that no draw is rounded out of the range. */
static void narrow_range(wk_scope *s, wk_dtype dtype, int64_t *first, int64_t *last) {
  int64_t highest = *last & -whole_step(dtype, *last);
  if (highest < *first) {
    wk_fail(s, WK_ERROR_VALUE, "%s has no value from %" PRId64 " to %" PRId64, wk_dtype_name(dtype),
            *first, *last);
    return;
  }
  int64_t step = whole_step(dtype, *first);
  *first = (*first + (step - 1)) & -step;
  *last = highest;
}

/* Uniform integers in [from, to). With no `to`, up to the greatest that the dtype counts to. */
WK_MUTATOR(random_, "random_ random_.from random_.to", (TENSOR, self), (INT, from, 0),
           (SCALAR, to, None), (GENERATOR, generator, None)) {
  if (wk_is_complex(self->dtype)) return wk_fail_dtype(s, self->dtype);
  int64_t end = wk_scalar_to_int(to);
  if (to.dtype ? from >= end : from > greatest_whole(self->dtype))
    return wk_fail(s, WK_ERROR_VALUE, "`from` must be less than `to`, got %" PRId64 " and %" PRId64,
                   from, end);
  int64_t last = to.dtype ? end - 1 : greatest_whole(self->dtype);
  if ((double)from < wk_dtypes[self->dtype].lowest || (double)last > wk_dtypes[self->dtype].highest)
    return wk_fail(s, WK_ERROR_VALUE, "%" PRId64 " to %" PRId64 " is out of bounds for %s", from,
                   last, wk_dtype_name(self->dtype));
  narrow_range(s, self->dtype, &from, &last);
  wk_random_args args = {.first = {(uint64_t)from, 0},
                         .range = (uint64_t)last - (uint64_t)from + 1};
  if (wk_class_of(self->dtype) == WK_CLASS_INTEGER) return draw(s, self, args, generator);
  return wk_copy_(
      s, self, draw(s, wk_new(s, self->device, WK_INT64, wk_sizes(self)), args, generator), false);
}

static bool check_weights(wk_scope *s, wk_tensor *weights) {
  wk_tensor *greatest = wk_amax(s, weights, WK_DIMS(-1), false);
  wk_tensor *usable = wk_logical_and(s, wk_gt(s, greatest, wk_int(s, 0)),
                                     wk_lt(s, greatest, wk_float(s, INFINITY)));
  usable =
      wk_logical_and(s, usable, wk_ge(s, wk_amin(s, weights, WK_DIMS(-1), false), wk_int(s, 0)));
  if (!wk_tensor_item(s, wk_all(s, usable, WK_NO_DIMS, false)).integer)
    wk_fail(s, WK_ERROR_VALUE,
            "a row of probabilities holds inf, NaN or a negative number, or only zeros");
  return wk_ok(s);
}

/* Draws places from each row of weights. The weights are checked, which waits. */
WK_OP(multinomial, "multinomial", "multinomial.out", (TENSOR, self), (INT, num_samples),
      (BOOL, replacement, False), (GENERATOR, generator, None)) {
  if (s->target) wk_check_dtype(s, s->target, "out", WK_INT64);
  if (self->rank != 1) wk_check_rank(s, self, "self", 2);
  int64_t choices = wk_size(self, -1);
  if (num_samples <= 0 || choices == 0 || (!replacement && num_samples > choices))
    wk_fail(s, WK_ERROR_VALUE, "cannot draw %" PRId64 " samples from %" PRId64 " choices%s",
            num_samples, choices, replacement ? "" : " without replacement");
  if (!wk_check_float(s, self)) return wk_poison;
  wk_tensor *weights = wk_cast(s, self, wk_compute_dtype(self->dtype));
  if (!check_weights(s, weights)) return wk_poison;

  wk_shape shape = wk_shape_of(weights);
  if (!replacement || num_samples == 1) {
    /* A race: each choice takes an exponential time at its own rate, and the quickest win. */
    wk_tensor *times = wk_exponential_(
        s, wk_new(s, self->device, weights->dtype, wk_shape_dims(&shape)), 1, generator);
    wk_tensor *speeds = wk_div(s, weights, times);
    return num_samples == 1 ? wk_argmax(s, speeds, wk_scalar_int(-1), true)
                            : wk_topk(s, speeds, num_samples, -1, true, true).second;
  }
  /* A parallel sum need not be exactly level across a weight of zero, so those are sorted to the
   * front, where the sum is exactly zero. Marks lie in (0, total], and so land beyond them. */
  wk_pair rising = wk_sort(s, weights, true, -1, false);
  wk_tensor *edges = wk_cumsum(s, rising.first, -1, WK_DTYPE_NONE);
  shape.sizes[shape.rank - 1] = num_samples;
  wk_tensor *chances = wk_uniform_(
      s, wk_new(s, self->device, weights->dtype, wk_shape_dims(&shape)), 0, 1, generator);
  wk_tensor *marks = wk_mul(s, wk_rsub(s, chances, wk_int(s, 1), WK_ONE),
                            wk_narrowed(s, edges, self->rank - 1, choices - 1, 1));
  return wk_gather(s, rising.second, -1, wk_search_rows(s, edges, marks), false);
}
