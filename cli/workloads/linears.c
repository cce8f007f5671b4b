/* Products with weights, and with their neighbours fused in. No op makes the second kind, so their
 * commands are put together here as a program's passes would. */
#include "family.h"
#include "prim/prim.h"

enum { PLAIN = WK_PLAIN_WEIGHTS, INT8 = WK_INT8_WEIGHTS, INT4 = WK_INT4_WEIGHTS };
enum { NO_NORM, RMS, LAYER };

static wk_quantized weights_for(wk_scope *s, wk_device *device, wk_dtype dtype,
                                wk_encoding encoding, int64_t n, int64_t k) {
  wk_quantized weights = {encoding, n, k};
  wk_dims sizes = WK_DIMS(n, wk_value_count(encoding, k));
  if (encoding == WK_INT8_WEIGHTS) {
    weights.values = wk_sub(s, numbers(s, device, WK_INT8, sizes, 21),
                            numbers(s, device, WK_INT8, sizes, 7), ONE);
    weights.scales = numbers(s, device, WK_FLOAT32, WK_DIMS(n), 3);
  } else if (encoding == WK_INT4_WEIGHTS) {
    weights.values = numbers(s, device, WK_UINT8, sizes, 256);
    weights.scales = numbers(s, device, WK_BFLOAT16, WK_DIMS(n, k / WK_QUANTIZED_GROUP, 2), 3);
  } else {
    weights.values = numbers(s, device, dtype, sizes, 3);
  }
  return weights;
}

/* m, k, n and the encoding. */
WORKLOAD(decoding) {
  wk_quantized weights = weights_for(s, device, dtype, (wk_encoding)n[3], n[2], n[1]);
  return wk_quantized_linear(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2), weights.values,
                             weights.scales, numbers(s, device, dtype, WK_DIMS(n[2]), 4), 1);
}

static wk_matrix rows_of(const wk_tensor *x) {
  return (wk_matrix){wk_operand_of(x), 0, wk_stride(x, 0), 1};
}

/* The greater of the first and the last product, plus the others. */
static wk_epilogue epilogue_for(int products, wk_matrix others) {
  uint8_t dtype = (uint8_t)others.at.dtype;
  wk_epilogue epilogue = {{.input_count = (uint8_t)(products + 1),
                           .node_count = 2,
                           .result = WK_MAX_INPUTS + 1,
                           .nodes = {{WK_F_maximum, dtype, {0, (uint8_t)(products - 1)}},
                                     {WK_F_add, dtype, {WK_MAX_INPUTS, (uint8_t)products}}}}};
  for (int i = 0; i <= products; i++)
    epilogue.expression.inputs[i] =
        (struct wk_input){i < products ? WK_SOURCE_GIVEN : WK_SOURCE_MEMORY, dtype};
  epilogue.inputs[products] = others;
  return epilogue;
}

/* m, k, n, the encoding, the number of projections, the norm, and whether there is an epilogue. */
WORKLOAD(joining) {
  int count = (int)n[4];
  wk_tensor *out = numbers(s, device, dtype, WK_DIMS(n[0], n[6] ? n[2] : count * n[2]), 9);
  wk_command command = {WK_PRIM_linear,
                        .linear = {n[0], n[1],
                                   wk_operand_of(numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2)),
                                   (wk_encoding)n[3], count}};
  wk_linear_command *linear = &command.linear;
  for (int i = 0; i < count; i++) {
    wk_quantized weights = weights_for(s, device, dtype, linear->encoding, n[2] + i, n[1]);
    wk_tensor *bias = i == 1 ? numbers(s, device, dtype, WK_DIMS(n[2]), 4) : NULL;
    linear->projections[i] = (wk_projection){
        n[2], wk_matrix_from(rows_of(out), 0, 0, n[6] ? 0 : i * n[2]),
        wk_operand_of(weights.values), wk_operand_of(weights.scales), wk_operand_of(bias)};
  }
  if (n[5])
    linear->prologue = (struct wk_prologue){
        true, n[5] == LAYER, dtype, wk_operand_of(numbers(s, device, dtype, WK_DIMS(n[1]), 3)),
        wk_operand_of(n[5] == LAYER ? numbers(s, device, dtype, WK_DIMS(n[1]), 5) : NULL)};
  if (n[6]) linear->epilogue = epilogue_for(count, rows_of(wk_neg(s, out)));
  wk_submit(s, device, &command);
  return out;
}

/* k, half a head, the encoding and the index. Of two heads for each of three projections, the last
 * skip the epilogue, and all but the first go to a cache of three places. */
WORKLOAD(caching) {
  const int64_t half = n[1];
  wk_tensor *out = numbers(s, device, dtype, WK_DIMS(WK_MAX_JOINED, 2, 3, 2 * half), 9);
  wk_tensor *index = wk_full(s, WK_DIMS(1), wk_scalar_int(n[3]), WK_INT64, device);
  wk_matrix others = {wk_operand_of(wk_neg(s, out)), 0, half, 1};
  wk_command command = {
      WK_PRIM_linear,
      .linear = {1, n[0], wk_operand_of(numbers(s, device, dtype, WK_DIMS(n[0]), 2)),
                 (wk_encoding)n[2], WK_MAX_JOINED, .epilogue = epilogue_for(2, others),
                 .heads = {half, wk_operand_of(index), -3, 3, WK_ERROR_INDEX, "caching"}}};
  for (int i = 0; i < WK_MAX_JOINED; i++) {
    wk_quantized weights = weights_for(s, device, dtype, (wk_encoding)n[2], 4 * half + i, n[0]);
    command.linear.projections[i] =
        (wk_projection){4 * half,
                        {wk_operand_of(wk_select(s, out, 0, i)), 6 * half, half, 1},
                        wk_operand_of(weights.values),
                        wk_operand_of(weights.scales),
                        .skips_epilogue = i == 2,
                        .index_stride = i ? 2 * half : 0};
  }
  wk_submit(s, device, &command);
  return out;
}

/* m, k and n of an ordinary product with an epilogue. */
WORKLOAD(ending) {
  wk_tensor *out = numbers(s, device, dtype, WK_DIMS(n[0], n[2]), 9);
  wk_bits one = wk_bits_of(ONE, dtype);
  wk_command command = {WK_PRIM_matmul,
                        .matmul = {1, n[0], n[2], n[1], rows_of(out),
                                   rows_of(numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2)),
                                   rows_of(numbers(s, device, dtype, WK_DIMS(n[1], n[2]), 3)),
                                   .alpha = one, .beta = one,
                                   .epilogue = epilogue_for(1, rows_of(wk_neg(s, out)))}};
  wk_submit(s, device, &command);
  return out;
}

const workload linears_workloads[] = {
    ROW(linear, decoding, FLOAT32, 1, 96, 37, INT4),
    ROW(linear, decoding, FLOAT16, 6, 2080, 9, INT8),
    ROW(linear, decoding, FLOAT32, 17, 64, 5, INT4),
    ROW(linear, decoding, FLOAT32, 17, 32, 3, INT8),
    ROW(linear, joining, BFLOAT16, 1, 2056, 7, PLAIN, 3, RMS, false),
    ROW(linear, joining, BFLOAT16, 1, 16416, 5, INT4, 2, RMS, true),
    ROW(linear, joining, FLOAT16, 2, 40, 19, PLAIN, 1, LAYER, true),
    ROW(linear, caching, BFLOAT16, 2048, 12, PLAIN, 2),
    ROW(linear, caching, FLOAT32, 64, 4, INT8, -2),
    ROW(linear, ending, FLOAT32, 70, 21, 30),
    ROW(linear, ending, BFLOAT16, 1, 21, 40),
    {NULL},
};
