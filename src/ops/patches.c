/* Moving between the places of an image and its channels. */
#include "ops/format.h"

static wk_tensor *shuffle(wk_scope *s, wk_tensor *x, int64_t factor, bool spreads) {
  int64_t area = factor > 0 && factor < INT32_MAX ? factor * factor : 0;
  if (x->rank < 3 || !area ||
      (spreads ? wk_size(x, -3) % area : wk_size(x, -2) % factor || wk_size(x, -1) % factor))
    return wk_fail(s, WK_ERROR_VALUE, "a factor of %" PRId64 " does not suit sizes %s", factor,
                   wk_show(wk_sizes(x)).text);
  int64_t channels = wk_size(x, -3) / (spreads ? area : 1);
  int64_t rows = wk_size(x, -2) / (spreads ? 1 : factor);
  int64_t columns = wk_size(x, -1) / (spreads ? 1 : factor);
  wk_shape shape = wk_shape_of(x);
  shape.sizes[x->rank - 3] = channels * (spreads ? 1 : area);
  shape.sizes[x->rank - 2] = rows * (spreads ? factor : 1);
  shape.sizes[x->rank - 1] = columns * (spreads ? factor : 1);
  wk_tensor *out =
      wk_new_in_format(s, x->device, x->dtype, wk_shape_dims(&shape), wk_suggested_format(x));

  /* Both as [..., channels, rows, factor, columns, factor]. */
  wk_tensor *wide = wk_unflatten(s, spreads ? out : x, -1, WK_DIMS(columns, factor));
  wide = wk_unflatten(s, wide, -3, WK_DIMS(rows, factor));
  wk_tensor *deep = wk_unflatten(s, spreads ? x : out, -3, WK_DIMS(channels, factor, factor));
  deep = wk_movedim(s, deep, WK_DIMS(-4, -3), WK_DIMS(-3, -1));
  wk_prim_copy(s, spreads ? wide : deep, spreads ? deep : wide);
  return out;
}

/* Spreads each group of factor * factor channels over as many places. */
WK_OP(pixel_shuffle, "~pixel_shuffle", "", (TENSOR, self), (INT, upscale_factor)) {
  return shuffle(s, self, upscale_factor, true);
}

/* The inverse of that. */
WK_OP(pixel_unshuffle, "~pixel_unshuffle", "", (TENSOR, self), (INT, downscale_factor)) {
  return shuffle(s, self, downscale_factor, false);
}

/* Deals the channels of [batch, channels, ...] out from `groups` equal piles. */
WK_OP(channel_shuffle, "channel_shuffle", "", (TENSOR, self), (INT, groups)) {
  if (self->rank < 3 || groups < 1 || self->sizes[1] % groups != 0)
    return wk_fail(s, WK_ERROR_VALUE,
                   "expected images whose channels divide into %" PRId64 " groups, got sizes %s",
                   groups, wk_show(wk_sizes(self)).text);
  int64_t pile = self->sizes[1] / groups;
  wk_tensor *out =
      wk_new_in_format(s, self->device, self->dtype, wk_sizes(self), wk_suggested_format(self));
  wk_prim_copy(s, wk_unflatten(s, out, 1, WK_DIMS(pile, groups)),
               wk_transpose(s, wk_unflatten(s, self, 1, WK_DIMS(groups, pile)), 1, 2));
  return out;
}

typedef struct windows {
  int64_t taps[2], dilation[2], padding[2], stride[2], counts[2];
} windows;

static windows windows_over(wk_scope *s, wk_dims sizes, wk_dims kernel_size, wk_dims dilation,
                            wk_dims padding, wk_dims stride) {
  windows w;
  for (int i = 0; i < 2; i++) {
    w.taps[i] = wk_entry(s, kernel_size, "kernel_size", i, 2, 1);
    w.dilation[i] = wk_entry(s, dilation, "dilation", i, 2, 1);
    w.padding[i] = wk_entry(s, padding, "padding", i, 2, 0);
    w.stride[i] = wk_entry(s, stride, "stride", i, 2, 1);
    int64_t room = sizes.values[i] + 2 * w.padding[i] - (w.taps[i] - 1) * w.dilation[i] - 1;
    if (room < 0) wk_fail(s, WK_ERROR_VALUE, "no window fits in sizes %s", wk_show(sizes).text);
    w.counts[i] = room / w.stride[i] + 1;
  }
  return w;
}

/* A padded image as [..., channels, tap row, tap column, row, column]. */
static wk_tensor *as_windows(wk_scope *s, wk_tensor *image, const windows *w) {
  for (int i = 0; i < 2; i++) {
    image = wk_unfold(s, image, -2, (w->taps[i] - 1) * w->dilation[i] + 1, w->stride[i]);
    image = wk_slice(s, image, -1, WK_NO_SCALAR, WK_NO_SCALAR, w->dilation[i]);
  }
  return wk_movedim(s, image, WK_DIMS(-2, -1), WK_DIMS(-4, -3));
}

/* Every window of [batch, channels, height, width], as a column of [batch, channels * taps,
 * windows]. The batch may be left out. */
WK_OP(im2col, "im2col", "im2col.out", (TENSOR, self), (DIMS, kernel_size), (DIMS, dilation),
      (DIMS, padding), (DIMS, stride)) {
  if (self->rank != 3 && !wk_check_rank(s, self, "self", 4)) return wk_poison;
  windows w = windows_over(s, (wk_dims){self->sizes + self->rank - 2, 2}, kernel_size, dilation,
                           padding, stride);
  wk_dims border = WK_DIMS(w.padding[1], w.padding[1], w.padding[0], w.padding[0]);
  wk_tensor *all = as_windows(s, wk_constant_pad_nd(s, self, border, wk_scalar_int(0)), &w);
  return wk_flatten(s, wk_flatten(s, wk_prim_clone(s, all, all->dtype), -2, -1), -4, -2);
}

/* Puts such columns back into an image, and adds them where they overlap. */
WK_OP(col2im, "col2im", "col2im.out", (TENSOR, self), (DIMS, output_size), (DIMS, kernel_size),
      (DIMS, dilation), (DIMS, padding), (DIMS, stride)) {
  if (self->rank != 2 && !wk_check_rank(s, self, "self", 3)) return wk_poison;
  int64_t height = wk_entry(s, output_size, "output_size", 0, 2, 0);
  int64_t width = wk_entry(s, output_size, "output_size", 1, 2, 0);
  windows w = windows_over(s, WK_DIMS(height, width), kernel_size, dilation, padding, stride);
  wk_tensor *columns = wk_unflatten(
      s, self, -2, WK_DIMS(wk_size(self, -2) / (w.taps[0] * w.taps[1]), w.taps[0], w.taps[1]));
  columns = wk_unflatten(s, columns, -1, (wk_dims){w.counts, 2});
  if (!wk_ok(s)) return wk_poison;
  wk_shape shape = wk_shape_of(columns);
  shape.rank -= 4;
  wk_shape_push(s, &shape, height + 2 * w.padding[0]);
  wk_shape_push(s, &shape, width + 2 * w.padding[1]);
  wk_tensor *image =
      wk_zeros(s, wk_shape_dims(&shape), wk_compute_dtype(self->dtype), self->device);
  wk_tensor *all = as_windows(s, image, &w);
  for (int64_t tap = 0; tap < w.taps[0] * w.taps[1] && wk_ok(s); tap++) {
    wk_frame frame = wk_frame_open(s);
    wk_tensor *sums = wk_select(s, wk_select(s, all, -4, tap / w.taps[1]), -3, tap % w.taps[1]);
    wk_tensor *part = wk_select(s, wk_select(s, columns, -4, tap / w.taps[1]), -3, tap % w.taps[1]);
    wk_add_out(s, sums, sums, part, WK_ONE);
    wk_frame_close(s, frame, NULL);
  }
  image = wk_narrow(s, wk_narrow(s, image, -2, w.padding[0], height), -1, w.padding[1], width);
  return wk_prim_packed(s, image, self->dtype);
}

/* The gradient of a tensor of `input_sizes`, from that of its wk_unfold(). */
WK_OP(unfold_backward, "unfold_backward", "", (TENSOR, grad_in), (DIMS, input_sizes), (INT, dim),
      (INT, size), (INT, step)) {
  wk_tensor *sums = wk_zeros(s, input_sizes, wk_compute_dtype(grad_in->dtype), grad_in->device);
  wk_tensor *all = wk_unfold(s, sums, dim, size, step);
  wk_check_has_sizes(s, grad_in, "grad_in", wk_sizes(all));

  /* The same `step` places of all the windows never overlap. */
  for (int64_t first = 0; first < size && wk_ok(s); first += step) {
    wk_frame frame = wk_frame_open(s);
    int64_t length = wk_lesser(step, size - first);
    wk_tensor *part = wk_narrow(s, all, -1, first, length);
    wk_add_out(s, part, part, wk_narrow(s, grad_in, -1, first, length), WK_ONE);
    wk_frame_close(s, frame, NULL);
  }
  return wk_cast(s, sums, grad_in->dtype);
}
