/* Promotion, broadcasting, and the checks that many ops make. */
#include "ops/ops.h"

#include <float.h>

wk_dtype wk_float_dtype(const wk_scope *s, wk_dtype dtype) {
  return wk_is_integral(dtype) ? s->default_dtype : dtype;
}

double wk_epsilon_of(wk_dtype dtype) {
  return wk_real_dtype(dtype) == WK_FLOAT64 ? DBL_EPSILON : FLT_EPSILON;
}

/* The weaker dtype counts only if its class is higher, and a float lends a complex its width. */
static wk_dtype overrule(wk_dtype strong, wk_dtype weak) {
  if (!strong || !weak) return strong ? strong : weak;
  if (wk_class_of(weak) <= wk_class_of(strong)) return strong;
  return wk_is_float(strong) ? wk_complex_dtype(strong) : weak;
}

wk_dtype wk_result_type(wk_scope *s, wk_tensors inputs) {
  wk_dtype shaped = WK_DTYPE_NONE;
  wk_dtype single = WK_DTYPE_NONE;
  wk_dtype number = WK_DTYPE_NONE;
  for (int i = 0; i < inputs.count; i++) {
    const wk_tensor *x = inputs.values[i];
    if (!x) continue;
    if (x->rank > 0)
      shaped = wk_promote(shaped, x->dtype);
    else if (!x->is_number)
      single = wk_promote(single, x->dtype);
    else if (wk_is_complex(x->dtype))
      number = wk_promote(number, wk_complex_dtype(s->default_dtype));
    else
      number = wk_promote(number, wk_is_float(x->dtype) ? s->default_dtype : x->dtype);
  }
  return overrule(shaped, overrule(single, number));
}

wk_dtype wk_real_type(wk_scope *s, wk_tensor *a, wk_tensor *b) {
  wk_dtype dtype = wk_result_type(s, WK_TENSORS(a, b));
  if (!wk_is_float(dtype)) wk_fail_dtype(s, dtype);
  return dtype;
}

wk_shape wk_broadcast(wk_scope *s, wk_tensors inputs) {
  wk_shape shape = {0};
  for (int i = 0; i < inputs.count; i++)
    while (inputs.values[i] && shape.rank < inputs.values[i]->rank)
      shape.sizes[shape.rank++] = 1;
  for (int i = 0; i < inputs.count; i++) {
    const wk_tensor *x = inputs.values[i];
    for (int d = 0; x && d < x->rank; d++) {
      int64_t *size = &shape.sizes[shape.rank - x->rank + d];
      if (x->sizes[d] == 1 || x->sizes[d] == *size) continue;
      if (*size != 1)
        wk_fail(s, WK_ERROR_VALUE,
                "sizes %s do not broadcast with the other operands: %" PRId64 " must match %" PRId64
                " at dimension %d",
                wk_show(wk_sizes(x)).text, x->sizes[d], *size, shape.rank - x->rank + d);
      *size = x->sizes[d];
    }
  }
  return shape;
}

int wk_wrap_dim(wk_scope *s, int64_t dim, int rank) {
  if (rank == 0) rank = 1;
  if (dim >= -rank && dim < rank) return (int)(dim < 0 ? dim + rank : dim);
  wk_fail(s, WK_ERROR_INDEX, "dimension out of range: expected %d to %d, got %" PRId64, -rank,
          rank - 1, dim);
  return 0;
}

unsigned wk_wrap_dims(wk_scope *s, wk_dims dims, int rank) {
  unsigned bits = 0;
  for (int i = 0; i < dims.count; i++) {
    int dim = wk_wrap_dim(s, dims.values[i], rank);
    if (bits >> dim & 1)
      wk_fail(s, WK_ERROR_VALUE, "dimension %d appears twice in %s", dim, wk_show(dims).text);
    bits |= 1U << dim;
  }
  return dims.count ? bits : (1U << rank) - 1;
}

unsigned wk_wrap_listed_dims(wk_scope *s, wk_dims dims, int rank) {
  return dims.values && dims.count == 0 ? 0 : wk_wrap_dims(s, dims, rank);
}

int64_t wk_entry(wk_scope *s, wk_dims list, const char *name, int i, int count, int64_t least) {
  if (list.count != 1 && list.count != count) {
    wk_fail(s, WK_ERROR_VALUE, "`%s` must have one entry, or one for each of %d dimensions, got %s",
            name, count, wk_show(list).text);
    return least;
  }
  int64_t value = list.values[list.count == 1 ? 0 : i];
  if (value < least || value > INT32_MAX)
    wk_fail(s, WK_ERROR_VALUE, "the entries of `%s` must be from %" PRId64 " to %d, got %s", name,
            least, INT32_MAX, wk_show(list).text);
  return wk_ok(s) ? value : least;
}

bool wk_check_rank(wk_scope *s, const wk_tensor *x, const char *name, int rank) {
  if (x->rank != rank)
    wk_fail(s, WK_ERROR_VALUE, "`%s` must have %d dimensions, got sizes %s", name, rank,
            wk_show(wk_sizes(x)).text);
  return wk_ok(s);
}

bool wk_check_dtype(wk_scope *s, const wk_tensor *x, const char *name, wk_dtype dtype) {
  if (x->dtype != dtype)
    wk_fail(s, WK_ERROR_TYPE, "expected `%s` to have dtype %s, got %s", name, wk_dtype_name(dtype),
            wk_dtype_name(x->dtype));
  return wk_ok(s);
}

bool wk_check_float(wk_scope *s, const wk_tensor *x) {
  if (!wk_is_float(x->dtype)) wk_fail_dtype(s, x->dtype);
  return wk_ok(s);
}

bool wk_check_inexact(wk_scope *s, const wk_tensor *x) {
  if (wk_is_integral(x->dtype)) wk_fail_dtype(s, x->dtype);
  return wk_ok(s);
}

bool wk_check_has_sizes(wk_scope *s, const wk_tensor *x, const char *name, wk_dims sizes) {
  if (x && !wk_same_dims(wk_sizes(x), sizes))
    wk_fail(s, WK_ERROR_VALUE, "expected `%s` to have sizes %s, got %s", name, wk_show(sizes).text,
            wk_show(wk_sizes(x)).text);
  return wk_ok(s);
}

bool wk_check_flags(wk_scope *s, wk_dims output_mask, int count) {
  if (output_mask.count != count)
    wk_fail(s, WK_ERROR_VALUE, "`output_mask` must have %d flags, got %d", count,
            output_mask.count);
  return wk_ok(s);
}

bool wk_check_expands(wk_scope *s, const wk_tensor *x, const char *name, wk_dims sizes) {
  bool expands = x->rank <= sizes.count;
  for (int d = 0; expands && d < x->rank; d++)
    expands = x->sizes[d] == 1 || x->sizes[d] == sizes.values[sizes.count - x->rank + d];
  if (!expands)
    wk_fail(s, WK_ERROR_VALUE, "`%s` has sizes %s, which do not broadcast to %s", name,
            wk_show(wk_sizes(x)).text, wk_show(sizes).text);
  return wk_ok(s);
}

bool wk_check_fits(wk_scope *s, wk_scalar value, wk_dtype dtype) {
  if (!wk_scalar_fits(value, dtype))
    wk_fail(s, WK_ERROR_VALUE, "the value %g%s cannot be converted to %s without overflow",
            wk_scalar_to_double(value), value.imag != 0 ? " with an imaginary part" : "",
            wk_dtype_name(dtype));
  return wk_ok(s);
}

bool wk_check_distinct(wk_scope *s, const wk_tensor *written) {
  if (wk_repeats_elements(written))
    wk_fail(s, WK_ERROR_VALUE,
            "more than one element of the tensor to write refers to a single memory location: "
            "clone it first");
  return wk_ok(s);
}

static void fail_shared(wk_scope *s) {
  wk_fail(s, WK_ERROR_VALUE,
          "an input and the tensor to write share some of their elements: clone the input first");
}

bool wk_check_apart(wk_scope *s, const wk_tensor *written, const wk_tensor *read) {
  if (wk_overlap_of(written, read) == WK_OVERLAP_PARTIAL) fail_shared(s);
  return wk_ok(s);
}

bool wk_check_out(wk_scope *s, wk_dtype dtype, int64_t count, wk_tensors inputs) {
  wk_tensor *out = s->target;
  if (!out || !wk_check_distinct(s, out)) return wk_ok(s);
  if (count > wk_numel(out)) out = wk_restride(s, out, out->offset, WK_DIMS(count), (int64_t[]){1});
  for (int i = 0; i < inputs.count; i++) {
    wk_overlap overlap = wk_overlap_of(out, inputs.values[i]);
    if (overlap == WK_OVERLAP_SAME || overlap == WK_OVERLAP_PARTIAL) fail_shared(s);
  }
  return wk_check_dtype(s, out, "out", dtype);
}
