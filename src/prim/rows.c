/* The primitives that work on whole rows. Along another dimension than the last, the input is
 * transposed into rows first, and the result is a transposed view. */
#include "prim/prim.h"

wk_tensor *wk_swap_with_last(wk_scope *s, wk_tensor *x, int dim) {
  int last = x->rank - 1;
  if (dim >= last) return x;
  wk_tensor *y = wk_restride(s, x, x->offset, wk_sizes(x), x->strides);
  if (!wk_ok(s)) return wk_poison;
  y->sizes[dim] = x->sizes[last];
  y->sizes[last] = x->sizes[dim];
  y->strides[dim] = x->strides[last];
  y->strides[last] = x->strides[dim];
  return y;
}

wk_tensor *wk_submit_rows(wk_scope *s, wk_command *command, wk_rows *rows, wk_tensor *x, int dim,
                          wk_dtype dtype) {
  wk_tensor *in = wk_prim_packed(s, wk_swap_with_last(s, x, dim), x->dtype);
  wk_tensor *out = wk_new(s, x->device, dtype, wk_sizes(in));
  if (wk_numel(in) > 0) {
    int64_t length = wk_size(in, -1);
    *rows = (wk_rows){wk_operand_of(out), wk_operand_of(in), wk_numel(in) / length, length};
    wk_submit(s, x->device, command);
  }
  return wk_swap_with_last(s, out, dim);
}

wk_tensor *wk_prim_softmax(wk_scope *s, wk_tensor *x, int dim, wk_softmax_form form) {
  wk_command command = {WK_PRIM_softmax, .softmax = {.form = form}};
  return wk_submit_rows(s, &command, &command.softmax.rows, x, dim, x->dtype);
}

static wk_operand parameter_of(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  return wk_operand_of(x ? wk_prim_packed(s, x, dtype) : NULL);
}

void wk_prim_norm(wk_scope *s, wk_tensor *out, wk_tensor *x, wk_normalization how) {
  if (!wk_ok(s) || wk_numel(x) == 0) return;
  wk_dtype statistics =
      how.form == WK_NORM_CHANNELS ? how.parameter_dtype : wk_compute_dtype(x->dtype);
  wk_command command;
  command.primitive = WK_PRIM_norm;
  command.norm = (wk_norm_command){
      .rows = {wk_operand_of(out), wk_operand_of(x), wk_numel(x) / how.length, how.length},
      .form = how.form,
      .run = how.run,
      .parameter_dtype = how.parameter_dtype,
      .weight = parameter_of(s, how.weight, how.parameter_dtype),
      .bias = parameter_of(s, how.bias, how.parameter_dtype),
      .mean = parameter_of(s, how.mean, statistics),
      .spread = parameter_of(s, how.spread, statistics),
      .epsilon = wk_bits_of(wk_scalar_float(how.epsilon), x->dtype),
  };
  wk_submit(s, x->device, &command);
}

wk_tensor *wk_prim_row_gradient(wk_scope *s, wk_tensor *gradient, wk_tensor *values,
                                wk_gradient_form form, wk_normalization how) {
  wk_dtype dtype = values->dtype;
  wk_tensor *out = wk_new(s, values->device, dtype, wk_sizes(values));
  if (!wk_ok(s) || wk_numel(out) == 0) return out;
  wk_command command;
  command.primitive = WK_PRIM_row_gradient;
  command.row_gradient = (wk_row_gradient_command){
      .rows = {wk_operand_of(out), parameter_of(s, gradient, dtype), wk_numel(out) / how.length,
               how.length},
      .form = form,
      .values = parameter_of(s, values, dtype),
      .weight = parameter_of(s, how.weight, how.parameter_dtype),
      .mean = parameter_of(s, how.mean, wk_compute_dtype(dtype)),
      .scale = parameter_of(s, how.spread, wk_compute_dtype(dtype)),
  };
  wk_submit(s, out->device, &command);
  return out;
}
