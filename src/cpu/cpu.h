/* The cpu backend. Commands run at once, on the calling thread and the pool. */
#pragma once

#include "cpu/simd.h"
#include "prim/command.h"

/* The one cpu device. Opening gives its address, or NULL after a failure. */
extern wk_device wk_cpu;
wk_device *wk_cpu_open(wk_scope *s);

/* Leaves only the baseline instructions, or undoes that. No work may be running. */
void wk_cpu_set_plain(bool is_plain);

#define WK_CPU_DECLARE(name, type) void wk_cpu_##name(wk_scope *s, const type *command);
WK_PRIMITIVES(WK_CPU_DECLARE)
void wk_cpu_convey(wk_scope *s, wk_device *device, const wk_convoy *convoy);

static inline char *wk_address(wk_operand operand, int64_t offset) {
  return (char *)operand.buffer->memory + (operand.offset + offset) * wk_width(operand.dtype);
}

/* Work that is shared among threads. `cost` is roughly the elements that one item touches, and
 * decides how many threads are worth waking. Each range gets `scratch_bytes` of its own. */
typedef struct wk_job {
  void (*run)(const void *context, int64_t begin, int64_t end, char *scratch);
  const void *context;
  int64_t count, cost, scratch_bytes;
} wk_job;

void wk_cpu_run(wk_scope *s, wk_job job);
int wk_cpu_thread_count(void);

/* Room for a tile of any compute type. A few fit in the first-level cache together. */
enum { WK_TILE = 256 };
typedef struct wk_tile {
  _Alignas(64) char bytes[WK_TILE * 16];
} wk_tile;

/* Move `count` strided elements to and from an array of the compute type `compute`. */
void wk_cpu_read(void *to, wk_dtype compute, const char *from, wk_dtype dtype, int64_t stride,
                 int64_t count);
void wk_cpu_write(char *to, wk_dtype dtype, int64_t stride, const void *from, wk_dtype compute,
                  int64_t count);

/* out = formula(a, b) on arrays of `compute`; and the same with one value for all of b. */
void wk_cpu_combine(wk_formula formula, wk_dtype compute, void *out, const void *a, const void *b,
                    int64_t count);
void wk_cpu_combine_scalar(wk_formula formula, wk_dtype compute, void *values, wk_bits scalar,
                           int64_t count);

/* A whole map on the calling thread. */
void wk_cpu_map_here(const wk_map_command *map);

/* Copies a loop's second operand to its first, which has the same dtype. */
void wk_cpu_copy(wk_scope *s, const wk_loop *loop);

/* Copies elements of `width` bytes, bit for bit. */
void wk_cpu_move(char *to, int64_t to_stride, const char *from, int64_t from_stride, int64_t count,
                 int64_t width);

/* The same, where one side's elements lie at `places`. */
void wk_cpu_gather(char *to, int64_t to_stride, const char *from, const int64_t *places,
                   int64_t count, int64_t width);
void wk_cpu_scatter(char *to, const int64_t *places, const char *from, int64_t from_stride,
                    int64_t count, int64_t width);

/* A place in a loop, with each operand's distance from its own offset. */
typedef struct wk_cursor {
  const wk_loop *loop;
  int64_t index[WK_MAX_RANK];
  int64_t at[WK_MAX_OPERANDS];
} wk_cursor;

void wk_cursor_seek(wk_cursor *cursor, const wk_loop *loop, int64_t place);

/* How many of `wanted` steps stay in the innermost dimension. Advance by no more than that. */
static inline int64_t wk_cursor_run(const wk_cursor *cursor, int64_t wanted) {
  return wk_lesser(wanted, cursor->loop->sizes[0] - cursor->index[0]);
}

void wk_cursor_advance(wk_cursor *cursor, int64_t steps);

static inline char *wk_cursor_address(const wk_cursor *cursor, int operand) {
  return wk_address(cursor->loop->operands[operand], cursor->at[operand]);
}
