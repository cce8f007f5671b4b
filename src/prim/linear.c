/* Products with quantized weights. */
#include "prim/prim.h"

int64_t wk_value_count(wk_encoding encoding, int64_t k) {
  return encoding == WK_INT4_WEIGHTS ? k / 2 : k;
}

int64_t wk_scale_count(wk_encoding encoding, int64_t k) {
  return encoding == WK_INT4_WEIGHTS ? k / WK_QUANTIZED_GROUP * 2 : encoding == WK_INT8_WEIGHTS;
}

static wk_flat_command decoding_of(wk_encoding encoding, int64_t n, int64_t k, wk_operand out,
                                   wk_operand values, wk_operand scales) {
  int64_t span = WK_DEQUANTIZE_SPAN(out.buffer->device->is_host);
  return (wk_flat_command){WK_FLAT_dequantize,
                           out.dtype,
                           n * k / span,
                           {out, values, scales},
                           {.dequantize = {k / span, encoding == WK_INT4_WEIGHTS}}};
}

void wk_linear_slab(const wk_linear_command *linear, int64_t first, wk_flat_command *decoding,
                    wk_matmul_command *product) {
  wk_projection part = linear->projections[0];
  int64_t k = linear->k;
  part.n = wk_lesser(linear->slab_columns, part.n - first);
  part.values.offset += first * wk_value_count(linear->encoding, k);
  part.scales.offset += first * wk_scale_count(linear->encoding, k);
  *decoding = decoding_of(linear->encoding, part.n, k, linear->slab, part.values, part.scales);

  wk_bits one = wk_bits_of(wk_scalar_int(1), linear->in.dtype);
  *product = (wk_matmul_command){
      .batch = 1,
      .m = linear->m,
      .n = part.n,
      .k = k,
      .out = wk_matrix_from(part.out, 0, 0, first),
      .a = {linear->in, .row = k, .column = 1},
      .b = {linear->slab, .row = 1, .column = k},
      .addend = wk_matrix_from((wk_matrix){part.bias, .column = 1}, 0, 0, first),
      .alpha = one,
      .beta = one,
      .allows_tf32 = linear->allows_tf32,
      .epilogue = linear->epilogue,
  };
  for (int i = 0; i < WK_MAX_INPUTS; i++)
    product->epilogue.inputs[i] = wk_matrix_from(linear->epilogue.inputs[i], 0, 0, first);
  wk_matmul_simplify(product);
}

static wk_operand in_packs(wk_scope *s, wk_tensor *x) {
  bool is_so = wk_is_contiguous(x) && wk_starts_pack(wk_operand_of(x));
  return wk_operand_of(is_so ? x : wk_prim_clone(s, x, x->dtype));
}

wk_tensor *wk_prim_dequantize(wk_scope *s, wk_quantized weights, wk_dtype dtype) {
  wk_tensor *out = wk_new(s, weights.values->device, dtype, WK_DIMS(weights.n, weights.k));
  wk_operand values = in_packs(s, weights.values);
  wk_operand scales = in_packs(s, weights.scales);
  if (!wk_ok(s) || wk_numel(out) == 0) return out;
  wk_command command = {WK_PRIM_flat, .flat = decoding_of(weights.encoding, weights.n, weights.k,
                                                          wk_operand_of(out), values, scales)};
  wk_submit(s, out->device, &command);
  return out;
}

/* A slab should stay in the last cache, and yet make a product that keeps the device busy. */
static int64_t slab_columns(const wk_device *device, int64_t n, int64_t k) {
  enum { HOST_ELEMENTS = 1 << 20, GPU_ELEMENTS = 1 << 23, UNIT = 256 };
  int64_t most = wk_greater((device->is_host ? HOST_ELEMENTS : GPU_ELEMENTS) / k, 1);
  return wk_lesser(n, wk_round_up(wk_ceil_div(n, wk_ceil_div(n, most)), UNIT));
}

wk_tensor *wk_prim_linear(wk_scope *s, wk_tensor *x, wk_quantized weights, wk_tensor *bias) {
  int64_t m = wk_size(x, 0);
  wk_tensor *out = wk_new(s, x->device, x->dtype, WK_DIMS(m, weights.n));
  if (!wk_ok(s) || wk_numel(out) == 0) return out;
  wk_command command;
  command.primitive = WK_PRIM_linear;
  command.linear = (wk_linear_command){
      .m = m,
      .k = weights.k,
      .in = in_packs(s, x),
      .encoding = weights.encoding,
      .count = 1,
      .projections = {{weights.n,
                       {wk_operand_of(out), .row = weights.n, .column = 1},
                       in_packs(s, weights.values),
                       in_packs(s, weights.scales),
                       wk_operand_of(bias ? wk_prim_packed(s, bias, x->dtype) : NULL)}},
      .allows_tf32 = x->dtype == WK_FLOAT32 && s->options & WK_TF32_MATMUL,
  };
  if (m > WK_FEW_ROWS) {
    int64_t columns = command.linear.slab_columns = slab_columns(x->device, weights.n, weights.k);
    command.linear.slab =
        wk_operand_of(wk_new(s, x->device, x->dtype, WK_DIMS(columns, weights.k)));
  }
  wk_submit(s, x->device, &command);
  return out;
}
