/* Chooses and shapes the tensor-core kernels for attention. */
#include "drivers/cuda/cuda.h"

#include "kernel_texts.h"

#include <string.h>

enum { AMPERE = 80, HOPPER = 90, MAX_DEPTH = 256, MAX_LENGTH = 1 << 30, ELEMENT_BYTES = 2 };
enum { WARP_ROWS = 16, WARPGROUP = 128, WARPGROUP_ROWS = 64, PANEL = 64 };

/* As in kernels/attention_wgmma.h. */
typedef struct hopper_args {
  wk_tensor_map q, k, v;
  uintptr_t tickets;
} hopper_args;
_Static_assert(sizeof(hopper_args) <= WK_OWN_ARGS_BYTES, "the backend has room for these");

static int64_t widest(const wk_attention_command *c) {
  return wk_greater(c->depth, c->value_depth);
}

static bool is_aligned(wk_heads x) {
  return (x.at.offset | x.batch | x.head | x.position) * ELEMENT_BYTES % 16 == 0;
}

/* The kernels find a row's peak before they scale it, so the scale must keep the order. */
static bool suits_tensor_cores(const wk_attention_command *c) {
  float scale = 0;
  memcpy(&scale, &c->scale, sizeof scale);
  return wk_width(c->q.at.dtype) == ELEMENT_BYTES && scale > 0 && c->keys <= MAX_LENGTH &&
         c->depth > 0 && (c->depth | c->value_depth) % 8 == 0 && widest(c) <= MAX_DEPTH &&
         is_aligned(c->out) && is_aligned(c->q) && is_aligned(c->k) && is_aligned(c->v);
}

/* The copy engine steps forward, and cannot repeat a line within a box. */
static bool suits_copy_engine(wk_heads x, int64_t heads, int64_t positions) {
  return (x.batch | x.head | x.position) >= 0 && (x.head || heads == 1) &&
         (x.position || positions == 1);
}

/* A box of queries is whole positions, so its heads must divide a tile's rows. */
static int64_t bundled_heads(const wk_attention_command *c) {
  return wk_lesser(c->group & -c->group, WARPGROUP_ROWS);
}

/* Large tiles pay if they are filled. They also do if reading many deep keys once takes longer than
 * multiplying even an empty tile, since the copy engine reads fastest. */
static bool suits_wgmma(const wk_attention_command *c) {
  enum { MANY_KEYS = 1024 };
  int64_t heads = bundled_heads(c);
  bool streams = c->keys >= MANY_KEYS && widest(c) >= PANEL && heads == c->group;
  return (streams || c->queries * heads > WARPGROUP_ROWS) &&
         suits_copy_engine(c->q, heads, c->queries) && suits_copy_engine(c->k, 1, c->keys) &&
         suits_copy_engine(c->v, 1, c->keys);
}

/* The entries of the mask that one access can read: `most`, 2, or 1. */
static int mask_width(const wk_attention_command *c, int most) {
  wk_heads mask = c->mask;
  int64_t multiples = c->keys | mask.at.offset | mask.batch | mask.head | mask.position;
  if (!mask.at.buffer) return 0;
  if (mask.feature != 1 || multiples % 2) return 1;
  return multiples % most ? 2 : most;
}

static void map_heads(wk_scope *s, wk_tensor_map *map, wk_heads x, wk_dims sizes, int64_t heads,
                      int64_t positions) {
  const int64_t strides[] = {x.head, x.position, x.batch};
  uint64_t extents[4] = {(uint64_t)sizes.values[0]};
  uint64_t strides_bytes[3];
  for (int d = 0; d < WK_COUNT(strides); d++) {
    extents[d + 1] = strides[d] ? (uint64_t)sizes.values[d + 1] : 1;
    strides_bytes[d] = (uint64_t)(strides[d] ? strides[d] : PANEL) * ELEMENT_BYTES;
  }
  wk_cuda_map_tensor(s, map, x.at.buffer->address + (uintptr_t)x.at.offset * ELEMENT_BYTES, extents,
                     strides_bytes, (uint32_t[]){PANEL, (uint32_t)heads, (uint32_t)positions, 1});
}

static void prepare_wgmma(wk_scope *s, wk_context *context, const wk_attention_command *c,
                          const wk_attention_tiling *tiling, void *own_args) {
  hopper_args *args = own_args;
  wk_cuda_enter(context);
  map_heads(s, &args->q, c->q, WK_DIMS(c->depth, c->key_heads * c->group, c->queries, c->batch),
            tiling->heads, tiling->rows / tiling->heads);
  map_heads(s, &args->k, c->k, WK_DIMS(c->depth, c->key_heads, c->keys, c->batch), 1, tiling->keys);
  map_heads(s, &args->v, c->v, WK_DIMS(c->value_depth, c->key_heads, c->keys, c->batch), 1,
            tiling->keys);
  args->tickets = context->tickets;
}

/* The rows that the busiest processor gets. Causal blocks differ in length, and so even out. */
static int64_t longest_share(const wk_context *context, const wk_attention_command *c, int rows) {
  int64_t heads = bundled_heads(c);
  int64_t blocks =
      c->batch * c->key_heads * c->group / heads * wk_ceil_div(c->queries * heads, rows);
  if (c->causal) return wk_greater(blocks * rows / context->processor_count, (int64_t)2 * rows);
  return wk_ceil_div(blocks, context->processor_count) * rows;
}

static int wgmma_group_bytes(const wk_attention_tiling *t, int entry_bytes) {
  enum { ALIGNMENT_BYTES = 1024 };
  int depth = (int)wk_round_up(t->depth, PANEL);
  int stage = t->keys * (depth + (int)wk_round_up(t->value_depth, PANEL));
  int mask_bytes = t->mask_width > 2 ? t->rows * (t->keys + t->mask_width) * entry_bytes : 0;
  return mask_bytes + ALIGNMENT_BYTES + (t->rows * depth + t->stages * stage) * ELEMENT_BYTES;
}

static wk_attention_tiling by_wgmma(const wk_context *context, const wk_attention_command *c,
                                    wk_attention_tiling tiling) {
  enum { TWO = 2 * WARPGROUP_ROWS, THREE = 3 * WARPGROUP_ROWS };
  /* Shallow heads spend as long on the softmax as on products. A third consumer hides more of it,
   * and takes about a fifth off the time of a row. */
  bool shallow = widest(c) <= PANEL;
  bool three = shallow && 4 * longest_share(context, c, THREE) < 5 * longest_share(context, c, TWO);
  int entry_bytes = (int)wk_width(c->mask.at.dtype);
  tiling.kernel = &wk_text_attention_wgmma;
  tiling.parts[1] = &wk_text_attention_hopper;
  tiling.prepare = prepare_wgmma;
  tiling.heads = bundled_heads(c);
  tiling.rows = three ? THREE : TWO;
  tiling.keys = widest(c) > MAX_DEPTH / 2 ? 64 : 128;
  tiling.stages = shallow ? 3 : 2;
  /* There is room to stage a mask, unless it is of float32. */
  tiling.mask_width = mask_width(c, entry_bytes == 1 ? 16 : entry_bytes == 2 ? 8 : 2);
  tiling.threads = WARPGROUP * (1 + tiling.rows / WARPGROUP_ROWS);
  tiling.group_bytes = wgmma_group_bytes(&tiling, entry_bytes);
  tiling.residents = 1;
  tiling.persistent = true;
  return tiling;
}

/* Warps that get no rows of their own take slices of the keys, of 16 or more. */
static wk_attention_tiling by_mma(const wk_context *context, const wk_attention_command *c,
                                  wk_attention_tiling tiling) {
  enum { SLICE = 16, PADDING = 8, MOST_RESIDENTS = 4 };
  enum { RESERVED_BYTES = 1024 }; /* of group memory, which the system keeps for each group */
  int rows = (int)wk_lesser(wk_ceil_power(c->queries * c->group), WARPGROUP_ROWS);
  bool sliced = rows < WARPGROUP_ROWS;
  tiling.kernel = &wk_text_attention_mma;
  tiling.parts[1] = &wk_text_attention_warps;
  tiling.heads = c->group;
  tiling.keys = widest(c) > MAX_DEPTH / 2 ? 32 : widest(c) > PANEL || !sliced ? 64 : 128;
  tiling.rows = (int)wk_greater(wk_greater(rows, WARP_ROWS), WARPGROUP_ROWS * SLICE / tiling.keys);
  int stage_bytes = tiling.keys * (tiling.depth + tiling.value_depth + 2 * PADDING) * ELEMENT_BYTES;
  tiling.stages = sliced && 3 * stage_bytes <= context->max_group_bytes ? 3 : 2;
  tiling.mask_width = mask_width(c, 2);
  tiling.threads = WARPGROUP;
  tiling.group_bytes = tiling.stages * stage_bytes;
  tiling.residents = (int)wk_lesser((context->max_group_bytes + RESERVED_BYTES) /
                                        (tiling.group_bytes + RESERVED_BYTES),
                                    MOST_RESIDENTS);
  return tiling;
}

wk_attention_tiling wk_cuda_attention(wk_context *context, const wk_attention_command *command) {
  if (context->architecture < AMPERE || !suits_tensor_cores(command))
    return (wk_attention_tiling){NULL};
  wk_attention_tiling tiling = {
      .parts = {&wk_text_attention_fragments},
      .depth = (int)wk_round_up(command->depth, 16),
      .value_depth = (int)wk_round_up(command->value_depth, 32),
  };
  return context->architecture == HOPPER && suits_wgmma(command)
             ? by_wgmma(context, command, tiling)
             : by_mma(context, command, tiling);
}

/* A thread holds its share of two operands, of one or two results, and of two tiles of scores,
 * which bounds the depth and the length of a step. */
wk_attention_tiling wk_cuda_attention_gradient(wk_context *context,
                                               const wk_attention_gradient_command *command,
                                               bool of_keys) {
  const wk_attention_command *c = &command->forward;
  if (context->architecture < AMPERE || !suits_tensor_cores(c) || widest(c) > MAX_DEPTH / 2 ||
      !is_aligned(command->of_out) || !is_aligned(command->of_q) || !is_aligned(command->of_k) ||
      !is_aligned(command->of_v))
    return (wk_attention_tiling){NULL};
  int depth = (int)wk_round_up(widest(c), 32);
  bool shallow = depth <= PANEL;
  return (wk_attention_tiling){&wk_text_attention_gradient_mma,
                               {&wk_text_attention_fragments, &wk_text_attention_warps},
                               .rows = WARPGROUP_ROWS,
                               .keys = shallow && !of_keys ? 64 : 32,
                               .depth = depth,
                               .value_depth = depth,
                               .mask_width = c->mask.at.buffer != NULL,
                               .threads = WARPGROUP,
                               .residents = shallow ? 3 : 2};
}
