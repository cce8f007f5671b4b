/* Dropout: in training, each element is zeroed with probability `p`, and the rest are scaled to
 * keep the mean. */
#include "ops/notation.h"
#include "ops/random.h"

#include <math.h>

static bool check_chance(wk_scope *s, double p) {
  if (!(p >= 0 && p <= 1)) wk_fail(s, WK_ERROR_VALUE, "`p` must be from 0 to 1, got %g", p);
  return wk_ok(s);
}

/* grad_output * mask * scale */
WK_OP(native_dropout_backward, "native_dropout_backward", "", (TENSOR, grad_output), (TENSOR, mask),
      (FLOAT, scale)) {
  return WK_MAP_RESULT(s, wk_float_dtype(s, wk_result_type(s, WK_TENSORS(grad_output, mask))),
                       "grad_output * mask * scale", grad_output, mask, scale);
}

/* Draws as wk_bernoulli_() does, so the strides of `x` do not change what stays. */
static wk_tensor *drop_in_one_pass(wk_scope *s, wk_tensor *x, wk_tensor *mask, double p) {
  wk_tensor *out = wk_new(s, x->device, x->dtype, wk_sizes(x));
  wk_dropout_args args = {wk_numel(x), (int64_t)ceil((float)(1 - p) * 0x1p24),
                          wk_bits_of(wk_scalar_float(wk_dropout_gain(p)), x->dtype)};
  wk_draw(s, WK_FLAT_dropout, x->dtype,
          wk_ceil_div(args.count, wk_flat_span(x->device, WK_FLAT_random)),
          (wk_triple){out, x, mask}, &(wk_flat_args){.dropout = args}, NULL);
  return out;
}

/* Draws which elements of `x` stay, into a mask that broadcasts to it. */
static wk_tensor *drop(wk_scope *s, wk_tensor *x, wk_tensor *mask, double p) {
  if (wk_is_integral(x->dtype)) return wk_fail_dtype(s, x->dtype);
  if (wk_is_float(x->dtype) && wk_is_contiguous(x) && wk_starts_pack(wk_operand_of(x)) &&
      wk_numel(mask) == wk_numel(x))
    return drop_in_one_pass(s, x, mask, p);
  wk_bernoulli_(s, mask, 1 - p, NULL);
  return wk_native_dropout_backward(s, x, mask, wk_dropout_gain(p));
}

/* Also gives which elements stayed. If `train` is None it is true. */
WK_OP2(native_dropout, "native_dropout", "", (TENSOR, input), (FLOAT, p), (SCALAR, train, None)) {
  wk_tensor *mask = wk_new_like(s, input, input->device, WK_BOOL);
  if (wk_numel(input) == 0 || (train.dtype && wk_scalar_equals(train, 0)))
    return (wk_pair){wk_result_from(s, input, WK_FORMAT_PRESERVE), wk_fill_(s, mask, wk_int(s, 1))};
  return check_chance(s, p) ? (wk_pair){drop(s, input, mask, p), mask} : WK_FAILED_PAIR;
}

static bool drops_any(wk_scope *s, const wk_tensor *x, double p, bool train) {
  return check_chance(s, p) && train && p > 0 && wk_numel(x) > 0;
}

/* Outside training this is `input` itself. */
WK_VIEW(dropout, "~dropout", (TENSOR, input), (FLOAT, p), (BOOL, train)) {
  return drops_any(s, input, p, train) ? wk_native_dropout(s, input, p, WK_NO_SCALAR).first : input;
}

WK_MUTATOR(dropout_, "~dropout_", (TENSOR, self), (FLOAT, p), (BOOL, train)) {
  return wk_copy_(s, self, wk_dropout(s, self, p, train), false);
}

/* wk_dropout() of whole channels of [batch, channels, ...]. */
WK_VIEW(feature_dropout, "~feature_dropout", (TENSOR, input), (FLOAT, p), (BOOL, train)) {
  if (!drops_any(s, input, p, train)) return input;
  if (input->rank < 2)
    return wk_fail(s, WK_ERROR_VALUE, "expected a batch and channels, got sizes %s",
                   wk_show(wk_sizes(input)).text);
  wk_shape shape = wk_shape_of(input);
  for (int d = 2; d < shape.rank; d++)
    shape.sizes[d] = 1;
  return drop(s, input, wk_new(s, input->device, WK_BOOL, wk_shape_dims(&shape)), p);
}
