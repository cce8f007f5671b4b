/* Shapes the fused attention kernel, and splits the keys when rows alone cannot fill the device. */
#include "gpu/gpu.h"

#include "gpu/kernels/attention_args.h"

enum { THREADS = 128, QUERY_BYTES = 8192, SPLIT_FROM = 1024, SHORTEST_CHUNK = 2 * THREADS };

static wk_heads_args heads_args(wk_heads x) {
  return (wk_heads_args){x.at.offset, x.batch, x.head, x.position, x.feature};
}

static int pack_width(const wk_attention_command *attention) {
  wk_heads k = attention->k;
  wk_heads v = attention->v;
  return wk_pack_width(k.at.dtype,
                       WK_DIMS(attention->depth, attention->value_depth, k.at.offset, k.batch,
                               k.head, k.position, v.at.offset, v.batch, v.head, v.position));
}

/* As many rows as there are, while their queries fit in group memory. */
static int64_t block_rows(int64_t rows, int64_t query_bytes) {
  int64_t most = wk_lesser(wk_ceil_power(rows), QUERY_BYTES / query_bytes);
  return most >= 8 ? 8 : most >= 2 && 4 * query_bytes <= QUERY_BYTES ? 4 : 1;
}

static int64_t chunk_for(const wk_gpu *gpu, int64_t keys, int64_t groups) {
  if (keys < SPLIT_FROM) return keys;
  int64_t splits = wk_ceil_div(wk_gpu_capacity(gpu) / 4, groups * THREADS);
  return wk_greater(wk_round_up(wk_ceil_div(keys, splits), THREADS), SHORTEST_CHUNK);
}

void wk_gpu_attention(wk_scope *s, wk_gpu *gpu, const wk_attention_command *command) {
  wk_dtype dtype = command->out.at.dtype;
  wk_dtype mask = command->mask.at.dtype;
  int width = pack_width(command);
  int64_t depth = wk_greater(wk_ceil_power(command->depth), 64);
  int64_t rows = command->queries * command->group;
  int64_t pairs = command->batch * command->key_heads;
  int64_t each = block_rows(rows, depth * wk_width(wk_compute_dtype(dtype)));
  int64_t columns = wk_lesser(wk_ceil_power(command->value_depth / width), THREADS);
  if (rows > INT32_MAX)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "a key head can have at most %d queries", INT32_MAX);

  wk_attention_args args = {
      .out = heads_args(command->out),
      .q = heads_args(command->q),
      .k = heads_args(command->k),
      .v = heads_args(command->v),
      .mask = heads_args(command->mask),
      .scale = command->scale,
      .keys = command->keys,
      .count = pairs * rows * command->value_depth,
      .key_heads = (u32)command->key_heads,
      .group = (u32)command->group,
      .rows = (u32)rows,
      .depth = (u32)command->depth,
      .value_depth = (u32)command->value_depth,
      .row_blocks = (u32)wk_ceil_div(rows, each),
      .column_blocks = (u32)wk_ceil_div(command->value_depth, columns * width),
      .columns = (u32)columns,
      .causal = command->causal,
  };
  int64_t groups = pairs * args.row_blocks * args.column_blocks;
  args.chunk = chunk_for(gpu, command->keys, groups);
  args.splits = (u32)wk_ceil_div(command->keys, args.chunk);
  wk_operand partials = {0};
  if (args.splits > 1)
    partials = wk_gpu_scratch(s, gpu, wk_compute_dtype(dtype),
                              pairs * rows * args.splits * (command->value_depth + 2));

  wk_variant variant = {
      .kernel = &wk_text_attention,
      .parts = {&wk_text_attention_args, &wk_text_attention_common},
      .defines = {WK_NUMBER_OF("ROWS", each), WK_NUMBER_OF("WIDTH", width),
                  WK_NUMBER_OF("DEPTH", depth), WK_TAG_OF("MASK", mask ? mask : dtype),
                  WK_NUMBER_OF("HIDES", mask == WK_BOOL), WK_NUMBER_OF("ADDS", wk_is_float(mask))},
      .dtype = dtype,
      .threads = THREADS,
  };
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, command->out.at.buffer, command->q.at.buffer, command->k.at.buffer,
                          command->v.at.buffer, command->mask.at.buffer, partials.buffer),
                groups * args.splits);
  if (args.splits == 1) return;
  wk_variant merge = {&wk_text_attention_merge,
                      {&wk_text_attention_args, &wk_text_attention_common},
                      .dtype = dtype,
                      .threads = THREADS};
  wk_gpu_launch(s, gpu, &merge, WK_LAUNCH(args, command->out.at.buffer, partials.buffer),
                wk_ceil_div(args.count, THREADS));
  wk_buffer_release(partials.buffer);
}
