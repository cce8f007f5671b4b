/* Flat kernels, and how much of their work an item takes. */
#include "prim/prim.h"

void wk_prim_flat(wk_scope *s, wk_flat_kernel kernel, wk_dtype dtype, int64_t count,
                  wk_tensors operands, const wk_flat_args *args) {
  if (count == 0) return;
  wk_command command = {WK_PRIM_flat, .flat = {kernel, dtype, count, .args = *args}};
  for (int i = 0; i < operands.count; i++)
    command.flat.operands[i] = wk_operand_of(operands.values[i]);
  wk_submit(s, operands.values[0]->device, &command);
}

unsigned wk_flat_written(wk_flat_kernel kernel) {
  static const int second_results[WK_FLAT_COUNT] = {[WK_FLAT_dropout] = 3,
                                                    [WK_FLAT_number_groups] = 3,
                                                    [WK_FLAT_pool] = 2,
                                                    [WK_FLAT_segments] = 4};
  return 1U | 1U << second_results[kernel];
}

int64_t wk_flat_span(const wk_device *device, wk_flat_kernel kernel) {
  if (kernel == WK_FLAT_compact) return WK_COMPACT_SPAN(device->is_host);
  if (kernel == WK_FLAT_random) return WK_RANDOM_SPAN(device->is_host);
  return WK_REPEAT_SPAN(device->is_host);
}

/* A GPU needs many items, and a CPU is better off finding each window once. */
int64_t wk_pool_span(const wk_tensor *x, int64_t inner) {
  int64_t pack = WK_POOL_PACK(false);
  if (x->device->is_host) return inner;
  return inner % pack == 0 && x->offset % pack == 0 ? pack : 1;
}

bool wk_pool_wants_channels_last(const wk_device *device, int64_t channels) {
  enum { MANY_CHANNELS = 8 }; /* on the host they share a window */
  return device->is_host && channels >= MANY_CHANNELS;
}

int64_t wk_band_span(const wk_device *device, int64_t inner) {
  return device->is_host ? inner : 1;
}
