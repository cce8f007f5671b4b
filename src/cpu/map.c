/* Maps. */
#include "cpu/evaluator.h"

/* One tile, which may gather many short runs. */
static void run_tile(wk_evaluator *e, wk_cursor *cursor, int64_t count) {
  const wk_loop *loop = cursor->loop;
  wk_dtype dtype = loop->operands[0].dtype;
  char *outs[WK_TILE];
  int64_t runs[WK_TILE];
  int run_count = 0;
  for (int64_t filled = 0; filled < count; filled += runs[run_count++]) {
    int64_t run = runs[run_count] = wk_cursor_run(cursor, count - filled);
    outs[run_count] = wk_cursor_address(cursor, 0);
    for (int i = 1; i < loop->count; i++)
      wk_evaluator_read(e, i - 1, loop->operands[i], cursor->at[i], loop->strides[i][0],
                        (wk_stretch){filled, run, run == count});
    wk_cursor_advance(cursor, run);
  }

  bool is_tile = run_count == 1 && loop->strides[0][0] == 1 && dtype == wk_compute_dtype(dtype);
  const char *results = wk_evaluate(e, count, dtype, is_tile ? outs[0] : NULL);
  if (is_tile && results == outs[0]) return;
  for (int i = 0; i < run_count; i++) {
    wk_cpu_simd->stored[dtype]->store(outs[i], loop->strides[0][0], results, runs[i]);
    results += runs[i] * wk_width(wk_compute_dtype(dtype));
  }
}

static void run_map(const void *context, int64_t begin, int64_t end, char *scratch) {
  (void)scratch;
  const wk_map_command *map = context;
  wk_evaluator e;
  wk_evaluator_start(&e, &map->expression, map->constants, end - begin);

  wk_cursor cursor;
  wk_cursor_seek(&cursor, &map->loop, begin);
  bool long_runs = map->loop.sizes[0] >= WK_TILE;
  while (begin < end) {
    int64_t count = wk_lesser(WK_TILE, end - begin);
    if (long_runs) count = wk_cursor_run(&cursor, count);
    run_tile(&e, &cursor, count);
    begin += count;
  }
}

void wk_cpu_map_here(const wk_map_command *map) {
  run_map(map, 0, wk_loop_numel(&map->loop), NULL);
}

void wk_cpu_map(wk_scope *s, const wk_map_command *command) {
  if (wk_map_is_copy(command))
    wk_cpu_copy(s, &command->loop);
  else
    wk_cpu_run(s, (wk_job){run_map, command, wk_loop_numel(&command->loop), .cost = 1});
}
