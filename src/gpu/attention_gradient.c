/* The gradients of attention, in three launches: notes on the queries, their gradients, and those
 * of the keys and values. Scores are found twice, so that no sum needs atomics or an order. */
#include "gpu/attention.h"

#define ALIGNED(bytes)
#include "gpu/kernels/attention_gradient_args.h"

enum { THREADS = 128, TILE = 64, NOTE_TEAM = 8, MAX_LINES = 1 << 30 };

static void take_notes(wk_scope *s, wk_gpu *gpu, const wk_attention_gradient_command *c,
                       wk_operand notes, int64_t rows) {
  const wk_attention_command *a = &c->forward;
  wk_attention_notes_args args = {.out = wk_heads_args_of(a->out),
                                  .of_out = wk_heads_args_of(c->of_out),
                                  .gain = a->gain,
                                  .rows = rows,
                                  .heads = a->key_heads * a->group,
                                  .queries = a->queries,
                                  .value_depth = a->value_depth,
                                  .statistics = a->statistics.offset,
                                  .seed = wk_gpu_offset(a->seed)};
  int width = wk_heads_pack_width(a, (wk_heads[]){a->out, c->of_out}, 2);
  wk_variant variant = {&wk_text_attention_notes,
                        {&wk_text_weight_draws, &wk_text_attention_args, &wk_text_attention_common,
                         &wk_text_attention_gradient_args},
                        {WK_NUMBER_OF("TEAM", NOTE_TEAM), WK_NUMBER_OF("WIDTH", width)},
                        .dtype = a->out.at.dtype,
                        .threads = WK_THREADS};
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, notes.buffer, a->out.at.buffer, c->of_out.at.buffer,
                          a->statistics.buffer, a->seed.buffer),
                wk_ceil_div(rows, WK_THREADS / NOTE_TEAM));
}

static wk_variant variant_for(wk_gpu *gpu, const wk_attention_gradient_command *c, bool of_keys,
                              wk_attention_tiling *tiling) {
  const wk_attention_command *a = &c->forward;
  *tiling = (wk_attention_tiling){NULL};
  if (gpu->driver->attention_gradient && !gpu->device.is_plain)
    *tiling = gpu->driver->attention_gradient(gpu->context, c, of_keys);
  wk_define own = WK_NUMBER_OF("RESIDENTS", tiling->residents);
  if (tiling->kernel) {
    wk_device_took(&gpu->device, tiling->kernel->name);
  } else {
    *tiling = (wk_attention_tiling){&wk_text_attention_gradient_tiles,
                                    {&wk_text_attention_slabs},
                                    .rows = TILE,
                                    .keys = TILE,
                                    .value_depth = TILE,
                                    .mask_width = a->mask.at.buffer != NULL,
                                    .threads = THREADS};
    own =
        WK_NUMBER_OF("WIDTH", wk_heads_pack_width(a, (wk_heads[]){a->q, a->k, a->v, c->of_out}, 4));
  }
  wk_variant variant = wk_attention_variant(a, tiling);
  variant.parts[5] = &wk_text_attention_gradient_args;
  variant.parts[6] = &wk_text_attention_gradient_common;
  variant.defines[7] = own;
  variant.defines[8] = WK_NUMBER_OF("OF_KEYS", of_keys);
  return variant;
}

static void launch_side(wk_scope *s, wk_gpu *gpu, const wk_attention_gradient_command *c,
                        wk_operand notes, bool of_keys) {
  const wk_attention_command *a = &c->forward;
  wk_attention_tiling tiling;
  wk_variant variant = variant_for(gpu, c, of_keys, &tiling);
  const wk_heads sides[2][2] = {{a->q, c->of_out}, {a->k, a->v}};
  const wk_heads *own = sides[of_keys];
  const wk_heads *other = sides[!of_keys];
  const wk_heads out[] = {of_keys ? c->of_k : c->of_q, of_keys ? c->of_v : c->of_q};
  int64_t heads = a->key_heads * (of_keys ? 1 : a->group);
  int64_t pairs = a->batch * heads;
  int64_t lines = of_keys ? a->keys : a->queries;
  int64_t other_lines = of_keys ? a->queries : a->keys;
  int64_t line_blocks = wk_ceil_div(lines, tiling.rows);
  int64_t columns = of_keys ? wk_greater(a->depth, a->value_depth) : a->depth;
  int64_t column_blocks = wk_ceil_div(columns, tiling.value_depth);
  int64_t other_bytes = a->batch * a->key_heads * (of_keys ? a->group : 1) * other_lines *
                        (a->depth + a->value_depth) * wk_width(a->q.at.dtype);
  wk_attention_gradient_args args = {
      .own = {wk_heads_args_of(own[0]), wk_heads_args_of(own[1])},
      .other = {wk_heads_args_of(other[0]), wk_heads_args_of(other[1])},
      .out = {wk_heads_args_of(out[0]), wk_heads_args_of(out[1])},
      .mask = wk_heads_args_of(a->mask),
      .scale = a->scale,
      .gain = a->gain,
      .heads = (u32)heads,
      .pairs = (u32)pairs,
      .group = (u32)a->group,
      .lines = (u32)lines,
      .other_lines = (u32)other_lines,
      .depth = (u32)a->depth,
      .value_depth = (u32)a->value_depth,
      .line_blocks = (u32)line_blocks,
      .column_blocks = (u32)column_blocks,
      .section = (u32)wk_ceil_div(pairs, wk_ceil_div(other_bytes, WK_SECTION_BYTES)),
      .threshold = (u32)a->threshold,
      .causal = a->causal,
  };
  wk_gpu_launch(s, gpu, &variant,
                WK_LAUNCH(args, out[0].at.buffer, out[1].at.buffer, own[0].at.buffer,
                          own[1].at.buffer, other[0].at.buffer, other[1].at.buffer,
                          a->mask.at.buffer, notes.buffer),
                pairs * line_blocks * column_blocks);
}

void wk_gpu_attention_gradient(wk_scope *s, wk_gpu *gpu,
                               const wk_attention_gradient_command *command) {
  const wk_attention_command *a = &command->forward;
  if (wk_greater(a->queries, a->keys) > MAX_LINES)
    wk_fail(s, WK_ERROR_UNSUPPORTED, "has more than %d queries or keys", MAX_LINES);
  int64_t rows = a->batch * a->key_heads * a->group * a->queries;
  wk_operand notes = wk_gpu_scratch(s, gpu, WK_UINT8, rows * (int64_t)sizeof(wk_attention_note));
  take_notes(s, gpu, command, notes, rows);
  launch_side(s, gpu, command, notes, false);
  launch_side(s, gpu, command, notes, true);
  wk_buffer_release(notes.buffer);
}
