/* Folds, selections, softmax, normalization and pooling. */
#include "family.h"

#include "prim/prim.h"

WORKLOAD(summing) {
  return wk_sum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), WK_DIMS(n[2]), false,
                WK_DTYPE_NONE);
}

/* The sums of x * 2 + its position, along dimension n[2]. Only programs make such a command. */
WORKLOAD(summing_terms) {
  int along = (int)n[2];
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3);
  wk_tensor *out = wk_new(s, device, WK_FLOAT32, WK_DIMS(n[!along]));
  wk_terms terms = {0};
  int value = wk_term(&terms, x, WK_FLOAT32);
  int two = wk_term(&terms, wk_tensor_number(s, wk_scalar_int(2)), WK_FLOAT32);
  int position = wk_term(&terms, wk_positions(s, 0, WK_DIMS(1), (int64_t[]){1}), WK_FLOAT32);
  value = wk_apply(s, &terms, WK_F_mul, WK_FLOAT32, value, two, 0);
  terms.expression.result = (uint8_t)wk_apply(s, &terms, WK_F_add, WK_FLOAT32, value, position, 0);
  if (!wk_ok(s)) return out;

  int64_t step = wk_stride(x, along);
  int64_t stride = wk_stride(x, !along);
  wk_command command = {WK_PRIM_reduce};
  command.reduce = (wk_reduce_command){
      .loop = {.rank = 1,
               .count = WK_REDUCE_TERMS + 3,
               .operands = {{.dtype = WK_FLOAT32}, wk_operand_of(out), {NULL}, wk_operand_of(x)},
               .sizes = {n[!along]},
               .strides = {{stride}, {1}, {0}, {stride}, {0}, {1}}},
      .length = n[along],
      .step = step,
      .fold = wk_fold_of(WK_F_add, WK_FLOAT32),
      .terms = {terms.expression, {[1] = terms.constants[1]}, {step}},
  };
  wk_submit(s, device, &command);
  return out;
}

WORKLOAD(selecting) {
  return wk_max_dim(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5000), n[2], false).second;
}

WORKLOAD(weighing) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  return (n[2] ? wk_log_softmax : wk_softmax)(s, x, 1, false);
}

WORKLOAD(normalizing) {
  wk_tensor *weight = numbers(s, device, dtype, WK_DIMS(n[1]), 3);
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  return wk_native_layer_norm(s, x, WK_DIMS(n[1]), weight, weight, 1e-5).first;
}

WORKLOAD(unweighing) {
  wk_tensor *y = weighing(s, wk_device_get(s, "cpu", 0), dtype, n);
  y = wk_to_copy(s, y, dtype, device, false, WK_FORMAT_NONE);
  return (n[2] ? wk_log_softmax_backward_data : wk_softmax_backward_data)(
      s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2), y, 1, dtype);
}

/* The gradient that n[2] names. */
WORKLOAD(unnormalizing) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5);
  wk_tensor *each = numbers(s, device, WK_FLOAT32, WK_DIMS(n[0], 1), 2);
  wk_tensor *weight = numbers(s, device, WK_FLOAT32, WK_DIMS(n[1]), 3);
  wk_triple found = wk_native_layer_norm_backward(s, numbers(s, device, dtype, wk_sizes(x), 2), x,
                                                  WK_DIMS(n[1]), each, wk_sigmoid(s, each), weight,
                                                  NULL, WK_DIMS(!n[2], n[2], false));
  return n[2] ? found.second : found.first;
}

WORKLOAD(measuring) {
  return wk_linalg_vector_norm(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3),
                               wk_scalar_int(2), WK_DIMS(1), false, WK_DTYPE_NONE);
}

WORKLOAD(spreading) {
  return wk_var(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), WK_DIMS(1), ONE, false);
}

WORKLOAD(scaling) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  return wk_rms_norm(s, x, WK_DIMS(n[1]), NULL, WK_NO_SCALAR);
}

WORKLOAD(batching) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1], n[2]), 9);
  wk_tensor *each = numbers(s, device, WK_FLOAT32, WK_DIMS(n[1]), 3);
  return wk_batch_norm(s, x, each, NULL, each, each, false, 0, 0.5, false);
}

/* Of n[0] channels, which come last. With n[1] it is the average. */
WORKLOAD(pooling) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(2, 5, 6, n[0]), 50);
  x = wk_permute(s, x, WK_DIMS(0, 3, 1, 2));
  if (n[1]) return wk_adaptive_avg_pool2d(s, x, WK_DIMS(3, 4));
  return wk_max_pool2d_with_indices(s, x, WK_DIMS(3), WK_DIMS(2), WK_DIMS(1), WK_DIMS(1), true)
      .second;
}

const workload reductions_workloads[] = {
    ROW(reduce, summing, FLOAT32, 20, 5, 1),
    ROW(reduce, summing, INT16, 11, 100, 1),
    ROW(reduce, summing, FLOAT32, 1, 9001, 1),
    ROW(reduce, summing, FLOAT16, 2, 2048, 1),
    ROW(reduce, summing, COMPLEX64, 100, 40, 0),
    ROW(reduce, summing, BFLOAT16, 300, 40, 0),
    ROW(reduce, summing, COMPLEX128, 3, 50, 1),
    ROW(reduce, measuring, BFLOAT16, 3, 264),
    ROW(reduce, spreading, FLOAT32, 3, 50),
    ROW(reduce, summing_terms, BFLOAT16, 2, 9001, 1),
    ROW(reduce, summing_terms, FLOAT32, 9, 40, 0),
    ROW(select, selecting, BFLOAT16, 9, 70, 1),
    ROW(select, selecting, INT64, 1, 9000, 1),
    ROW(select, selecting, FLOAT32, 70, 33, 0),
    ROW(softmax, weighing, FLOAT32, 9, 37, 0),
    ROW(softmax, weighing, BFLOAT16, 2, 1032, 1),
    ROW(softmax, weighing, FLOAT32, 1, 2051, 1),
    ROW(softmax, unweighing, BFLOAT16, 9, 40, 0),
    ROW(softmax, unweighing, FLOAT32, 2, 2051, 1),
    ROW(norm, unnormalizing, BFLOAT16, 5, 768, 0),
    ROW(norm, unnormalizing, FLOAT32, 2, 2051, 0),
    ROW(norm, unnormalizing, FLOAT32, 70, 40, 1),
    ROW(norm, normalizing, FLOAT16, 9, 40),
    ROW(norm, normalizing, FLOAT32, 2, 2051),
    ROW(norm, scaling, BFLOAT16, 3, 768),
    ROW(norm, batching, BFLOAT16, 7, 16, 1),
    ROW(norm, batching, FLOAT32, 5, 3, 8),
    ROW(pool, pooling, BFLOAT16, 16, 0),
    ROW(pool, pooling, BFLOAT16, 8, 1),
    ROW(pool, pooling, FLOAT32, 3, 0),
    ROW(pool, pooling, FLOAT32, 3, 1),
    {NULL},
};
