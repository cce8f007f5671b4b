/* Convolutions by their usual names, which also take one sample with no batch dimension. A
 * `padding` that is a string is "valid", for none, or "same", which keeps the input's sizes. */
#include "ops/ops.h"

#include <string.h>

/* The arguments of wk_convolution(), over `count` dimensions. */
typedef struct layer {
  int count;
  wk_tensor *weight, *bias;
  wk_dims stride, padding, dilation;
  int64_t groups;
  bool transposed;
  wk_dims output_padding;
} layer;

static bool check_ranks(wk_scope *s, const wk_tensor *input, const layer *l) {
  if (input->rank != l->count + 1 && input->rank != l->count + 2)
    wk_fail(s, WK_ERROR_VALUE, "expected an input of %d or %d dimensions, got sizes %s",
            l->count + 1, l->count + 2, wk_show(wk_sizes(input)).text);
  return wk_check_rank(s, l->weight, "weight", l->count + 2);
}

static wk_tensor *apply(wk_scope *s, wk_tensor *input, layer l) {
  if (!check_ranks(s, input, &l)) return wk_poison;
  bool is_batched = input->rank == l.count + 2;
  wk_tensor *out = wk_convolution(s, is_batched ? input : wk_unsqueeze(s, input, 0), l.weight,
                                  l.bias, l.stride, l.padding, l.dilation, l.transposed,
                                  l.transposed ? l.output_padding : WK_DIMS(0), l.groups);
  return is_batched ? out : wk_select(s, out, 0, 0);
}

/* Where the padding is odd, the extra place comes at the end. */
static wk_tensor *apply_same(wk_scope *s, wk_tensor *input, layer l) {
  int64_t before[WK_AXES] = {0};
  int64_t extra[2 * WK_AXES] = {0};
  bool is_uneven = false;
  for (int i = 0; i < l.count && wk_ok(s); i++) {
    if (wk_entry(s, l.stride, "stride", i, l.count, 1) != 1)
      wk_fail(s, WK_ERROR_VALUE, "padding \"same\" needs a stride of 1, got %s",
              wk_show(l.stride).text);
    int64_t taps = wk_lesser(wk_greater(wk_size(l.weight, i - l.count), 1), INT32_MAX);
    int64_t total = (taps - 1) * wk_entry(s, l.dilation, "dilation", i, l.count, 1);
    before[i] = total / 2;
    extra[2 * (l.count - i) - 1] = total % 2;
    is_uneven = is_uneven || total % 2;
  }
  l.padding = (wk_dims){before, l.count};
  if (is_uneven)
    input = wk_constant_pad_nd(s, input, (wk_dims){extra, 2 * l.count}, wk_scalar_int(0));
  return apply(s, input, l);
}

static wk_tensor *apply_named(wk_scope *s, wk_tensor *input, const char *padding, layer l) {
  if (!check_ranks(s, input, &l)) return wk_poison;
  if (strcmp(padding, "same") == 0) return apply_same(s, input, l);
  if (strcmp(padding, "valid") == 0) return apply(s, input, l);
  return wk_fail(s, WK_ERROR_VALUE, "`padding` must be \"valid\" or \"same\", got \"%s\"", padding);
}

WK_OP(conv1d, "~conv1d", "", (TENSOR, input), (TENSOR, weight), (TENSOR, bias, None),
      (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, dilation, 1), (INT, groups, 1)) {
  return apply(s, input, (layer){1, weight, bias, stride, padding, dilation, groups});
}

WK_OP(conv2d, "~conv2d", "", (TENSOR, input), (TENSOR, weight), (TENSOR, bias, None),
      (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, dilation, 1), (INT, groups, 1)) {
  return apply(s, input, (layer){2, weight, bias, stride, padding, dilation, groups});
}

WK_OP(conv3d, "~conv3d", "", (TENSOR, input), (TENSOR, weight), (TENSOR, bias, None),
      (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, dilation, 1), (INT, groups, 1)) {
  return apply(s, input, (layer){3, weight, bias, stride, padding, dilation, groups});
}

WK_OP(conv1d_padding, "~conv1d.padding", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (STRING, padding, valid), (DIMS, dilation, 1),
      (INT, groups, 1)) {
  return apply_named(s, input, padding,
                     (layer){1, weight, bias, stride, WK_DIMS(0), dilation, groups});
}

WK_OP(conv2d_padding, "~conv2d.padding", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (STRING, padding, valid), (DIMS, dilation, 1),
      (INT, groups, 1)) {
  return apply_named(s, input, padding,
                     (layer){2, weight, bias, stride, WK_DIMS(0), dilation, groups});
}

WK_OP(conv3d_padding, "~conv3d.padding", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (STRING, padding, valid), (DIMS, dilation, 1),
      (INT, groups, 1)) {
  return apply_named(s, input, padding,
                     (layer){3, weight, bias, stride, WK_DIMS(0), dilation, groups});
}

WK_OP(conv_transpose1d, "~conv_transpose1d", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, output_padding, 0),
      (INT, groups, 1), (DIMS, dilation, 1)) {
  return apply(s, input,
               (layer){1, weight, bias, stride, padding, dilation, groups, true, output_padding});
}

WK_OP(conv_transpose2d, "~conv_transpose2d.input", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, output_padding, 0),
      (INT, groups, 1), (DIMS, dilation, 1)) {
  return apply(s, input,
               (layer){2, weight, bias, stride, padding, dilation, groups, true, output_padding});
}

WK_OP(conv_transpose3d, "~conv_transpose3d.input", "", (TENSOR, input), (TENSOR, weight),
      (TENSOR, bias, None), (DIMS, stride, 1), (DIMS, padding, 0), (DIMS, output_padding, 0),
      (INT, groups, 1), (DIMS, dilation, 1)) {
  return apply(s, input,
               (layer){3, weight, bias, stride, padding, dilation, groups, true, output_padding});
}
