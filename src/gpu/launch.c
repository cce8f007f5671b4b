/* Launching. This is the one place where work is cut to fit a grid and 32-bit offsets. */
#include "gpu/replay.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

_Static_assert((int)WK_LOOP_OPERANDS == (int)WK_MAX_OPERANDS, "a piece holds every operand");

enum { MAX_PLACES = 1 << 30 };

void wk_gpu_launch(wk_scope *s, wk_gpu *gpu, const wk_variant *variant, wk_launch launch,
                   int64_t groups) {
  if (groups > INT32_MAX)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "needs %" PRId64 " groups of threads, and a launch has at most %d", groups, INT32_MAX);
  wk_compiled *kernel = wk_ok(s) ? wk_gpu_kernel(s, gpu, variant) : NULL;
  if (!kernel) return;
  for (int i = 1; i < launch.buffer_count; i++)
    if (!launch.buffers[i]) launch.buffers[i] = launch.buffers[0];
  launch.threads = variant->threads;
  launch.groups = groups;
  launch.may_start_early = gpu->is_replaying && strstr(variant->kernel->text, "AWAIT_EARLIER();");
  gpu->driver->launch(s, gpu->context, kernel, &launch);
  s->launch_count++;
  if (gpu->memo) wk_gpu_note(s, gpu, kernel, &launch);
}

static int64_t reach_along(const wk_loop *loop, int dim) {
  int64_t stride = 0;
  for (int i = 0; i < loop->count; i++)
    stride = wk_greater(stride, llabs(loop->strides[i][dim]));
  return (loop->sizes[dim] - 1) * stride;
}

/* The dimension to halve, or -1 if the loop is small enough. */
static int dim_to_halve(const wk_loop *loop) {
  int64_t total = 0;
  int64_t longest = 0;
  int widest = 0;
  for (int d = 0; d < loop->rank; d++) {
    int64_t reach = wk_greater(reach_along(loop, d), loop->sizes[d] - 1);
    total += reach;
    if (reach > longest) widest = d;
    longest = wk_greater(longest, reach);
  }
  return total > INT32_MAX || wk_loop_numel(loop) > MAX_PLACES ? widest : -1;
}

static void describe(const wk_loop *loop, wk_loop_args *args) {
  *args = (wk_loop_args){.count = (u32)wk_loop_numel(loop), .rank = loop->rank};
  for (int i = 0; i < loop->count; i++)
    args->offsets[i] = loop->operands[i].offset;
  for (int d = 0; d < loop->rank; d++) {
    /* Granlund and Montgomery's division by multiplication, for dividends below 2^31. */
    uint64_t size = (uint64_t)loop->sizes[d];
    uint64_t power = (uint64_t)wk_ceil_power(loop->sizes[d]);
    args->sizes[d] = (u32)size;
    args->magics[d] = (u32)(((power - size) << 32) / size + 1);
    args->shifts[d] = (u32)__builtin_ctzll(power);
    for (int i = 0; i < loop->count; i++)
      args->strides[d][i] = (i32)loop->strides[i][d];
  }
}

void wk_gpu_launch_loop(wk_scope *s, wk_gpu *gpu, const wk_variant *variant, wk_launch launch,
                        const wk_loop *loop, int per_group, int64_t repeats) {
  int dim = loop->rank > WK_LOOP_RANK ? loop->rank - 1 : dim_to_halve(loop);
  if (dim < 0) {
    describe(loop, (wk_loop_args *)launch.args);
    wk_gpu_launch(s, gpu, variant, launch, wk_ceil_div(wk_loop_numel(loop), per_group) * repeats);
    return;
  }
  int64_t size = loop->sizes[dim];
  int64_t part = loop->rank > WK_LOOP_RANK ? 1 : wk_ceil_div(size, 2);
  for (int64_t start = 0; start < size && wk_ok(s); start += part) {
    wk_loop piece = *loop;
    wk_loop_narrow(&piece, dim, start, wk_lesser(part, size - start));
    if (piece.rank > WK_LOOP_RANK) piece.rank--;
    wk_gpu_launch_loop(s, gpu, variant, launch, &piece, per_group, repeats);
  }
}

int wk_pack_width(wk_dtype dtype, wk_dims multiples) {
  int64_t width = 16 / wk_width(dtype);
  for (int i = 0; i < multiples.count; i++)
    if (multiples.values[i] & (width - 1)) return 1;
  return (int)width;
}

bool wk_loop_packs(const wk_loop *loop, int operand, int width) {
  int64_t multiples = loop->operands[operand].offset;
  for (int d = 1; d < loop->rank; d++)
    multiples |= loop->strides[operand][d];
  return loop->strides[operand][0] == 1 && (multiples & (width - 1)) == 0;
}

void wk_loop_pack(wk_loop *loop, int width) {
  loop->sizes[0] /= width;
  for (int i = 0; i < loop->count; i++)
    loop->strides[i][0] *= width;
}

wk_operand wk_gpu_scratch(wk_scope *s, wk_gpu *gpu, wk_dtype dtype, int64_t count) {
  return (wk_operand){wk_buffer_create(s, &gpu->device, (size_t)(count * wk_width(dtype))), dtype,
                      0};
}
