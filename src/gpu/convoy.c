/* Convoys. A launch takes as many members as its arguments and its buffers have room for, and
 * kernels/convoy_common.h says how it finds them. */
#include "prim/convoy.h"
#include "gpu/gpu.h"

#include "gpu/kernels/convoy_args.h"

/* With its buffers, a launch must stay within the 1 KB of arguments that OpenCL promises. Where one
 * buffer leads to all, 4 KB are sure. */
enum { PORTABLE_WORDS = 96, ADDRESSED_WORDS = 500 };
enum { MAP_STEPS = 4, FOLD_STEPS = 16 };
_Static_assert(WK_MAX_BUFFERS == 24, "kernels/convoy_common.h lists the slots");

typedef struct loader {
  wk_scope *s;
  wk_gpu *gpu;
  wk_variant variant;
  bool by_address;
  int operand_count, width;
  unsigned packed; /* a bit for each operand that moves in packs */
  wk_convoy_head head;

  struct {
    wk_convoy_head head;
    u64 words[ADDRESSED_WORDS];
  } args;
  wk_launch launch;
  int64_t groups;
} loader;

static int word_count(const loader *l) {
  return l->by_address ? ADDRESSED_WORDS : PORTABLE_WORDS;
}

static int slot_count(const loader *l) {
  return l->by_address ? 1 : WK_MAX_BUFFERS;
}

/* The variant's first defines are left for this. */
static void start(loader *l, int64_t chunk) {
  l->by_address = l->gpu->facts.follows_addresses && !l->gpu->device.is_plain;
  if (l->by_address) wk_device_took(&l->gpu->device, "addresses");
  l->head.chunk = (u32)chunk;
  l->variant.parts[0] = &wk_text_convoy_args;
  l->variant.parts[1] = &wk_text_convoy_common;
  l->variant.threads = WK_THREADS;
  l->variant.defines[0] = WK_NUMBER_OF("WORDS", word_count(l));
  l->variant.defines[1] = WK_NUMBER_OF("SLOTS", slot_count(l));
  l->variant.defines[2] = WK_NUMBER_OF("OPERANDS", l->operand_count);
  l->variant.defines[3] = WK_NUMBER_OF("WIDTH", l->width);
}

static void depart(loader *l) {
  l->args.head = l->head;
  l->launch.args = &l->args;
  l->launch.args_bytes = sizeof l->head + (size_t)word_count(l) * sizeof(u64);
  l->launch.buffer_count = slot_count(l);
  wk_gpu_launch(l->s, l->gpu, &l->variant, l->launch, l->groups);
  l->launch = (wk_launch){NULL};
  l->groups = l->head.member_count = 0;
}

/* False if the launch has no slot left for its buffer. */
static bool place(loader *l, wk_operand operand, u64 *word) {
  const wk_buffer **slots = l->launch.buffers;
  int slot = 0;
  while (!l->by_address && slot < WK_MAX_BUFFERS && slots[slot] && slots[slot] != operand.buffer)
    slot++;
  if (slot == WK_MAX_BUFFERS) return false;
  if (!slots[slot]) slots[slot] = operand.buffer;
  u64 offset_bytes = (u64)(operand.offset * wk_width(operand.dtype));
  offset_bytes += operand.buffer->address - slots[slot]->address;
  *word = offset_bytes << WK_CONVOY_SLOT_BITS | (u64)slot;
  return true;
}

static bool try_to_load(loader *l, const wk_member *member) {
  int first = (int)l->head.member_count * (l->operand_count + 1);
  if (first + l->operand_count + 1 > word_count(l)) return false;
  u64 *words = &l->args.words[first];
  bool is_aligned = true;
  for (int i = 0; i < l->operand_count; i++) {
    wk_operand operand = member->operands[i];
    if (!operand.buffer)
      words[i + 1] = member->constants[i - 1].low;
    else if (!place(l, operand, &words[i + 1]))
      return false;
    if (l->packed >> i & 1 && operand.offset % l->width) is_aligned = false;
  }
  words[0] = (u64)is_aligned << 63 | (u64)member->count << 32 | (u64)l->groups;
  l->groups += wk_ceil_div(member->count, l->head.chunk);
  l->head.member_count++;
  return true;
}

static void load(loader *l, const wk_member *member) {
  if (try_to_load(l, member)) return;
  depart(l);
  try_to_load(l, member);
}

static void convey_maps(wk_scope *s, wk_gpu *gpu, const wk_convoy *convoy) {
  const wk_operand *operands = convoy->members[0].operands;
  loader l = {s,
              gpu,
              {&wk_text_convoy_map, .dtype = operands[0].dtype,
               .expression = convoy->first.map.expression, .singles = (uint8_t)convoy->singles},
              .operand_count = convoy->operand_count,
              .width = 16};
  for (int i = 0; i < convoy->operand_count; i++) {
    if (!operands[i].buffer || convoy->singles << 1 >> i & 1) continue;
    l.packed |= 1U << i;
    l.width = (int)wk_lesser(l.width, wk_pack_width(operands[i].dtype, WK_NO_DIMS));
  }
  start(&l, (int64_t)WK_THREADS * l.width * MAP_STEPS);
  for (int i = 0; i < convoy->count; i++)
    load(&l, &convoy->members[i]);
  depart(&l);
}

static loader folder(wk_scope *s, wk_gpu *gpu, wk_fold fold, wk_measure measure, wk_dtype in,
                     wk_dtype out) {
  wk_variant variant = {&wk_text_convoy_fold, .dtype = fold.dtype};
  variant.defines[4] = WK_FORMULA_OF("COMBINE", fold.formula, fold.dtype);
  variant.defines[5] = wk_measure_define(measure, fold.dtype);
  variant.defines[6] = WK_TAG_OF("IN", in);
  variant.defines[7] = WK_TAG_OF("OUT", out);
  return (loader){s,
                  gpu,
                  variant,
                  .operand_count = 2,
                  .width = wk_pack_width(in, WK_NO_DIMS),
                  .packed = 2,
                  .head.identity = fold.identity};
}

/* A group folds each chunk, and then one folds each member's chunks. */
static void convey_folds(wk_scope *s, wk_gpu *gpu, const wk_convoy *convoy) {
  const wk_reduce_command *reduce = &convoy->first.reduce;
  const wk_member *members = convoy->members;
  wk_fold fold = reduce->fold;
  loader l = folder(s, gpu, fold, reduce->measure, members->operands[1].dtype, fold.dtype);
  int64_t chunk = (int64_t)WK_THREADS * l.width * FOLD_STEPS;
  int64_t starts[WK_MAX_MEMBERS + 1] = {0};
  for (int i = 0; i < convoy->count; i++)
    starts[i + 1] = starts[i] + wk_ceil_div(members[i].count, chunk);
  wk_operand partials = wk_gpu_scratch(s, gpu, fold.dtype, starts[convoy->count]);
  if (!partials.buffer) return;

  start(&l, chunk);
  for (int i = 0; i < convoy->count; i++) {
    partials.offset = starts[i];
    load(&l, &(wk_member){members[i].count, {partials, members[i].operands[1]}});
  }
  depart(&l);

  l = folder(s, gpu, fold, WK_MEASURE_VALUE, fold.dtype, members->operands[0].dtype);
  l.head.takes_root = reduce->takes_root;
  start(&l, INT32_MAX);
  for (int i = 0; i < convoy->count; i++) {
    partials.offset = starts[i];
    load(&l, &(wk_member){starts[i + 1] - starts[i], {members[i].operands[0], partials}});
  }
  depart(&l);
  wk_buffer_release(partials.buffer);
}

void wk_gpu_convey(wk_scope *s, wk_gpu *gpu, const wk_convoy *convoy) {
  (convoy->first.primitive == WK_PRIM_map ? convey_maps : convey_folds)(s, gpu, convoy);
}
