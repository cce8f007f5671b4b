/* The queue, and a user's kernel. */
#include "family.h"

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

const workload queue_workloads[] = {
    ROW(queue, ordering, INT32, 600, 300),
    ROW(queue, faulting, INT64, 5),
    ROW(queue, timing, FLOAT32, 5000),
    ROW(user, compiling, FLOAT32, 5, 100),
    {NULL},
};
