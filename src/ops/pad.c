/* Padding. The list has a pair, before and after, for each of the last dimensions, and starts with
 * the very last. A negative amount cuts off. */
#include "ops/along.h"
#include "ops/format.h"
#include "ops/notation.h"

#include <string.h>

typedef enum border { REFLECT, REPLICATE, CIRCULAR } border;

static wk_shape padded_shape(wk_scope *s, const wk_tensor *x, wk_dims pad) {
  wk_shape shape = wk_shape_of(x);
  if (pad.count % 2 != 0 || pad.count / 2 > x->rank)
    wk_fail(s, WK_ERROR_VALUE, "expected a pair of amounts for at most %d dimensions, got %s",
            x->rank, wk_show(pad).text);
  for (int i = 0; i < pad.count && wk_ok(s); i++) {
    const int64_t most = INT64_MAX / 8;
    int64_t *size = &shape.sizes[x->rank - 1 - i / 2];
    bool fits = pad.values[i] >= -most && pad.values[i] <= most && *size <= 2 * most;
    if (fits) *size += pad.values[i];
    if (!fits || (i % 2 && *size < 0))
      wk_fail(s, WK_ERROR_VALUE, "sizes %s cannot be padded by %s", wk_show(wk_sizes(x)).text,
              wk_show(pad).text);
  }
  return shape;
}

/* `x` without the first and last places of a dimension. A negative number drops none. */
static wk_tensor *trimmed(wk_scope *s, wk_tensor *x, int dim, int64_t first, int64_t last) {
  first = wk_greater(first, 0);
  return wk_narrow(s, x, dim, first, wk_size(x, dim) - first - wk_greater(last, 0));
}

/* Pads with one value. */
WK_OP(constant_pad_nd, "~constant_pad_nd", "", (TENSOR, self), (DIMS, pad), (SCALAR, value, 0)) {
  wk_shape shape = padded_shape(s, self, pad);
  wk_tensor *out = wk_new_in_format(s, self->device, self->dtype, wk_shape_dims(&shape),
                                    wk_suggested_format(self));
  wk_tensor *inside = out;
  for (int i = 0; i < pad.count && wk_ok(s); i += 2) {
    inside = trimmed(s, inside, -1 - i / 2, pad.values[i], pad.values[i + 1]);
    self = trimmed(s, self, -1 - i / 2, -pad.values[i], -pad.values[i + 1]);
  }
  if (wk_numel(inside) < wk_numel(out)) wk_fill_(s, out, wk_tensor_number(s, value));
  wk_prim_copy(s, inside, self);
  return out;
}

/* The place, among `size`, that each place of a padded dimension shows. */
static wk_tensor *shown_places(wk_scope *s, wk_device *device, border how, int64_t size,
                               int64_t before, int64_t after) {
  int64_t most = how == REPLICATE ? INT64_MAX : how == REFLECT ? size - 1 : size;
  if (size == 0 || before > most || after > most)
    return wk_fail(s, WK_ERROR_VALUE,
                   "a size of %" PRId64 " is too small to be padded by %" PRId64 " and %" PRId64,
                   size, before, after);
  static const char *const shown[] = {[REFLECT] = "last - abs(last - abs(place))",
                                      [REPLICATE] = "minimum(maximum(place, 0), last)",
                                      [CIRCULAR] = "place % size"};
  wk_tensor *place = wk_positions(s, -before, WK_DIMS(before + size + after), (int64_t[]){1});
  int64_t last = size - 1;
  return WK_MAP_INTO(s, wk_new(s, device, WK_INT64, wk_sizes(place)), shown[how], place, size,
                     last);
}

static bool check_extension(wk_scope *s, const wk_tensor *x, wk_dims pad, int count) {
  if (pad.count != 2 * count || count < 1 || count > WK_AXES || x->rank <= count ||
      x->rank > count + 2 || wk_size(x, -1 - count) == 0)
    wk_fail(s, WK_ERROR_VALUE,
            "expected 1 to 3 pairs of amounts, and before those dimensions some channels "
            "and at most a batch, got %s for sizes %s",
            wk_show(pad).text, wk_show(wk_sizes(x)).text);
  return wk_ok(s);
}

static wk_tensor *extend(wk_scope *s, wk_tensor *x, wk_dims pad, int count, border how) {
  if (!check_extension(s, x, pad, count)) return wk_poison;
  wk_shape shape = padded_shape(s, x, pad);
  bool has_format = x->rank == count + 2 && how != CIRCULAR;
  wk_tensor *out = wk_new_in_format(s, x->device, x->dtype, wk_shape_dims(&shape),
                                    has_format ? wk_suggested_format(x) : WK_FORMAT_CONTIGUOUS);
  wk_tensor *places[WK_AXES] = {NULL};
  for (int i = 0; i < count && wk_ok(s); i++) {
    int64_t before = pad.values[2 * (int64_t)i];
    int64_t after = pad.values[2 * i + 1];
    if (how == CIRCULAR) { /* what is cut off does not come round */
      x = trimmed(s, x, -1 - i, -before, -after);
      before = wk_greater(before, 0);
      after = wk_greater(after, 0);
    }
    places[count - 1 - i] = shown_places(s, x->device, how, wk_size(x, -1 - i), before, after);
  }
  wk_take_places(s, out, x, (wk_tensors){places, count});
  return out;
}

/* Mirrors at the edges, which are not repeated. */
WK_OP(reflection_pad1d, "reflection_pad1d", "reflection_pad1d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 1, REFLECT);
}

WK_OP(reflection_pad2d, "reflection_pad2d", "reflection_pad2d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 2, REFLECT);
}

WK_OP(reflection_pad3d, "reflection_pad3d", "reflection_pad3d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 3, REFLECT);
}

/* Repeats the edges. */
WK_OP(replication_pad1d, "replication_pad1d", "replication_pad1d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 1, REPLICATE);
}

WK_OP(replication_pad2d, "replication_pad2d", "replication_pad2d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 2, REPLICATE);
}

WK_OP(replication_pad3d, "replication_pad3d", "replication_pad3d.out", (TENSOR, self),
      (DIMS, padding)) {
  return extend(s, self, padding, 3, REPLICATE);
}

/* `mode` is "constant", "reflect", "replicate" or "circular". Only the first takes a value. */
WK_OP(pad, "~pad", "", (TENSOR, self), (DIMS, pad), (STRING, mode, constant),
      (SCALAR, value, None)) {
  static const char *const names[] = {"reflect", "replicate", "circular"};
  if (!value.dtype) value = wk_scalar_int(0);
  if (strcmp(mode, "constant") == 0) return wk_constant_pad_nd(s, self, pad, value);
  if (!wk_scalar_equals(value, 0))
    return wk_fail(s, WK_ERROR_VALUE, "only the mode \"constant\" takes a value, got \"%s\"", mode);
  for (int i = 0; i < WK_COUNT(names); i++)
    if (strcmp(mode, names[i]) == 0) return extend(s, self, pad, pad.count / 2, (border)i);
  return wk_fail(s, WK_ERROR_VALUE,
                 "`mode` must be constant, reflect, replicate or circular, got \"%s\"", mode);
}

static wk_tensor *fold_back(wk_scope *s, wk_tensor *grad, wk_tensor *x, wk_dims pad, border how) {
  if (!check_extension(s, x, pad, pad.count / 2)) return wk_poison;
  wk_shape shape = padded_shape(s, x, pad);
  wk_check_has_sizes(s, grad, "grad_output", wk_shape_dims(&shape));
  wk_dtype dtype = grad->dtype;
  grad = wk_cast(s, grad, wk_compute_dtype(dtype));
  for (int i = 0; i < pad.count && wk_ok(s); i += 2) {
    int d = x->rank - 1 - i / 2;
    shape.sizes[d] = x->sizes[d];
    wk_tensor *sums = wk_zeros(s, wk_shape_dims(&shape), grad->dtype, grad->device);
    wk_tensor *places =
        shown_places(s, x->device, how, x->sizes[d], pad.values[i], pad.values[i + 1]);
    grad = wk_index_add_out(s, sums, sums, d, places, grad, WK_ONE);
  }
  return wk_cast(s, grad, dtype);
}

/* The gradient of `self`, from that of its padded form. */
WK_OP(reflection_pad_backward,
      "reflection_pad1d_backward reflection_pad2d_backward reflection_pad3d_backward",
      "reflection_pad1d_backward.grad_input reflection_pad2d_backward.grad_input "
      "reflection_pad3d_backward.grad_input",
      (TENSOR, grad_output), (TENSOR, self), (DIMS, padding)) {
  return fold_back(s, grad_output, self, padding, REFLECT);
}

WK_OP(replication_pad_backward,
      "replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward",
      "replication_pad1d_backward.grad_input replication_pad2d_backward.grad_input "
      "replication_pad3d_backward.grad_input",
      (TENSOR, grad_output), (TENSOR, self), (DIMS, padding)) {
  return fold_back(s, grad_output, self, padding, REPLICATE);
}
