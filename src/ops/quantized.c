/* Layers with quantized weights, which docs/quantization.md lays out. `values` are int8, or uint8
 * with two 4-bit codes in each. `version` is that of the layout, and must be 1. */
#include "ops/ops.h"

enum { LAYOUT_VERSION = 1 };

static void check_version(wk_scope *s, int64_t version) {
  if (version > LAYOUT_VERSION)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "the weights are quantized in layout version %" PRId64
            ", and this wick reads version %d: upgrade wick, or quantize the model with this one",
            version, LAYOUT_VERSION);
  if (version < 1)
    wk_fail(s, WK_ERROR_VALUE, "expected a layout version of at least 1, got %" PRId64, version);
}

/* The stored form of weights that have `columns` in each row, for computing in `dtype`. */
static wk_quantized weights_of(wk_scope *s, wk_tensor *values, wk_tensor *scales, int64_t columns,
                               wk_dtype dtype, int64_t version) {
  check_version(s, version);
  if (!wk_is_dtype(dtype) || wk_compute_dtype(dtype) != WK_FLOAT32)
    wk_fail(s, WK_ERROR_TYPE, "expected to compute in float32, float16 or bfloat16, got %s",
            wk_dtype_name(dtype));
  if (values->dtype != WK_INT8 && values->dtype != WK_UINT8)
    wk_fail(s, WK_ERROR_TYPE, "expected `values` to be int8 or uint8, got %s",
            wk_dtype_name(values->dtype));
  int64_t n = wk_size(values, 0);
  if (columns < 1 || wk_greater(columns, n) > INT32_MAX / 2)
    wk_fail(s, WK_ERROR_VALUE, "expected from 1 to 2^30 columns and at most 2^30 rows, got %s",
            wk_show(WK_DIMS(n, columns)).text);
  if (!wk_ok(s)) return (wk_quantized){0};

  bool is_int4 = values->dtype == WK_UINT8;
  wk_quantized weights = {is_int4 ? WK_INT4_WEIGHTS : WK_INT8_WEIGHTS, n,
                          wk_round_up(columns, WK_QUANTIZED_GROUP), values, scales};
  wk_check_has_sizes(s, values, "values", WK_DIMS(n, wk_value_count(weights.encoding, weights.k)));
  wk_check_has_sizes(s, scales, "scales",
                     is_int4 ? WK_DIMS(n, weights.k / WK_QUANTIZED_GROUP, 2) : WK_DIMS(n));
  wk_check_dtype(s, scales, "scales", is_int4 ? WK_BFLOAT16 : WK_FLOAT32);
  return weights;
}

static wk_tensor *with_zeros_up_to(wk_scope *s, wk_tensor *x, int64_t columns) {
  int64_t given = wk_size(x, 1);
  if (given == columns) return x;
  wk_tensor *padded = wk_new(s, x->device, x->dtype, WK_DIMS(wk_size(x, 0), columns));
  wk_prim_copy(s, wk_narrowed(s, padded, 1, 0, given), x);
  wk_prim_copy(s, wk_narrowed(s, padded, 1, given, columns - given), wk_int(s, 0));
  return padded;
}

/* input @ weights^T + bias, for an input of [..., k]. */
WK_OP(quantized_linear, "wick::quantized_linear", "", (TENSOR, input), (TENSOR, values),
      (TENSOR, scales), (TENSOR, bias, None), (INT, version)) {
  int64_t k = input->rank ? wk_size(input, -1) : 0;
  wk_quantized weights = weights_of(s, values, scales, k, input->dtype, version);
  if (bias) {
    wk_check_has_sizes(s, bias, "bias", WK_DIMS(weights.n));
    wk_check_dtype(s, bias, "bias", input->dtype);
  }
  if (!wk_ok(s) || k == 0) return wk_poison;
  wk_tensor *x = wk_reshape(s, input, WK_DIMS(wk_numel(input) / k, k));
  wk_tensor *out = wk_prim_linear(s, with_zeros_up_to(s, x, weights.k), weights, bias);
  wk_shape shape = wk_shape_of(input);
  shape.sizes[shape.rank - 1] = weights.n;
  return wk_view(s, out, wk_shape_dims(&shape));
}

/* The rows that the indices name, of `columns` elements of `dtype`. */
WK_OP(quantized_embedding, "wick::quantized_embedding", "", (TENSOR, indices), (TENSOR, values),
      (TENSOR, scales), (INT, columns), (DTYPE, dtype), (INT, version)) {
  wk_quantized rows = weights_of(s, values, scales, columns, dtype, version);
  if (!wk_ok(s)) return wk_poison;
  wk_tensor *picks = wk_reshape(s, indices, WK_DIMS(wk_numel(indices)));
  rows.n = wk_numel(indices);
  rows.values = wk_index_select(s, values, 0, picks);
  rows.scales = wk_index_select(s, scales, 0, picks);
  wk_tensor *out = wk_narrowed(s, wk_prim_dequantize(s, rows, dtype), 1, 0, columns);
  wk_shape shape = wk_shape_of(indices);
  wk_shape_push(s, &shape, columns);
  return wk_view(s, wk_prim_packed(s, out, dtype), wk_shape_dims(&shape));
}
