/* Chooses among the driver's own attention kernels and two portable ones, and splits the keys when
 * rows alone cannot fill the device. */
#include "gpu/attention.h"

#include <stdlib.h>

enum { THREADS = 128, TILE = 64, TILES_FROM = 24, QUERY_BYTES = 8192 };

int wk_heads_pack_width(const wk_attention_command *c, const wk_heads *each, int count) {
  int64_t multiples = c->depth | c->value_depth;
  for (const wk_heads *x = each; x < each + count; x++)
    multiples |= x->at.offset | x->batch | x->head | x->position;
  return wk_pack_width(c->q.at.dtype, WK_DIMS(multiples));
}

/* As many rows as there are, while their queries fit in group memory. */
static int few_rows(int64_t rows, int64_t query_bytes) {
  int64_t most = wk_lesser(wk_ceil_power(rows), QUERY_BYTES / query_bytes);
  return most >= 8 ? 8 : most >= 2 && 4 * query_bytes <= QUERY_BYTES ? 4 : 1;
}

static wk_attention_tiling portable_tiling(const wk_attention_command *c, int width) {
  int64_t rows = c->queries * c->group;
  int64_t compute_bytes = wk_width(wk_compute_dtype(c->out.at.dtype));
  wk_attention_tiling tiling = {.heads = c->group,
                                .mask_width = c->mask.at.buffer != NULL,
                                .threads = THREADS,
                                .residents = 4};
  if (rows >= TILES_FROM && compute_bytes == 4 && c->depth > 0) {
    tiling.kernel = &wk_text_attention_tiles;
    tiling.parts[0] = &wk_text_attention_slabs;
    tiling.rows = tiling.keys = TILE;
    tiling.value_depth = c->value_depth > TILE ? 2 * TILE : TILE;
    return tiling;
  }
  tiling.kernel = &wk_text_attention_rows;
  tiling.keys = THREADS;
  tiling.depth = (int)wk_greater(wk_ceil_power(c->depth), TILE);
  tiling.value_depth =
      (int)wk_lesser(wk_greater(wk_ceil_power(c->value_depth), TILE), (int64_t)THREADS * width);
  tiling.rows = few_rows(rows, tiling.depth * compute_bytes);
  return tiling;
}

/* So few rows and keys that waiting takes longer than reading. Each row then gets groups of its
 * own, although heads that share their keys read them again. */
static wk_attention_tiling step_tiling(const wk_gpu *gpu, const wk_attention_command *c,
                                       int width) {
  enum { PACKS_EACH = 8, SHALLOWEST = 32, MOST_TILES = 4 };
  int64_t rows = c->batch * c->key_heads * c->group;
  int64_t depth = wk_greater(wk_ceil_power(wk_greater(c->depth, c->value_depth)), SHALLOWEST);
  int64_t keys = (int64_t)WK_THREADS * PACKS_EACH * width / depth;
  int64_t step = llabs(c->k.position) | llabs(c->v.position) | llabs(c->mask.feature);
  bool fits = wk_compute_dtype(c->q.at.dtype) == WK_FLOAT32 && width > 1 && c->depth > 0 &&
              depth <= WK_THREADS && step <= INT32_MAX / c->keys;
  if (!fits || c->queries > 1 || c->seed.buffer ||
      rows * wk_ceil_div(c->keys, keys) > (int64_t)MOST_TILES * gpu->facts.processor_count)
    return (wk_attention_tiling){NULL};
  return (wk_attention_tiling){&wk_text_attention_keys,
                               {&wk_text_words},
                               .heads = 1,
                               .rows = 1,
                               .keys = (int)keys,
                               .depth = (int)depth,
                               .value_depth = (int)depth,
                               .mask_width = c->mask.at.buffer != NULL,
                               .threads = WK_THREADS,
                               .residents = 2};
}

/* The keys of a split. Blocks run in waves, and splitting may fill the first wave or even out the
 * last. Times are counted in keys: starting a block takes some, and merging its rows more. */
static int64_t chunk_for(const wk_attention_tiling *tiling, int64_t keys, int64_t blocks,
                         int64_t wave, bool causal) {
  enum { START = 128, MERGE = 512, MERGE_ROW = 2, MOST_WAVES = 4 };
  int64_t best = keys;
  int64_t best_time = wk_ceil_div(blocks, wave) * (keys + START);
  for (int waves = 1; waves <= (causal ? 1 : MOST_WAVES); waves++) {
    int64_t splits = wk_greater(waves * wave / blocks, 1);
    int64_t chunk = wk_round_up(wk_ceil_div(keys, splits), tiling->keys);
    int64_t time = MERGE + wk_ceil_div(blocks * splits, wave) *
                               (chunk + START + (int64_t)MERGE_ROW * tiling->rows);
    if (time >= best_time) continue;
    best = chunk;
    best_time = time;
  }
  return best;
}

static wk_attention_args arguments(wk_scope *s, const wk_attention_command *c,
                                   const wk_attention_tiling *tiling, int64_t wave) {
  int64_t sharing = c->group / tiling->heads;
  int64_t pairs = c->batch * c->key_heads * sharing;
  int64_t rows = c->queries * tiling->heads;
  int64_t keys = c->causal ? wk_lesser(c->keys, c->queries) : c->keys;
  int64_t row_blocks = wk_ceil_div(rows, tiling->rows);
  int64_t column_blocks = wk_ceil_div(c->value_depth, tiling->value_depth);
  int64_t blocks = pairs * row_blocks * column_blocks;
  int64_t chunk = chunk_for(tiling, keys, blocks, wave, c->causal);
  int64_t splits = wk_ceil_div(keys, chunk);
  int64_t head_bytes = keys * (c->depth + c->value_depth) * wk_width(c->k.at.dtype);
  /* Short blocks can only fill the gaps between long ones if a section lasts some waves. */
  int64_t section =
      wk_greater(wk_ceil_div(WK_SECTION_BYTES, head_bytes) * sharing, 2 * wave / row_blocks);
  if (wk_greater(rows, blocks) > INT32_MAX)
    wk_fail(s, WK_ERROR_UNSUPPORTED,
            "has more than %d queries to a key head, or blocks of them in all", INT32_MAX);
  return (wk_attention_args){
      .out = wk_heads_args_of(c->out),
      .q = wk_heads_args_of(c->q),
      .k = wk_heads_args_of(c->k),
      .v = wk_heads_args_of(c->v),
      .mask = wk_heads_args_of(c->mask),
      .numbers = {c->first_row, c->key_heads * c->group * c->queries, c->queries, 1},
      .scale = c->scale,
      .gain = c->gain,
      .keys = keys,
      .chunk = chunk,
      .used = wk_gpu_offset(c->used),
      .seed = c->seed.offset,
      .statistics = wk_gpu_offset(c->statistics),
      .pairs = (u32)pairs,
      .bundles = (u32)(c->key_heads * sharing),
      .group = (u32)tiling->heads,
      .sharing = (u32)sharing,
      .rows = (u32)rows,
      .depth = (u32)c->depth,
      .value_depth = (u32)c->value_depth,
      .blocks = (u32)(blocks * splits),
      .row_blocks = (u32)row_blocks,
      .column_blocks = (u32)column_blocks,
      .splits = (u32)splits,
      .section = (u32)wk_lesser(section, pairs),
      .team = (u32)wk_lesser(wk_ceil_power(wk_ceil_div(splits, 4)), 32),
      .causal = c->causal,
      .threshold = (u32)c->threshold,
  };
}

wk_variant wk_attention_variant(const wk_attention_command *c, const wk_attention_tiling *tiling) {
  wk_dtype dtype = c->out.at.dtype;
  return (wk_variant){
      .kernel = tiling->kernel,
      .parts = {&wk_text_weight_draws, &wk_text_attention_args, &wk_text_attention_common,
                tiling->parts[0], tiling->parts[1]},
      .defines = {WK_NUMBER_OF("ROWS", tiling->rows), WK_NUMBER_OF("KEYS", tiling->keys),
                  WK_NUMBER_OF("DEPTH", tiling->depth),
                  WK_NUMBER_OF("VALUE_DEPTH", tiling->value_depth),
                  WK_TAG_OF("MASK", c->mask.at.buffer ? c->mask.at.dtype : dtype),
                  WK_NUMBER_OF("MASK_WIDTH", tiling->mask_width),
                  WK_NUMBER_OF("DROPS", c->seed.buffer != NULL)},
      .dtype = dtype,
      .threads = tiling->threads,
  };
}

static void merge(wk_scope *s, wk_gpu *gpu, const wk_attention_args *args,
                  const wk_attention_command *c, wk_operand partials) {
  wk_variant variant = {&wk_text_attention_merge,
                        {&wk_text_attention_args, &wk_text_attention_common},
                        .dtype = c->out.at.dtype,
                        .threads = THREADS};
  int64_t results = (int64_t)args->pairs * args->rows * args->value_depth;
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(*args, c->out.at.buffer, partials.buffer, c->statistics.buffer),
                wk_ceil_div(results * args->team, THREADS));
}

void wk_gpu_attention(wk_scope *s, wk_gpu *gpu, const wk_attention_command *c) {
  int width = wk_heads_pack_width(c, (wk_heads[]){c->q, c->k, c->v}, 3);
  wk_attention_tiling tiling = step_tiling(gpu, c, width);
  if (!tiling.kernel && gpu->driver->attention && !gpu->device.is_plain) {
    tiling = gpu->driver->attention(gpu->context, c);
    if (tiling.kernel) wk_device_took(&gpu->device, tiling.kernel->name);
    if (tiling.kernel) width = 0;
  }
  if (!tiling.kernel) tiling = portable_tiling(c, width);
  int64_t wave = (int64_t)gpu->facts.processor_count * tiling.residents;
  wk_attention_args args = arguments(s, c, &tiling, wave);
  wk_operand partials = {0};
  if (args.splits > 1)
    partials = wk_gpu_scratch(s, gpu, wk_compute_dtype(c->out.at.dtype),
                              (int64_t)args.pairs * args.rows * args.splits * (c->value_depth + 2));

  _Alignas(WK_OWN_ARGS_ALIGNMENT) char own_args[WK_OWN_ARGS_BYTES];
  if (tiling.prepare) tiling.prepare(s, gpu->context, c, &tiling, own_args);
  wk_launch launch = WK_LAUNCH(args, c->out.at.buffer, c->q.at.buffer, c->k.at.buffer,
                               c->v.at.buffer, c->mask.at.buffer, partials.buffer, c->used.buffer,
                               c->seed.buffer, c->statistics.buffer);
  launch.group_bytes = tiling.group_bytes;
  launch.own_args = tiling.prepare ? own_args : NULL;
  wk_variant variant = wk_attention_variant(c, &tiling);
  variant.defines[7] = width ? WK_NUMBER_OF("WIDTH", width) : WK_NUMBER_OF("STAGES", tiling.stages);
  variant.defines[8] = WK_NUMBER_OF("REPORTS", c->statistics.buffer != NULL);
  wk_gpu_launch(s, gpu, &variant, launch,
                tiling.persistent ? wk_lesser(args.blocks, wave) : args.blocks);
  if (args.splits == 1) return;
  merge(s, gpu, &args, c, partials);
  wk_buffer_release(partials.buffer);
}
