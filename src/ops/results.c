/* Where results go, and which strides they get. */
#include "ops/ops.h"

static wk_tensor *new_in_order(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                               const int *order) {
  if (!wk_check_sizes(s, sizes)) return wk_poison;
  int64_t strides[WK_MAX_RANK];
  wk_ordered_strides(sizes, order, strides);
  return wk_new_strided(s, device, dtype, sizes, (wk_dims){strides, sizes.count});
}

wk_tensor *wk_new_ordered_by(wk_scope *s, wk_tensors inputs, wk_device *device, wk_dtype dtype,
                             wk_dims sizes) {
  int order[WK_MAX_RANK];
  wk_memory_order(sizes, inputs, order);
  return new_in_order(s, device, dtype, sizes, order);
}

wk_tensor *wk_new_like(wk_scope *s, wk_tensor *like, wk_device *device, wk_dtype dtype) {
  if (wk_is_dense(like)) return wk_new_strided(s, device, dtype, wk_sizes(like), wk_strides(like));
  return wk_new_ordered_by(s, WK_TENSORS(like), device, dtype, wk_sizes(like));
}

wk_tensor *wk_new_in_format(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                            wk_format format) {
  if (format != WK_FORMAT_CHANNELS_LAST && format != WK_FORMAT_CHANNELS_LAST_3D)
    return wk_new(s, device, dtype, sizes);
  int rank = format == WK_FORMAT_CHANNELS_LAST ? 4 : 5;
  if (sizes.count != rank)
    return wk_fail(s, WK_ERROR_VALUE, "this memory format needs %d dimensions, got sizes %s", rank,
                   wk_show(sizes).text);
  return new_in_order(s, device, dtype, sizes,
                      rank == 4 ? (int[]){1, 3, 2, 0} : (int[]){1, 4, 3, 2, 0});
}

wk_tensor *wk_place(wk_scope *s, wk_tensor *x, wk_device *device) {
  if (x->device == device) return x;
  wk_tensor *placed = wk_new(s, device, x->dtype, wk_sizes(x));
  wk_prim_transfer(s, placed, x);
  return placed;
}

wk_tensor *wk_cast(wk_scope *s, wk_tensor *x, wk_dtype dtype) {
  if (x->dtype == dtype) return x;
  wk_tensor *y = wk_new_like(s, x, x->device, dtype);
  wk_prim_copy(s, y, x);
  return y;
}

wk_tensor *wk_narrowed(wk_scope *s, wk_tensor *x, int dim, int64_t start, int64_t size) {
  wk_shape shape = wk_shape_of(x);
  shape.sizes[dim] = size;
  return wk_restride(s, x, x->offset + start * wk_stride(x, dim), wk_shape_dims(&shape),
                     x->strides);
}

wk_tensor *wk_counting_along(wk_scope *s, int64_t count, int rank) {
  wk_shape shape = {0};
  for (int d = 0; d < rank; d++)
    wk_shape_push(s, &shape, d ? 1 : count);
  if (!wk_check_sizes(s, wk_shape_dims(&shape))) return wk_poison;
  return wk_positions(s, 0, wk_shape_dims(&shape), (int64_t[WK_MAX_RANK]){1});
}

static wk_tensor *new_elementwise(wk_scope *s, wk_tensors inputs, wk_dtype dtype, wk_dims sizes) {
  wk_tensor *shaped[WK_MAX_INPUTS];
  int count = 0;
  wk_device *device = s->target ? s->target->device : NULL;
  bool plain = true;
  for (int i = 0; i < inputs.count; i++) {
    wk_tensor *x = inputs.values[i];
    if (!x->device) continue;
    device = x->device;
    shaped[count++] = x;
    plain = plain && wk_is_contiguous(x) && wk_same_dims(wk_sizes(x), sizes);
  }
  if (!device)
    return wk_fail(s, WK_ERROR_VALUE, "expected a tensor on a device, got only constants");
  if (plain) return wk_new(s, device, dtype, sizes);
  return wk_new_ordered_by(s, (wk_tensors){shaped, count}, device, dtype, sizes);
}

wk_tensor *wk_map_result(wk_scope *s, wk_terms *terms, int result) {
  return wk_map_toward(s, s->target, wk_expression_dtype(&terms->expression, result), terms,
                       result);
}

wk_tensor *wk_map_toward(wk_scope *s, wk_tensor *target, wk_dtype dtype, wk_terms *terms,
                         int result) {
  wk_tensors inputs = {terms->inputs, terms->expression.input_count};
  wk_shape shape = wk_broadcast(s, inputs);
  wk_tensor *out = target;
  if (out && wk_can_cast(dtype, out->dtype) && wk_same_dims(wk_sizes(out), wk_shape_dims(&shape))) {
    wk_check_distinct(s, out);
    for (int i = 0; i < inputs.count; i++)
      wk_check_apart(s, out, inputs.values[i]);
  } else {
    out = new_elementwise(s, inputs, dtype, wk_shape_dims(&shape));
  }
  wk_prim_map(s, out, terms, result);
  return out;
}

wk_tensor *wk_pointwise(wk_scope *s, wk_formula formula, wk_tensors inputs) {
  wk_rule rule = wk_formulas[formula].rule;
  wk_dtype dtype = rule == WK_RULE_LOGIC ? WK_BOOL : wk_result_type(s, inputs);
  if (rule == WK_RULE_FLOATS) dtype = wk_float_dtype(s, dtype);
  if (rule == WK_RULE_MAGNITUDE && wk_is_complex(dtype) && s->target == inputs.values[0])
    return wk_fail(s, WK_ERROR_TYPE, "cannot run in place on complex numbers: its result is real");
  if (rule == WK_RULE_TEST && inputs.count == 1 && s->target)
    wk_check_dtype(s, s->target, "out", WK_BOOL);
  wk_terms terms = {0};
  int operands[3] = {0};
  /* A comparison is exact, so its scalar must be what the tensor would hold: half(0.1) == 0.1. */
  for (int i = 0; i < inputs.count; i++)
    operands[i] =
        (rule == WK_RULE_TEST ? wk_term_exactly : wk_term)(&terms, inputs.values[i], dtype);
  return wk_map_result(s, &terms,
                       wk_apply(s, &terms, formula, dtype, operands[0], operands[1], operands[2]));
}

wk_tensor *wk_result_from(wk_scope *s, wk_tensor *self, wk_format format) {
  if (s->target == self) return self;
  if (format == WK_FORMAT_CONTIGUOUS) return wk_prim_clone(s, self, self->dtype);
  wk_tensor *copy = wk_new_like(s, self, self->device, self->dtype);
  wk_prim_copy(s, copy, self);
  return copy;
}

wk_tensor *wk_apart_from(wk_scope *s, wk_tensor *x, const wk_tensor *written) {
  return wk_overlap_of(x, written) ? wk_prim_clone(s, x, x->dtype) : x;
}
