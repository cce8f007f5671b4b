/* The gradients of convolution, in terms of itself. */
#include "ops/format.h"

typedef struct sweep {
  int count;
  int64_t stride[WK_AXES], padding[WK_AXES], dilation[WK_AXES];
  int64_t groups;
} sweep;

static sweep sweep_of(wk_scope *s, int count, wk_dims stride, wk_dims padding, wk_dims dilation,
                      int64_t groups) {
  sweep w = {count, .groups = groups};
  for (int i = 0; i < count; i++) {
    w.stride[i] = wk_entry(s, stride, "stride", i, count, 1);
    w.padding[i] = wk_entry(s, padding, "padding", i, count, 0);
    w.dilation[i] = wk_entry(s, dilation, "dilation", i, count, 1);
  }
  return w;
}

static wk_tensor *convolve(wk_scope *s, const sweep *w, wk_tensor *x, wk_tensor *weight,
                           const int64_t *extra) {
  return wk_convolution(s, x, weight, NULL, (wk_dims){w->stride, w->count},
                        (wk_dims){w->padding, w->count}, (wk_dims){w->dilation, w->count},
                        extra != NULL, extra ? (wk_dims){extra, w->count} : WK_DIMS(0), w->groups);
}

/* `x` with the last `count` sizes of `like`, of which it has at least as much. */
static wk_tensor *cut_to(wk_scope *s, wk_tensor *x, const wk_tensor *like, int count) {
  for (int dim = -count; dim < 0; dim++)
    x = wk_narrow(s, x, dim, 0, wk_size(like, dim));
  return x;
}

/* The adjoint of a plain convolution of something like `fine`, which may have had places to spare.
 */
static wk_tensor *spread_back(wk_scope *s, const sweep *w, wk_tensor *coarse, wk_tensor *weight,
                              const wk_tensor *fine) {
  int64_t extra[WK_AXES];
  for (int i = 0; i < w->count; i++) {
    int dim = i - w->count;
    int64_t reach =
        (wk_size(coarse, dim) - 1) * w->stride[i] + (wk_size(weight, dim) - 1) * w->dilation[i];
    extra[i] = wk_greater(wk_size(fine, dim) + 2 * w->padding[i] - reach - 1, 0);
  }
  return cut_to(s, convolve(s, w, coarse, weight, extra), fine, w->count);
}

/* A convolution in which the batch and the channels change places, as do stride and dilation. */
static wk_tensor *correlate(wk_scope *s, const sweep *w, wk_tensor *fine, wk_tensor *coarse,
                            wk_tensor *weight) {
  if (wk_numel(fine) == 0 || wk_numel(coarse) == 0)
    return wk_zeros_like(s, weight, WK_DTYPE_NONE, NULL, WK_FORMAT_NONE);
  sweep turned =
      sweep_of(s, w->count, (wk_dims){w->dilation, w->count}, (wk_dims){w->padding, w->count},
               (wk_dims){w->stride, w->count}, w->groups);
  wk_tensor *x = wk_transpose(s, wk_unflatten(s, fine, 1, WK_DIMS(w->groups, -1)), 0, 2);
  wk_tensor *sums =
      convolve(s, &turned, wk_flatten(s, x, 1, 2), wk_transpose(s, coarse, 0, 1), NULL);
  return wk_copy(s, weight, wk_transpose(s, cut_to(s, sums, weight, w->count), 0, 1), false);
}

/* The gradients of input, weight and bias, each NULL unless `output_mask` asks for it. */
WK_OP3(convolution_backward, "convolution_backward", "", (TENSOR, grad_output), (TENSOR, input),
       (TENSOR, weight), (DIMS, bias_sizes, None), (DIMS, stride), (DIMS, padding),
       (DIMS, dilation), (BOOL, transposed), (DIMS, output_padding), (INT, groups),
       (DIMS, output_mask)) {
  int count = weight->rank - 2;
  if (count < 1 || count > WK_AXES || input->rank != weight->rank ||
      grad_output->rank != weight->rank || output_mask.count != 3)
    wk_fail(s, WK_ERROR_VALUE,
            "expected three flags, and sizes of one convolution, got %s, %s and %s",
            wk_show(wk_sizes(grad_output)).text, wk_show(wk_sizes(input)).text,
            wk_show(wk_sizes(weight)).text);
  if (!wk_ok(s)) return WK_FAILED3;
  sweep w = sweep_of(s, count, stride, padding, dilation, groups);
  wk_triple out = {NULL, NULL, NULL};
  if (output_mask.values[0] && transposed)
    out.first = cut_to(s, convolve(s, &w, grad_output, wk_conj(s, weight), NULL), input, count);
  else if (output_mask.values[0])
    out.first = spread_back(s, &w, grad_output, wk_conj(s, weight), input);
  if (output_mask.values[1])
    out.second = transposed ? correlate(s, &w, grad_output, wk_conj(s, input), weight)
                            : correlate(s, &w, wk_conj(s, input), grad_output, weight);
  if (output_mask.values[2])
    out.third = wk_sum(s, grad_output, (wk_dims){(int64_t[]){0, 2, 3, 4}, count + 1}, false,
                       grad_output->dtype);
  return out;
}
