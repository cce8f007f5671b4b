#include "workloads.h"

#include "core/device.h"

#define ONE wk_scalar_int(1)
#define WORKLOAD(name)                                                                             \
  static wk_tensor *name(wk_scope *s, wk_device *device, wk_dtype dtype, const int64_t *n)

static wk_tensor *convert(wk_scope *s, wk_tensor *x, wk_device *device, wk_dtype dtype) {
  return wk_to_copy(s, x, dtype, device, false, WK_FORMAT_NONE);
}

/* Whole numbers from 0 to `limit` less 1, so that sums are exact in any order. */
static wk_tensor *numbers(wk_scope *s, wk_device *device, wk_dtype dtype, wk_dims sizes,
                          int64_t limit) {
  wk_generator *generator = wk_generator_create(s, (uint64_t)(sizes.values[0] + limit));
  wk_tensor *x = wk_empty(s, sizes, WK_INT64, wk_device_get(s, "cpu", 0), WK_FORMAT_NONE);
  wk_random_(s, x, 0, wk_scalar_int(limit), generator);
  wk_generator_destroy(generator);
  return convert(s, x, device, dtype);
}

WORKLOAD(mapping) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5);
  return wk_tril(s, wk_add(s, x, wk_slice(s, x, 1, WK_NO_SCALAR, ONE, 1), wk_scalar_int(2)), 1);
}

WORKLOAD(summing) {
  return wk_sum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), WK_DIMS(n[2]), false,
                WK_DTYPE_NONE);
}

WORKLOAD(selecting) {
  return wk_max_dim(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 5000), n[2], false).second;
}

WORKLOAD(scanning) {
  return wk_cumsum(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3), 1, WK_DTYPE_NONE);
}

WORKLOAD(sorting) {
  return wk_sort(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 100), true, 1, n[2]).second;
}

WORKLOAD(weighing) {
  return wk_log_softmax(s, numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9), 1, false);
}

WORKLOAD(normalizing) {
  wk_tensor *weight = numbers(s, device, dtype, WK_DIMS(n[1]), 3);
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  return wk_native_layer_norm(s, x, WK_DIMS(n[1]), weight, weight, 1e-5).first;
}

WORKLOAD(indexing) {
  wk_tensor *table = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 3);
  wk_tensors rows = WK_TENSORS(numbers(s, device, WK_INT64, WK_DIMS(20), n[0]));
  wk_tensor *picked = wk_index(s, table, rows);
  table = wk_index_put(s, table, WK_TENSORS(numbers(s, device, WK_INT32, WK_DIMS(1), n[0])),
                       wk_select(s, picked, 0, 0), false, false);
  return wk_index_put(s, table, rows, picked, true, false);
}

/* m, k, n, and whether the second factor lies in columns. */
WORKLOAD(multiplying) {
  wk_tensor *a = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 2);
  wk_tensor *b = n[3] ? wk_transpose(s, numbers(s, device, dtype, WK_DIMS(n[2], n[1]), 3), 0, 1)
                      : numbers(s, device, dtype, WK_DIMS(n[1], n[2]), 3);
  return wk_addmm(s, numbers(s, device, dtype, WK_DIMS(n[2]), 4), a, b, ONE, wk_scalar_int(2));
}

/* Heads to a key head, queries, keys, depth, and the mask's dtype, with none for causal. */
WORKLOAD(attending) {
  wk_tensor *q = numbers(s, device, dtype, WK_DIMS(1, n[0], n[1], n[3]), 2);
  wk_tensor *k = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 3);
  wk_tensor *v = numbers(s, device, dtype, WK_DIMS(1, 1, n[2], n[3]), 7);
  wk_tensor *mask = n[4] ? numbers(s, device, (wk_dtype)n[4], WK_DIMS(n[1], n[2]), 2) : NULL;
  return wk_scaled_dot_product_attention(s, q, k, v, mask, 0, !mask, WK_NO_SCALAR, true);
}

WORKLOAD(drawing) {
  wk_generator *generator = wk_generator_create(s, 11);
  wk_tensor *x = wk_empty(s, WK_DIMS(n[0]), dtype, device, WK_FORMAT_NONE);
  x = n[1] ? wk_random_(s, x, -9, wk_scalar_int(n[1]), generator)
           : wk_normal_(s, x, 0, 1, generator);
  wk_generator_destroy(generator);
  return x;
}

WORKLOAD(searching) {
  wk_tensor *set = numbers(s, device, dtype, WK_DIMS(n[1]), 50);
  return wk_isin(s, numbers(s, device, dtype, WK_DIMS(n[0]), 60), set, false, false);
}

/* Stacks of products whose first factors lie in columns. */
WORKLOAD(stacking) {
  wk_tensor *a = numbers(s, device, dtype, WK_DIMS(n[0], n[2], n[1]), 5);
  wk_tensor *b = numbers(s, device, dtype, WK_DIMS(n[0], n[2], n[3]), 7);
  return wk_bmm(s, wk_transpose(s, a, 1, 2), b);
}

/* A long chain of launches. Now and then the host fills a buffer that queued work has just left. */
WORKLOAD(ordering) {
  wk_tensor *total = numbers(s, device, dtype, WK_DIMS(n[1]), 3);
  for (int64_t i = 0; i < n[0]; i++) {
    wk_frame frame = wk_frame_open(s);
    wk_tensor *step = i < n[0] - 4 ? total : numbers(s, device, dtype, WK_DIMS(n[1]), i);
    wk_add_out(s, total, step, total, wk_scalar_int(2));
    wk_frame_close(s, frame, NULL);
  }
  return total;
}

static wk_tensor *verdict(wk_scope *s, bool holds, const char *otherwise) {
  if (!holds) wk_fail(s, WK_ERROR_DEVICE, "%s", otherwise);
  return wk_tensor_number(s, wk_scalar_bool(holds));
}

WORKLOAD(faulting) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0]), 3);
  wk_index(s, x, WK_TENSORS(wk_full(s, WK_DIMS(1), wk_scalar_int(n[0]), WK_INT64, device)));
  wk_device_wait(s, device);
  bool reported = wk_scope_status(s) == WK_ERROR_INDEX;
  if (reported) wk_scope_clear(s);
  wk_device_wait(s, device);
  return verdict(s, reported, "an index out of range was not reported");
}

WORKLOAD(timing) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0]), 3);
  wk_event *before = wk_event_record(s, device);
  wk_add_out(s, x, x, x, ONE);
  wk_event *after = wk_event_record(s, device);
  double seconds = wk_event_seconds(s, before, after);
  bool reached = wk_event_is_reached(s, after);
  wk_event_destroy(before);
  wk_event_destroy(after);
  return verdict(s, reached && seconds > 0 && seconds < 600, "events gave no plausible time");
}

WORKLOAD(compiling) {
  wk_tensor *x = numbers(s, device, dtype, WK_DIMS(n[0], n[1]), 9);
  if (device->is_host) return wk_sum(s, x, WK_DIMS(1), false, WK_DTYPE_NONE);
  static const char source[] =
      "typedef struct { u32 length; } sum_args;\n"
      "KERNEL void sum_rows(ARGS(sum_args), BUFFER(1, f32, out), BUFFER(2, const f32, x)) {\n"
      "  GROUP_MEMORY f32 scratch[THREADS];\n"
      "  f32 mine = THREAD_ID < args.length ? x[GROUP_ID * args.length + THREAD_ID] : 0.0f;\n"
      "  f32 total = GROUP_SUM(mine, scratch);\n"
      "  if (THREAD_ID == 0) out[GROUP_ID] = total;\n"
      "}\n";
  wk_tensor *out = wk_empty(s, WK_DIMS(n[0]), dtype, device, WK_FORMAT_NONE);
  wk_kernel *kernel = wk_kernel_compile(s, device, source, NULL, 128);
  wk_kernel_launch(s, kernel, n[0], WK_TENSORS(out, x), WK_SCALARS(wk_scalar_int(n[1])));
  wk_kernel_destroy(kernel);
  return out;
}

/* clang-format off */
#define ROW(subject, run, dtype, ...) {#subject, #run " " #__VA_ARGS__, run, WK_##dtype, {__VA_ARGS__}}
/* clang-format on */

static const workload workloads[] = {
    ROW(map, mapping, INT8, 5, 7),
    ROW(map, mapping, BFLOAT16, 17, 1024),
    ROW(map, mapping, FLOAT16, 127, 131),
    ROW(reduce, summing, FLOAT32, 20, 5, 1),
    ROW(reduce, summing, INT16, 11, 100, 1),
    ROW(reduce, summing, FLOAT32, 1, 9001, 1),
    ROW(reduce, summing, FLOAT16, 2, 2048, 1),
    ROW(reduce, summing, COMPLEX64, 100, 40, 0),
    ROW(reduce, summing, COMPLEX128, 3, 50, 1),
    ROW(select, selecting, BFLOAT16, 9, 70, 1),
    ROW(select, selecting, INT64, 1, 9000, 1),
    ROW(select, selecting, FLOAT32, 70, 33, 0),
    ROW(scan, scanning, BOOL, 9, 10),
    ROW(scan, scanning, COMPLEX64, 9, 300),
    ROW(scan, scanning, FLOAT32, 1, 8300),
    ROW(sort, sorting, FLOAT16, 30, 37, true),
    ROW(sort, sorting, INT64, 1, 2100, false),
    ROW(softmax, weighing, FLOAT32, 9, 37),
    ROW(softmax, weighing, BFLOAT16, 2, 1032),
    ROW(norm, normalizing, FLOAT16, 9, 40),
    ROW(norm, normalizing, FLOAT32, 2, 1027),
    ROW(index, indexing, BOOL, 7, 3),
    ROW(index, indexing, BFLOAT16, 7, 16),
    ROW(index, indexing, FLOAT32, 7, 3),
    ROW(index, indexing, INT64, 7, 2),
    ROW(index, indexing, COMPLEX64, 7, 3),
    ROW(index, indexing, COMPLEX128, 7, 3),
    ROW(matmul, multiplying, BFLOAT16, 1, 72, 11, true),
    ROW(matmul, multiplying, FLOAT32, 1, 4100, 2, true),
    ROW(matmul, multiplying, INT32, 6, 37, 9, true),
    ROW(matmul, multiplying, FLOAT16, 1, 24, 520, true),
    ROW(matmul, multiplying, FLOAT16, 1, 70, 72, false),
    ROW(matmul, multiplying, COMPLEX64, 5, 33, 9, false),
    ROW(matmul, multiplying, FLOAT32, 70, 21, 30, false),
    ROW(matmul, multiplying, COMPLEX128, 33, 9, 65, true),
    ROW(matmul, multiplying, BFLOAT16, 130, 9, 260, true),
    ROW(matmul, multiplying, FLOAT16, 257, 20, 256, false),
    ROW(matmul, multiplying, COMPLEX64, 40, 8, 24, false),
    ROW(matmul, stacking, FLOAT32, 3, 33, 18, 20),
    ROW(attention, attending, FLOAT32, 1, 1, 150, 16, WK_BOOL),
    ROW(attention, attending, BFLOAT16, 4, 1, 1030, 8, WK_BFLOAT16),
    ROW(attention, attending, FLOAT16, 2, 6, 9, 5, WK_DTYPE_NONE),
    ROW(attention, attending, FLOAT64, 1, 30, 140, 4, WK_FLOAT32),
    ROW(flat, drawing, FLOAT32, 301, 0),
    ROW(flat, drawing, FLOAT64, 30, 0),
    ROW(flat, drawing, INT16, 301, 9),
    ROW(flat, searching, FLOAT32, 300, 20),
    ROW(queue, ordering, INT32, 600, 300),
    ROW(queue, faulting, INT64, 5),
    ROW(queue, timing, FLOAT32, 5000),
    ROW(user, compiling, FLOAT32, 5, 100),
};

bool workload_at(int index, workload *work) {
  if (index >= WK_COUNT(workloads)) return formula_workload_at(index - WK_COUNT(workloads), work);
  *work = workloads[index];
  return true;
}
